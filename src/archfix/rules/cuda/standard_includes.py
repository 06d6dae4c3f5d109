"""`<cfloat>` and `<cstdint>`, which other headers used to bring along."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from archfix.cpp.code import Code
from archfix.cpp.includes import add_include
from archfix.project import Project, includes
from archfix.project.build.model import Build
from archfix.project.build.reach import reached
from archfix.project.symbols import Symbols
from archfix.text.faults import Fault
from archfix.text.source import Source, Span
from archfix.toolchain.target import Target

if TYPE_CHECKING:
    from archfix.logs.hits import Hit

_NAMES = {
    "cfloat": r"(?:FLT|DBL)(?<!\w...)_(?:MAX|MIN|EPSILON)\b",
    "cstdint": r"\b(?:uint(?:8|16|32|64|ptr)_t|std::int(?:8|16|32|64|ptr)_t)\b",
}
_CUDA = (
    r"cuda(?:_runtime(?:_api)?|_fp16)?\.h|device_launch_parameters\.h|vector_(?:types|functions)\.h"
)
_CCCL = r"thrust/.*|cub/.*|cooperative_groups.*"
_PLAIN = (
    r"vector|limits|c(?:math|stdio|stdlib|assert|string|time)"
    r"|(?:math|stdio|stdlib|assert|string|time)\.h"
)
_STRINGS = r"iostream|string|[fs]stream|stdexcept|map|array"
_FROM_TOOLKIT = re.compile(f"{_CUDA}|{_CCCL}")
_INCLUDE = re.compile(r"#[ \t]*include[ \t]*<([^>\n]+)>")


def _lacking(header: str, target: Target) -> re.Pattern[str]:
    """The headers that were measured not to bring `header`. Any other one may bring it."""
    cuda = target.cuda or (0, 0)
    headers = [_CUDA, _PLAIN]
    if header == "cfloat":
        headers += [_STRINGS, "algorithm|numeric|functional|memory"]
        if cuda < (13, 0):
            headers.append(_CCCL if cuda >= (12, 5) else "cooperative_groups.*")
    elif target.gcc and target.gcc >= (13, 0):
        headers += [_STRINGS, "functional"]
        if target.gcc >= (14, 0):
            headers.append("algorithm|numeric")
    return re.compile("|".join(headers))


def check(source: Source, project: Project) -> Iterator[Fault]:
    about_cuda = source.path.endswith((".cu", ".cuh")) or b"cuda" in source.data
    if not about_cuda or project.target.windows:
        return
    # Most files name some other header, which settles it before anything is parsed.
    bracketed = _INCLUDE.findall(source.text)
    if not includes.is_unit(source.path) and not any(map(_FROM_TOOLKIT.fullmatch, bracketed)):
        return
    for header, names in _NAMES.items():
        lacking = _lacking(header, project.target)
        if not all(map(lacking.fullmatch, bracketed)) or not re.search(names, source.text):
            continue
        code = project.code(source)
        use = next(code.find(names), None)
        if (
            not use
            or _may_arrive(project, source, lacking)
            or Symbols(project, source).owner(Span(*use.span())) != "vendor"
        ):
            continue
        yield _fault(project, code, use, header)


def fix_from_log(source: Source, hit: "Hit", project: Project) -> Iterator[Fault]:
    """The compiler settles what `check` cannot: whether an unmeasured header brings the name."""
    code, line = project.code(source), hit.line_in(source)
    for header, names in _NAMES.items():
        use = next(code.find(names, line), None)
        if use and (fault := _fault(project, code, use, header)).edits:
            yield fault


def _fault(project: Project, code: Code, use: re.Match[str], header: str) -> Fault:
    may_be_c = code.source.path.endswith(".h") and "::" not in code.text
    in_c = may_be_c or "c" in Build(project, code.source).languages
    name = f"{header[1:]}.h" if in_c else header
    message = f"{use[0]} needs <{name}>, which no other header brings along now"
    return Fault(code.source, use.start(), message, add_include(code, name, use.start()))


def _may_arrive(project: Project, source: Source, lacking: re.Pattern[str]) -> bool:
    def arrives_in(file: Source) -> bool:
        seen = includes.headers_seen(project, file)
        return any(
            not lacking.fullmatch(h) and not includes.resolve(project, h, file.folder) for h in seen
        )

    def arrives_before(unit: Source) -> bool:
        for include in project.code(unit).includes:
            paths = includes.resolve(project, include.header, unit.folder)
            if source.path in paths:
                return False
            if not paths and not lacking.fullmatch(include.header):
                return True
            if any(arrives_in(project.files[path]) for path in paths):
                return True
        return False

    if arrives_in(source):
        return True
    # A .cu file that another file includes is a header in all but name.
    includers = includes.upwards(project, source.path)[1:]
    roots = (path for path in includers if not includes.is_included(project, path))
    files = (project.files[path] for path in roots if includes.is_unit(path))
    units = [file for file in files if _is_compiled_alone(file) and reached(project, file.path)]
    return bool(units or not _is_compiled_alone(source)) and all(map(arrives_before, units))


def _is_compiled_alone(source: Source) -> bool:
    return includes.is_unit(source.path) and b"#pragma once" not in source.data
