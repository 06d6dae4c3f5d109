"""`AT_ASSERT(x)` with no semicolon after it."""

import re
from collections.abc import Iterator

from archfix.project import Project
from archfix.project.symbols import Symbols
from archfix.text.faults import Fault
from archfix.text.source import Source

_MACROS = ("AT_ASSERT", "AT_ASSERTM", "AT_ERROR")
_NEXT_STATEMENT = re.compile(r"[\s\\]*[A-Za-z_{}]")


def check(source: Source, project: Project) -> Iterator[Fault]:
    code = project.code(source)
    names = [name for name in _MACROS if name in source.text]
    for name in names:
        for call in code.calls(name):
            directive, end = code.directive_at(call.span.start), call.span.end
            limit = directive.span.end if directive else len(code.text)
            if _NEXT_STATEMENT.match(code.text, end, limit):
                if not code.defines_macro_at(call.span.start) and not _redefined(project, source):
                    edit = source.insert(end, ";")
                    yield Fault(source, call.span.start, f"{name} needs a semicolon", [edit])
            elif directive and not code.text[end:limit].strip():
                scopes = project.scopes(source)
                wrapper = scopes.macro_at(call.span.start)
                if wrapper and wrapper.name not in names and len(scopes.outer(wrapper.name)) == 1:
                    names.append(wrapper.name)


def _redefined(project: Project, source: Source) -> bool:
    return any(map(Symbols(project, source).defines, _MACROS))
