"""`<cfloat>` and `<cstdint>`, which other headers used to bring along."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from archfix.cpp.code import Code
from archfix.cpp.includes import add_include
from archfix.project import Project
from archfix.project.build.model import FORCES_A_HEADER, Build
from archfix.project.first_needs import first_needs, may_arrive_in
from archfix.project.symbols import Symbols
from archfix.project.symbols.macros import is_never_expanded
from archfix.project.symbols.quoting import is_quoted
from archfix.text.branches import has_own_choice
from archfix.text.faults import Fault
from archfix.text.source import Source, Span, decode
from archfix.toolchain.version import Version

if TYPE_CHECKING:
    from archfix.logs.hits import Hit


class _Family(NamedTuple):
    header: str
    pattern: str
    triggers: tuple[str, ...]


_FLOATS = _Family(
    "cfloat",
    r"(?:FLT|DBL)(?<!\w...)_(?:MAX|MIN|EPSILON)\b",
    ("FLT_M", "DBL_M", "FLT_EPS", "DBL_EPS"),
)
_OF_STD = _Family("cstdint", r"std::u?int(?:8|16|32|64|ptr)_t\b", ("std::int", "std::uint"))
_GLOBAL = _Family(
    "cstdint",
    r"uint(?<!\wuint)(?<!std::uint)(?:8|16|32|64|ptr)_t\b",
    tuple(f"uint{width}_t" for width in (8, 16, 32, 64, "ptr")),
)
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
def _lacking(family: _Family, cuda: Version | None, gcc: Version | None) -> re.Pattern[str]:
    """The headers that were measured not to bring the names. Any other one may bring them."""
    headers = [_CUDA, _PLAIN]
    if family is _FLOATS:
        headers += [_STREAMS, _CONTAINERS, "memory"]
        if not cuda or cuda < (13, 0):
            headers.append(_CCCL if cuda and cuda >= (12, 5) else "cooperative_groups.*")
    elif gcc and gcc >= (12, 0):
        headers += [_CONTAINERS, *([_STREAMS] if gcc >= (13, 0) else [])]
        # Before C++20 it brings only <stdint.h>, which puts nothing in std.
        headers += ["memory"] if family is _OF_STD else []
    return re.compile("|".join(headers))


def check(source: Source, project: Project) -> Iterator[Fault]:
    for family in (_FLOATS, _OF_STD, _GLOBAL) if not project.target.windows else ():
        if project.analysis(_may_lack, source.path, family):
            use, build = project.analysis(_needs, family).get(source.path), Build(project, source)
            if not use or build.has_flag(FORCES_A_HEADER):
                continue
            if not (family is _OF_STD and build.has_flag(_CXX20)):
                if Symbols(project, source).owner(use) == "vendor":
                    yield _fault(project, project.code(source), use, family.header)


def _may_lack(project: Project, path: str, family: _Family) -> bool:
    """Most files name some other header, which settles it before anything is parsed."""
    if not any(path in (project.files.may_hold(word) or ()) for word in family.triggers):
        return False
    lacking = _lacking(family, project.target.cuda, project.target.gcc)
    bracketed = (decode(found[1]) for found in _INCLUDE.finditer(project.files.data(path)))
    if not all(map(lacking.fullmatch, bracketed)):
        return False
    is_used = re.search(family.pattern, project.files[path].text)
    return bool(is_used) and not project.analysis(may_arrive_in, path, lacking)


def _needs(project: Project, family: _Family) -> dict[str, Span]:
    holders = {path for word in family.triggers for path in project.files.may_hold(word) or ()}
    users = {path for path in holders if project.analysis(_may_lack, path, family)}

    def use_in(path: str, with_macros: bool) -> Span | None:
        uses = _sure_uses(Symbols(project, project.files[path]), family) if path in users else ()
        return next((use for use, is_in_macro in uses if with_macros or not is_in_macro), None)

    lacking = _lacking(family, project.target.cuda, project.target.gcc)
    return first_needs(project, sorted(users), lacking, use_in)


def _sure_uses(symbols: Symbols, family: _Family) -> Iterator[tuple[Span, bool]]:
    """A header's own switches may choose code for OpenCL or NVRTC, which have no such header."""
    code, is_kernel = symbols.code, symbols.source.path.endswith((".cu", ".cuh"))
    for use in (Span(*match.span()) for match in code.find(family.pattern)):
        choices = (
            arm for arm in code.arms_at(use.start) if not is_kernel or "RTC" in arm.condition
        )
        if has_own_choice(tuple(choices)) or is_quoted(symbols, use.start):
            continue
        is_in_macro = bool(code.directive_at(use.start))
        if not (is_in_macro and is_never_expanded(symbols.project, code, use.start)):
            yield use, is_in_macro


def fix_from_log(source: Source, hit: "Hit", project: Project) -> Iterator[Fault]:
    """The compiler settles what `check` cannot: whether an unmeasured header brings the name."""
    code, line = project.code(source), hit.line_in(source)
    for family in (_FLOATS, _OF_STD, _GLOBAL):
        use = next(code.find(family.pattern, line), None)
        if use and (fault := _fault(project, code, Span(*use.span()), family.header)).edits:
            yield fault


def _fault(project: Project, code: Code, use: Span, header: str) -> Fault:
    build, may_be_c = Build(project, code.source), not code.names_a_scope
    in_c = (may_be_c and code.source.path.endswith(".h")) or "c" in build.languages
    # C++98 has no <cstdint>.
    name = f"{header[1:]}.h" if in_c or build.is_cxx98 else header
    message = f"{code[use]} needs <{name}>, which no other header brings along now"
    return Fault(code.source, use.start, message, add_include(code, name, use.start))
