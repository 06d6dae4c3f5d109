"""What the files of a clone show of it. Only `--commit` runs git."""

import contextlib
import os
import re
from pathlib import Path


def clone_around(folder: Path) -> Path | None:
    """The top of the checkout that holds a folder."""
    return next((top for top in (folder, *folder.parents) if os.path.exists(top / ".git")), None)


def git_directory(top: Path) -> Path | None:
    git = top / ".git"
    with contextlib.suppress(OSError, ValueError):
        if git.is_file():
            # A submodule or a linked work tree.
            git = top / os.fsdecode(git.read_bytes()).removeprefix("gitdir:").strip()
        if (git / "HEAD").is_file():
            return git
    return None


def may_track(git: Path, name: str) -> bool:
    """Whether the index holds a file or a folder with this name, at any depth."""
    entry = re.compile(re.escape(name.encode()) + rb"[/\0]", re.IGNORECASE)
    indexes = (git / "index", *git.glob("sharedindex.*"))
    readable = (path for path in indexes if path.is_file() and os.access(path, os.R_OK))
    return any(entry.search(path.read_bytes()) for path in readable)
