"""A file's import statements, found in its text many times faster than it is parsed."""

import re
from typing import NamedTuple

from archfix.text.source import Source

_IMPORT = re.compile(r"import[ \t]+(\([^)]*\)|(?:[\w .,*]|\\\n)+)")
_FROM = re.compile(r"from[ \t]+([\w.]+)[ \t]+$")
_LISTED = re.compile(r"([\w.*]+)(?:\s+as\s+(\w+))?")


class ImportLine(NamedTuple):
    origin: str
    """What follows `from`, if anything does."""
    names: list[tuple[str, str]]
    """Each with the name after its `as`, or with none."""
    end: int
    begins_its_line: bool


def import_lines(source: Source) -> list[ImportLine]:
    """Those in comments and strings count too."""
    return source.view(_import_lines)


def _import_lines(source: Source) -> list[ImportLine]:
    text, found = source.text, []
    for match in _IMPORT.finditer(text):
        line = text.rfind("\n", 0, match.start()) + 1
        origin = _FROM.search(text, line, match.start())
        before = text[line : (origin or match).start()]
        names = _LISTED.findall(re.sub(r"#.*", "", match[1]) if "#" in match[1] else match[1])
        found.append(
            ImportLine(origin[1] if origin else "", names, match.end(), not before.strip())
        )
    return found
