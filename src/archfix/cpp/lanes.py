"""Whether a statement of a kernel stands in a branch that only some lanes of a warp may take."""

import re
from collections.abc import Iterator

from archfix.cpp.code import Code
from archfix.cpp.scopes import Scopes
from archfix.text.source import Span

_LANE = re.compile(r"(?i)\bthreadIdx\b|\b(?:tid|lane_?(?:id|idx)?)\b")
_WARP_SIZE = r"(?:32|(?i:\w*warp_?size|warp_?threads))\b"
# `tid / 32` and `tid < 32` are the same for all lanes of a warp.
_SAME_IN_A_WARP = re.compile(
    rf"(?:threadIdx\s*\.\s*x|\b\w+|\([^()]*\))\s*(?:(?:/|<|>=)\s*{_WARP_SIZE}|>>\s*5\b)"
)
_MOST_DEFINITIONS = 3


def may_diverge(scopes: Scopes, offset: int) -> bool:
    function = scopes.function_at(offset)
    conditions = _conditions(scopes.code, function.body, offset) if function else ()
    return any(_differs_by_lane(scopes, span, _MOST_DEFINITIONS) for span in conditions)


def _conditions(code: Code, body: Span, offset: int) -> Iterator[Span]:
    """The parentheses of each `if`, `for` and `while` that governs an offset."""
    for keyword in code.find(r"\b(?:if|for|while)\s*\(", Span(body.start, offset)):
        close = code.partner(keyword.end() - 1)
        if close and close < offset < _end_of_branches(code, close + 1, keyword[0][:2] == "if"):
            yield Span(keyword.end(), close)


def _end_of_branches(code: Code, start: int, takes_else: bool) -> int:
    marks, position = re.compile(r"[({;]"), start
    while mark := marks.search(code.text, position):
        position = (code.partner(mark.start()) or mark.start()) + 1
        goes_on = takes_else and re.compile(r"\s*else\b").match(code.text, position)
        if mark[0] != "(" and not goes_on:
            break
    return position


def _differs_by_lane(scopes: Scopes, expression: Span, depth: int) -> bool:
    text = _SAME_IN_A_WARP.sub("", scopes.code[expression])
    if _LANE.search(text):
        return True
    names = set(re.findall(r"(?<![\w.])[A-Za-z_]\w*", text)) if depth else set()
    declarations = (scopes.declaration(name, expression.start) for name in names)
    return any(
        _differs_by_lane(scopes, found.initializer_span, depth - 1)
        for found in declarations
        if found and found.initializer
    )
