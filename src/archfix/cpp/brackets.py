"""Pairs the brackets of C++ code, whose `#if` arms and macros need not be balanced."""

import re
from collections.abc import Iterable

from archfix.text.source import Span

_BRACKET = re.compile(r"[()\[\]{}]")
_OPENERS = {")": "(", "]": "[", "}": "{"}


def pair_brackets(text: str, directives: Iterable[tuple[str, Span]]) -> dict[int, int]:
    """Each bracket's partner. Every arm of an `#if` starts from the brackets open at its top."""
    partners: dict[int, int] = {}

    def read(start: int, end: int, opened: list[int]) -> None:
        for bracket in _BRACKET.finditer(text, start, end):
            at, opener = bracket.start(), _OPENERS.get(bracket[0])
            if not opener:
                opened.append(at)
                continue
            # A brace closes whatever was left open inside it; no other bracket closes a brace.
            while opened and text[opened[-1]] not in (opener, "{"):
                opened.pop()
            if opened and text[opened[-1]] == opener:
                partners[at] = opened.pop()
                partners[partners[at]] = at

    opened: list[int] = []
    # For each open `#if`: the brackets open at its top, and after its latest unbalanced arm.
    conditionals: list[tuple[list[int], list[int]]] = []
    position = 0
    for name, span in directives:
        read(position, span.start, opened)
        position = span.end
        if name == "define":
            read(*span, [])
        elif name.startswith("if"):
            conditionals.append((opened.copy(), opened.copy()))
        elif name in ("elif", "else", "endif") and conditionals:
            at_top, after = conditionals.pop()
            after = after if opened == at_top else opened
            opened = after if name == "endif" else at_top.copy()
            if name != "endif":
                conditionals.append((at_top, after))
    read(position, len(text), opened)
    return partners
