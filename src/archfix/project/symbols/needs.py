"""Whether a file needs a header even in the builds that do not include it."""

import re
from collections.abc import Iterator

from archfix.cpp.blocks import OUTER, Block
from archfix.cpp.code import Include
from archfix.cpp.declarations import Declaration
from archfix.cpp.preprocessor import Macros
from archfix.cpp.scopes import Scopes
from archfix.project import includes
from archfix.project.build.model import Build
from archfix.project.symbols.foreign import VENDOR_NAMESPACES
from archfix.project.symbols.model import Symbols
from archfix.text.branches import has_own_choice
from archfix.text.source import Span

_REFUSES_IMPLICIT = r"-Werror(?:[=-]implicit|(?![=\w-]))|-pedantic-errors"


def use_without(symbols: Symbols, include: Include, macros: Macros) -> Span | None:
    """A name that only this header declares, in code that is compiled where the header is not.

    `macros` are those of such a build.
    """
    project, code, folder = symbols.project, symbols.code, symbols.source.folder
    others = [i for i in code.includes if code.reachable_with(i.directive.span.start, macros)]
    own = [path for other in others for path in includes.resolve(project, other.header, folder)]
    still_seen = {symbols.source.path, *includes.downwards(project, *own)}
    if paths := includes.resolve(project, include.header, folder):
        if paths[0] in still_seen:
            return None
        scopes = project.scopes(project.files[paths[0]])
        names = sorted(set(_names_in(scopes, scopes.file)) - VENDOR_NAMESPACES)
        needed = (name for name in names if not _is_declared_ahead(symbols, name, still_seen))
        uses = [use for name in needed for use in code.uses(name)]
    else:
        # Of a header outside the tree, only the prefix of its names can be told.
        prefix = _prefix_of(include.header)
        seen = [
            h
            for path in still_seen - {symbols.source.path}
            for h in includes.headers_of(project, path)
        ]
        if prefix in map(_prefix_of, [*seen, *(other.header for other in others)]):
            return None
        uses = [Span(*use.span()) for use in code.find(rf"\b{prefix}(?:\b(?=\s*::)|[A-Z_]\w+)")]
    for use in uses:
        # A macro or a template that is never used needs nothing.
        is_lazy = code.directive_at(use.start) or symbols.scopes.in_template(use.start)
        if code.reachable_with(use.start, macros) and not is_lazy and not symbols.is_member(use):
            homes = {entry.code.source.path for entry in symbols.declarations(use)}
            is_open = has_own_choice(code.arms_at(use.start))
            if not homes & still_seen and bool(homes) == bool(paths) and not is_open:
                if not _may_go_undeclared(symbols, use):
                    return use
    return None


def _may_go_undeclared(symbols: Symbols, use: Span) -> bool:
    """Before GCC 14, C may call a function of another unit without a prototype."""
    project, gcc = symbols.project, symbols.project.target.gcc
    if not (symbols.source.path.endswith(".c") and symbols.code.call(use)):
        return False
    if (gcc and gcc >= (14, 0)) or Build(project, symbols.source).has_flag(_REFUSES_IMPLICIT):
        return False
    found = symbols.declarations(use)
    return bool(found) and all(
        entry.kind == "function" and not project.scopes(entry.code.source).function_of(entry)
        for entry in found
    )


def _is_declared_ahead(symbols: Symbols, name: str, seen: set[str]) -> bool:
    """`class Pipe;` is enough for a pointer."""
    if not symbols.source.has(name):
        return False
    ahead = re.compile(rf"\b(?:class|struct)\s+{name}\s*;")
    return any(ahead.search(symbols.project.files[path].text) for path in seen)


def _prefix_of(header: str) -> str:
    first = re.match(r"[A-Za-z]*", header)
    return first[0] if first and re.search(r"[./]", header) else "std"


def _is_peculiar(entry: Declaration) -> bool:
    """A short, plain name such as `max` or `sqrt` may only add to a library's own.

    A macro in lower case may stand over a library's function.
    """
    may_be_standard = entry.kind in ("function", "macro") and re.fullmatch(
        r"[a-z\d]{1,9}", entry.name
    )
    may_override = entry.kind == "macro" and entry.name.islower()
    return entry.kind != "import" and not (may_be_standard or may_override)


def _names_in(scopes: Scopes, block: Block) -> Iterator[str]:
    for statement in block.statements:
        yield from (entry.name for entry in scopes.declared(statement) if _is_peculiar(entry))
        if statement.body and statement.body.kind in OUTER:
            yield from _names_in(scopes, statement.body)
