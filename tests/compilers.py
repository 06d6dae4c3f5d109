"""Runs the real tools. A test that lacks its tool is skipped, unless CI requires the tool."""

import inspect
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import pytest

from archfix.toolchain.probes import Nvcc, output_of
from archfix.toolchain.version import Version

SCRIPTS = sysconfig.get_path("scripts")
WHEEL_CUDA = Path(sysconfig.get_path("purelib"), "nvidia", "cu13")
STANDINS = Path(__file__).parent / "standins"
OPENCV = Path(os.environ.get("ARCHFIX_TEST_OPENCV", "/usr/include/opencv4"))
TORCH = find_spec("torch")
# The wheel's own program, as its launcher starts Python for every call.
CMAKE_BIN = Path(sysconfig.get_path("purelib"), "cmake", "data", "bin")


def need(found, what):
    if not found:
        (pytest.fail if os.environ.get("ARCHFIX_TEST_STRICT") else pytest.skip)(f"needs {what}")
    return found


@cache
def _nvccs():
    """The test extra's nvcc, any in ARCHFIX_TEST_NVCC, and the machine's own; by version."""
    paths = [shutil.which("nvcc"), *os.environ.get("ARCHFIX_TEST_NVCC", "").split(os.pathsep)]
    found = {}
    for path in filter(None, [*paths, shutil.which("nvcc", path=WHEEL_CUDA / "bin")]):
        version = output_of(path, "--version").partition("release ")[2].partition(",")[0]
        found[version] = Nvcc(path, "", Version.parse(version)).home()
    return found


@cache
def _link_names(libraries):
    """NVIDIA's wheels ship libcudart.so.13, but not the libcudart.so that -lcudart asks for."""
    folder = tempfile.TemporaryDirectory()
    for library in list(libraries.glob("libcudart.so.*"))[:1]:
        Path(folder.name, "libcudart.so").symlink_to(library)
    return folder


def environment(cuda="13.0"):
    if sys.platform != "linux":
        pytest.skip("the compilers are driven on Linux")
    home = need(_nvccs().get(cuda), f"nvcc {cuda}")
    root = next((path for path in home.glob("targets/*") if path.is_dir()), home)
    # FindCUDA runs conda's nvcc through a link, from which it does not find nvvm by itself.
    path = [STANDINS, home / "bin", home / "nvvm/bin", CMAKE_BIN, SCRIPTS, os.environ["PATH"]]
    links = _link_names(root / "lib").name
    variables = {
        **os.environ,
        "PATH": os.pathsep.join(map(str, path)),
        "CUDA_HOME": str(home if (home / "include/cuda_runtime.h").exists() else root),
        "LIBRARY_PATH": f"{root}/lib:{links}",
        "CUDART": f"{links}/libcudart.so",
        "OPENCV_INCLUDE": str(OPENCV),
        "LC_ALL": "C.UTF-8",
    }
    for name in ("TORCH_CUDA_ARCH_LIST", "CUDAARCHS", "CUDACXX", "CPATH"):
        variables.pop(name, None)
    if TORCH:
        variables["TORCH_INCLUDE"] = str(Path(TORCH.origin).parent / "include")
    return variables


def leads_to_a_compiler(names, namespace):
    """Whether any of these names, or a helper that one of them uses, comes to look for nvcc."""
    pending, seen = [namespace.get(name) for name in names], set()
    while pending:
        value = inspect.unwrap(pending.pop())
        if not (inspect.isfunction(value) or inspect.isclass(value)) or value in seen:
            continue
        seen.add(value)
        if inspect.isclass(value):
            pending += vars(value).values() if value.__module__ == "packages" else ()
        elif Path(value.__code__.co_filename).is_relative_to(STANDINS.parent):
            pending += (value.__globals__.get(name) for name in _names_in(value.__code__))
    return _nvccs.__wrapped__ in seen


def _names_in(code):
    yield from code.co_names
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _names_in(inner)


def run(command, folder, cuda="13.0"):
    """Runs a shell command, and gives the result with both streams in `stdout`."""
    variables = environment(cuda)
    if "mingw" in command or "-standin" in command.replace("cmath-standin", ""):
        need(shutil.which("x86_64-w64-mingw32-g++"), "mingw-w64")
    if any(word in command for word in ("torch-c++", "python ", "TORCH_INCLUDE")):
        need(TORCH, "the torch extra")
    if "OPENCV_INCLUDE" in command:
        need((OPENCV / "opencv2/videoio.hpp").exists(), "OpenCV 4's headers")
    for python in re.findall(r"\bpython3\.\d+", command):
        # pyenv leaves a program of this name that does not run.
        need(output_of(python, "-V"), python)
    if any(library in command for library in ("cublas", "cufft", "cusparse")):
        need(TORCH, "the torch extra, which brings cuBLAS, cuFFT and cuSPARSE")
    return subprocess.run(
        command,
        shell=True,
        cwd=folder,
        env=variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )


def assert_builds(command, folder, cuda="13.0"):
    done = run(command, folder, cuda)
    assert done.returncode == 0, done.stdout[-3000:]
    return done.stdout


def assert_fails(command, folder, cuda="13.0"):
    done = run(command, folder, cuda)
    assert done.returncode != 0, done.stdout[-3000:]
    return done.stdout


def building_for(python, module, flags=""):
    """The command that makes an extension of one C file."""
    headers = f"$({python} -c 'import sysconfig; print(sysconfig.get_path(\"include\"))')"
    strict = "-Werror=implicit-function-declaration"
    return f"gcc -shared -fPIC {strict} -I{headers} {flags} {module}.c -o {module}.so"
