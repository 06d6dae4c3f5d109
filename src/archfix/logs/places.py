"""Finds, in the repository, the files and words that a log speaks of."""

import re
from collections.abc import Iterable
from pathlib import Path

from archfix.catalogue import Rule
from archfix.catalogue.bounded_patterns import BoundedPatterns, finder
from archfix.text.source import decode
from archfix.workspace.listing import list_tree

_MOST_PLACES = 4


def local_path(foreign: str, paths: Iterable[str]) -> str | None:
    """The one file whose path ends most like a path from another machine."""
    parts = re.split(r"[/\\]+", foreign.lower())
    candidates = [path for path in paths if path.lower().rpartition("/")[2] == parts[-1]]
    whole = [
        path for path in candidates if parts[-len(path.split("/")) :] == path.lower().split("/")
    ]
    if whole:
        return max(whole, key=len)
    relative = "/" + "/".join(part for part in parts if part not in (".", ".."))
    ending = [path for path in candidates if f"/{path.lower()}".endswith(relative)]
    return ending[0] if len(ending) == 1 else None


def places_of(root: Path, pattern: str, rule: Rule | None = None) -> list[str]:
    """`path:line` for the first lines of build files that match, comments apart."""
    listing, places, pattern = list_tree(root), [], rf"(?im)^[^#\n]*?(?:{pattern})"
    find = finder(rule, pattern, BoundedPatterns()) if rule else re.compile(pattern).finditer
    for path in sorted(listing.languages, key=lambda path: path.count("/")):
        language = listing.languages[path]
        if language == "cpp" or (language == "python" and "setup" not in path):
            continue
        text = decode(listing.read(path) or b"")
        lines = (text.count("\n", 0, match.end()) + 1 for match in find(text))
        places += [f"{path}:{line}" for line in lines]
    return places[:_MOST_PLACES]
