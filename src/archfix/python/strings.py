"""What a computed Python string holds, or begins with."""

import posixpath
import re

import libcst as cst

from archfix.python.file import PythonFile, String
from archfix.text.source import Source, Span

_PLACEHOLDER = re.compile(r"\{0?\}|%s")
_JOIN = re.compile(r"(?:os\.path|osp|path)\.join")


def value_after(file: PythonFile, literal: Span, prefix: str) -> cst.CSTNode | None:
    """The `x` that follows the prefix in `"-I" + x`, `"-I%s" % x`, `.format(x)` or an f-string."""
    node = file.source.view(_strings).get(literal)
    if not node or not file.content(node).startswith(prefix):
        return None
    rest, outer = file.content(node).removeprefix(prefix), file.parents[node]
    if isinstance(node, cst.FormattedString):
        following = node.parts[1] if rest.startswith("{") and len(node.parts) > 1 else None
        return (
            following.expression if isinstance(following, cst.FormattedStringExpression) else None
        )
    if not rest and isinstance(outer, cst.BinaryOperation) and outer.left is node:
        return outer.right
    if _PLACEHOLDER.match(rest):
        return _first_filling(file.parents[outer] if isinstance(outer, cst.Attribute) else outer)
    return None


def _strings(source: Source) -> dict[Span, String]:
    file = source.view(PythonFile)
    strings: list[String] = [*file.nodes(cst.SimpleString), *file.nodes(cst.FormattedString)]
    return {file.span(node): node for node in strings}


def _first_filling(node: cst.CSTNode) -> cst.CSTNode | None:
    if isinstance(node, cst.Call) and node.args and not node.args[0].star:
        return node.args[0].value
    if isinstance(node, cst.BinaryOperation) and isinstance(node.operator, cst.Modulo):
        if isinstance(node.right, cst.Tuple) and node.right.elements:
            return node.right.elements[0].value
        return node.right
    return None


def is_relative_path(file: PythonFile, node: cst.CSTNode, depth: int = 0) -> bool:
    """False also where that cannot be told."""
    start: cst.CSTNode | None = None
    if isinstance(node, String):
        if re.match(r"(?![A-Za-z]:)[\w.]", file.content(node)):
            return True
        if isinstance(node, cst.FormattedString) and node.parts:
            start = getattr(node.parts[0], "expression", None)
        else:
            start = value_after(file, file.span(node), "")
    elif isinstance(node, cst.BinaryOperation):
        start = node.left
    elif isinstance(node, cst.Call) and isinstance(node.func, cst.Attribute):
        if node.func.attr.value == "format":
            start = node.func.value
        elif _JOIN.fullmatch(file.text(node.func)):
            start = _first_filling(node)
    elif isinstance(node, cst.Name):
        start = file.only_value(node.value)
    return start is not None and depth < 10 and is_relative_path(file, start, depth + 1)


def literal_path(file: PythonFile, node: cst.CSTNode | None, depth: int = 0) -> str | None:
    """The path that literals spell, through `os.path.join` and names that are set once."""
    if isinstance(node, cst.SimpleString):
        return file.content(node)
    if isinstance(node, cst.Name) and depth < 5:
        return literal_path(file, file.only_value(node.value), depth + 1)
    if isinstance(node, cst.Call) and _JOIN.fullmatch(file.text(node.func)):
        parts = [literal_path(file, argument.value, depth) for argument in node.args]
        return None if None in parts else posixpath.join("", *filter(None, parts))
    return None
