"""Replaces files so that each is, at every moment, wholly old or wholly new."""

import contextlib
import hashlib
import os
import stat
from collections.abc import Iterable, Sequence
from pathlib import Path, PureWindowsPath

from archfix.errors import ArchfixError, EditedMeanwhileError
from archfix.workspace.changes import Change

_LONGEST_NAME = 200


def inside(root: Path, path: str) -> Path:
    """The place of a path in the tree. Refuses one that leaves it, or passes through a link."""
    parts = PureWindowsPath(path).parts
    reserved = {"..", ".git", ".archfix"} & {part.lower().rstrip(" ") for part in parts}
    if not parts or "\0" in path or PureWindowsPath(path).anchor or reserved:
        raise ArchfixError(f"refusing the path '{path}': it leads outside the project's files.")
    place = root / path
    if os.path.realpath(place) != str(place) or (place.exists() and not place.is_file()):
        raise ArchfixError(f"refusing the path '{path}': it is a link, or not a plain file.")
    return place


def current(root: Path, path: str) -> bytes | None:
    place = inside(root, path)
    return place.read_bytes() if place.exists() else None


def staging_place(place: Path) -> Path:
    name = os.fsencode(place.name)
    short = place.name if len(name) <= _LONGEST_NAME else hashlib.sha256(name).hexdigest()
    return place.with_name(f".{short}.archfix-tmp")


def stage(place: Path, data: bytes) -> None:
    """Writes the new content beside a file, with the file's mode and owner."""
    staged = staging_place(place)
    place.parent.mkdir(parents=True, exist_ok=True)
    staged.unlink(missing_ok=True)
    with open(staged, "xb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    if place.exists():
        status = place.stat()
        if hasattr(os, "chown"):
            with contextlib.suppress(PermissionError):
                os.chown(staged, status.st_uid, status.st_gid)
        staged.chmod(stat.S_IMODE(status.st_mode))


def _check_unchanged(root: Path, changes: Sequence[Change]) -> None:
    for path, before, _ in changes:
        if current(root, path) != before:
            raise EditedMeanwhileError(
                f"{path} changed after archfix read it; nothing was written."
            )


def check_writable(root: Path, changes: Sequence[Change]) -> None:
    _check_unchanged(root, changes)
    for change in changes:
        place = inside(root, change.path)
        if place.exists() and not (place.stat().st_mode & 0o222 and os.access(place, os.W_OK)):
            raise ArchfixError(f"{change.path} is read-only; nothing was written.")


def write_all(root: Path, changes: Sequence[Change]) -> None:
    """Stages every file before it replaces any, so a full disk changes nothing."""
    try:
        for change in changes:
            if change.after is not None:
                stage(inside(root, change.path), change.after)
        _check_unchanged(root, changes)
        for change in changes:
            place = root / change.path
            if change.after is None:
                place.unlink()
            else:
                os.replace(staging_place(place), place)
    finally:
        discard_staged(root, changes)


def discard_staged(root: Path, changes: Iterable[Change]) -> None:
    for change in changes:
        with contextlib.suppress(OSError):
            staging_place(inside(root, change.path)).unlink()
