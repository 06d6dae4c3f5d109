"""`high_resolution_clock::now()` put into a time point of `steady_clock`."""

import re
from collections.abc import Iterator

from archfix.cpp.code import Code
from archfix.project import Project
from archfix.project.build.model import Build
from archfix.project.symbols import Symbols
from archfix.text.branches import has_own_choice
from archfix.text.faults import Fault
from archfix.text.source import Source

_OLD, _NEW = "high_resolution_clock", "steady_clock"
_NOW = rf"(?:(\w+)\s*=|\breturn)\s*(?:std::)?(?:chrono::)?{_OLD}::now\s*\(\s*\)\s*;"


def check(source: Source, project: Project) -> Iterator[Fault]:
    if f"{_OLD}::now" not in source.text:
        return
    code = project.code(source)
    if mixed := next((now for now in code.find(_NOW) if _into_steady(project, code, now)), None):
        edits = [source.replace(use, _NEW) for use in code.uses(_OLD)]
        # Under an #if, the two clocks may be mixed only where they are one.
        is_lazy = code.directive_at(mixed.start()) or project.scopes(source).in_template(
            mixed.start()
        )
        unsafe = bool(is_lazy) or has_own_choice(code.arms_at(mixed.start()))
        unsafe = unsafe or Build(project, source).has_flag(r"libc\+\+")
        yield Fault(source, mixed.start(), f"with GCC, {_OLD} is not {_NEW}", edits, unsafe)


def _into_steady(project: Project, code: Code, now: re.Match[str]) -> bool:
    symbols = Symbols(project, code.source)
    if now[1]:
        found = symbols.type_of(code.operand_before(now.end(1)))
    else:
        blocks = symbols.scopes.block_at(now.start()).outwards()
        in_lambda = any(block.kind == "lambda" for block in blocks)
        function = None if in_lambda else symbols.scopes.function_at(now.start())
        found = function and symbols.types.declared(function.declaration)
    if not found or found.short_name != "time_point" or any(map(symbols.defines, (_OLD, _NEW))):
        return False
    clocks = [clock.name for clock in found.arguments[:1] if clock]
    return any(_NEW in name.split("::") for name in (found.name, *clocks))
