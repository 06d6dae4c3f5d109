"""Fetches and unpacks a package's source, and runs nothing of it."""

import hashlib
import os
import re
import shutil
import tarfile
import zipfile
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import httpx2
from unearth import Link, PackageFinder
from unearth.errors import HashMismatchError, UnpackError, URLError, VCSBackendError
from unearth.preparer import unpack_archive
from unearth.vcs import vcs_support

from archfix.errors import ArchfixError
from archfix.installing.requirements import Wanted
from archfix.text.languages import language_of
from archfix.toolchain.probes import output_of
from archfix.workspace.clones import clone_around

MAX_BYTES = 2 * 2**30
MAX_FILES = 200_000
_MOST_LINKED = 20_000
_BUILD_FILES = ("setup.py", "pyproject.toml", "setup.cfg", "CMakeLists.txt")
_LOOKS_UPWARDS = re.compile(rb"""["'\s(/]\.\.["'/]|\.parent\.parent|\.parents\[|os\.pardir""")
_ASKS_GIT = re.compile(rb"\bgit\W+(?:describe|rev-parse)|setuptools.scm|scm_version|versioneer")
_WHEELS = re.compile(r"wheels-\d+|.*\.whl")
_REFS = re.compile(r"\.git/(?:HEAD$|packed-refs$|refs/(?:heads|tags)/)")
_LEFT_BY_BUILDS = ("__pycache__", ".archfix", "*.egg-info", ".tox", ".eggs")
_FAILURES = (
    UnpackError, URLError, VCSBackendError, httpx2.HTTPError, OSError, EOFError, tarfile.TarError,
    zipfile.BadZipFile,
)  # fmt: skip


@dataclass(frozen=True)
class Tree:
    root: Path
    """What is patched."""
    package: Path
    """What pip builds: the root, or a folder in it."""
    digest: str
    """Stands for its content."""
    scratch: Path | None = None
    """For an archive, the folder above it, which is its alone."""


def fetch(
    wanted: Wanted, link: Link, finder: PackageFinder, place: Path, outputs: Collection[Path] = ()
) -> Tree:
    """`place` does not exist yet. Only an editable folder stays where it is.

    `outputs` are the folders that the run writes to, where its files are no part of a source.
    """
    try:
        if link.is_vcs:
            top, digest = place, _clone(wanted, link, place)
        elif link.is_file and link.file_path.is_dir():
            return _local(wanted, link.file_path / (link.subdirectory or ""), place, outputs)
        else:
            top, digest = place, _unpack(wanted, link, finder, place)
    except HashMismatchError as error:
        raise ArchfixError(f"{link.filename} does not have the hash that is asked for") from error
    except _FAILURES as error:
        reason = " ".join(str(error).replace(link.url_without_fragment, link.redacted).split())
        raise ArchfixError(f"cannot fetch {link.redacted}: {reason}") from error
    package = (top / (link.subdirectory or "")).resolve()
    if not package.is_relative_to(top.resolve()):
        raise ArchfixError(f"the subdirectory {link.subdirectory} leads outside the source")
    _require_package(package)
    if link.vcs == "git" and _scripts_match(package, _ASKS_GIT):
        digest += output_of("git", "-C", str(top), "describe", "--tags") or ""
    root = top.resolve() if _scripts_match(package, _LOOKS_UPWARDS) else package
    scratch = None if link.is_vcs else place.parent.resolve()
    return Tree(root, package, f"{digest}/{link.subdirectory or ''}", scratch)


def _require_package(folder: Path) -> None:
    if not any((folder / name).is_file() for name in ("setup.py", "pyproject.toml")):
        raise ArchfixError("its folder has neither a setup.py nor a pyproject.toml")


def _scripts_match(package: Path, pattern: re.Pattern[bytes]) -> bool:
    scripts = filter(Path.is_file, (package / name for name in _BUILD_FILES))
    return any(pattern.search(script.read_bytes()) for script in scripts)


def _clone(wanted: Wanted, link: Link, place: Path) -> str:
    """With its submodules."""
    if wanted.hashes:
        raise ArchfixError("a repository has no hash to check")
    backend = vcs_support.get_backend(link.vcs or "")
    place.parent.mkdir(parents=True, exist_ok=True)
    # An editable checkout holds the user's work, and an update would reset it.
    if not place.exists():
        try:
            backend.fetch(link, place)
        except BaseException:
            shutil.rmtree(place, ignore_errors=True)
            raise
    return backend.get_revision(place)


def _unpack(wanted: Wanted, link: Link, finder: PackageFinder, place: Path) -> str:
    def limit(link: Link, completed: int, total: int | None) -> None:
        _check_size(max(completed, total or 0), 0)

    hashes = hashes_of(wanted) or link.hash_option
    archive = finder.download(link, place.with_name(f"{place.name}.archive"), hashes, limit)
    size = 0
    for count, member in enumerate(_member_sizes(archive), 1):
        _check_size(size := size + member, count)
    unpack_archive(archive, place)
    return _digest_of(archive)


def hashes_of(wanted: Wanted) -> dict[str, list[str]]:
    hashes: dict[str, list[str]] = {}
    for kind, _, value in (entry.partition(":") for entry in wanted.hashes):
        hashes.setdefault(kind, []).append(value)
    return hashes


def _member_sizes(archive: Path) -> Iterator[int]:
    if zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            yield from (member.file_size for member in zipped.infolist())
        return
    with tarfile.open(archive) as tar:
        largest = 0
        for member in tar:
            # A hard link is unpacked as a copy.
            largest = max(largest, member.size)
            yield largest if member.islnk() else member.size


def _check_size(size: int, files: int) -> None:
    if size > MAX_BYTES or files > MAX_FILES:
        raise ArchfixError(
            f"its archive holds more than the limit of {MAX_BYTES >> 30} GiB or {MAX_FILES:,} "
            "files. Unpack it yourself, and install the folder"
        )


def _local(wanted: Wanted, package: Path, place: Path, outputs: Collection[Path]) -> Tree:
    if wanted.hashes:
        raise ArchfixError("a folder has no hash to check")
    package = package.resolve()
    _require_package(package)
    asks_git = _scripts_match(package, _ASKS_GIT)
    needs_clone = _scripts_match(package, _LOOKS_UPWARDS) or (asks_git and not wanted.editable)
    top = (clone_around(package) if needs_clone else None) or package
    if wanted.editable:
        return Tree(top, package, "")

    def left_out(folder: str, names: list[str]) -> set[str]:
        marks = ("pyvenv.cfg", "conda-meta", "CMakeCache.txt")
        made = {n for n in names if any(os.path.exists(Path(folder, n, mark)) for mark in marks)}
        made |= {n for n in names if n == "build" and any(Path(folder, n).glob("temp.*"))}
        made |= {n for n in names if place.is_relative_to(Path(folder, n))}
        made |= {n for n in names if Path(folder) in outputs and _WHEELS.fullmatch(n)}
        return made | shutil.ignore_patterns(*_LEFT_BY_BUILDS)(folder, names)

    shutil.copytree(top, place, symlinks=True, ignore=left_out)
    digest = hashlib.sha256()
    for path in sorted(place.rglob("*")):
        name = path.relative_to(place)
        if path.is_symlink():
            for file in _relink(path, top / name, top):
                digest.update(_digest_of(file).encode())
        is_a_ref = asks_git and _REFS.match(name.as_posix())
        is_saved = path.suffix == ".patch" and (top / name).parent in outputs
        if path.is_file() and not is_saved and (is_a_ref or ".git" not in name.parts):
            digest.update(os.fsencode(name) + _digest_of(path).encode())
    inner = package.relative_to(top)
    copy = place.resolve()
    return Tree(copy, copy / inner, f"{digest.hexdigest()}/{inner}")


def _relink(copy: Path, original: Path, top: Path) -> list[Path]:
    """A relative link out of `top` would lead nowhere from the copy. Gives the code behind it."""
    outer = Path(os.path.realpath(original))
    if outer.is_relative_to(top):
        return []
    copy.unlink()
    # A build may rewrite code, and must not reach the user's own.
    if outer.is_file() and language_of(copy.name):
        shutil.copy(outer, copy)
    else:
        copy.symlink_to(outer)
    return _code_in(outer)


def _code_in(linked: Path) -> list[Path]:
    """Only so much is looked at, as the link may lead to a data set."""
    paths = islice(linked.rglob("*"), _MOST_LINKED)
    return sorted(path for path in paths if language_of(path.name) and path.is_file())


def _digest_of(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
