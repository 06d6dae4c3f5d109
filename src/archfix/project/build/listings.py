"""The statements that list a translation unit, by its name or by a wildcard."""

import posixpath
import re
from collections import defaultdict
from fnmatch import fnmatchcase
from typing import NamedTuple

from archfix.builds.statements import Statement
from archfix.project.tree import Project
from archfix.text.source import Source

_SUFFIX = re.compile(r"\.(?:c|cc|cpp|cxx|cu|o|obj)(?![\w.])")
_PATH_BEFORE = re.compile(r"[\w./\\*+-]*\Z")
_LONGEST_PATH = 200


class _Mention(NamedTuple):
    source: Source
    offset: int
    written: str
    """The part of the path that follows its last variable."""


class Listing(NamedTuple):
    statement: Statement
    by_wildcard: bool


def _mentions(project: Project) -> dict[str, list[_Mention]]:
    """By the file's stem, or under `*`. Found by pattern, so that few build files are parsed."""
    index = defaultdict(list)
    for source in project.build_files():
        for suffix in _SUFFIX.finditer(source.text) if source.language != "recipe" else ():
            start = max(suffix.start() - _LONGEST_PATH, source.line_span(suffix.start()).start)
            path = _PATH_BEFORE.search(source.text[start : suffix.start()].rpartition(" ")[2])
            written = path[0].replace("\\", "/") if path else ""
            stem = "*" if "*" in written else posixpath.basename(written)
            index[stem].append(_Mention(source, suffix.start(), written + suffix[0]))
    return index


def listings_of(project: Project, unit: str) -> list[Listing]:
    """In every branch, the dead ones too."""
    stem = posixpath.splitext(posixpath.basename(unit))[0]
    index = project.analysis(_mentions)
    return [
        Listing(statement, "*" in mention.written)
        for mention in (*index.get(stem, ()), *index.get("*", ()))
        if _means(project, mention, unit)
        for statement in _statements_at(project, mention.source, mention.offset)
    ]


def is_passed_over(project: Project, unit: str) -> bool:
    """Whether no build names a unit, although one names a unit of its kind beside it."""
    folder, (stem, suffix) = posixpath.dirname(unit), posixpath.splitext(posixpath.basename(unit))
    if listings_of(project, unit) or any(stem in build.text for build in project.build_files()):
        return False
    beside = (
        p for p in project.paths("cpp") if posixpath.dirname(p) == folder and p.endswith(suffix)
    )
    return any(listings_of(project, other) for other in beside)


def _statements_at(project: Project, source: Source, offset: int) -> list[Statement]:
    if source.language == "msbuild":
        # A project file lists its sources in attributes, which are no statements.
        return [Statement(source, source.line_span(offset), "", "run", "", (), (), frozenset())]
    return [
        statement
        for statement in project.statements(source)
        if statement.span.holds(offset)
        and (statement.variable == "LANGUAGE" or any(w.span.holds(offset) for w in statement.words))
    ]


def _means(project: Project, mention: _Mention, unit: str) -> bool:
    written, folder = mention.written.lstrip("/"), mention.source.folder
    if written.endswith((".o", ".obj")):
        written = posixpath.splitext(written)[0] + posixpath.splitext(unit)[1]
    beside = posixpath.normpath(posixpath.join(folder, written))
    if "*" not in written and beside in project.files.languages:
        return beside == unit
    if fnmatchcase(unit, beside):
        line = mention.source[mention.source.line_span(mention.offset)]
        recurses = re.search(r"(?i)GLOB_RECURSE|\*\*|rglob|\bfind\b", line)
        # After a variable, or among the parts of a Python path, the folder is unknown.
        anywhere = mention.written.startswith("/") or mention.source.language == "python"
        return bool(recurses or anywhere) or unit.count("/") == beside.count("/")
    tail = re.sub(r"^(?:\.\.?/)+", "", written)
    is_near = not folder or unit.startswith(f"{folder}/") or "/" in tail.partition("*")[0]
    return is_near and fnmatchcase(f"/{unit}", f"*/{tail}")
