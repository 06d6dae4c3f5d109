"""The sub-project that a file belongs to, by which a report is grouped."""

import re
from typing import NamedTuple

from archfix.project import Project
from archfix.project.build.reach import VENDORED

_DECLARES_PROJECT = re.compile(rb"(?im)^[ \t]*project[ \t]*\(")
_ENTRY_POINTS = ("CMakeLists.txt", "Makefile", "makefile", "GNUmakefile", "setup.py")


class Part(NamedTuple):
    folder: str
    """Empty for the project at the top."""
    vendored: bool = False


def part_of(project: Project, path: str) -> Part:
    """The outermost folder below the top that is a project in itself."""
    if vendored := VENDORED.search(path):
        return Part(path[: vendored.end()].rstrip("/"), vendored=True)
    folders = (path[: slash.start()] for slash in re.finditer("/", path))
    return Part(next((f for f in folders if project.analysis(_is_project, f)), ""))


def _is_project(project: Project, folder: str) -> bool:
    files = project.files
    own = [name for name in _ENTRY_POINTS if f"{folder}/{name}" in files.languages]
    if "setup.py" in own or (own and not any(name in files.languages for name in _ENTRY_POINTS)):
        return True
    lists = f"{folder}/CMakeLists.txt"
    return lists in files.languages and bool(_DECLARES_PROJECT.search(files.data(lists)))
