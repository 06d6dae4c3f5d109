"""The plain text that a pattern cannot match without, so that most lines need no regex."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from archfix.catalogue.bounded_patterns import parse_pattern


def literals_of(pattern: str) -> set[str]:
    """Lower-case texts, one of which is in every match. Empty if there are none."""
    return _rarest(parse_pattern(pattern))


def _rarest(sequence: Any) -> set[str]:
    # A Chinese character says about as much as the three bytes that encode it.
    return max(
        filter(None, _required(sequence)),
        key=lambda texts: min(len(text.encode()) for text in texts),
        default=set(),
    )


def _required(sequence: Any) -> Iterator[set[str]]:
    for kind, items in groupby(sequence, key=lambda item: str(item[0])):
        values = [value for _, value in items]
        if kind == "LITERAL":
            # Lines are picked before their typographic quotes are made plain.
            parts = "".join(map(chr, values)).lower().split("'")
            yield from ({part} for part in parts if part)
        elif kind == "SUBPATTERN":
            yield from (_rarest(value[-1]) for value in values)
        elif kind == "BRANCH":
            for _, branches in values:
                choices = [_rarest(branch) for branch in branches]
                if all(choices):
                    yield set().union(*choices)
