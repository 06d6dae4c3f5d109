"""The C and C++ files that use Python's interface."""

import re
from collections.abc import Iterator, Sequence

from archfix.cpp.code import Code
from archfix.cpp.editing import above_all
from archfix.project import Project, includes
from archfix.project.build.roles import is_cython_output
from archfix.text.branches import Arm
from archfix.text.source import Edit, Source, Span

_HEADER = re.compile(r"(?:.*/)?Python\.h|(?:numpy|pybind11)/|torch/extension\.h")


def is_written_for_python(project: Project, source: Source, since: tuple[int, int]) -> bool:
    """By hand, and compiled with the headers of a target's Python that is at least that new."""
    version = project.target.python
    if not version or version < since or is_cython_output(source):
        return False
    has_own_copy = includes.resolve(project, "Python.h", "")
    return not has_own_copy and includes.sees_header(project, source.path, _HEADER)


def is_built_with_python(code: Code, offset: int) -> bool:
    """Whether no switch of the project's decides on some code, but the one around `Python.h`."""
    included = (line.directive for line in code.includes if _HEADER.match(line.header))
    shared = {answer for line in included for arm in line.arms for answer in _answers(arm)}
    choices = (arm for arm in code.arms_at(offset) if arm.is_own_choice)
    return all(shared.issuperset(_answers(arm)) for arm in choices)


def _answers(arm: Arm) -> Iterator[tuple[str, bool]]:
    """Each test that leads to an arm, with its result. `#ifndef A` is the `#else` of `#ifdef A`."""
    for tested in (other for other in (*arm.earlier, arm) if other.condition):
        is_negated = bool(re.fullmatch(r"! *defined \w+", tested.condition))
        yield tested.condition[is_negated:].strip(), (tested is arm) != is_negated


def after_python_h(code: Code, uses: Sequence[Span], line: str) -> list[Edit]:
    """Adds an include that needs it. Macros such as PY_SSIZE_T_CLEAN have to come first."""
    direct = [i.directive for i in code.includes if i.header.endswith("Python.h")]
    if direct:
        return [code.source.insert_line_after(d.span.end, line) for d in direct if d.live]
    first = min((include.directive.span.end for include in code.includes), default=0)
    later = [use for use in uses if use.start > first]
    return above_all(code, later, f"{line}\n\n") if first and later else []
