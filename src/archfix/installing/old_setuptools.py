"""Remedies for a script that today's setuptools does not run."""

import re
from collections.abc import Iterator

from archfix.installing import numpy_distutils
from archfix.installing.nodes import Node
from archfix.installing.remedy import PYTHON, Remedy, admits, script_of
from archfix.installing.sources import Tree

_SETUPTOOLS_REFUSES = re.compile(
    r"setuptools|distutils|setup command|setup\.cfg|Multiple top-level|Compiler\W|spawn\(\)"
)
_ASKS_FOR_2TO3 = re.compile(r"(\buse_2to3\W{1,40})True\b")
# fissix would keep its grammar in the user's cache. A setup script never went through 2to3.
_RUN_2TO3 = (
    "import appdirs, pathlib, tempfile; scratch = tempfile.TemporaryDirectory(); "
    "appdirs.user_cache_dir = lambda *_, **__: scratch.name; from fissix.main import main; "
    "files = [p for p in pathlib.Path().rglob('*.py') if not p.is_symlink()]; "
    "modules = [str(p) for p in files if p.name != 'setup.py']; "
    "main('fissix.fixes', ['--write', '--nobackups', '--no-diffs', '--', *modules])"
)


def for_setuptools(
    errors: str, node: Node, tree: Tree, python: tuple[int, ...]
) -> Iterator[Remedy]:
    if "use_2to3" in errors and python >= (3, 12):
        yield from _converted(tree)
    elif _SETUPTOOLS_REFUSES.search(errors):
        yield from _older_setuptools(node, python, errors)


def _converted(tree: Tree) -> Iterator[Remedy]:
    """No setuptools that runs here has 2to3, so its work is done first, with its usual fixers."""
    text = script_of(tree)
    if _ASKS_FOR_2TO3.search(text) and "use_2to3_" not in text:
        yield Remedy(
            "Its modules were converted with fissix, which carries on the 2to3 that it asks for.",
            ["fissix"],
            files={tree.package / "setup.py": _ASKS_FOR_2TO3.sub(r"\1False", text)},
            commands=[[PYTHON, "-c", _RUN_2TO3]],
        )


def _older_setuptools(node: Node, python: tuple[int, ...], errors: str) -> Iterator[Remedy]:
    """57.5 is the last that runs 2to3, and 45.3 the last with Feature.

    Without Python's own distutils, it takes a later one.
    """
    old = "45.3.0" if re.search(r"\bFeature\b", errors) else "57.5.0"
    release, distutils = (old, "stdlib") if python < (3, 12) else ("68.2.2", "local")
    if not admits(node, "setuptools", release):
        return
    tools = [f"setuptools=={release}", "wheel<0.45"]
    variables = {"SETUPTOOLS_USE_DISTUTILS": distutils}
    if python >= (3, 12) and "numpy.distutils" in errors:
        note = f"It was built with an earlier NumPy's numpy.distutils, and setuptools {release}."
        yield Remedy(note, [numpy_distutils.TOOL, *tools], variables)
    else:
        note = f"setuptools {release} was used, as today's does not run its setup script."
        yield Remedy(note, tools, variables)
