"""Whether Python code has an answer of its own to a name that is missing."""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from archfix.python.handlers import EXPECTS_ERRORS, IMPORT_ERRORS, falls_back
from archfix.python.names import Function, Import, Names
from archfix.python.version_tests import ANY_PYTHON, on_every_python
from archfix.toolchain.interpreter import LIBRARIES
from archfix.toolchain.target import Target

_CATCHES_ABSENCE = re.compile(
    r"\b(?:(?:Import|ModuleNotFound|Attribute|Name)Error|(?:Base)?Exception)\b"
)
_CATCHES = re.compile(rf"{_CATCHES_ABSENCE.pattern}|\bTypeError\b")
_MOST_VARIABLES = 2
"""How many variables, each set from the next, a test is followed through."""
_LOOKS_INTO = re.compile(r"\b(?:hasattr|getattr|dir|vars)\(|__dict__")
# As a setup script does, when it reads its own version from a file.
_LOOKS_FOR_A_WORD = re.compile(
    r"""(?i)(?:== *|startswith\()b?["']_*version_*[ =]*["']|["']__version__["'] in line\b"""
)
_ASKS_ABOUT_THE_TARGET = re.compile(
    r"__version__|sys\.version|version_info|[A-Za-z]_?(?:version|VERSION|ver\b)|\bVERSION|Version\("
    r"|(?i:(?:\b|_)(?:py(?:thon)?|torch|numpy|np)_?(?:\d|[gl][te]|old|new|major|minor)|legacy)"
    r"|\bfind_spec\(|TYPE_CHECKING|MYPY|^(?:False|0)$"
    r"|\b_?(?:HAS|HAVE|has|have)_|\bis_\w+_available|(?i:platform|os\.name|windows)"
)


class Missing(NamedTuple):
    """A library's name that is gone, and what took its place."""

    old: str
    new: str

    @property
    def library(self) -> str:
        return self.old.partition(".")[0]

    def is_in(self, code: str) -> bool:
        """As an attribute or a string, whatever the object."""
        words = "|".join(name.rpartition(".")[2] for name in self if name)
        return bool(re.search(rf"""["'.](?:{words})\b""", code))


def is_covered(
    names: Names,
    node: ast.AST,
    target: Target,
    futile: Collection[ast.AST] = (),
    name: Missing | None = None,
) -> bool:
    """Whether a `try` or a test of the target stands around a node, or it is never evaluated.

    `futile` are the `try` statements whose fallback fails too, and the handlers that always run.
    With the `name` that the node reads, a test that has nothing to do with that does not count.
    Nor does one that lets the node run on the target's Python and on every later one.
    """
    inner, oldest = node, target.python or ANY_PYTHON
    for outer in names.ancestors(node):
        is_futile = (inner if isinstance(inner, ast.ExceptHandler) else outer) in futile
        is_beside = name and _tries_something_else(names, outer, inner, name)
        if _catches(names, outer, inner, _CATCHES_ABSENCE if name else _CATCHES) and not (
            is_futile or is_beside
        ):
            return True
        if _is_idle_annotation(names, outer, inner):
            return True
        if any(_asks(names, test, name) for test in _tests_before(names, outer, inner, oldest)):
            return True
        if _follows_an_exit(names, outer, inner, name, oldest):
            return True
        if isinstance(outer, Function) and _callers_fall_back(names, outer, node):
            return True
        inner = outer
    return False


def _catches(names: Names, outer: ast.AST, inner: ast.AST, errors: re.Pattern[str]) -> bool:
    if isinstance(outer, ast.Try) and inner not in outer.finalbody:
        kinds = (handler.type for handler in outer.handlers if not _gives_up(handler))
        return any(not kind or errors.search(names.text(names.value_of(kind))) for kind in kinds)
    if isinstance(outer, ast.With):
        return any(EXPECTS_ERRORS.search(names.text(item.context_expr)) for item in outer.items)
    return False


def _tries_something_else(names: Names, outer: ast.AST, inner: ast.AST, name: Missing) -> bool:
    """For a handler or an `else`: whether the code that is tried has nothing of its library."""
    # Python's own modules stand in for each other, and a missing built-in name tells its version.
    if not isinstance(outer, ast.Try) or inner in outer.body or name.library not in LIBRARIES:
        return False
    if any(name.is_in(names.text(statement)) for statement in outer.body):
        return False
    tried = (node for statement in outer.body for node in ast.walk(statement))
    meanings = (
        names.imported(n) if isinstance(n, ast.alias) else names.qualified(n) for n in tried
    )
    return all(meaning.partition(".")[0] != name.library for meaning in meanings)


def _callers_fall_back(names: Names, function: Function, node: ast.AST) -> bool:
    """Whether every call of a function is ready for just the error that a missing name gives.

    A handler for any exception, as around `main()`, only reports.
    """
    errors = IMPORT_ERRORS if isinstance(node, ast.alias | Import) else ("AttributeError",)
    mentions = mentions_of(names, function.name) if names.nodes(ast.Try) else ()
    return bool(mentions) and all(falls_back(names, mention, errors) for mention in mentions)


def mentions_of(names: Names, word: str) -> Sequence[ast.AST]:
    found: Sequence[ast.AST] = names.derived(_mentions).get(word, ())
    return found


def _mentions(names: Names) -> dict[str, list[ast.AST]]:
    """The names and attributes of a file, by their last word."""
    found: dict[str, list[ast.AST]] = defaultdict(list)
    for name in names.nodes(ast.Name):
        found[name.id].append(name)
    for attribute in names.nodes(ast.Attribute):
        found[attribute.attr].append(attribute)
    return found


def _gives_up(handler: ast.ExceptHandler) -> bool:
    """`except ImportError: raise ImportError("Install it")` is no answer."""
    return len(handler.body) == 1 and isinstance(handler.body[0], ast.Raise)


def _is_idle_annotation(names: Names, outer: ast.AST, inner: ast.AST) -> bool:
    if inner not in (getattr(outer, "annotation", None), getattr(outer, "returns", None)):
        return False
    is_local = isinstance(outer, ast.AnnAssign) and isinstance(names.scopes[outer], Function)
    return is_local or names.imports("__future__.annotations")


def _tests_before(
    names: Names, outer: ast.AST, inner: ast.AST, oldest: tuple[int, ...]
) -> Iterator[ast.expr]:
    """The tests in `outer` that decide whether its child runs."""
    if isinstance(outer, ast.If | ast.IfExp | ast.While) and inner is not outer.test:
        body = outer.body if isinstance(outer.body, list) else [outer.body]
        if on_every_python(names, outer.test, oldest) is not (inner in body):
            yield outer.test
    if isinstance(outer, ast.BoolOp) and isinstance(inner, ast.expr):
        yield from outer.values[: outer.values.index(inner)]
    if isinstance(outer, Function) and isinstance(inner, ast.stmt):
        yield from (mark for mark in outer.decorator_list if isinstance(mark, ast.Call))


def _first_exits(names: Names, name: Missing | None, oldest: tuple[int, ...]) -> dict[ast.AST, int]:
    """In each body, the number of the first `if` that leaves it after a test of the target."""
    exits: dict[ast.AST, int] = {}
    for node in reversed(names.nodes(ast.If)):
        holder, (block, number) = names.parents[node], names.places[node]
        leaves = isinstance(node.body[-1], ast.Return | ast.Continue)
        if leaves and block is getattr(holder, "body", None):
            is_idle = on_every_python(names, node.test, oldest) is False
            if not is_idle and _asks(names, node.test, name):
                exits[holder] = number
    return exits


def _follows_an_exit(
    names: Names, outer: ast.AST, inner: ast.AST, name: Missing | None, oldest: tuple[int, ...]
) -> bool:
    place = names.places.get(inner)
    if not place or place.block is not getattr(outer, "body", None):
        return False
    return names.derived(_first_exits, name, oldest).get(outer, place.number) < place.number


def _asks(names: Names, test: ast.expr, name: Missing | None, depth: int = 0) -> bool:
    """Whether a test is about the target, in itself or through the variables that it reads."""
    text = _LOOKS_FOR_A_WORD.sub("", names.text(test))
    if _ASKS_ABOUT_THE_TARGET.search(text):
        return True
    if _LOOKS_INTO.search(text) and (
        not name or name.is_in(text) or _looks_into_a_module(names, test)
    ):
        return True
    if depth == _MOST_VARIABLES:
        return False
    for read in (node for node in ast.walk(test) if isinstance(node, ast.Name)):
        for binding in names.bindings(read.id, read):
            setter = names.enclosing(binding.node, ast.stmt)
            if isinstance(setter, ast.Assign):
                is_flag = isinstance(setter.value, ast.Constant)
                if is_flag and isinstance(names.parents[setter], ast.ExceptHandler):
                    return True
                if not is_flag and _asks(names, setter.value, name, depth + 1):
                    return True
    return False


def _looks_into_a_module(names: Names, test: ast.expr) -> bool:
    """Or into something that comes from one, as a class or a new array does."""
    calls = (node for node in ast.walk(test) if isinstance(node, ast.Call))
    objects = [call.args[0] for call in calls if _LOOKS_INTO.match(names.text(call)) and call.args]
    objects += (n for n in ast.walk(test) if isinstance(n, ast.Attribute) and n.attr == "__dict__")
    values = (names.value_of(node) for node in objects)
    roots = (value.func if isinstance(value, ast.Call) else value for value in values)
    return any(names.qualified(root) or isinstance(root, ast.Constant) for root in roots)
