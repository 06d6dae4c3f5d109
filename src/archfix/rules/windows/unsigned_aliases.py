"""`uint`, `ushort` and `ulong`, which come from glibc's `<sys/types.h>`."""

import re
from collections.abc import Iterator

from archfix.cpp.includes import add_include, insert_at_top
from archfix.project import Project, includes
from archfix.project.build.owners import is_compiled
from archfix.project.symbols import Symbols, macros
from archfix.project.symbols.macros import Place
from archfix.text.faults import Fault
from archfix.text.source import Source, Span

# glibc's ulong has 64 bits, and Windows's unsigned long only 32.
_TYPES = {"uint": "unsigned int", "ushort": "unsigned short", "ulong": "uint64_t"}
_PROVIDERS = re.compile(r"helper_math\.h|cutil_math\.h|opencv|Qt?[A-Z]")
_MOST_TO_RESPELL = 3


def check(source: Source, project: Project) -> Iterator[Fault]:
    for alias, meaning in _TYPES.items():
        if not re.search(rf"{alias}\b", source.text):
            continue
        symbols, code = Symbols(project, source), project.code(source)
        named = [use for use in code.uses(alias) if not code.before(use.start).endswith("::")]
        if not named or not is_compiled(project, source):
            continue
        if includes.sees_header(project, source.path, _PROVIDERS):
            continue
        owners = {use: symbols.owner(use) for use in named}
        uses = [use for use, owner in owners.items() if owner == "vendor"]
        if not uses:
            continue
        if len(uses) > _MOST_TO_RESPELL or any(_needs_one_word(symbols, use) for use in uses):
            # Repeating a typedef is legal, so this is harmless on Linux.
            lines = "#include <stdint.h>\n" * (alias == "ulong") + f"typedef {meaning} {alias};"
            # One that `using namespace` brings in would become ambiguous.
            edits = [] if symbols.defines(alias) else [insert_at_top(code, lines)]
        else:
            edits = [source.replace(use, meaning) for use in uses]
            edits += add_include(code, "stdint.h", uses[0].start) if alias == "ulong" else []
        unproven = alias if symbols.sees_unknown_header() and alias == "ulong" else ""
        yield Fault(source, uses[0].start, f"Windows has no {alias}", edits, unproven=unproven)


def _needs_one_word(symbols: Symbols, use: Span) -> bool:
    """A cast such as `uint(x)`, or the argument of a macro, which may quote it or paste it."""
    code = symbols.code
    callee, _, argument = macros.argument_at(code, use.start) or ("", 0, None)
    is_pasted = (
        code.before(use.start, 2) == "##" or code.text[use.end : use.end + 9].lstrip()[:2] == "##"
    )
    is_quoted = macros.is_only_text(symbols.project, Place(code, use), at_all=True)
    is_given = argument == use and (callee.isupper() or symbols.is_macro(callee))
    is_cast = re.compile(r"\s*[({]").match(code.text, use.end)
    return bool(is_cast or is_given or is_pasted or is_quoted)
