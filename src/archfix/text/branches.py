"""The arms of conditionals, and the three-valued truth by which a target takes them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from archfix.text.source import Span

Truth = bool | None
"""`None` means that the target does not settle it."""


def all_true(values: Iterable[Truth]) -> Truth:
    seen = set(values)
    return False if False in seen else None if None in seen else True


def any_true(values: Iterable[Truth]) -> Truth:
    return negate(all_true(map(negate, values)))


def negate(value: Truth) -> Truth:
    return None if value is None else not value


@dataclass(eq=False)
class Arm:
    """One arm of a conditional. `siblings` lists all of its arms in order, itself included."""

    header: Span
    condition: str
    holds: Truth
    siblings: list["Arm"] = field(repr=False)
    taken: Truth = None
    end: int = -1
    wraps_file: bool = False
    """Whether it is an `#ifndef` around a whole file, which at once defines its macro."""

    @property
    def guards_file(self) -> bool:
        """Whether this is a C header's include guard."""
        return self.wraps_file or bool(
            re.fullmatch(r"(?i)!defined \w*(?:_H|_HPP|_HXX|_CUH|_INCLUDED)_*", self.condition)
            and not self.condition.startswith("!defined HAVE_")
        )

    @property
    def is_own_choice(self) -> bool:
        """Whether the target leaves this arm open, so that the project is choosing for itself."""
        return self.taken is None and not self.guards_file

    @property
    def earlier(self) -> list["Arm"]:
        return self.siblings[: self.siblings.index(self)]


class Conditionals:
    """Tracks the open arms while a reader walks a file."""

    def __init__(self) -> None:
        self.arms: tuple[Arm, ...] = ()
        self._passed_over: list[Truth] = []

    def open(self, header: Span, condition: str, holds: Truth) -> None:
        self._passed_over.append(True)
        self._enter(Arm(header, condition, holds, []))

    def switch(self, header: Span, condition: str = "", holds: Truth = True) -> None:
        if self.arms:
            self._enter(Arm(header, condition, holds, self._leave(header.start).siblings))

    def close(self, offset: int) -> None:
        if self.arms:
            self._leave(offset)
            self._passed_over.pop()

    @property
    def taken(self) -> Truth:
        return all_true(arm.taken for arm in self.arms)

    def _enter(self, arm: Arm) -> None:
        arm.taken = all_true([self._passed_over[-1], arm.holds])
        self._passed_over[-1] = all_true([self._passed_over[-1], negate(arm.holds)])
        arm.siblings.append(arm)
        self.arms += (arm,)

    def _leave(self, offset: int) -> Arm:
        *outer, arm = self.arms
        self.arms, arm.end = tuple(outer), offset
        return arm


def reachable(arms: Iterable[Arm]) -> bool:
    """Whether the target may run code that stands in these arms."""
    return all(arm.taken is not False for arm in arms)


def has_own_choice(arms: Iterable[Arm]) -> bool:
    """Whether the project's own switches decide if code in these arms is built."""
    return any(arm.is_own_choice for arm in arms)


def conditions_around(arms: Iterable[Arm]) -> Iterator[str]:
    """The conditions of these arms and of their alternatives."""
    return (other.condition for arm in arms for other in arm.siblings)


def runs_whenever(guard: tuple[Arm, ...], other: tuple[Arm, ...]) -> bool:
    """Whether code under `guard` runs on every path on which code under `other` does."""
    return all(arm in other for arm in guard)


def exclusive(guard: tuple[Arm, ...], other: tuple[Arm, ...]) -> bool:
    return any(a is not b and a.siblings is b.siblings for a in guard for b in other)
