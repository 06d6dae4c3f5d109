"""Whether Python code goes on after an error, by the handlers around it."""

import ast
import re
from collections.abc import Collection

from archfix.python.names import Function, Names

IMPORT_ERRORS = ("ImportError", "ModuleNotFoundError")
EXPECTS_ERRORS = re.compile(
    r"suppress\(|[rR]aises\w*\(|\b(?:(?:Import|ModuleNotFound|Attribute|Name)Error|Exception)[,)]"
)
_CATCHES_ALL = re.compile(r"\b(?:Base)?Exception\b")
_GIVES_A_STATUS = re.compile(r"return -?[1-9]\d*$")
_ONLY_REPORTS = re.compile(r"raise\b|[\w.]*(?:exit|quit|print\w*|warn\w*|error|exception)\(")
_STOPS = re.compile(r"raise\b|(?:sys\.|os\._)?exit\(|quit\(")


def survives(names: Names, node: ast.AST, errors: Collection[str]) -> bool:
    """Whether the code goes on after a node has raised one of these errors, by any handler."""
    inner = node
    for outer in names.ancestors(node):
        kinds: list[ast.expr | None] = []
        if isinstance(outer, ast.Try) and inner in outer.body:
            kinds = [
                handler.type for handler in outer.handlers if not stops(names, handler.body[-1])
            ]
        elif isinstance(outer, ast.With):
            managers = (item.context_expr for item in outer.items)
            kinds = [manager for manager in managers if EXPECTS_ERRORS.search(names.text(manager))]
        texts = (names.text(names.value_of(kind)) if kind else "Exception" for kind in kinds)
        if any(_CATCHES_ALL.search(text) or any(e in text for e in errors) for text in texts):
            return True
        inner = outer
    return False


def falls_back(names: Names, node: ast.AST, errors: Collection[str]) -> bool:
    """Whether a handler that names one of these errors goes on after a node has raised it."""
    if turns := _taken_in_turn(names, node):
        return all(falls_back(names, turn, errors) for turn in turns)
    if not (attempt := _attempt_around(names, node)):
        return False
    kinds = (h.type for h in attempt.handlers if h.type and _goes_on(names, h))
    return any(error in names.text(kind) for kind in kinds for error in errors)


def has_another_way(names: Names, node: ast.AST) -> bool:
    """Whether a handler for any exception gets by other means what a node was to give.

    Most such handlers only report, clean up or skip an item.
    """
    if not (attempt := _attempt_around(names, node)):
        return False
    tried = {inner for statement in attempt.body for inner in ast.walk(statement)}
    stored = [n for n in tried if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
    has_default = any(b.node not in tried for n in stored for b in names.bindings(n.id, n))
    returns = any(isinstance(inner, ast.Return) and inner.value for inner in tried)
    given = _arguments_of(names.parents[node])
    for handler in attempt.handlers:
        last = handler.body[-1]
        if not _catches_all(names, handler):
            continue
        if not stops(names, last) and _is_made_afterwards(names, attempt, stored):
            return True
        if not _goes_on(names, handler):
            continue
        if isinstance(last, ast.Continue | ast.Break) or _GIVES_A_STATUS.match(names.text(last)):
            continue
        if has_default or returns or (given and given in map(_arguments_of, ast.walk(last))):
            return True
    return False


def _is_made_afterwards(names: Names, attempt: ast.Try, stored: list[ast.Name]) -> bool:
    """As by `if cache is None: cache = build()`."""
    setters = ((name, b.node) for name in stored for b in names.bindings(name.id, name))
    return any(
        (test := names.enclosing(setter, ast.If))
        and test.lineno > attempt.lineno
        and names.text(test.test) in (f"{name.id} is None", f"not {name.id}")
        for name, setter in setters
    )


def stops(names: Names, statement: ast.stmt) -> bool:
    """Itself, or by calling a function of the file's that ends so."""
    call = statement.value if isinstance(statement, ast.Expr) else None
    name = getattr(call.func, "id", "") if isinstance(call, ast.Call) else ""
    helpers = (b.node for b in names.bindings(name, statement)) if name else ()
    ends = (helper.body[-1] for helper in helpers if isinstance(helper, Function))
    return any(_STOPS.match(names.text(last)) for last in (statement, *ends))


def _taken_in_turn(names: Names, node: ast.AST) -> list[ast.AST]:
    """For the `a` of `for way in (a, b)`, each call of `way`."""
    listed = names.parents[node]
    loop = names.parents.get(listed)
    if not (isinstance(listed, ast.Tuple | ast.List) and isinstance(loop, ast.For)):
        return []
    calls = (inner for inner in ast.walk(loop) if isinstance(inner, ast.Call))
    return [call.func for call in calls if ast.unparse(call.func) == ast.unparse(loop.target)]


def _attempt_around(names: Names, node: ast.AST) -> ast.Try | None:
    """The innermost `try`, if the node is in its body and not in a handler or another clause."""
    attempt = names.enclosing(node, ast.Try)
    return None if not attempt or {*attempt.body}.isdisjoint(names.ancestors(node)) else attempt


def _goes_on(names: Names, handler: ast.ExceptHandler) -> bool:
    """Unlike `stops`, this counts a handler that ends in a message as having no other way."""
    return not _ONLY_REPORTS.match(names.text(handler.body[-1]))


def _catches_all(names: Names, handler: ast.ExceptHandler) -> bool:
    return not handler.type or bool(_CATCHES_ALL.search(names.text(handler.type)))


def _arguments_of(call: ast.AST) -> list[str]:
    return list(map(ast.unparse, call.args)) if isinstance(call, ast.Call) else []
