"""Whether a file can be given `<vector>`, and still compile, link and run as it did."""

import re

from archfix.cpp.tokens import shape_of
from archfix.project import Project, includes
from archfix.project.build.model import Build
from archfix.project.symbols import Symbols, lookup, macros, sight
from archfix.text.source import Source

_BRINGS_THE_LIBRARY = re.compile(
    r"(?:vector|string|[a-z]*stream|(?:unordered_)?(?:map|set)|list|deque|queue|memory|functional)$"
    r"|(?:thrust|torch|ATen|opencv2|Eigen|boost)/"
)
_OWN_ALLOCATOR = re.compile(
    rb"(?m)^(?:[\w\[][^\n;{}=]{0,80}\s)?"
    rb"void\s*\*\s*(?:operator new|(?:__wrap_)?malloc)\s*\([^;{]*\{"
)
_USED_BY_VECTOR = (
    "min|max|size|data|begin|end|swap|move|fill|copy|insert|erase|clear|empty|front|back|resize"
    "|reserve|assign|capacity|pointer|reference|iterator|flip"
)


def can_have_vector(symbols: Symbols) -> bool:
    """A file that has done without C++'s library may be linked without it, or use its names."""
    project, source = symbols.project, symbols.source
    build = Build(project, source)
    if build.is_read_as_c or symbols.defines("vector"):
        return False
    allocators = project.analysis(_own_allocators)
    if any(Build(project, other).files[:1] == build.files[:1] for other in allocators):
        return False
    # A vector's size and index are unsigned, and GCC sees that an empty one has no data.
    if symbols.may_have_c_linkage() or build.refuses("(?:sign-conversion|null-dereference)"):
        return False
    seen = set(includes.headers_seen(project, source))
    if any(map(_BRINGS_THE_LIBRARY.match, seen)):
        return "vector" in seen or not _has_macro(symbols, _USED_BY_VECTOR, _includes_end(symbols))
    is_opened = "std" in lookup.opened_namespaces(project, symbols.code, len(source.text) - 1)
    if has_a_plain_macro(symbols, len(source.text)) or (is_opened and _has_plain_globals(symbols)):
        return False
    may_be_c = source.path.endswith(".h") and not symbols.code.names_a_scope
    return not (may_be_c or build.may_lack_cxx_library)


def has_a_plain_macro(symbols: Symbols, before: int) -> bool:
    """The headers of C++'s library may use any short, lower-case name."""
    return _has_macro(symbols, "[a-z]{3,9}", before)


def _own_allocators(project: Project) -> list[Source]:
    words, files = ("operator new", "malloc"), project.files
    holders = (path for word in words for path in project.paths_mentioning(word, "cpp"))
    return [files[path] for path in holders if _OWN_ALLOCATOR.search(files.data(path))]


def _includes_end(symbols: Symbols) -> int:
    return max((include.directive.span.end for include in symbols.code.includes), default=0)


def _has_macro(symbols: Symbols, pattern: str, before: int) -> bool:
    """In the files in sight, and in this one up to an offset."""
    project, own = symbols.project, symbols.source.path
    codes = (
        project.code(project.files[path]) for path in sight.files_in_sight(project, own, "define")
    )
    return any(
        re.fullmatch(pattern, macro.name)
        and (code.source.path != own or macro.body.inside.start < before)
        for code in codes
        for macro in macros.defined_in(project, code)
    )


def _has_plain_globals(symbols: Symbols) -> bool:
    """Any short, lower-case name may be one that `<vector>` adds to std."""
    names = set(re.findall(r"\b[a-z]{3,9}\b", symbols.code.text)) - {"main"}
    found = (entry for name in sorted(names) for entry in symbols.scopes.outer(name))
    # A plain function wins against the library's templates, and a template ties with them.
    return any(
        entry.kind != "function" or "template <> " in shape_of(entry.statement.tokens)
        for entry in found
        if entry.statement.block.kind == "file"
    )
