"""Finds the submodules that were never fetched."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from archfix.workspace.clones import clone_around

FETCH_THEM = "git submodule update --init --recursive"
_PATH = re.compile(r'(?m)^[ \t]*path[ \t]*=[ \t]*"?([^"\0\n]*[^"\0\s])')


def empty_submodules(root: Path) -> list[str]:
    """At any depth. Relative to `root`, which may be a folder inside a clone."""
    clone = clone_around(root)
    empty = _empty_below(clone or root, bool(clone), set())
    return [Path(os.path.relpath(folder, root)).as_posix() for folder in empty]


def _empty_below(top: Path, in_clone: bool, seen: set[Path]) -> Iterator[Path]:
    modules = top / ".gitmodules"
    if os.path.islink(modules) or not (os.path.isfile(modules) and os.access(modules, os.R_OK)):
        return
    for path in _PATH.findall(modules.read_text(encoding="utf-8", errors="replace")):
        folder = Path(os.path.realpath(top / path))
        if folder in seen or top not in folder.parents:
            continue
        seen.add(folder)
        if os.path.isdir(folder) and any(folder.glob("*")):
            yield from _empty_below(folder, in_clone, seen)
        # git makes a folder for each submodule, so in a clone an entry without one is a leftover.
        elif os.path.isdir(folder) or not in_clone:
            yield folder
