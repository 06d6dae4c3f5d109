"""Runs git's plumbing in one checkout. No hook of the project runs."""

import os
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import BinaryIO

from archfix.errors import ArchfixError

Entries = Mapping[str, tuple[str, str]]
"""The mode and the object of each path. The mode "0" takes a path out."""
_IDENTITY = {"NAME": "archfix", "EMAIL": "archfix@localhost"}
_SETTINGS = (f"core.hooksPath={os.devnull}", "core.fsmonitor=false", "core.safecrlf=false")
_UNDER_WAY = {
    "MERGE_HEAD": "a merge",
    "CHERRY_PICK_HEAD": "a cherry-pick",
    "REVERT_HEAD": "a revert",
    "rebase-merge": "a rebase",
    "rebase-apply": "a rebase or git am",
}


class Checkout:
    def __init__(self, folder: Path) -> None:
        if not shutil.which("git"):
            raise ArchfixError("--commit needs git, which is not installed. Run without --commit.")
        from git import Git

        self._git = Git(folder)
        self.top = Path(self.run("rev-parse", "--show-toplevel")).resolve()
        self._git = Git(self.top)

    def attempt(self, *arguments: str) -> tuple[int, bytes, str]:
        return self._execute(arguments, {})

    def _execute(
        self, arguments: Sequence[str], environment: dict[str, str], stdin: BinaryIO | None = None
    ) -> tuple[int, bytes, str]:
        settings = (word for setting in _SETTINGS for word in ("-c", setting))
        status, output, errors = self._git.execute(
            ["git", *settings, "--literal-pathspecs", *arguments],
            istream=stdin,
            with_extended_output=True,
            with_exceptions=False,
            stdout_as_string=False,
            strip_newline_in_stdout=False,
            env=environment,
        )
        return status, output, errors

    def run(self, *arguments: str, **environment: str) -> str:
        return _output(*self._execute(arguments, environment))

    def update_index(self, entries: Entries, **environment: str) -> None:
        """In one call, so that git takes all of the entries or none."""
        lines = (f"{mode} {blob}\t{path}\0" for path, (mode, blob) in entries.items())
        with tempfile.TemporaryFile() as stdin:
            stdin.write(os.fsencode("".join(lines)))
            stdin.seek(0)
            _output(*self._execute(("update-index", "-z", "--index-info"), environment, stdin))

    def check_at_rest(self) -> None:
        directory = Path(self.run("rev-parse", "--absolute-git-dir"))
        under_way = [what for name, what in _UNDER_WAY.items() if (directory / name).exists()]
        if under_way or self.run("ls-files", "--unmerged"):
            raise ArchfixError(
                f"--commit: {self.top} is in the middle of {(*under_way, 'a merge')[0]}. Finish "
                "or abort that first, or run without --commit; nothing was written."
            )

    def store(self, path: str, data: bytes, scratch: Path) -> str:
        (scratch / "blob").write_bytes(data)
        # git leaves the line ends of a file that it holds with CRLF; hash-object does not look.
        as_it_is = self.run("ls-files", "--eol", "--", path).startswith(("i/crlf", "i/mixed"))
        filters = "--no-filters" if as_it_is else f"--path={path}"
        return self.run("hash-object", "-w", filters, "--", str(scratch / "blob"))

    def merged(self, path: str, onto: str, before: str, after: str, scratch: Path) -> str:
        """The blob `onto` with the step from `before` to `after` made in it."""
        if onto in (before, after):
            return after
        for name, blob in (("onto", onto), ("before", before), ("after", after)):
            (scratch / name).write_bytes(self.attempt("cat-file", "blob", blob)[1])
        versions = (str(scratch / name) for name in ("onto", "before", "after"))
        if self.attempt("merge-file", *versions)[0]:
            raise ArchfixError(
                f"--commit: your uncommitted edit to {path} touches the lines to fix. Commit or "
                "stash it first; nothing was written."
            )
        return self.run("hash-object", "-w", "--no-filters", "--", str(scratch / "onto"))

    def ignores(self, path: str) -> bool:
        # check-ignore refuses --literal-pathspecs; "./" keeps a leading colon literal instead.
        return self.attempt("--no-literal-pathspecs", "check-ignore", "-q", f"./{path}")[0] == 0

    def check_new_branch(self, branch: str) -> None:
        reference = f"refs/heads/{branch}"
        if self.attempt("check-ref-format", reference)[0] or branch.startswith("-"):
            raise ArchfixError(f"--branch: '{branch}' is not a valid branch name.")
        if not self.attempt("show-ref", "--verify", reference)[0]:
            raise ArchfixError(f"--branch: '{branch}' exists already; nothing was written.")
        for other in self.run("for-each-ref", "--format=%(refname)", "refs/heads").splitlines():
            if reference.startswith(f"{other}/") or other.startswith(f"{reference}/"):
                raise ArchfixError(
                    f"--branch: git cannot have '{branch}' beside the branch "
                    f"'{other.removeprefix('refs/heads/')}'; nothing was written."
                )

    def identity(self) -> dict[str, str]:
        """A stand-in for the author, where git knows of none, as in most containers."""
        roles = [
            role for role in ("AUTHOR", "COMMITTER") if self.attempt("var", f"GIT_{role}_IDENT")[0]
        ]
        return {f"GIT_{role}_{key}": value for role in roles for key, value in _IDENTITY.items()}


def _output(status: int, output: bytes, errors: str) -> str:
    if not status:
        return os.fsdecode(output).rstrip("\n")
    if "not a git repository" in errors:
        raise ArchfixError(
            "--commit: this folder is not in a git repository. Run without --commit."
        )
    distrusts = "dubious ownership" in errors
    cause = "distrusts this checkout, because another user owns it." if distrusts else "failed:"
    raise ArchfixError(f"--commit: git {cause}", *errors.split("\n"))
