"""What a Python loop or comprehension does with the entries of a list."""

import re
from collections.abc import Sequence
from glob import escape

import libcst as cst

from archfix.builds.uses.kinds import Use
from archfix.python.file import PythonFile, children_of

_KEEPS_LITERALS = re.compile(r"list|tuple|set|frozenset|split|(?:start|end)swith")


def loop_use(file: PythonFile, loop: cst.For | cst.CompFor) -> Use | None:
    names = set(re.findall(r"\w+", file.text(loop.target)))
    if isinstance(loop, cst.CompFor):
        tests: list[cst.CSTNode] = [test.test for test in loop.ifs]
        return _screening(file, tests, names) or _rewriting(file, file.parents[loop])
    body = list(loop.body.body)
    tests = [
        choice.test
        for choice in body
        if isinstance(choice, cst.If)
        if not (choice.orelse and re.search(r"append|extend|=", file.text(choice.orelse)))
        if len(body) == 1 or re.search(r"\b(?:continue|break)\b", file.text(choice))
    ]
    if step := _screening(file, tests, names):
        return step
    return Use("each", min(names) if len(names) == 1 else "")


def _rewriting(file: PythonFile, comprehension: cst.CSTNode) -> Use | None:
    """`flag.replace(old, new)` or `new if flag == old else flag`, for each entry."""
    value = getattr(comprehension, "elt", None)
    if isinstance(value, cst.Call) and file.called(value) == "replace" and value.args:
        old = literals_in(file, value.args[0].value)
    else:
        old = literals_in(file, value.test) if isinstance(value, cst.IfExp) else []
    patterns = [f"*{escape(text)}*" for text in old if re.search(r"\d|^-\w", text)]
    return Use("removal", patterns=tuple(patterns)) if patterns else None


def _screening(file: PythonFile, tests: Sequence[cst.CSTNode], names: set[str]) -> Use | None:
    """A test that only turns away what it spells out is a removal, and any other a filter."""
    tests = [test for test in tests if names & set(re.findall(r"\w+", file.text(test)))]
    text = " ".join(map(file.text, tests))
    if not tests or text in names:
        return None
    literals = [string for test in tests for string in literals_in(file, test)]
    if literals and re.search(r"!=|\bnot\b", text) and not re.search("[<>]", text):
        by_part = re.search(r"""swith\(|["'] not in""", text)
        return Use(
            "removal", patterns=tuple(f"*{escape(s)}*" if by_part else escape(s) for s in literals)
        )
    return Use("filter")


def literals_in(file: PythonFile, node: cst.CSTNode, depth: int = 0) -> list[str]:
    """The literals in an expression, through the names that are set once."""
    if isinstance(node, cst.SimpleString | cst.Integer):
        return [file.content(node)]
    if isinstance(node, cst.Name):
        value = file.only_value(node.value) if depth < 3 else None
        return literals_in(file, value, depth + 1) if value else []
    called = file.called(node) if isinstance(node, cst.Call) else "list"
    if not _KEEPS_LITERALS.fullmatch(called):
        return []
    return [string for child in children_of(node) for string in literals_in(file, child, depth)]
