"""Lists and reads the files that rules can work on."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from archfix.errors import ArchfixError
from archfix.text.languages import (
    UNIT_SUFFIXES,
    Language,
    is_a_library,
    is_description,
    language_of,
    language_of_script,
)

MAX_FILE_BYTES = 8 * 2**20
_TOO_LARGE = f"it is larger than the limit of {MAX_FILE_BYTES >> 20} MiB"
_NEVER_SOURCE = frozenset({
    ".git", ".hg", ".svn", ".archfix", ".tox", ".nox", ".eggs", "__pycache__", "node_modules",
    "CMakeFiles", "site-packages",
})  # fmt: skip
_ENVIRONMENT_MARKERS = frozenset({"pyvenv.cfg", "conda-meta"})
_GENERATED = (b"# CMAKE generated file", b"# Install script for directory")
_MAKE_INCLUDE = re.compile(rb"(?m)^-?include +(?:\./)?([\w.-]+)[ \t\r]*$")
_DIRECTIVE = re.compile(rb"(?m)^#(?:define|include|if|ifn?def) ")
_MOUNT_POINT_TAG = 0xA0000003
StrPath = str | os.PathLike[str]


def repository(repo: StrPath) -> Path:
    if not os.path.isdir(repo):
        raise ArchfixError(f"--repo: '{os.fspath(repo)}' is not a folder.")
    return Path(repo).resolve()


@dataclass
class Listing:
    root: Path
    languages: dict[str, Language] = field(default_factory=dict)
    cmake_caches: dict[str, str] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    descriptions: list[str] = field(default_factory=list)
    """Patches, checksums, CMake's presets, pytest's settings, templates, PTX and the README."""
    header_links: dict[str, str] = field(default_factory=dict)
    """For each header that is a link, the place that it leads to."""
    unread: list[str] = field(default_factory=list)
    """Compiled libraries and links, of which it only matters that they are there."""

    @property
    def package(self) -> str:
        """The name by which Python imports the root, if that is the top of a package."""
        own, above = (
            (folder / "__init__.py").is_file() for folder in (self.root, self.root.parent)
        )
        return self.root.name if own and not above else ""

    def read(self, path: str) -> bytes | None:
        """A file's bytes, or `None` where it is not source text."""
        if path in self.header_links:
            return self._forwarding(path)
        try:
            with open(f"{self.root}/{path}", "rb", buffering=0) as file:
                is_too_large = os.fstat(file.fileno()).st_size > MAX_FILE_BYTES
                data = b"" if is_too_large else file.readall()
            objection = _TOO_LARGE if is_too_large else _objection_to(data)
        except OSError as error:
            objection = f"it cannot be read: {error.strerror}"
        if not objection:
            return None if data.startswith(_GENERATED) else data
        # Only a source that cannot be read leaves something unchecked.
        # A script without a suffix may be an installer, with an archive after its text.
        is_by_first_line = not language_of(path) and self.languages.get(path) in ("shell", "python")
        if language_of(path) or not (is_description(path) or is_by_first_line):
            self.skipped[path] = objection
        return None

    def _forwarding(self, link: str) -> bytes:
        """A link reads as a header that includes its destination, and so has nothing to edit."""
        place = Path(self.header_links[link])
        path = place.relative_to(self.root).as_posix() if place.is_relative_to(self.root) else ""
        if self.languages.get(path) != "cpp" or path in self.header_links:
            return b"#include A_HEADER_THAT_IS_NOT_READ\n"
        return os.fsencode(f'#include "./{"../" * link.count("/")}{path}"\n')


def _objection_to(data: bytes) -> str:
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        return "it is saved as UTF-16; save it as UTF-8"
    if b"\0" in data:
        return "it is binary, or UTF-16 without a byte order mark"
    if b"\n" not in data and b"\r" in data[:2000]:
        return "its lines end in a bare CR; save it with LF or CRLF"
    return ""


def list_tree(root: Path) -> Listing:
    """Follows no link, and passes over pipes, build folders and virtual environments."""
    listing, pending = Listing(root), [""]
    while pending:
        folder = pending.pop()
        try:
            with os.scandir(f"{root}/{folder}") as scan:
                entries = {entry.name: entry for entry in scan}
        except OSError as error:
            listing.skipped[folder or "."] = f"it cannot be listed: {error.strerror}"
            continue
        cache = entries.get("CMakeCache.txt")
        if cache and cache.is_file(follow_symlinks=False):
            path = f"{folder}CMakeCache.txt"
            listing.cmake_caches[path] = (listing.read(path) or b"").decode(errors="replace")
        is_build_folder = cache and "CMakeLists.txt" not in entries
        if folder and (is_build_folder or _ENVIRONMENT_MARKERS & entries.keys()):
            continue
        for name, entry in entries.items():
            if entry.is_symlink() or is_a_library(name):
                listing.unread.append(folder + name)
            if entry.is_dir(follow_symlinks=False):
                if not _is_output(folder, name) and not _is_junction(entry):
                    pending.append(f"{folder}{name}/")
            elif (language := language_of(folder + name)) and entry.is_file(follow_symlinks=False):
                listing.languages[folder + name] = language
            elif is_description(folder + name) and entry.is_file(follow_symlinks=False):
                listing.descriptions.append(folder + name)
            elif language == "cpp" and entry.is_symlink() and not name.endswith(UNIT_SUFFIXES):
                listing.languages[folder + name] = language
                listing.header_links[folder + name] = os.path.realpath(entry.path)
            elif language in ("cmake", "make") or name == "setup.py":
                place = os.path.realpath(entry.path)
                if os.path.isfile(place) and not Path(place).is_relative_to(root):
                    listing.skipped[folder + name] = "it is a link that leads outside the project"
            elif "." not in name and entry.is_file(follow_symlinks=False):
                if language := language_of_script(name, _start_of(entry.path)):
                    listing.languages[folder + name] = language
        for name in _included_by_make(listing, folder, entries):
            listing.languages[folder + name] = "make"
    listing.descriptions.sort()
    listing.languages = dict(sorted(listing.languages.items()))
    return listing


def _start_of(path: str) -> bytes:
    with suppress(OSError), open(path, "rb", buffering=0) as file:
        start = file.read(400)
        return b"" if b"\0" in start else start
    return b""


def _included_by_make(
    listing: Listing, folder: str, entries: Mapping[str, os.DirEntry[str]]
) -> Iterator[str]:
    """The files beside a makefile that it includes, whatever their names: `config.h`, `rules`."""
    for makefile in entries.keys() & ("Makefile", "makefile", "GNUmakefile"):
        data = listing.read(folder + makefile) if folder + makefile in listing.languages else None
        for name in map(os.fsdecode, _MAKE_INCLUDE.findall(data or b"")):
            is_file = name in entries and entries[name].is_file(follow_symlinks=False)
            is_generated = name.endswith(".d") or "dep" in name.lower()
            if is_file and not is_generated and language_of(name) in (None, "cpp"):
                # Some files are written for both make and the preprocessor.
                if not _DIRECTIVE.search(listing.read(folder + name) or b""):
                    yield name


def _is_output(folder: str, name: str) -> bool:
    in_build = f"/{folder}".endswith("/build/")
    from_setuptools = in_build and name.partition(".")[0] in ("lib", "temp", "bdist")
    return from_setuptools or name in _NEVER_SOURCE or name.endswith(".egg-info")


def _is_junction(entry: os.DirEntry[str]) -> bool:
    """Windows' other kind of folder link, which `is_dir` follows."""
    if os.name != "nt":
        return False
    return getattr(entry.stat(follow_symlinks=False), "st_reparse_tag", 0) == _MOUNT_POINT_TAG
