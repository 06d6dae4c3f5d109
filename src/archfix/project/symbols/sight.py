"""The declarations that a file can see, in itself and in the files that it is compiled with."""

import re
from collections.abc import Callable, Iterator
from itertools import chain

from archfix.cpp.declarations import Declaration
from archfix.cpp.mentions import possible_declarators
from archfix.project import Project, includes
from archfix.text.source import Source, decode, encode

_Sieve = Callable[[str, str], bool]
_FEW_FILES = 20
_BEFORE_A_MACRO = 20
_FORCED = re.compile(r"(?i)(?:(?<![\w-])--?(?:pre-)?include\b|/FI|precompile_headers)[^\n]*")
_LIST = re.compile(r"\s*(?:(\w+)\s*[:+?]?=|(?i:set)\s*\((\w+)\s)[\w\s]*(?<!\w)")
_HEADER_TEMPLATE = re.compile(r"\.h(?:pp)?\.(?:cmake|in)\b")
# Autoheader writes a comment above each of its lines, unlike a plain `#undef max`.
_CONFIGURED_MACRO = re.compile(rb"(?:#[ \t]*cmakedefine(?:01)?|\*/\s*#undef)[ \t]+(\w+)")
_FILE_NAME = re.compile(r"[\w.+-]+\.(?:h|hpp|hh|hxx|cuh|inl)\b")


def _may_declare(text: str, name: str) -> bool:
    return next(possible_declarators(text, name), None) is not None


def _may_define_a_macro(text: str, name: str) -> bool:
    return bool(re.search(rf"define(?:[\s\\]|/\*.*?\*/)+{re.escape(name)}\b", text))


class _Search:
    """For the declarations of one name. It looks into each file once."""

    def __init__(self, project: Project, name: str, may_declare: _Sieve) -> None:
        self._project, self._name, self._may_declare = project, name, may_declare
        self.holders = project.files.may_hold(name)
        self._searched: set[str] = set()
        self._found: dict[str, list[Declaration]] = {}

    def among(self, paths: list[str]) -> dict[str, list[Declaration]]:
        """By file, in the order of the paths."""
        new = set(paths) if self.holders is None else self.holders.intersection(paths)
        new -= self._searched
        needle = encode(self._name)
        for path in sorted(new):
            data = self._project.files.data(path)
            if needle in data and self._may_declare(decode(data), self._name):
                if found := declared_in(self._project, path, self._name):
                    self._found[path] = found
        self._searched |= new
        return {path: self._found[path] for path in filter(self._found.__contains__, paths)}


def in_sight(
    project: Project, path: str, name: str, may_declare: _Sieve = _may_declare
) -> Iterator[list[Declaration]]:
    """A name's declarations outside functions: below a file, and then around it.

    Only the files whose text passes `may_declare` are parsed.
    """
    search = project.analysis(_Search, name, may_declare)
    yield project.analysis(_below, path, search)
    yield project.analysis(_around, path, search)


def all_in_sight(project: Project, path: str, name: str) -> list[Declaration]:
    return [entry for group in in_sight(project, path, name) for entry in group]


def macros_in_sight(project: Project, path: str, name: str) -> list[Declaration]:
    """Far fewer files define a common name as a macro than declare it, and only they are parsed."""
    found = chain(*in_sight(project, path, name, _may_define_a_macro))
    return [entry for entry in found if entry.kind == "macro"]


def is_defined_in_a_unit(project: Project, name: str) -> bool:
    """Whether the linker can find a function of the project's own under a trigger word's name."""
    units = sorted(filter(includes.is_unit, project.files.may_hold(name) or ()))
    found = project.analysis(_Search, name, _may_declare).among(units)
    return any(
        project.scopes(entry.code.source).function_of(entry)
        and "static" not in entry.qualifiers
        and entry.statement.block.kind in ("file", "linkage")
        and not entry.owners
        for entry in chain(*found.values())
    )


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


def _below(project: Project, path: str, search: _Search) -> list[Declaration]:
    return [
        entry
        for other, found in search.among(project.analysis(includes.downwards, path)).items()
        if includes.gets_live(project, path, other)
        for entry in found
    ]


def _around(project: Project, path: str, search: _Search) -> list[Declaration]:
    # Finding what surrounds a file reads the whole tree, so a few holders are ruled out first.
    if search.holders is not None and len(search.holders) <= _FEW_FILES:
        if not search.among(sorted(search.holders - {path})):
            return []
    return list(chain(*search.among(project.analysis(_paths_around, path)).values()))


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
    if name in project.analysis(_left_to_configure):
        return True
    as_flag = re.compile(rf"""[-/]D\s*{name}\b|[\s("']{name}=|["']{name}["'],""")
    # A search for the whole pattern could not skip ahead to the name.
    return any(
        as_flag.search(build.text, max(use.start() - _BEFORE_A_MACRO, 0), use.end() + 2)
        or _is_in_a_list_of_macros(build, use.start())
        for build in project.build_files_mentioning(name)
        for use in re.finditer(rf"{name}\b", build.text)
    )


def _left_to_configure(project: Project) -> set[str]:
    """The macros in the template of a header, which CMake or Autoconf defines as it sees fit."""
    paths = (*project.paths("cpp", "cmake"), *project.files.descriptions)
    texts = (project.files.data(path) for path in paths if _HEADER_TEMPLATE.search(path))
    return {decode(name) for text in texts for name in _CONFIGURED_MACRO.findall(text)}


def _is_in_a_list_of_macros(build: Source, offset: int) -> bool:
    """As in `STUBS = a b`, where a loop over STUBS writes `-D$(name)`."""
    listed = _LIST.fullmatch(build.text, build.line_span(offset).start, offset)
    if not listed or build.language not in ("make", "cmake"):
        return False
    read = rf"\$[({{]{listed[1] or listed[2]}[)}}]"
    loop = rf"(?i:foreach)[^\n]*{read}[^\n]*(?:\n[^\n]*)?-D\$|addprefix -D, *{read}"
    return bool(re.search(loop, build.text))
