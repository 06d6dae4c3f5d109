"""`row = i / width` beside `column = i % width`, where `i` is a tensor of integers."""

import ast
from collections.abc import Iterator

from archfix.project import Project
from archfix.project.python.idioms import names_since
from archfix.python.names import Names
from archfix.python.spelling import floored
from archfix.python.values import method_of, origin_of
from archfix.text.faults import Fault
from archfix.text.source import Source

_PLAIN_QUOTIENT = r"= *(\w+) */ *[\w.\[\]]+ *(?:#|\r?\n)"
_KEEPS_A_TYPE = ("view", "reshape", "flatten", "unsqueeze", "squeeze", "cuda", "cpu", "long")


def check(source: Source, project: Project) -> Iterator[Fault]:
    if not source.has("import torch") or not source.has("%"):
        return
    if not (names := names_since(project, source, "torch", (1, 6), _PLAIN_QUOTIENT)):
        return

    def operands(node: ast.BinOp) -> tuple[ast.AST, str, str]:
        return names.scopes[node], ast.dump(node.left), ast.dump(node.right)

    operations = names.nodes(ast.BinOp)
    remainders = {operands(node) for node in operations if isinstance(node.op, ast.Mod)}
    for node in operations:
        parent = names.parents[node]
        if not (isinstance(node.op, ast.Div) and isinstance(parent, ast.Assign)):
            continue
        if operands(node) in remainders and _holds_indices(names, node.left):
            if (edit := floored(names, node)) and not _is_rounded_later(names, parent):
                message = "/ now gives fractions of these indices, where it gave integers"
                yield Fault(source, edit.start, message, [edit])


def _holds_indices(names: Names, node: ast.expr) -> bool:
    origin = origin_of(names, node, _KEEPS_A_TYPE)
    if not isinstance(origin, ast.Call):
        return False
    callee = names.qualified(origin.func)
    if callee == "torch.arange":
        has_a_float = any(isinstance(getattr(part, "value", 0), float) for part in origin.args)
        return not has_a_float and all(keyword.arg == "device" for keyword in origin.keywords)
    is_torchs = callee.startswith("torch.") or not callee
    return is_torchs and method_of(origin) in ("argmax", "argmin", "argsort")


def _is_rounded_later(names: Names, assignment: ast.Assign) -> bool:
    """As in `row.long()` or `int(row)`."""
    target = getattr(assignment.targets[0], "id", "")
    for read in (read for read in names.reads() if read.id == target):
        outer = names.parents[read]
        callee = outer.func if isinstance(outer, ast.Call) else outer
        if (getattr(callee, "attr", "") or getattr(callee, "id", "")) in ("long", "int", "floor"):
            return True
    return False
