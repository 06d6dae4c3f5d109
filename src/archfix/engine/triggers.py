"""Finds, in one pass over a file's bytes, the trigger words that it holds and their rules."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from archfix.catalogue import Rule
from archfix.project.files import INDEXED_WORDS
from archfix.text.languages import Language
from archfix.text.word_search import WordSearch

_EVERY_FILE = ""


class Triggers:
    def __init__(self, rules: Iterable[Rule]) -> None:
        self._rules: dict[Language, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        self._always: dict[Language, set[str]] = defaultdict(set)
        self._rules["cpp"].update((word, set()) for word in INDEXED_WORDS)
        for rule in rules:
            words = rule.trigger_words
            for language in rule.languages:
                if _EVERY_FILE in rule.triggers:
                    self._always[language].add(rule.id)
                for word in filter(None, words):
                    self._rules[language][word].add(rule.id)
        self.words = [(language, word) for language, words in self._rules.items() for word in words]
        self._spellings: dict[tuple[Language, bytes], set[str]] = defaultdict(set)
        for language, word in self.words:
            self._spellings[language, _folded(word.encode(), language)].add(word)
        self._searches = {
            language: _search_for(tuple(words), language) for language, words in self._rules.items()
        }

    def found_in(self, data: bytes, language: Language) -> tuple[set[str], set[str]]:
        """The words, and the ids of their rules."""
        if language not in self._searches:
            return set(), self._always[language]
        hits = self._searches[language].found_in(_folded(data, language))
        words = {word for hit in hits for word in self._spellings[language, hit]}
        return words, self._always[language].union(*(self._rules[language][word] for word in words))


@lru_cache(maxsize=64)
def _search_for(words: tuple[str, ...], language: Language) -> WordSearch[bytes]:
    """`build` and `versions` plan many times with the same words."""
    return WordSearch(_folded(word.encode(), language) for word in words)


def _folded(data: bytes, language: Language) -> bytes:
    """Build languages ignore letter case in places, so their triggers do too."""
    return data if language == "cpp" else data.lower()
