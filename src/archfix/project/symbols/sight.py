"""The declarations that a file can see, in itself and in the files that it is compiled with."""

import re
from collections.abc import Iterator
from itertools import chain

from archfix.cpp.declarations import Declaration
from archfix.project import Project, includes

_FEW_FILES = 20
_FORCED = re.compile(r"(?i)(?:(?<![\w-])--?(?:pre-)?include\b|/FI|precompile_headers)[^\n]*")
_FILE_NAME = re.compile(r"[\w.+-]+\.(?:h|hpp|hh|hxx|cuh|inl)\b")


def in_sight(project: Project, path: str, name: str) -> Iterator[list[Declaration]]:
    """A name's declarations outside functions: below a file, and then around it."""
    yield project.analysis(_below, path, name)
    yield project.analysis(_around, path, name)


def all_in_sight(project: Project, path: str, name: str) -> list[Declaration]:
    return [entry for group in in_sight(project, path, name) for entry in group]


def files_in_sight(project: Project, path: str, word: str) -> Iterator[str]:
    """Those that hold a word. The trigger words often rule out all others without reading them."""
    holders, needle = project.files.may_hold(word), word.encode()
    paths = [path] if holders is not None and holders <= {path} else _sight_of(project, path)
    if holders is not None:
        paths = [other for other in paths if other in holders]
    return (other for other in paths if needle in project.files.data(other))


def _sight_of(project: Project, path: str) -> list[str]:
    below = project.analysis(includes.downwards, path)
    return [*below, *project.analysis(_paths_around, path)]


def declared_in(project: Project, path: str, name: str) -> list[Declaration]:
    if name.encode() not in project.files.data(path):
        return []
    found = project.or_skip(path, lambda: project.scopes(project.files[path]).outer(name))
    return [entry for entry in found or () if not _is_macro_parameter(project, entry)]


def _is_macro_parameter(project: Project, entry: Declaration) -> bool:
    if entry.kind == "macro" or not entry.code.directive_at(entry.name_span.start):
        return False
    macro = project.scopes(entry.code.source).macro_at(entry.name_span.start)
    return macro is not None and entry.name in macro.parameters


def _below(project: Project, path: str, name: str) -> list[Declaration]:
    return [
        entry
        for other, found in _declaring(project, project.analysis(includes.downwards, path), name)
        if includes.gets_live(project, path, other)
        for entry in found
    ]


def _declaring(
    project: Project, paths: list[str], name: str
) -> list[tuple[str, list[Declaration]]]:
    """Those of some files that declare a name. Each is searched for it once in a pass."""
    searched, declared = project.analysis(_searches_for, name)
    holders = project.files.may_hold(name)
    for path in [path for path in paths if path not in searched]:
        if (holders is None or path in holders) and (found := declared_in(project, path, name)):
            declared[path] = found
        searched.add(path)
    return [(path, declared[path]) for path in paths if path in declared] if declared else []


def _searches_for(_: Project, _name: str) -> tuple[set[str], dict[str, list[Declaration]]]:
    return set(), {}


def _around(project: Project, path: str, name: str) -> list[Declaration]:
    # Finding what surrounds a file reads the whole tree, so a few holders are ruled out first.
    holders = project.files.may_hold(name)
    if holders is not None and len(holders) <= _FEW_FILES:
        if not _declaring(project, sorted(holders - {path}), name):
            return []
    others = project.analysis(_paths_around, path)
    return [entry for _, found in _declaring(project, others, name) for entry in found]


def _paths_around(project: Project, path: str) -> list[str]:
    """What the files that include this one see, and what a build includes by force."""
    starts = [*includes.upwards(project, path)[1:], *chain(*project.analysis(forced_includes))]
    below = set(project.analysis(includes.downwards, path))
    return [other for other in includes.downwards(project, *starts) if other not in below]


def forced_includes(project: Project) -> list[list[str]]:
    """For each header that a build includes by an option, the files of the tree that it may be."""
    return [
        includes.resolve(project, name, build.folder)
        for build in project.build_files()
        if any(word in build.text for word in ("-include", "/FI", "precompile_h", "PRECOMPILE_H"))
        for option in _FORCED.findall(build.text)
        for name in _FILE_NAME.findall(option)
    ]


def defined_by_a_build(project: Project, name: str) -> bool:
    as_flag = rf"""(?:[-/]D\s*{name}\b|[\s("']{name}=|["']{name}["'],)"""
    builds = project.build_files_mentioning(name)
    return any(re.search(as_flag, build.text) for build in builds)
