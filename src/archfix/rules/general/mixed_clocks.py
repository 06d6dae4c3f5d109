"""`high_resolution_clock::now()` put into a time point of `steady_clock`."""

import re
from collections.abc import Iterator

from archfix.cpp.code import Code
from archfix.project import Project, includes
from archfix.text.faults import Fault
from archfix.text.source import Source

_OLD, _NEW = "high_resolution_clock", "steady_clock"
_NOW = rf"(?:(\w+)\s*=|\breturn)\s*(?:std::)?(?:chrono::)?{_OLD}::now\s*\(\s*\)\s*;"
_STEADY = rf"(?:{_NEW}::time_point|time_point\s*<[\s\w:]*{_NEW}\s*>)"


def check(source: Source, project: Project) -> Iterator[Fault]:
    if f"{_OLD}::now" not in source.text:
        return
    code = project.code(source)
    if mixed := next((now for now in code.find(_NOW) if _into_steady(project, code, now)), None):
        edits = [source.replace(use, _NEW) for use in code.uses(_OLD)]
        yield Fault(source, mixed.start(), f"with GCC, {_OLD} is not {_NEW}", edits)


def _into_steady(project: Project, code: Code, now: re.Match[str]) -> bool:
    scopes, name = project.scopes(code.source), now[1]
    if not name:
        function = scopes.function_at(now.start())
        return bool(function and re.search(rf"\A[^(]*{_STEADY}", code[function.header]))
    if declared := scopes.declaration(name, now.start()):
        return bool(re.search(_STEADY, declared.type))
    member = re.compile(rf"{_STEADY}\s+(?:\w+\s*,\s*)*{name}\b")
    headers = includes.code_mentioning(project, code.source, _NEW)
    return any(member.search(header.text) for header in headers)
