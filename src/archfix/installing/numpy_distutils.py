"""Lends `numpy.distutils` to a build on Python 3.12 or later, for which NumPy ships none."""

from collections.abc import Sequence
from pathlib import Path

from archfix.installing.environment import Environment

TOOL = "numpy.distutils"
"""How a remedy asks for it among its tools."""
_LENDER = ("numpy==2.2.6", "--python-version=3.11", "--implementation=cp", "--abi=cp311")
_FOLDER = "numpy-for-3.11"
# Only this package is taken, which is plain Python. The headers stay those of the real NumPy.
_HOOK = f"""\
import os, sys
from importlib.machinery import PathFinder

class NumpyDistutils:
    @staticmethod
    def find_spec(name, path=None, target=None):
        folder = os.path.join(os.path.dirname(__file__), "{_FOLDER}", "numpy")
        return PathFinder.find_spec(name, [folder]) if name == "numpy.distutils" else None

sys.meta_path.append(NumpyDistutils)
"""


def lend(environment: Environment, flags: Sequence[str], python: str, packages: Path) -> None:
    """`python` and `packages` are those of the build's layer."""
    place = ("--target", str(packages / _FOLDER), "--no-deps", "--no-compile")
    environment.pip("install", *flags, *place, *_LENDER, python=python)
    (packages / "sitecustomize.py").write_text(_HOOK, encoding="utf-8")
