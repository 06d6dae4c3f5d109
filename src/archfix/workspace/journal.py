"""Undo records. One is saved before any file changes, which makes a run all or nothing."""

import base64
import contextlib
import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from archfix.errors import ArchfixError, EditedMeanwhileError
from archfix.records import check_format
from archfix.workspace import files
from archfix.workspace.changes import Change, combined
from archfix.workspace.clones import clone_around, git_directory, may_track

FORMAT = 1
_LOCK_SECONDS = 5
_PENDING = "pending.json"
_IN_TREE = ".archfix"
_DAMAGE = (ValueError, KeyError, TypeError, AttributeError, RecursionError)


def _records_folder(root: Path) -> Path:
    top = clone_around(root) or root
    git = git_directory(top)
    if git and may_track(git, _IN_TREE):
        # Those records came with the clone, and may hold anything.
        return git / "archfix" / quote(os.fsencode(root.relative_to(top)), safe="")
    if git and top == root and os.access(git, os.W_OK) and not (root / _IN_TREE).is_dir():
        return git / "archfix"
    return root / _IN_TREE


def folders_with_runs_near(root: Path) -> list[Path]:
    """Those above a folder, and those a few levels below it."""
    patterns = ("*/" * depth + _IN_TREE for depth in range(1, 5))
    below = sorted(records.parent for pattern in patterns for records in root.glob(pattern))
    return [folder for folder in (*root.parents, *below) if Journal(folder).has_runs]


class Journal:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.folder = _records_folder(root)

    def write(self, changes: Sequence[Change], amend: bool = False) -> None:
        """Makes the changes. With `amend`, the same revert that undoes the last run undoes them."""
        if not changes:
            return
        with self._locked():
            self._roll_back()
            files.check_writable(self.root, changes)
            pending, records = self.folder / _PENDING, self._records()
            try:
                _save(pending, changes)
                files.write_all(self.root, changes)
                if amend and records:
                    _save(records[-1], combined(_load(records[-1]), changes))
                    pending.unlink()
                else:
                    self._close_pending()
            except EditedMeanwhileError:
                pending.unlink()
                raise
            except BaseException:
                self._roll_back()
                raise

    def recover(self) -> list[Change]:
        """Rolls back a run that was killed while it wrote."""
        if not self.interrupted:
            return []
        with self._locked():
            return self._roll_back()

    @property
    def interrupted(self) -> bool:
        return (self.folder / _PENDING).exists()

    @property
    def interrupted_here(self) -> bool:
        in_git = self.folder.name != _IN_TREE
        return self.interrupted and (in_git or _saved_here(self.folder / _PENDING))

    @property
    def has_runs(self) -> bool:
        return bool(self._records())

    @property
    def last_run_stands(self) -> bool:
        """False also where something else, such as git, has undone it."""
        changes = (change for record in self._records()[-1:] for change in _load(record))
        return any(files.current(self.root, change.path) == change.after for change in changes)

    def revert(self) -> list[Change]:
        """Undoes the last run that changed something, and gives what that took."""
        if not self.folder.is_dir():
            return []
        with self._locked():
            records = [self.folder / _PENDING] if self.interrupted else self._records()
            return self._undo(records[-1]) if records else []

    def _roll_back(self) -> list[Change]:
        """A record that an archive brought, or a copy, is left for `revert` to be asked for."""
        if self.interrupted_here:
            return self._undo(self.folder / _PENDING)
        if self.interrupted:
            self._close_pending()
        return []

    def _close_pending(self) -> None:
        number = max((int(record.stem) for record in self._records()), default=0) + 1
        (self.folder / _PENDING).replace(self.folder / f"{number:06}.json")

    def _undo(self, record: Path) -> list[Change]:
        """Goes by content, so it can be interrupted and run again."""
        changes = _load(record)
        files.discard_staged(self.root, changes)
        now = {change.path: files.current(self.root, change.path) for change in changes}
        edited = [c.path for c in changes if now[c.path] not in (c.before, c.after)]
        if edited:
            raise ArchfixError(
                f"{', '.join(edited)} changed after the last run, and undoing that run would "
                f"destroy that edit. Nothing was written. Undo the edit first, or keep the tree "
                f"as it is and delete {record}."
            )
        undoing = [change.reversed() for change in changes if now[change.path] != change.before]
        files.write_all(self.root, undoing)
        record.unlink()
        return undoing

    def _records(self) -> list[Path]:
        names = self.folder.glob("[0-9]" * 6 + "*.json")
        numbered = (path for path in names if path.stem.isascii() and path.stem.isdecimal())
        return sorted(numbered, key=lambda path: int(path.stem))

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        from filelock import FileLock, Timeout

        own_files = [self.folder / "lock", self.folder / ".gitignore"]
        if any(place.is_symlink() for place in (self.folder, *own_files)):
            raise ArchfixError(
                f"{self.folder} is or holds a link; archfix will not write through it."
            )
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with FileLock(own_files[0], timeout=_LOCK_SECONDS):
                try:
                    own_files[1].write_text("*\n")
                    yield
                finally:
                    self._remove_if_unused(own_files)
            if os.name == "nt":
                # Windows deletes no file that is open, so there the lock goes after its release.
                self._remove_if_unused(own_files)
        except Timeout as error:
            raise ArchfixError("another archfix is writing to this tree; try again.") from error
        except OSError as error:
            raise ArchfixError(
                f"cannot write {error.filename or self.root}: {error.strerror or error}. "
                "Every file is whole."
            ) from error

    def _remove_if_unused(self, own_files: list[Path]) -> None:
        with contextlib.suppress(OSError):
            if set(self.folder.iterdir()) <= set(own_files):
                for place in own_files:
                    place.unlink(missing_ok=True)
                self.folder.rmdir()


def _stamp(record: Path) -> str:
    """Tells this very folder from one that was copied or unpacked."""
    status = record.parent.stat()
    return f"{status.st_dev}:{status.st_ino}:{record.parent}"


def _saved_here(record: Path) -> bool:
    try:
        return bool(_table_in(record)["folder"] == _stamp(record))
    except _DAMAGE:
        return False


def _table_in(record: Path) -> Any:
    if record.is_symlink() or not record.is_file():
        raise ValueError(record)
    return json.loads(record.read_bytes())


def _save(record: Path, changes: Sequence[Change]) -> None:
    def packed(data: bytes | None) -> str | None:
        return None if data is None else base64.b64encode(data).decode()

    entries = [
        {"path": c.path, "before": packed(c.before), "after": packed(c.after)} for c in changes
    ]
    try:
        table = {"format": FORMAT, "folder": _stamp(record), "files": entries}
        files.stage(record, json.dumps(table).encode())
        files.staging_place(record).replace(record)
    finally:
        files.staging_place(record).unlink(missing_ok=True)


def _load(record: Path) -> list[Change]:
    def unpacked(text: str | None) -> bytes | None:
        return None if text is None else base64.b64decode(text, validate=True)

    try:
        table = _table_in(record)
        check_format(table, FORMAT, record)
        return [
            Change(str(e["path"]), unpacked(e["before"]), unpacked(e["after"]))
            for e in table["files"]
        ]
    except _DAMAGE as error:
        raise ArchfixError(f"the undo record {record} is damaged; delete it to go on.") from error
