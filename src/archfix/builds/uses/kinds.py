"""The ways to read a list, which are the same in every language."""

import re
from collections.abc import Callable, Iterable, Sequence
from glob import escape
from typing import Literal, NamedTuple

from archfix.text.branches import Arm

Kind = Literal["whole", "each", "position", "removal", "filter", "operand", "search", "number"]
"""
- `whole` hands the list on, and `each` its entries, one at a time.
- `position` picks, drops or overwrites entries by their index.
- `removal` drops or replaces entries that it names, and `filter` those that fail some test.
- `operand` takes this list's entries out of another one.
- `search` only looks for an entry.
- `number` calculates with it, so it must stay a single entry.
"""
Keeper = Callable[[Sequence[int]], Sequence[int]]
"""From the indexes that a list still has, those that are left afterwards."""


class Use(NamedTuple):
    kind: Kind
    into: str = ""
    """The variable that gets the result. Empty where a command gets it."""
    patterns: tuple[str, ...] = ()
    """For a `removal`, the entries that go, as wildcards or as references to variables."""
    keeps: Keeper | None = None
    at_an_end: bool = False
    """For a `position`, that it is the first or the last."""
    offset: int = 0
    arms: tuple[Arm, ...] = ()


def keeping(part: slice) -> Keeper:
    return lambda indexes: indexes[part]


def picking(positions: Iterable[int]) -> Keeper:
    wanted = list(positions)
    return lambda indexes: [indexes[at] for at in wanted if -len(indexes) <= at < len(indexes)]


def end_of_list(into: str, position: int) -> Use:
    return Use("position", into, keeps=picking([position]), at_an_end=True)


def dropping(gone: Keeper) -> Keeper:
    return lambda indexes: [index for index in indexes if index not in gone(indexes)]


def integers(texts: Sequence[str]) -> list[int] | None:
    are_literal = all(re.fullmatch(r"-?\d{1,6}", text.strip()) for text in texts)
    return list(map(int, texts)) if are_literal else None


def replaced_text(text: str) -> tuple[str, ...]:
    """What replacing a text hits. Replacing `.` or `sm_` only changes the notation."""
    words = re.findall(r"""[^\s;"']+""", text)
    return tuple(
        word if word[0] in "$%" else f"*{escape(word)}*" if re.search(r"\d", word) else escape(word)
        for word in words
    )


def matched_text(expression: str) -> tuple[str, ...]:
    """What a regular expression may hit. The project's own expressions are never run."""
    if re.fullmatch(r"\$[({]?\w+[)}]?", expression):
        return (expression,)
    plain = re.sub(r"\[[^\]]*\]|\\+[a-z]", "*", expression).replace("\\", "")
    return tuple(f"*{escape(run)}*" for run in re.findall(r"[\w=-]{3,}|\d\d", plain))
