"""Commits archfix's edits alone, whatever else is changed or staged in the checkout.

Commits are built from objects before any file is written, so a refusal leaves nothing behind and
no hook of the project runs.
"""

import os
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from archfix.errors import ArchfixError
from archfix.workspace.changes import Change
from archfix.workspace.checkout import Checkout

_GITLINK = "160000"


@dataclass
class _Commit:
    checkout: Checkout
    committed: dict[str, tuple[str, str]] = field(default_factory=dict)
    staged: dict[str, tuple[str, str]] = field(default_factory=dict)
    staged_before: dict[str, tuple[str, str]] = field(default_factory=dict)
    parent: str = ""
    id: str = ""


class PreparedCommit:
    """One commit in the checkout, and one in each submodule that has a changed file."""

    def __init__(
        self, root: Path, changes: Sequence[Change], message: str, branch: str | None
    ) -> None:
        self._root, self._branch = root, branch
        self._commits: list[_Commit] = []
        self.untracked: list[str] = []
        by_folder: dict[Path, list[Change]] = defaultdict(list)
        for change in changes:
            folders = [f for f in (root / change.path).parents if f.is_relative_to(root)]
            nested = [folder for folder in folders if (folder / ".git").exists() and folder != root]
            for folder in nested:
                by_folder.setdefault(folder, [])
            by_folder[nested[0] if nested else root].append(change)
        by_folder.setdefault(root, [])
        with tempfile.TemporaryDirectory() as scratch:
            for folder in sorted(by_folder, key=lambda folder: -len(folder.parts)):
                self._prepare(Checkout(folder), root, by_folder[folder], message, Path(scratch))
        if not self._commits:
            raise ArchfixError(
                "--commit: git tracks none of the files to fix: they are untracked, or ignored by "
                "an outer repository. Run without --commit; nothing was written."
            )

    def _prepare(
        self, git: Checkout, root: Path, changes: list[Change], message: str, scratch: Path
    ) -> None:
        commit = _Commit(git)
        status, head, _ = git.attempt("rev-parse", "--verify", "-q", "HEAD")
        commit.parent = head.decode().strip()
        if status:
            self.untracked += [change.path for change in changes]
            return
        git.check_at_rest()
        for change in sorted(changes, key=lambda change: change.before is None):
            path = (root / change.path).relative_to(git.top).as_posix()
            if not self._add(commit, path, change, scratch):
                self.untracked.append(change.path)
        for inner in (c for c in self._commits if git.top in c.checkout.top.parents):
            path = inner.checkout.top.relative_to(git.top).as_posix()
            entry = git.run("ls-tree", "HEAD", "--", path)
            if entry.startswith(f"{_GITLINK} commit {inner.parent}"):
                commit.committed[path] = commit.staged[path] = (_GITLINK, inner.id)
        if not commit.committed:
            return
        if self._branch:
            git.check_new_branch(self._branch)
        for path, (_, blob) in commit.staged.items():
            mode, old, *_ = git.run("ls-files", "--stage", "--", path).split() or ("0", blob)
            commit.staged_before[path] = (mode, old)
        index = str(scratch / f"index{len(self._commits)}")
        git.run("read-tree", "HEAD", GIT_INDEX_FILE=index)
        git.update_index(commit.committed, GIT_INDEX_FILE=index)
        tree = git.run("write-tree", GIT_INDEX_FILE=index)
        (scratch / "message").write_text(message, encoding="utf-8", errors="replace")
        arguments = ("commit-tree", tree, "-p", commit.parent, "-F", str(scratch / "message"))
        commit.id = git.run(*arguments, **git.identity())
        self._commits.append(commit)

    @staticmethod
    def _add(commit: _Commit, path: str, change: Change, scratch: Path) -> bool:
        git = commit.checkout
        in_head = git.run("ls-tree", "HEAD", "--", path).split()
        if not in_head and (change.before is not None or git.ignores(path)):
            return False
        if change.after is None:
            commit.committed[path] = commit.staged[path] = ("0", in_head[2])
            return True
        after = git.store(path, change.after, scratch)
        if not in_head:
            commit.committed[path] = commit.staged[path] = ("100644", after)
            return True
        before = git.store(path, change.before or b"", scratch)
        commit.committed[path] = (in_head[0], git.merged(path, in_head[2], before, after, scratch))
        if in_index := git.run("ls-files", "--stage", "--", path).split():
            blob = git.merged(path, in_index[1], before, after, scratch)
            commit.staged[path] = (in_index[0], blob)
        return True

    @property
    def submodules(self) -> list[str]:
        """The folders below the project's own that get a commit."""
        tops = (commit.checkout.top for commit in self._commits)
        return [top.relative_to(self._root).as_posix() for top in tops if self._root in top.parents]

    def publish(self) -> str:
        """Moves every index and branch or none. Gives the outermost commit's id."""
        with ExitStack() as undo:
            for commit in self._commits:
                git = commit.checkout
                git.update_index(commit.staged)
                undo.callback(git.update_index, commit.staged_before)
                if self._branch:
                    self._switch(commit, f"refs/heads/{self._branch}", undo)
                git.run("update-ref", "-m", "archfix: commit", "HEAD", commit.id, commit.parent)
                undo.callback(git.run, "update-ref", "HEAD", commit.parent, commit.id)
            undo.pop_all()
        return self._commits[-1].id

    @staticmethod
    def _switch(commit: _Commit, branch: str, undo: ExitStack) -> None:
        git = commit.checkout
        earlier = os.fsdecode(git.attempt("symbolic-ref", "-q", "HEAD")[1]).strip()
        git.run("update-ref", branch, commit.parent, "")
        undo.callback(git.run, "update-ref", "-d", branch)
        git.run("symbolic-ref", "-m", "archfix", "HEAD", branch)
        if earlier:
            undo.callback(git.run, "symbolic-ref", "HEAD", earlier)
        else:
            undo.callback(git.run, "update-ref", "--no-deref", "HEAD", commit.parent)
