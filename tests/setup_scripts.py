"""A torch extension's setup script, and a way to run it without torch."""

import runpy
import sys
from types import SimpleNamespace
from unittest.mock import MagicMock

from trees import write

SETUP = """\
import torch
from setuptools import setup
from torch.utils.cpp_extension import CUDA_HOME, CppExtension, CUDAExtension

{}
"""
GATES = [
    (
        "kind = CppExtension\nif torch.cuda.is_available() and CUDA_HOME is not None:\n"
        "    kind = CUDAExtension\nsetup(ext_modules=[kind('a', [])])"
    ),
    (
        "WITH_CUDA = torch.cuda.is_available()\n"
        "setup(ext_modules=[(CUDAExtension if WITH_CUDA else CppExtension)('a', [])])"
    ),
    (
        "def gpu():\n    return torch.cuda.is_available()\n"
        "setup(ext_modules=[CUDAExtension('a', []) if gpu() else CppExtension('a', [])])"
    ),
]


def run_setup(text, tmp_path, monkeypatch, toolkit="/cuda", **variables):
    """Runs a setup.py against a torch with no GPU, and gives its extension."""
    torch, setuptools = MagicMock(), MagicMock()
    torch.cuda.is_available.return_value = False
    module = torch.utils.cpp_extension
    module.CUDA_HOME = toolkit
    module.CUDAExtension = lambda *_, **options: SimpleNamespace(cuda=True, **options)
    module.CppExtension = lambda *_, **options: SimpleNamespace(cuda=False, **options)
    for name, fake in {
        "torch": torch,
        "torch.utils.cpp_extension": module,
        "setuptools": setuptools,
    }.items():
        monkeypatch.setitem(sys.modules, name, fake)
    monkeypatch.setattr("os.environ", variables)
    runpy.run_path(str(write(tmp_path, {"setup.py": text}) / "setup.py"))
    return setuptools.setup.call_args.kwargs["ext_modules"][0], variables
