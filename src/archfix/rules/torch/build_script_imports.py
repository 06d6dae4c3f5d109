"""Imports in a build script that today's Python, setuptools or torch no longer offer."""

import posixpath
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from archfix.project import Project
from archfix.project.python.importers import may_be_exported
from archfix.project.python.library_patches import is_supplied
from archfix.project.python.modules import is_torch_build_code, torch_setup_scripts
from archfix.text.faults import Fault
from archfix.text.source import Source

if TYPE_CHECKING:
    import libcst as cst

    from archfix.python.branches import Branches

_GONE_FROM = {"pkg_resources": "setuptools 82", "imp": "Python 3.12", "torch._six": "torch 2.0"}
_CATCHES_IT = re.compile(r"except\s*(?::|[^:\n]*\b(?:ImportError|ModuleNotFoundError|Exception)\b)")
_ASKS_FOR_A_VERSION = re.compile(r"(?i)version|\bPY\d|find_spec|hasattr")


def check(source: Source, project: Project) -> Iterator[Fault]:
    target = project.target
    # A version that is unknown may be the newest.
    present = {
        "pkg_resources": (setuptools := target.library("setuptools")) and setuptools < (82, 0),
        "imp": target.python and target.python < (3, 12),
        "torch._six": not target.torch or target.torch < (2, 0),
    }
    gone = [name for name in _GONE_FROM if not present[name]]
    if not gone or not re.search(rf"(?:from|import|,) +(?:{'|'.join(gone)})\b", source.text):
        return
    if not is_torch_build_code(project, source):
        return

    from archfix.python.branches import Branches
    from archfix.python.stand_ins import imported_modules, replace_import

    branches = source.view(Branches, project.target)
    folders = {source.folder, *(script.folder for script in torch_setup_scripts(project))}
    for node in branches.file.imports():
        for module in imported_modules(branches.file, node):
            if (
                module in gone
                and _always_runs(branches, node)
                and not _is_own(project, module, folders)
                and not is_supplied(project, module)
            ):
                message = f"{module} is gone from {_GONE_FROM[module]}"
                fault = replace_import(branches.file, node, module, message)
                binds_module = branches.file.text(node).startswith("import") and "." not in module
                if binds_module and may_be_exported(project, source, module):
                    message += ", and another module takes it from here: replace its uses by hand"
                    fault = Fault(source, fault.offset, message)
                yield fault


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
