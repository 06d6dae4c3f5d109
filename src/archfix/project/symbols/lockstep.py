"""Reductions in which the lanes of a warp read what others write, with no barrier between."""

import re
from collections.abc import Iterator

from archfix.project.symbols.model import Symbols
from archfix.text.source import Span

# `s[t] += s[t + d]`, or `s[t] = f(s[t], s[t + d])`.
_STEP = (
    r"\b(\w+)\s*\[\s*([\w.]+)\s*\]\s*[-+*|&^]?=(?!=)[^;]{0,200}?\b\1\s*\[\s*\2\s*[-+^][^;]{0,200};"
)
_BARRIER = re.compile(r"(?i)sync|barrier")


def lockstep_steps(symbols: Symbols) -> Iterator[int]:
    """The steps on volatile memory that run again, or run into the next one, with no barrier."""
    code = symbols.code
    steps = list(code.find(_STEP))
    # The steps on one array, as another one may keep its indices.
    steps.sort(key=lambda step: step[1])
    for step, following in zip(steps, [*steps[1:], None], strict=False):
        array = symbols.variable(Span(*step.span(1)))
        if not array or "volatile" not in array.qualifiers:
            continue
        statement = symbols.scopes.statement_at(step.start())
        if symbols.space_at(step.start()) != "device":
            continue
        block = statement.block
        loop = statement if statement.tokens[0].text in ("for", "while") else None
        if not loop and block.kind == "compound" and block.head:
            loop = block.statement if block.head[0].text in ("for", "while") else None
        function = symbols.scopes.function_at(step.start())
        if loop:
            stretch = loop.span
        elif (
            following
            and following[1] == step[1]
            and function
            and function.body.holds(following.start())
        ):
            stretch = Span(step.end(), following.start())
        else:
            continue
        if not _BARRIER.search(code[stretch]):
            yield step.start()
