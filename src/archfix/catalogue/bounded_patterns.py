"""A user's regular expressions, which may have come with a clone, under a limit of time.

`re` cannot be stopped once it runs, so these run in `regex`, which can.
"""

import re
import sys
import time
from collections.abc import Callable, Iterable
from functools import cache, partial
from itertools import islice
from typing import Any, cast

from archfix.catalogue.schema import Rule, Signature
from archfix.errors import ArchfixError

if sys.version_info >= (3, 11):
    from re import _parser as parser
else:
    import sre_parse as parser

Finder = Callable[[str], Iterable[re.Match[str]]]
_SECONDS = 2.0
_SECONDS_PER_CHARACTER = 1e-5
_LARGEST = 20_000
_MOST_MATCHES = 100


class BoundedPatterns:
    """All patterns share one allowance, which grows with the text that they are shown."""

    def __init__(self) -> None:
        self._left = _SECONDS
        self._compiled: dict[str, Any] = {}
        self._text = ""

    def matches(self, rule: str, pattern: str, text: str) -> list[re.Match[str]]:
        """The first matches, in any letter case."""
        import regex

        if text is not self._text:
            self._text = text
            self._left += (len(text) + 100) * _SECONDS_PER_CHARACTER
        started = time.process_time()
        try:
            if self._left <= 0:
                raise TimeoutError
            if pattern not in self._compiled:
                _check_pattern(pattern, f"a pattern of the rule {rule}")
                self._compiled[pattern] = regex.compile(pattern, regex.IGNORECASE)
            found = self._compiled[pattern].finditer(text, timeout=min(self._left, _SECONDS))
            return cast("list[re.Match[str]]", list(islice(found, _MOST_MATCHES)))
        except (TimeoutError, MemoryError) as error:
            raise ArchfixError(
                f"a pattern of the rule {rule} takes too long to match; simplify its repeats."
            ) from error
        except (regex.error, RecursionError) as error:
            raise ArchfixError(f"a pattern of the rule {rule} cannot be used: {error}.") from error
        finally:
            self._left -= time.process_time() - started

    def check(self, rule: str, signature: Signature) -> None:
        _check_pattern(signature.pattern, "the pattern")
        # In a group, as it is when the build files are searched.
        _check_pattern(f"(?:{signature.search})", "search")
        if not self.matches(rule, signature.pattern, signature.sample):
            raise ArchfixError("the pattern does not match its own sample.")


def finder(rule: Rule, pattern: str, bounded: BoundedPatterns) -> Finder:
    """Finds a rule's pattern in any letter case. The built-in ones need no limit."""
    if rule.area == "user":
        return partial(bounded.matches, rule.id, pattern)
    # Most are never tried, and compiling them all would take longer than reading a short log.
    return lambda text: _compiled(pattern).finditer(text)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


def parse_pattern(pattern: str) -> Any:
    return parser.parse(pattern)


def _check_pattern(pattern: str, what: str) -> None:
    try:
        if _unrolled_size(parse_pattern(pattern)) > _LARGEST:
            raise ArchfixError(f"{what} is too large, once its counted repeats are written out.")
    except (re.error, OverflowError, RecursionError, ValueError) as error:
        raise ArchfixError(f"{what} is not a regular expression: {error}.") from error


def _unrolled_size(node: Any) -> int:
    """`regex` writes out the turns that a repeat must take, which can fill the memory."""
    if isinstance(node, tuple) and node and getattr(node[0], "name", "").endswith("_REPEAT"):
        least, most, body = node[1]
        return int(least + (most > least)) * _unrolled_size(body)
    if isinstance(node, tuple | list | parser.SubPattern):
        return sum(map(_unrolled_size, cast(Any, node)))
    return 1
