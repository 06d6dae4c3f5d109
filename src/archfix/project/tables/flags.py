"""`[[flag]]`: a compiler option that some code needs."""

import re
from collections.abc import Iterator

from archfix.catalogue.schema import Flag
from archfix.cpp.code import may_use
from archfix.project import Project
from archfix.project.build.model import Build, Tool
from archfix.project.build.owners import is_compiled
from archfix.project.symbols import Symbols, sight
from archfix.text.faults import Fault
from archfix.text.source import Source


def flag_for_names(entry: Flag, source: Source, project: Project) -> Iterator[Fault]:
    named = [name for name in entry.names if may_use(source.text, name)]
    uses = sorted(use for name in named for use in project.code(source).uses(name))
    if not uses or not is_compiled(project, source):
        return
    symbols = Symbols(project, source)
    use = next((use for use in uses if symbols.owner(use) == "vendor"), None)
    if use and not (entry.flag.startswith("-D") and _is_defined_in_time(entry, symbols)):
        message = entry.message.replace("{name}", source[use])
        flag = project.analysis(_agreeing, entry.flag)
        yield from required_flag(entry.tool, flag, message, source, use.start, project)


def _is_defined_in_time(entry: Flag, symbols: Symbols) -> bool:
    """nvcc reads its headers before a .cu file's first line, so there one must be read again."""
    macro, path = entry.flag[2:].partition("=")[0], symbols.source.path
    if not path.endswith(".cu"):
        return symbols.defines(macro)
    return any(
        include.header == entry.read_again and include.directive.span.start > own.name_span.start
        for own in sight.all_in_sight(symbols.project, path, macro)
        for include in own.code.includes
    )


def _agreeing(project: Project, flag: str) -> str:
    """`-DX` means 1, so a file's own empty `#define X` would warn, and stop under -Werror."""
    name = flag.removeprefix("-D")
    paths = project.paths_mentioning(name, "cpp") if name.isidentifier() else ()
    own = (entry for path in paths for entry in sight.declared_in(project, path, name))
    is_empty = any(e.kind == "macro" and not e.code[e.initializer].strip() for e in own)
    return f"{flag}=" if is_empty else flag


def required_flag(
    tool: Tool, flag: str, message: str, source: Source, offset: int, project: Project
) -> Iterator[Fault]:
    build = Build(project, source)
    if tool == "msvc":
        yield from build.require_msvc_flag(flag, offset, message)
        return
    edits = build.add_flag(tool, flag)
    for file, edit in edits:
        # An earlier run may have added it.
        if edit.text.strip() not in file.text:
            yield Fault(file, edit.start, message, [edit])
    if not edits and not build.has_flag(re.escape(flag)):
        yield Fault(source, offset, f"this file needs {flag} among nvcc's flags")
