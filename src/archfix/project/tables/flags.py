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
    # nvcc reads its headers before a .cu file's first line, so a #define there is too late.
    can_define = entry.flag.startswith("-D") and not source.path.endswith(".cu")
    if use and not (can_define and symbols.defines(entry.flag[2:].partition("=")[0])):
        message = entry.message.replace("{name}", source[use])
        flag = project.analysis(_agreeing, entry.flag)
        yield from required_flag(entry.tool, flag, message, source, use.start, project)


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
