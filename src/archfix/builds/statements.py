"""What all build languages have in common: statements that put words into variables or commands.

CMake, Make, scripts, MSBuild and Python are all read into this form, so a rule about flags is
written once.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from archfix.text.branches import Arm, reachable
from archfix.text.source import Item, Source, Span

Mode = Literal["set", "append", "default", "remove", "loop", "derive", "run", "probe"]
"""`derive` computes a variable from others; `probe` prints or tests words and builds nothing."""


class Word(NamedTuple):
    text: str
    start: int
    end: int
    item: Item

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)


_WORD = re.compile(r"(?:[^\s;\\]|\\[^\n])+")
_REFERENCE = re.compile(r"\$(?:ENV)?[({]([A-Za-z_]\w*)[)}:/#%]|(?:\$(?!ENV\{)|[%!])([A-Za-z_]\w*)")


def references(text: str) -> frozenset[str]:
    """The variables that a stretch of CMake, Make, shell or batch text expands."""
    return frozenset(braced or bare for braced, bare in _REFERENCE.findall(text))


def split_item(source: Source, item: Item) -> Iterator[Word]:
    for match in _WORD.finditer(source.text, *item.inner):
        yield Word(match[0], *match.span(), item)


@dataclass(eq=False)
class Statement:
    source: Source
    span: Span
    command: str
    mode: Mode
    variable: str
    """Empty where the words go straight to a command."""
    words: tuple[Word, ...]
    arms: tuple[Arm, ...]
    reads: frozenset[str]
    scope: str = ""
    """The function that the statement stands in."""
    rule: "Statement | None" = None
    """The Makefile rule whose recipe this is, or whose variable it sets."""

    @cached_property
    def live(self) -> bool:
        return reachable(self.arms)

    @cached_property
    def guard(self) -> tuple[Arm, ...]:
        """The enclosing arms that the target leaves open."""
        return tuple(arm for arm in self.arms if arm.taken is None)

    @cached_property
    def items(self) -> tuple[Item, ...]:
        return tuple(dict.fromkeys(word.item for word in self.words))

    @property
    def text(self) -> str:
        return self.source[self.span]

    @property
    def carries_flags(self) -> bool:
        return self.live and self.mode in ("set", "append", "default", "loop", "run")

    @property
    def replaces(self) -> bool:
        """Whether the variable's earlier value is gone afterwards."""
        return self.mode == "set" and self.variable not in self.reads
