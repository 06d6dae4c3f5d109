"""Whether a log's failure is in something that pip or CMake fetched, and how to reach it."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from archfix.command_text import archfix_command, command_text

_FAILURE = re.compile(r"(?i)\*\*\* |failed: |cmake error|\berror\b ?(?:#?\w?\d+[\w-]*)?:")
_PATH = r"""(?<![^\s\["'(=])(?P<base>(?:[A-Za-z]:)?[^\s\["'(=:]{0,300}?"""
_NAME = r"(?P<name>\w[\w.+-]{0,80}?)"
# Where FetchContent, CPM's shared cache and ExternalProject put things, and where the source is.
_CMAKE_FOLDERS = (
    ("_deps", re.compile(rf"{_PATH}_deps/){_NAME}-(?:src|build)/"), "{base}{name}-src"),
    (
        "/",
        re.compile(rf"{_PATH}(?i:cpm)[\w.-]*/){_NAME}/(?P<id>[0-9a-f]{{4,40}})/"),
        "{base}{name}/{id}",
    ),
    ("-stamp/", re.compile(rf"{_PATH}src/){_NAME}-stamp/"), "{base}{name}"),
)
_PACKAGE = r"[A-Za-z0-9][\w.-]{0,80}"
_COLLECTED = re.compile(rf"Collecting (?P<spec>(?P<name>{_PACKAGE})(?: ?@ ?)?[^\s]{{0,300}})")
_WHEEL_FAILED = re.compile(
    rf"Failed building wheel for ({_PACKAGE})|Building wheel for ({_PACKAGE}) .{{0,60}}did not run"
    rf"|Running setup\.py install for ({_PACKAGE}) did not run|Failed to build [`']({_PACKAGE})"
)
_EARLY_FAILURE = re.compile(
    r"(?:egg_info|Getting requirements to build wheel|metadata \S+) did not"
)
_LOCAL = re.compile(r"(?:Processing|Obtaining) (?!.*\.(?:gz|zip|whl)\b)(?:file:|[./]|[a-zA-Z]:)")


class Dependency(NamedTuple):
    fetcher: Literal["pip", "cmake"]
    name: str
    """For pip, the requirement as the log shows it."""
    folders: tuple[str, ...] = ()
    """Where its source may be: absolute, or from the build or source folder."""

    def command(self, repo: object, *flags: str) -> str:
        """The one that reaches its source."""
        if self.fetcher == "pip":
            return command_text("archfix", "install", self.name, *flags)
        return f"{archfix_command('build', repo, *flags)} -- YOUR_BUILD_COMMAND"

    def note(self, repo: object, building: bool, *flags: str) -> str:
        start = f"The failure is in {self.name}, a dependency that"
        if self.fetcher == "pip":
            command = self.command(repo, *flags)
            return f"{start} pip builds from source. `{command}` fetches, patches and installs it."
        outside = f"`{archfix_command('apply', self.folders[0])}`"
        if building:
            return f"{start} CMake fetches. If it lies outside the project, run {outside}."
        return f"{start} CMake fetches. `{self.command(repo, *flags)}` patches it as well."


class Dependencies:
    """Reads a log piece by piece."""

    def __init__(self) -> None:
        self._folders: dict[str, dict[str, None]] = {}
        self._collected: dict[str, str] = {}
        self._latest = ""
        self._failed: dict[str, None] = {}

    def read(self, piece: str) -> None:
        if "_deps" in piece or "-stamp" in piece or "CPM" in piece or "/cpm" in piece:
            for line in piece.splitlines():
                if _FAILURE.search(line, 0, 2000):
                    self._read_cmake(line[:2000].replace("\\", "/"))
        if self._collected or "Collecting " in piece:
            for line in piece.splitlines():
                self._read_pip(line[:2000])

    def _read_cmake(self, line: str) -> None:
        for word, pattern, source in _CMAKE_FOLDERS:
            if word in line and (place := pattern.search(line)):
                name = place["name"]
                if not name.endswith("-populate"):
                    self._folders.setdefault(name, {})[source.format(**place.groupdict())] = None
                return

    def _read_pip(self, line: str) -> None:
        if collected := _COLLECTED.search(line):
            self._latest = self._collected[_key(collected["name"])] = collected["spec"]
        elif _LOCAL.search(line):
            self._latest = ""
        elif failed := _WHEEL_FAILED.search(line):
            if spec := self._collected.get(_key(failed[failed.lastindex or 0])):
                self._failed[spec] = None
        elif self._latest and _EARLY_FAILURE.search(line):
            self._failed[self._latest] = None

    def found(self) -> Iterator[Dependency]:
        yield from (Dependency("pip", spec) for spec in self._failed)
        yield from (Dependency("cmake", n, tuple(f)) for n, f in self._folders.items())


def _key(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower().strip("-")
