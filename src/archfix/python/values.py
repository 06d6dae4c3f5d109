"""What a variable holds at one place, and what a chain of methods did to it."""

import ast
from collections.abc import Iterator

from archfix.python.names import Names

_MOST_STEPS = 20


def value_at(names: Names, node: ast.expr) -> ast.expr:
    """What a name was last set to on every way to it. Anything else stays as it is."""
    if not isinstance(node, ast.Name):
        return node
    binders = [binding.node for binding in names.bindings(node.id, node)]
    setters = [names.parents[binder] for binder in binders]
    if len(binders) > 1 and any(names.scopes[b] is not names.scopes[node] for b in binders):
        return node
    earlier = [s for s in setters if isinstance(s, ast.Assign) and names.runs_before(s, node)]
    if not earlier:
        return node
    last, around = max(earlier, key=_start), list(names.ancestors(node))
    # A loop that the assignment is not in brings later values back round.
    loops = [n for n in around if isinstance(n, ast.For | ast.While) and _start(n) > _start(last)]
    statement = next(outer for outer in around if isinstance(outer, ast.stmt))
    limit = (loops[-1].end_lineno or 0, 10**6) if loops else _start(node)
    rivals = (
        binder
        for binder, setter in zip(binders, setters, strict=True)
        if setter is not last
        and (loops or not isinstance(setter, ast.Assign) or setter is not statement)
    )
    return node if any(_start(last) < _start(rival) < limit for rival in rivals) else last.value


def _start(node: ast.AST) -> tuple[int, int]:
    return getattr(node, "lineno", 0), getattr(node, "col_offset", 0)


def steps_behind(names: Names, node: ast.expr) -> Iterator[ast.expr]:
    """`a.t()[:2]`, then `a.t()`, then what `a` holds, and so on backwards."""
    for _ in range(_MOST_STEPS):
        if (value := value_at(names, node)) is not node:
            node = value
            continue
        yield node
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            node = node.func.value
        elif isinstance(node, ast.Subscript | ast.Attribute):
            node = node.value
        else:
            return


def method_of(node: ast.AST) -> str:
    """`t` for `a.t()`. Empty for anything but the call of an attribute."""
    is_method = isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)
    return node.func.attr if is_method else ""  # type: ignore[attr-defined]
