"""Code that compiles as C++14, and not or with another meaning as C++17 or C++20."""

import re
from collections.abc import Iterable

from archfix.cpp.blocks import OUTER
from archfix.cpp.declarations import Declaration
from archfix.project import Project
from archfix.project.build.model import Build
from archfix.project.build.reach import reached
from archfix.project.symbols import Symbols, lookup
from archfix.text.source import Span, decode

_LISTS_EXCEPTIONS = r"throw\s*\(\s*\w[\w\s:,]*\)\s*[{;:=]"
# Each begins with plain text, to which a search can skip ahead.
_BEFORE_20 = (r'u8(?<!\wu8)R?"', r"concept(?<!\wconcept) *[=;,\[]", r"requires(?<!\w.{8}) *[=;\[]")
_FUNCTION_TRAITS = re.compile(rb"struct \w+ ?<\w+ ?\((?:\w+::)?\*\) ?\(\w+ ?\.\.\.\)")
_THROWING_MACRO = re.compile(rb"define[ \t]+(\w+)(?:\([^)]*\))?[ \t]+throw ?\( ?\w")
_NUMBERS_BY_SIZE = re.compile(rb"\b(\w+)\[[^\n;]{1,80}\] *= *(?:\(?\w+[()] *)?\1\.size\(\)")
_BOOL = re.compile(rb"bool\s+(\w+)\s*[=;,]")
_COMPARATOR = re.compile(
    rb"(?:struct|class)\s+(\w+)[^{};]*\{[^{}]{0,200}operator\s*\(\)\s*\([^()]*\)\s*\{"
)
_ORDERED_BY = rb"(?:set|map)\s*<[^;]*,\s*%s\s*>"
# A call with one of its containers finds these in `std`, with no `using`.
_FOUND_BY_ARGUMENT = {"size", "data", "empty"}
_NEW_TYPES = (
    "byte|any|optional|nullopt(?:_t)?|variant|monostate|w?string_view|filesystem|void_t"
    "|bool_constant|conjunction|disjunction|negation|in_place(?:_t)?|scoped_lock|shared_mutex"
    r"|invoke_result(?:_t)?|is_(?:\w+_v|invocable|swappable)"
)
_NEW_FUNCTIONS = (
    "size|data|empty|clamp|gcd|lcm|apply|invoke|as_const|not_fn|visit|sample|reduce|for_each_n"
    "|transform_reduce|(?:in|ex)clusive_scan|destroy(?:_at|_n)?|beta|legendre|hermite|laguerre"
    "|hypot"
)
_DECLARES_ONE = re.compile(
    r"(?:\n\w[\w:<>,*&\[\] ]{0,200}|\b(?:template|struct|class|using|typedef)\b[^(){};]{0,200}?)"
    rf"[\s*&]({_NEW_TYPES}|{_NEW_FUNCTIONS})\s*[;,=\[({{:]".encode()
)


def first_refused_by_cxx17(project: Project, folder: str) -> str:
    """The path of such a file in or below a folder, or none."""
    paths = (p for p in project.paths("cpp") if not folder or p.startswith(f"{folder}/"))
    return any_refused_by_cxx17(project, paths)


def any_refused_by_cxx17(project: Project, paths: Iterable[str]) -> str:
    """The first of these files that is such a one, or none."""
    return next(filter(project.cached(_is_refused), paths), "")


def first_refused_by_cxx20(project: Project, paths: list[str]) -> str:
    """Such a file has a new keyword for a name, or a u8 literal, which is now of another type."""
    return next(filter(project.cached(_is_before_20), paths), "")


def _is_before_20(project: Project, path: str) -> bool:
    signs = (sign for sign in _BEFORE_20 if re.search(sign.encode(), project.files.data(path)))
    return any(re.search(sign, project.code(project.files[path]).text) for sign in signs)


def _is_refused(project: Project, path: str) -> bool:
    faults = (
        _lists_exceptions,
        _lists_exceptions_by_a_macro,
        _clashes,
        _counts_with_a_bool,
        _orders_without_const,
        _draws_a_fatal_warning,
        _matches_functions,
        _numbers_by_size,
    )
    is_old = not path.endswith(".c") and any(fault(project, path) for fault in faults)
    return is_old and reached(project, path)


def _draws_a_fatal_warning(project: Project, path: str) -> bool:
    """GCC only warns of these, without being asked."""
    if not any(word in project.files.data(path) for word in (b"register ", b"std::iterator<")):
        return False
    source = project.files[path]
    is_used = any(project.code(source).find(r"(?<![\w.>])register\s+\w|\bstd::iterator<"))
    return is_used and Build(project, source).has_flag(r"-Werror(?![=\w-])|-pedantic-errors")


def _matches_functions(project: Project, path: str) -> bool:
    """From C++17 `noexcept` is part of a function's type, and such a specialization misses it."""
    data = project.files.data(path)
    return b"noexcept" not in data and bool(_FUNCTION_TRAITS.search(data))


def _numbers_by_size(project: Project, path: str) -> bool:
    """From C++17 `ids[key] = ids.size()` reads the size first; GCC used to add the key first."""
    data = project.files.data(path)
    return b"map" in data and bool(_NUMBERS_BY_SIZE.search(data))


def _counts_with_a_bool(project: Project, path: str) -> bool:
    data = project.files.data(path)
    names = set(_BOOL.findall(data)) if b"++" in data else set()
    if not (stepped := [n for n in names if n + b"++" in data or b"++" + n in data]):
        return False
    symbols, either = Symbols(project, project.files[path]), decode(b"|".join(stepped))
    steps = symbols.code.find(rf"\b({either})\+\+|\+\+({either})\b(?![.(\[]|->)")
    types = (symbols.type_of(Span(*step.span(step.lastindex or 0))) for step in steps)
    return any(found and found.name == "bool" and not found.levels for found in types)


def _orders_without_const(project: Project, path: str) -> bool:
    """From C++17, libstdc++ wants the comparator of a set or a map to be callable as const."""
    data = project.files.data(path)
    found = _COMPARATOR.findall(data) if b"operator" in data else ()
    return any(re.search(_ORDERED_BY % name, data) for name in found)


def _lists_exceptions(project: Project, path: str) -> bool:
    if not re.search(_LISTS_EXCEPTIONS.encode(), project.files.data(path)):
        return False
    scopes = project.scopes(project.files[path])
    # Inside a function, `throw(error);` is a statement.
    found = scopes.code.find(rf"\b{_LISTS_EXCEPTIONS}")
    return any(scopes.block_at(match.start()).kind in OUTER for match in found)


def _lists_exceptions_by_a_macro(project: Project, path: str) -> bool:
    for name in map(decode, _THROWING_MACRO.findall(project.files.data(path))):
        for user in map(project.scopes, project.mentioning(name, "cpp")):
            uses = user.code.find(rf"\)\s*(?:const\s+)?({name})\b")
            if any(user.block_at(use.start(1)).kind in OUTER for use in uses):
                return True
    return False


def _clashes(project: Project, path: str) -> bool:
    """Whether a file adds a name to `std`, or has one that `using namespace std` brings too."""
    names = set(map(decode, _DECLARES_ONE.findall(project.files.data(path))))
    if not names:
        return False
    scopes = project.scopes(project.files[path])
    declared = (entry for name in names for entry in scopes.outer(name))
    rivals = [entry for entry in declared if _cannot_overload(project, entry)]
    if not (homes := [set(lookup.home_of(project, entry)) for entry in rivals]):
        return False
    if any(entry.kind == "function" and entry.name in _FOUND_BY_ARGUMENT for entry in rivals):
        return True
    opened = lookup.opened_namespaces(project, scopes.code, len(scopes.code.text) - 1)
    opened.update(name for _, inside in scopes.opened_namespaces for name in inside)
    return any(home == {"std"} or home | {"std"} <= opened for home in homes)


def _cannot_overload(project: Project, entry: Declaration) -> bool:
    """A plain function wins over the standard's template, and a kernel has other parameters."""
    start = entry.name_span.start
    if entry.kind == "import" or not entry.code.reachable_with(start, {"__cplusplus": 201703}):
        return False
    if entry.kind != "function" or re.fullmatch(_NEW_TYPES, entry.name):
        return entry.statement.block.kind != "class"
    scopes = project.scopes(entry.code.source)
    if entry.name == "hypot":
        # The new one, for three numbers, is a plain function too.
        return len(scopes.parameters(entry)) == 3
    is_template = scopes.in_template(start)
    # These templates take any numbers, so they win a call whose arguments need a conversion.
    may_lose = is_template or entry.name in ("gcd", "lcm")
    return may_lose and "__global__" not in entry.qualifiers
