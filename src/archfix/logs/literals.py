"""The plain text that a pattern cannot match without, so that most lines need no regex."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple

from archfix.catalogue.bounded_patterns import parse_pattern
from archfix.text.word_search import WordSearch

_SHORTEST = 3


class Needs(NamedTuple):
    """All that a match holds: each of the texts, and one branch of each choice."""

    texts: list[str]
    choices: list[list["Needs"]]

    def are_met(self, found: Container[str]) -> bool:
        return all(text in found for text in self.texts) and all(
            any(branch.are_met(found) for branch in choice) for choice in self.choices
        )

    def all_texts(self) -> Iterator[str]:
        yield from self.texts
        yield from (text for choice in self.choices for b in choice for text in b.all_texts())


class Sieve:
    """Tells which of many patterns may match a line."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self.by_word: dict[str, set[int]] = defaultdict(set)
        """The patterns' numbers, under each of their literals."""
        self._needs: list[Needs] = []
        for number, parsed in enumerate(map(parse_pattern, patterns)):
            self._needs.append(_needs(parsed))
            for word in literals_in(parsed) or {" "}:
                self.by_word[word].add(number)
        needed = (text for needs in self._needs for text in needs.all_texts())
        self._words = WordSearch([*self.by_word, *needed])
        self._passing_with = lru_cache(maxsize=4096)(self._possible_with)

    def passing(self, line: str) -> list[int]:
        return self._passing_with(frozenset(self._words.found_in(line.lower())))

    def _possible_with(self, words: frozenset[str]) -> list[int]:
        numbers = {number for word in words for number in self.by_word.get(word, ())}
        return [number for number in sorted(numbers) if self._needs[number].are_met(words)]


def _needs(sequence: Any) -> Needs:
    needs = Needs([], [])
    for kind, items in groupby(sequence, key=lambda item: str(item[0])):
        values = [value for _, value in items]
        if kind == "LITERAL":
            text = "".join(map(chr, values)).lower()
            needs.texts.extend([text] if len(text) >= _SHORTEST else [])
        elif kind in ("SUBPATTERN", "ASSERT"):
            needs.choices.extend([_needs(value[-1])] for value in values)
        elif kind == "BRANCH":
            needs.choices.extend(list(map(_needs, branches)) for _, branches in values)
    return needs


def literals_in(sequence: Any) -> set[str]:
    """Lower-case texts, one of which is in every match of a parsed pattern. Empty if none is."""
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
            yield from (literals_in(value[-1]) for value in values)
        elif kind == "BRANCH":
            for _, branches in values:
                choices = [literals_in(branch) for branch in branches]
                if all(choices):
                    yield set().union(*choices)
