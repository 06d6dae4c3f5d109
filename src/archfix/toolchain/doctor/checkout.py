"""Whether the project is whole, and lies at a path that build scripts can take."""

from collections.abc import Iterator
from pathlib import Path

from archfix.toolchain.doctor.check import Check
from archfix.workspace.submodules import FETCH_THEM, empty_submodules


def check_project(root: Path) -> Iterator[Check]:
    if " " in str(root) or not str(root).isascii():
        remedy = "Many build scripts do not quote paths: move the project to a plain one."
        yield Check("path", "warning", f"{root} has spaces or non-ASCII characters", remedy)
    if empty := empty_submodules(root):
        yield Check("submodules", "warning", f"{', '.join(empty)}: empty", FETCH_THEM)
