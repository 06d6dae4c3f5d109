"""`<cfloat>` and `<cstdint>`, which other headers used to bring along."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from archfix.cpp.code import Code
from archfix.cpp.includes import add_include
from archfix.project import Project, includes
from archfix.project.build.model import Build
from archfix.project.build.reach import reached
from archfix.project.symbols import Symbols
from archfix.project.symbols.macros import is_never_expanded
from archfix.text.faults import Fault
from archfix.text.source import Source, Span, decode
from archfix.toolchain.version import Version

if TYPE_CHECKING:
    from archfix.logs.hits import Hit

_FLOATS = r"(?:FLT|DBL)(?<!\w...)_(?:MAX|MIN|EPSILON)\b"
_INTEGERS = r"uint(?<!\wuint)(?:8|16|32|64|ptr)_t\b"
_OF_STD = r"std::u?int(?:8|16|32|64|ptr)_t\b"
_HEADERS = {_FLOATS: "cfloat", _OF_STD: "cstdint", _INTEGERS: "cstdint"}
_TRIGGERS = {
    _FLOATS: ("FLT_M", "DBL_M", "FLT_EPS", "DBL_EPS"),
    _OF_STD: ("std::int", "std::uint"),
    _INTEGERS: tuple(f"uint{width}_t" for width in (8, 16, 32, 64, "ptr")),
}
_CUDA = (
    r"cuda(?:_runtime(?:_api)?|_fp16)?\.h|device_launch_parameters\.h|vector_(?:types|functions)\.h"
)
_CCCL = r"thrust/.*|cub/.*|cooperative_groups.*"
_PLAIN = (
    r"vector|limits|c(?:math|stdio|stdlib|assert|string|time)"
    r"|(?:math|stdio|stdlib|assert|string|time)\.h"
)
_STREAMS = "iostream|string|[fs]stream|stdexcept|iomanip|iterator|bitset|complex"
_CONTAINERS = (
    "(?:unordered_)?(?:map|set)|array|list|deque|queue|stack|tuple|utility|functional|algorithm"
    "|numeric|c(?:stddef|limits)|type(?:info|_traits)|exception"
)
_INCLUDE = re.compile(rb"#[ \t]*include[ \t]*<([^>\n]+)>")
_CXX20 = r"(?:\+\+|STANDARD\s+|_std_)2\w\b"


@cache
def _lacking(names: str, cuda: Version | None, gcc: Version | None) -> re.Pattern[str]:
    """The headers that were measured not to bring the names. Any other one may bring them."""
    headers = [_CUDA, _PLAIN]
    if names == _FLOATS:
        headers += [_STREAMS, _CONTAINERS, "memory"]
        if not cuda or cuda < (13, 0):
            headers.append(_CCCL if cuda and cuda >= (12, 5) else "cooperative_groups.*")
    elif gcc and gcc >= (12, 0):
        headers += [_CONTAINERS, *([_STREAMS] if gcc >= (13, 0) else [])]
        # Before C++20 it brings only <stdint.h>, which puts nothing in std.
        headers += ["memory"] if names == _OF_STD else []
    return re.compile("|".join(headers))


def check(source: Source, project: Project) -> Iterator[Fault]:
    for names, header in _HEADERS.items() if not project.target.windows else ():
        if use := _first_lacking(project, source.path, names):
            # One include in a header below serves this file too.
            below = set(includes.downwards(project, source.path))
            below.difference_update(includes.upwards(project, source.path))
            if not any(project.analysis(_first_lacking, path, names) for path in sorted(below)):
                yield _fault(project, project.code(source), use, header)


def _first_lacking(project: Project, path: str, names: str) -> Span | None:
    source, lacking = project.files[path], _lacking(names, project.target.cuda, project.target.gcc)
    # Most files name some other header, which settles it before anything is parsed.
    bracketed = (decode(found[1]) for found in _INCLUDE.finditer(source.data))
    if not any(project.files.holds(source, word) for word in _TRIGGERS[names]):
        return None
    if not all(map(lacking.fullmatch, bracketed)) or not re.search(names, source.text):
        return None
    if project.analysis(_arrives_in, path, lacking):
        return None
    code = project.code(source)
    found = (Span(*match.span()) for match in code.find(names))
    uses = (
        u
        for u in found
        if not (code.directive_at(u.start) and is_never_expanded(project, code, u.start))
    )
    use = next(uses, None)
    if not use or _arrives_before(project, code, use.start, lacking):
        return None
    if names == _OF_STD and Build(project, source).has_flag(_CXX20):
        return None
    return use if Symbols(project, source).owner(use) == "vendor" else None


def fix_from_log(source: Source, hit: "Hit", project: Project) -> Iterator[Fault]:
    """The compiler settles what `check` cannot: whether an unmeasured header brings the name."""
    code, line = project.code(source), hit.line_in(source)
    for names, header in _HEADERS.items():
        use = next(code.find(names, line), None)
        if use and (fault := _fault(project, code, Span(*use.span()), header)).edits:
            yield fault


def _fault(project: Project, code: Code, use: Span, header: str) -> Fault:
    may_be_c = code.source.path.endswith(".h") and "::" not in code.text
    in_c = may_be_c or "c" in Build(project, code.source).languages
    name = f"{header[1:]}.h" if in_c else header
    message = f"{code[use]} needs <{name}>, which no other header brings along now"
    return Fault(code.source, use.start, message, add_include(code, name, use.start))


def _arrives_in(project: Project, path: str, lacking: re.Pattern[str]) -> bool:
    file = project.files[path]
    seen = includes.headers_seen(project, file)
    return any(
        not lacking.fullmatch(h) and not includes.resolve(project, h, file.folder) for h in seen
    )


def _arrives_before(project: Project, code: Code, use: int, lacking: re.Pattern[str]) -> bool:
    """Whether each unit may have the names by the time that it needs them for this file."""
    source = code.source
    # A .cu file that another file includes is a header in all but name.
    above = includes.upwards(project, source.path)
    roots = (path for path in above[1:] if not includes.is_included(project, path))
    files = (project.files[path] for path in roots if includes.is_unit(path))
    units = [
        file.path for file in files if _is_compiled_alone(file) and reached(project, file.path)
    ]
    if not units:
        return not _is_compiled_alone(source)
    # A macro needs them only where it is used.
    if code.directive_at(use):
        return all(project.analysis(_arrives_in, unit, lacking) for unit in units)
    between = set(above)

    @cache
    def arrives_from(path: str) -> bool:
        # Headers may include each other.
        between.discard(path)
        for include in project.includes(path):
            paths = includes.resolve(project, include.header, path.rpartition("/")[0])
            if source.path in paths:
                return False
            if on_the_way := [other for other in paths if other in between]:
                return arrives_from(on_the_way[0])
            if not paths and not lacking.fullmatch(include.header):
                return True
            if any(project.analysis(_arrives_in, other, lacking) for other in paths):
                return True
        return True

    return all(map(arrives_from, units))


def _is_compiled_alone(source: Source) -> bool:
    return includes.is_unit(source.path) and b"#pragma once" not in source.data
