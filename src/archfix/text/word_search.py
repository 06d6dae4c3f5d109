"""Finds many words in one pass over a text, and one word in many texts."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from importlib import import_module
from importlib.util import find_spec
from itertools import accumulate
from operator import itemgetter
from typing import Any, AnyStr, Generic

# It is compiled for each Python, so a new one goes without it for a while, and more slowly.
_LIBRARY = import_module("ahocorasick_rs") if find_spec("ahocorasick_rs") else None
_TREE_DEPTH = 8


class WordSearch(Generic[AnyStr]):
    def __init__(self, words: Iterable[AnyStr]) -> None:
        self._words: list[AnyStr] = [word for word in dict.fromkeys(words) if word]
        self._search: Any
        if not (_LIBRARY and self._words):
            self._search = _PatternSearch([_as_text(word) for word in self._words])
        elif isinstance(self._words[0], bytes):
            kind = _LIBRARY.Implementation.DFA
            self._search = _LIBRARY.BytesAhoCorasick(self._words, implementation=kind)
        else:
            self._search = _LIBRARY.AhoCorasick(self._words)

    def found_in(self, text: AnyStr) -> set[AnyStr]:
        """Words that overlap count too."""
        hits = self._search.find_matches_as_indexes(_valid(text), overlapping=True)
        return {self._words[index] for index in set(map(itemgetter(0), hits))}

    def starts_in(self, text: AnyStr) -> list[int]:
        """Where words start, in order. Of those that overlap, one counts."""
        return [hit[1] for hit in self._search.find_matches_as_indexes(_valid(text))]


class JoinedTexts:
    """Many short texts, which are quicker to search as one."""

    def __init__(self, texts: Sequence[bytes]) -> None:
        self._whole = b"\0".join(texts)
        self._ends = list(accumulate(len(text) + 1 for text in texts))

    def holding(self, word: bytes) -> Iterator[int]:
        """The index of each text that holds a word."""
        position = 0
        while self._ends and (found := self._whole.find(word, position)) >= 0:
            index = bisect_right(self._ends, found)
            yield index
            position = self._ends[index]


class _PatternSearch:
    """The library's one method that is used, from a regular expression."""

    def __init__(self, words: list[str]) -> None:
        self._pattern = re.compile(_tree_of(words, _TREE_DEPTH) if words else "(?!)")
        self._numbers = {word: number for number, word in enumerate(words)}

    def find_matches_as_indexes(
        self, haystack: str | bytes, overlapping: bool = False
    ) -> list[tuple[int, int]]:
        text, hits, position = _as_text(haystack), [], 0
        while match := self._pattern.search(text, position):
            # The match is the longest word here, so any other is a prefix of it.
            prefixes = (match[0][:size] for size in range(len(match[0]), 0, -1))
            numbers = [self._numbers[word] for word in prefixes if word in self._numbers]
            hits += [(number, match.start()) for number in numbers[: None if overlapping else 1]]
            position = match.start() + 1 if overlapping else match.end()
        return hits


def _valid(text: AnyStr) -> AnyStr:
    """The library takes no surrogates, which stand for bytes that are not UTF-8."""
    if isinstance(text, bytes) or text.isascii():
        return text
    return text.encode(errors="replace").decode()


def _as_text(text: str | bytes) -> str:
    return text if isinstance(text, str) else text.decode("latin-1")


def _tree_of(words: Collection[str], depth: int) -> str:
    """Words that begin alike share a branch, so that few are tried at each place."""
    if len(words) == 1 or not depth:
        branches = [re.escape(word) for word in sorted(words, key=len, reverse=True)]
    else:
        rests = defaultdict(list)
        for word in sorted(words, key=lambda word: not word):
            rests[word[:1]].append(word[1:])
        branches = [re.escape(first) + _tree_of(rest, depth - 1) for first, rest in rests.items()]
    return branches[0] if len(branches) == 1 else f"(?:{'|'.join(branches)})"
