"""Tells from the text around a name that a file does not declare it, so that it is not parsed."""

import re
from collections.abc import Iterator
from functools import lru_cache

# A type or an operand goes on like this; the name in a declaration does not.
_GOES_ON = re.compile(r"[ \t]*(?:[&*>.]|::|->|(?!final\b|asm\b|alignas\b|const\b)[a-z])")
_NAMES_ANYTHING = re.compile(r"(?:define[\s\\]+|namespace[\w\s:]+)\Z")
_OPENS_A_CLASS = re.compile(r"\s*(?:[{</\\#\[]|:(?!:)|final\b|alignas\b|[A-Z_])")
_NEAR = 80


@lru_cache(maxsize=4096)
def _word(name: str) -> re.Pattern[str]:
    word = re.escape(name)
    return re.compile(rf"{word}\b(?<![\w.]{word})(?<!->{word})")


def possible_declarators(text: str, name: str) -> Iterator[int]:
    """Where a name may be declared, in a file's plain text or in its code."""
    for use in _word(name).finditer(text):
        start, end = use.span()
        if name == "operator" or not _GOES_ON.match(text, end) or _follows_a_keyword(text, start):
            yield start


def _follows_a_keyword(text: str, offset: int) -> bool:
    return bool(_NAMES_ANYTHING.search(text, max(offset - _NEAR, 0), offset))


def may_define_class(text: str, name: str) -> bool:
    return any(
        _OPENS_A_CLASS.match(text, use.end()) and not text.endswith("namespace ", 0, use.start())
        for use in _word(name).finditer(text)
    )
