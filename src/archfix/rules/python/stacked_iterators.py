"""A generator or a `map`, which NumPy's stacking functions now refuse."""

import ast
from collections.abc import Iterator

from archfix.project import Project
from archfix.project.python.idioms import names_since, open_calls
from archfix.python.names import Names
from archfix.text.faults import Fault
from archfix.text.source import Edit, Source

_STACKERS = [f"numpy.{kind}stack" for kind in ("", "h", "v", "d", "column_")]
_ITERATORS = ("builtins.map", "builtins.filter", "builtins.zip", "builtins.reversed")
_MAY_BE_ONE = (
    r"(?s)stack(?<!torch\.stack) ?\((?:\s*(?:map|filter|zip|reversed) ?\(|.{0,200}?\sfor\s)"
)


def check(source: Source, project: Project) -> Iterator[Fault]:
    if not (names := names_since(project, source, "numpy", (1, 25), _MAY_BE_ONE)):
        return
    for call in open_calls(project, names, *_STACKERS):
        if call.args and (edits := _as_a_list(names, call, call.args[0])):
            message = "NumPy stacks a list, and no longer an iterator"
            yield Fault(source, names.span(call).start, message, edits)


def _as_a_list(names: Names, call: ast.Call, given: ast.expr) -> list[Edit]:
    source, (start, end) = names.source, names.span(given)
    if not names.is_placed(call):
        return []
    if isinstance(given, ast.GeneratorExp):
        # A lone generator shares its parentheses with the call.
        opening, closing = ("([", "])") if end == names.span(call).end else ("[", "]")
        return [
            source.replace((start, start + 1), opening),
            source.replace((end - 1, end), closing),
        ]
    is_lazy = isinstance(given, ast.Call) and names.qualified(given.func) in _ITERATORS
    if is_lazy and not names.bindings("list", call):
        return [source.insert(start, "list("), source.insert(end, ")")]
    return []
