"""Tests of Python's version that only an earlier release than the target's answers otherwise."""

import ast
import re

from archfix.python.names import Names
from archfix.text.branches import Truth, all_true, any_true, negate
from archfix.toolchain.version import COMPARISONS

ANY_PYTHON = (3, 6)
"""The oldest that a project is taken to run on."""
_MOST_VARIABLES = 2
_FLAGS = {
    f"{module}.PY{major}": major == 3 for module in ("six", "future.utils") for major in (2, 3)
}
_COMPARISON = re.compile(
    r"(?:\w+\.)?version_info(?:\[0\]|\.major|\[0?:(?P<width>[12])\])? (?P<sign>[<>]=?|[=!]=) "
    r"\(?(?P<numbers>\d(?:, \d{1,2}){0,2}),?\)?"
)


def on_every_python(names: Names, test: ast.expr, oldest: tuple[int, ...]) -> Truth:
    return _of_parts(names, test, oldest, _MOST_VARIABLES)


def _of_parts(names: Names, test: ast.expr, oldest: tuple[int, ...], variables: int) -> Truth:
    if variables and (value := names.value_of(test)) is not test:
        return _of_parts(names, value, oldest, variables - 1)
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        return negate(_of_parts(names, test.operand, oldest, variables))
    if isinstance(test, ast.BoolOp):
        combine = all_true if isinstance(test.op, ast.And) else any_true
        return combine(_of_parts(names, part, oldest, variables) for part in test.values)
    return _of_a_plain_test(names, test, oldest)


def _of_a_plain_test(names: Names, test: ast.expr, oldest: tuple[int, ...]) -> Truth:
    if not isinstance(test, ast.Compare):
        return _FLAGS.get(names.qualified(test))
    found = _COMPARISON.fullmatch(ast.unparse(test))
    left = test.left.value if isinstance(test.left, ast.Subscript) else test.left
    if not found or not names.qualified(left).startswith("sys.version_info"):
        return None
    numbers = tuple(map(int, found["numbers"].split(",")))
    is_whole = left is test.left and names.qualified(left) == "sys.version_info"
    width = 3 if is_whole else int(found["width"] or 1)
    compare = COMPARISONS[found["sign"]]
    return compare((*oldest[:2], 0)[:width], numbers) if numbers < oldest[:2] else None
