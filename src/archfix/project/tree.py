"""The tree as it stands in one pass of the engine."""

from collections import deque
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Any, TypeVar

from archfix.builds.cmake_statements import CMakeFile, read_cmake
from archfix.builds.readers import read_statements
from archfix.builds.statements import Statement
from archfix.catalogue.schema import PythonName
from archfix.cpp.code import Code
from archfix.cpp.scopes import Scopes
from archfix.text.languages import Language
from archfix.text.source import ParseError, Source, encode
from archfix.toolchain.target import Target

T = TypeVar("T")
_FILES_KEPT = 300
_BYTES_KEPT = 32 * 2**20


class Files:
    """Loads files on demand. The bytes and parsed C++ files that stay in memory are limited."""

    def __init__(self, languages: dict[str, Language], read: Callable[[str], bytes | None]) -> None:
        self.languages = languages
        self.loaded: dict[str, Source] = {}
        self.skipped: dict[str, str] = {}
        self.pinned: set[str] = set()
        """Files that edits refer to. They are never read a second time."""
        self.holders: dict[tuple[Language, str], set[str]] = {}
        """The files that hold each trigger word; outside C++, in any letter case."""
        self.headers: dict[str, list[str]] = {}
        """What each C++ file includes, kept from one pass to the next."""
        self.errors: dict[tuple[str, str], list[str]] = {}
        """The lines of a build log that show a rule's fault, by the rule and the file, or ""."""
        self.python_names: list[PythonName] = []
        """The `[[python]]` entries of the rules that run."""
        self._read = read
        self._kept: dict[str, bytes] = {}
        self._room = _BYTES_KEPT
        self._unpinned: deque[str] = deque()

    def forget_some(self) -> None:
        while len(self._unpinned) > _FILES_KEPT:
            if (path := self._unpinned.popleft()) not in self.pinned:
                self.loaded.pop(path).release()

    def may_hold(self, name: str) -> set[str] | None:
        """The C++ files that may hold a name, if a trigger word is part of it."""
        known = (
            paths
            for (language, word), paths in self.holders.items()
            if language == "cpp" and word in name
        )
        return min(known, key=len, default=None)

    def data(self, path: str) -> bytes:
        if path in self.loaded:
            return self.loaded[path].data
        if path in self._kept:
            return self._kept[path]
        data = self._read(path) or b""
        if len(data) <= self._room:
            self._kept[path], self._room = data, self._room - len(data)
        return data

    def __getitem__(self, path: str) -> Source:
        if path not in self.loaded:
            self.loaded[path] = Source(path, self.languages[path], self.data(path))
            if self.languages[path] == "cpp":
                self._unpinned.append(path)
        return self.loaded[path]


class Project:
    def __init__(self, files: Files, target: Target, caches: Mapping[str, str]) -> None:
        self.files = files
        self.target = target
        self.cmake_caches = caches
        """The text of each `CMakeCache.txt` in the tree, by path."""
        self._analyses: dict[Hashable, Any] = {}

    def analysis(self, compute: Callable[..., T], *arguments: Hashable) -> T:
        """`compute(self, *arguments)`, computed once in this pass."""
        key = (compute, *arguments)
        if key not in self._analyses:
            self._analyses[key] = compute(self, *arguments)
        result: T = self._analyses[key]
        return result

    def paths(self, *languages: Language) -> list[str]:
        return self.analysis(_paths, languages)

    def mentioning(self, word: str, *languages: Language) -> list[Source]:
        """The files of these languages that hold a word anywhere."""
        return [self.files[path] for path in self.paths_mentioning(word, *languages)]

    def paths_mentioning(self, word: str, *languages: Language) -> list[str]:
        return self.analysis(_mentioning, word, languages)

    def build_files(self) -> list[Source]:
        """Every build file and script, and of the Python files those that build something."""
        return self.analysis(_build_files)

    def code(self, source: Source) -> Code:
        return source.view(Code, self.target)

    def scopes(self, source: Source) -> Scopes:
        return source.view(_scopes, self.target)

    def cmake(self, source: Source) -> CMakeFile:
        read = self.or_skip(source.path, lambda: source.view(read_cmake, self.target))
        return read or CMakeFile()

    def statements(self, source: Source) -> list[Statement]:
        return self.or_skip(source.path, lambda: read_statements(source, self.target)) or []

    def flag_statements(self, source: Source) -> Iterator[Statement]:
        return (statement for statement in self.statements(source) if statement.carries_flags)

    def or_skip(self, path: str, read: Callable[[], T]) -> T | None:
        """One file that does not parse must not stop an analysis of the others."""
        if path not in self.files.skipped:
            try:
                return read()
            except ParseError as error:
                self.files.skipped[error.path] = str(error)
        return None


def _paths(project: Project, languages: tuple[Language, ...]) -> list[str]:
    return [path for path, language in project.files.languages.items() if language in languages]


def _mentioning(project: Project, word: str, languages: tuple[Language, ...]) -> list[str]:
    files, needle = project.files, encode(word)
    holders = files.holders.get((languages[0], word)) if len(languages) == 1 else None
    paths = project.paths(*languages) if holders is None else sorted(holders)
    # Build files are few and are asked about often, so they stay loaded.
    read = files.data if {"cpp", "python"} & set(languages) else lambda path: files[path].data
    return [path for path in paths if needle in read(path)]


def _build_files(project: Project) -> list[Source]:
    scripts = [path for path in project.paths("python") if path.endswith("setup.py")]
    scripts += project.paths_mentioning("cpp_extension", "python")
    others = project.paths("cmake", "make", "shell", "batch", "msbuild", "recipe")
    return [project.files[path] for path in dict.fromkeys(others + scripts)]


def _scopes(source: Source, target: Target) -> Scopes:
    return Scopes(source.view(Code, target))
