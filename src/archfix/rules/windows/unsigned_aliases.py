"""`uint`, `ushort` and `ulong`, which come from glibc's `<sys/types.h>`."""

import re
from collections.abc import Iterator

from archfix.cpp.includes import insert_at_top
from archfix.project import Project, includes
from archfix.project.build.owners import is_compiled
from archfix.project.symbols import Symbols
from archfix.project.symbols.foreign import sees_generated_header, sees_unknown_header
from archfix.text.faults import Fault
from archfix.text.source import Source, Span

# glibc's ulong has 64 bits, and Windows's unsigned long only 32.
_TYPES = {"uint": "unsigned int", "ushort": "unsigned short", "ulong": "unsigned long long"}
_PROVIDERS = re.compile(r"helper_math\.h|cutil_math\.h|opencv|Qt?[A-Z]")


def check(source: Source, project: Project) -> Iterator[Fault]:
    uses = {alias: use for alias in _TYPES if (use := _first_use(source, project, alias))}
    if not uses:
        return
    # Repeating a typedef is legal, so each file may have its own.
    lines = ["#ifdef _WIN32", *(f"typedef {_TYPES[alias]} {alias};" for alias in uses), "#endif"]
    edit = insert_at_top(project.code(source), "\n".join(lines))
    # One that `using namespace` brings in would become ambiguous.
    edits = [] if any(map(Symbols(project, source).defines, uses)) else [edit]
    # The usual `typedef unsigned long ulong` is another type there, so it may not be repeated.
    may_clash = "ulong" in uses and (
        sees_unknown_header(project, source.path) or sees_generated_header(project, source.path)
    )
    doubt = "unless a header outside the tree has its own ulong" if may_clash else ""
    for alias, use in uses.items():
        yield Fault(source, use.start, f"Windows has no {alias}", edits, doubt=doubt)


def _first_use(source: Source, project: Project, alias: str) -> Span | None:
    symbols, code = Symbols(project, source), project.code(source)
    named = [use for use in code.uses(alias) if not code.before(use.start).endswith("::")]
    if not named or not is_compiled(project, source):
        return None
    if includes.sees_header(project, source.path, _PROVIDERS):
        return None
    return next((use for use in named if symbols.owner(use) == "vendor"), None)
