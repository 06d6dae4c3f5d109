"""The C and C++ files that use Python's interface."""

import re

from archfix.cpp.code import Code
from archfix.project import Project, includes
from archfix.project.build.roles import is_cython_output
from archfix.text.source import Source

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
    shared = {arm.condition for line in included for arm in line.arms if not arm.earlier}
    choices = (arm for arm in code.arms_at(offset) if arm.is_own_choice)
    return all(arm.condition in shared and not arm.earlier for arm in choices)
