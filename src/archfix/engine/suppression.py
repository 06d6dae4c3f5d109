"""The `archfix: ignore[rule]` comment."""

import re
from collections.abc import Collection, Iterator

from archfix.errors import suggestion
from archfix.text.source import Source

_COMMENT = re.compile(
    r"(?i)(?:#|//|/\*|<!--|\brem|::) *archfix: *ignore(-file)?(?:\[([^\]\n]*)\])?"
)
_WHOLE_FILE = 0


def _ignored(source: Source) -> dict[int, set[str]]:
    """Rule ids by line; `*` is every rule. A comment on a line of its own covers the next line."""
    lines: dict[int, set[str]] = {}
    for match in _COMMENT.finditer(source.text) if "archfix" in source.text else ():
        alone = not source.text[source.line_span(match.start()).start : match.start()].strip(" \t@")
        line = _WHOLE_FILE if match[1] else source.line_of(match.start()) + alone
        lines.setdefault(line, set()).update((match[2] or "*").replace(",", " ").split())
    return lines


def suppressed(source: Source, offset: int, rule: str) -> bool:
    lines = source.view(_ignored)
    if not lines:
        return False
    # A comment cannot follow a continued line, so one before the first line covers the rest.
    last = first = source.line_of(offset)
    while first > 1 and source.text.endswith(("\\\n", "^\n"), 0, source.offset_of(first)):
        first -= 1
    return any({rule, "*"} & lines.get(line, set()) for line in (_WHOLE_FILE, first, last))


def mistyped_ids(source: Source, known: Collection[str]) -> Iterator[str]:
    for ids in source.view(_ignored).values():
        for name in sorted(ids - {"*", *known}):
            nearest = suggestion(name, known)
            yield f"{source.path}: an ignore comment names no rule '{name}'{nearest}"
