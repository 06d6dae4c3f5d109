"""Names the project's macro that broke a line of one of the toolkit's headers."""

import linecache
import os
import re
from dataclasses import replace
from pathlib import Path

from archfix.cpp.code import mask
from archfix.logs.causes import Cause
from archfix.logs.hits import Hit
from archfix.text.source import decode
from archfix.workspace.listing import list_tree

_DEFINITION = re.compile(r"(?m)^[ \t]*#[ \t]*define[ \t]+(\w+)[ \t]+\S")


def name_the_macro(cause: Cause, hit: Hit, root: Path) -> Cause:
    """The log shows only the macro's value, so this needs the header on this machine."""
    line = linecache.getline(hit.path, hit.line) if os.path.isfile(hit.path) else ""
    if not (names := set(re.findall(r"\w+", mask(line)))):
        return cause
    listing = list_tree(root)
    for path in (path for path, language in listing.languages.items() if language == "cpp"):
        text = decode(listing.read(path) or b"")
        if macro := next((m for m in _DEFINITION.finditer(text) if m[1] in names), None):
            number = text.count("\n", 0, macro.start()) + 1
            remedy = (
                f"{path}:{number} defines {macro[1]}, which that line uses as a name. Rename the "
                "macro, or include the toolkit's headers before it."
            )
            return replace(cause, remedy=remedy)
    return cause
