"""The statements that list a translation unit, by its name or by a wildcard."""

import posixpath
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable
from fnmatch import fnmatchcase
from itertools import chain, count
from typing import NamedTuple

from archfix.builds.statements import Statement
from archfix.graphs import folders_above
from archfix.project.tree import Project
from archfix.text.source import Source

_SUFFIX = re.compile(r"\.(?:c|cc|cpp|cxx|cu|o|obj)(?![\w.])")
_NOT_IN_A_PATH = re.compile(r"[^\w./\\*+-]")
_RECURSES = re.compile(r"(?i)GLOB_RECURSE|\*\*|rglob|\bfind\b")
_LONGEST_PATH = 200


class _Mention(NamedTuple):
    number: int
    source: Source
    offset: int
    written: str
    """The part of the path that follows its last variable."""


class Listing(NamedTuple):
    statement: Statement
    by_wildcard: bool


def _mentions(project: Project) -> dict[str, list[_Mention]]:
    """By what a unit must be for a mention to mean it. Found by pattern, so little is parsed."""
    index = defaultdict(list)
    numbers = count()
    for source in project.build_files():
        for suffix in _SUFFIX.finditer(source.text) if source.language != "recipe" else ():
            before = source.text[max(suffix.start() - _LONGEST_PATH, 0) : suffix.start()]
            stem = _NOT_IN_A_PATH.split(before[::-1], maxsplit=1)[0][::-1]
            written = stem.replace("\\", "/") + suffix[0]
            mention = _Mention(next(numbers), source, suffix.start(), written)
            index[_key_of(project, mention)].append(mention)
    return index


def _key_of(project: Project, mention: _Mention) -> str:
    """A unit's whole path after a slash, its stem, or `*` with the folder that it is under."""
    written, folder = mention.written.lstrip("/"), mention.source.folder
    if "*" in written:
        return "*" if "/" in written.partition("*")[0] else f"*{folder}"
    beside = posixpath.normpath(posixpath.join(folder, written))
    return f"/{beside}" if beside in project.files.languages else _stem(written)


def _stem(path: str) -> str:
    return posixpath.basename(path).rpartition(".")[0]


def listings_of(project: Project, unit: str) -> list[Listing]:
    """In every branch, the dead ones too."""
    index = project.analysis(_mentions)
    named = sorted([*index.get(f"/{unit}", ()), *index.get(_stem(unit), ())])
    folders = folders_above(posixpath.dirname(unit))
    wildcards = sorted(mention for folder in folders for mention in index.get(f"*{folder}", ()))
    return [
        Listing(statement, "*" in mention.written)
        for mention in (*named, *wildcards)
        if _means(project, mention, unit)
        for statement in _statements_at(project, mention.source, mention.offset)
    ]


def is_passed_over(project: Project, unit: str) -> bool:
    """Whether no build names a unit, although one names a unit of its kind beside it."""
    folder, (stem, suffix) = posixpath.dirname(unit), posixpath.splitext(posixpath.basename(unit))
    if listings_of(project, unit) or project.build_files_mentioning(stem):
        return False
    return project.analysis(_has_listed_unit, folder, suffix)


def _has_listed_unit(project: Project, folder: str, suffix: str) -> bool:
    beside = project.analysis(_by_folder).get(folder, ())
    return any(listings_of(project, other) for other in beside if other.endswith(suffix))


def _by_folder(project: Project) -> dict[str, list[str]]:
    index = defaultdict(list)
    for path in project.paths("cpp"):
        index[posixpath.dirname(path)].append(path)
    return index


def _statements_at(project: Project, source: Source, offset: int) -> list[Statement]:
    if source.language == "msbuild":
        # A project file lists its sources in attributes, which are no statements.
        return [Statement(source, source.line_span(offset), "", "run", "", (), (), frozenset())]
    return project.analysis(_by_suffix, source).get(offset, [])


def _by_suffix(project: Project, source: Source) -> dict[int, list[Statement]]:
    """The statements that have a unit's suffix at each offset."""
    offsets = [suffix.start() for suffix in _SUFFIX.finditer(source.text)]
    index = defaultdict(list)
    for statement in project.statements(source):
        start, end = statement.span
        spans = (
            [w.span for w in statement.words]
            if statement.variable != "LANGUAGE"
            else [(start, end)]
        )
        held = (offsets[bisect_left(offsets, a) : bisect_left(offsets, b)] for a, b in spans)
        for offset in set(chain(*held)):
            if start <= offset < end:
                index[offset].append(statement)
    return index


def _means(project: Project, mention: _Mention, unit: str) -> bool:
    return bool(project.analysis(_paths_meant, mention, unit.rpartition(".")[2])(unit))


def _paths_meant(project: Project, mention: _Mention, suffix: str) -> Callable[[str], object]:
    """A test of the path of a unit with this suffix."""
    written, folder = mention.written.lstrip("/"), mention.source.folder
    if written.endswith((".o", ".obj")):
        written = f"{posixpath.splitext(written)[0]}.{suffix}"
    beside = posixpath.normpath(posixpath.join(folder, written))
    if "*" not in written and beside in project.files.languages:
        return beside.__eq__
    line = mention.source[mention.source.line_span(mention.offset)]
    recurses = "*" in written and _RECURSES.search(line)
    # After a variable, or among the parts of a Python path, the folder is unknown.
    anywhere = mention.written.startswith("/") or mention.source.language == "python"
    tail = re.sub(r"^(?:\.\.?/)+", "", written)
    has_a_folder = "/" in tail.partition("*")[0]

    def means(unit: str) -> bool:
        if _fits(unit, beside):
            return bool(recurses or anywhere) or unit.count("/") == beside.count("/")
        is_near = has_a_folder or mention.source.is_above(unit)
        return is_near and _fits(f"/{unit}", f"*/{tail}")

    return means


def _fits(path: str, glob: str) -> bool:
    """Plain text rules most paths out, and then the glob need not be compiled."""
    parts = glob.split("*")
    return (
        path.startswith(parts[0]) and all(map(path.__contains__, parts)) and fnmatchcase(path, glob)
    )
