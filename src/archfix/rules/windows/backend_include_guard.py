"""A header that a file always needs, but includes only under `WITH_CUDA` or `WITH_HIP`."""

import posixpath
import re
from collections.abc import Iterator

from archfix.cpp.code import Code, Include
from archfix.project import Project, includes
from archfix.project.build.model import Build
from archfix.project.symbols import Symbols
from archfix.project.symbols.needs import use_without
from archfix.text.faults import Fault
from archfix.text.source import Edit, Source

_BACKEND = re.compile(r"\b\w*(?:WITH|USE)_(?:CUDA|HIP|ROCM)\b")


def check(source: Source, project: Project) -> Iterator[Fault]:
    symbols, code = Symbols(project, source), project.code(source)
    neither = dict.fromkeys(_BACKEND.findall(source.text))
    for include in code.includes:
        start = include.directive.span.start
        if code.reachable_with(start, neither) or not includes.resolve(
            project, include.header, source.folder
        ):
            continue
        if _only_chooses_backend(code, include) and (use := use_without(symbols, include, neither)):
            message = f"{code[use]} needs {include.header} also when no back end is defined"
            is_kernel = Build(project, source).languages <= {"cuda"}
            unproven = code[use] if symbols.sees_unknown_header() or not is_kernel else ""
            yield Fault(source, start, message, _widened(code, include), unproven=unproven)


def _only_chooses_backend(code: Code, include: Include) -> bool:
    """Whether the arm around an include tests for back ends alone, and holds no code."""
    arm = include.directive.arms[-1]
    other_tests = re.sub(r"defined|\|\||[()\s]", "", _BACKEND.sub("", arm.condition))
    if other_tests or not re.search(r"_CUDA\b", arm.condition):
        return False
    return not code.text[arm.header.end : arm.end].strip()


def _widened(code: Code, include: Include) -> list[Edit]:
    source, arm = code.source, include.directive.arms[-1]
    twins = (
        other.directive.arms[-1]
        for other in code.includes
        if other is not include
        and other.directive.arms
        and posixpath.basename(other.header) == posixpath.basename(include.header)
    )
    hip_macros = (re.search(r"\w*_(?:HIP|ROCM)\b", twin.condition) for twin in twins)
    if hip := next(filter(None, hip_macros), None):
        test = "#ifndef {}" if arm is arm.siblings[0] else "#elif !defined({})"
        return [source.replace(arm.header, test.format(hip[0]))]
    if len(arm.siblings) > 1:
        return []
    return [source.delete_lines(source.line_span(offset)) for offset in (arm.header.start, arm.end)]
