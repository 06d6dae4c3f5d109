"""Finds, in one pass over a file's bytes, the trigger words that it holds and their rules."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import NamedTuple

from archfix.catalogue import Rule
from archfix.project.files import INDEXED_WORDS
from archfix.text.languages import Language
from archfix.text.word_search import WordSearch

_EVERY_FILE = ""


class _Wanted(NamedTuple):
    rule: str
    languages: tuple[Language, ...]
    words: frozenset[str]


def triggers_of(rules: Iterable[Rule]) -> "Triggers":
    return _triggers(tuple(_Wanted(rule.id, rule.languages, rule.trigger_words) for rule in rules))


@lru_cache(maxsize=16)
def _triggers(wanted: tuple[_Wanted, ...]) -> "Triggers":
    """`build` and `versions` plan many times with the same words."""
    return Triggers(wanted)


class Triggers:
    def __init__(self, wanted: Iterable[_Wanted]) -> None:
        self._rules: dict[Language, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        self._always: dict[Language, set[str]] = defaultdict(set)
        self._rules["cpp"].update((word, set()) for word in INDEXED_WORDS)
        for rule, languages, words in wanted:
            for language in languages:
                if _EVERY_FILE in words:
                    self._always[language].add(rule)
                for word in filter(None, words):
                    self._rules[language][word].add(rule)
        self.words = [(language, word) for language, words in self._rules.items() for word in words]
        self._spellings: dict[tuple[Language, bytes], set[str]] = defaultdict(set)
        for language, word in self.words:
            self._spellings[language, _folded(word.encode(), language)].add(word)
        self._search_for = cache(self._make_search)

    def _make_search(self, language: Language) -> WordSearch[bytes]:
        return WordSearch(_folded(word.encode(), language) for word in self._rules[language])

    def found_in(self, data: bytes, language: Language) -> tuple[set[str], set[str]]:
        """The words, and the ids of their rules."""
        if language not in self._rules:
            return set(), self._always[language]
        hits = self._search_for(language).found_in(_folded(data, language))
        words = {word for hit in hits for word in self._spellings[language, hit]}
        return words, self._always[language].union(*(self._rules[language][word] for word in words))


def _folded(data: bytes, language: Language) -> bytes:
    """Build languages ignore letter case in places, so their triggers do too."""
    return data if language == "cpp" else data.lower()
