"""Imports in a build script that today's Python, setuptools or torch no longer offer."""

import posixpath
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from archfix.project import Project
from archfix.project.build import links
from archfix.project.build.roles import torch_scripts
from archfix.text.faults import Fault
from archfix.text.source import Source

if TYPE_CHECKING:
    import libcst as cst

    from archfix.python.branches import Branches

_GONE_FROM = {"pkg_resources": "setuptools 82", "imp": "Python 3.12", "torch._six": "torch 2.0"}
_CATCHES_IT = re.compile(r"except\s*(?::|[^:\n]*\b(?:ImportError|ModuleNotFoundError|Exception)\b)")
_ASKS_FOR_A_VERSION = re.compile(r"(?i)version|\bPY\d|find_spec|hasattr")


def check(source: Source, project: Project) -> Iterator[Fault]:
    torch = project.target.torch
    gone = [name for name in _GONE_FROM if name != "torch._six" or (torch and torch >= (2, 0))]
    if not re.search(rf"(?:from|import|,) +(?:{'|'.join(gone)})\b", source.text):
        return
    scripts = [script for script in torch_scripts(project) if script.name == "setup.py"]
    # The extension cannot be imported without its package's __init__.py, so that counts too.
    opens_package = source.name == "__init__.py" and any(
        script.folder == posixpath.dirname(source.folder) for script in scripts
    )
    if not opens_package and source not in links.descendants(project, *scripts):
        return
    from archfix.python.branches import Branches
    from archfix.python.stand_ins import imported_modules, replace_import

    branches = source.view(Branches, project.target)
    folders = {source.folder, *(script.folder for script in scripts)}
    for node in branches.file.imports():
        for module in imported_modules(branches.file, node):
            if (
                module in gone
                and _always_runs(branches, node)
                and not _is_own(project, module, folders)
            ):
                message = f"{module} is gone from {_GONE_FROM[module]}"
                yield replace_import(branches.file, node, module, message)


def _always_runs(branches: "Branches", node: "cst.CSTNode") -> bool:
    """False where the script has an answer of its own to a missing module."""
    import libcst as cst

    file = branches.file
    for outer in file.ancestors(node):
        if isinstance(outer, cst.Try) and _CATCHES_IT.search(file.text(outer)):
            return False
        if isinstance(outer, cst.With) and "suppress(" in file.text(outer.items[0]):
            return False
    tests = (other.condition for arm in branches.around(node) for other in arm.siblings)
    return branches.live(node) and not any(map(_ASKS_FOR_A_VERSION.search, tests))


def _is_own(project: Project, module: str, folders: set[str]) -> bool:
    names = (f"{module}.py", f"{module}/__init__.py")
    return any(
        posixpath.join(f, name) in project.files.languages for f in folders for name in names
    )
