"""Builds the target: what the user gave, and the rest from this machine."""

import os as operating_system
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from archfix.errors import ArchfixError
from archfix.toolchain import facts, probes
from archfix.toolchain.arch import KNOWN_NUMBERS, Arch, archs_in
from archfix.toolchain.interpreter import find_interpreter, given_libraries
from archfix.toolchain.target import Target
from archfix.toolchain.version import Version


def detect_target(
    *,
    cuda: str | None = None,
    torch: str | None = None,
    cmake: str | None = None,
    gcc: str | None = None,
    os: str | None = None,
    gpu: Sequence[str] = (),
    python: str | None = None,
    python_version: str | None = None,
    library: Sequence[str] = (),
) -> Target:
    """Each argument is what its command-line flag takes. What is left out is detected."""
    given = {"cuda": cuda, "torch": torch, "cmake": cmake, "gcc": gcc, "os": os, "gpu": gpu}
    sources = {part: f"--{part}" for part, value in given.items() if value}
    system = (os or ("windows" if sys.platform == "win32" else "linux")).lower()
    if system not in ("linux", "windows"):
        raise ArchfixError(f"--os takes linux or windows, not '{os}'.")
    sources.setdefault("os", "this machine")

    nvcc = next(probes.nvccs(), None)
    cuda_version = nvcc.version if nvcc else None
    if cuda:
        cuda_version = _given_cuda(cuda)
    if nvcc and nvcc.version != cuda_version:
        nvcc = None
    if nvcc:
        sources.setdefault("cuda", f"{nvcc.path}, from {nvcc.source}")

    libraries = given_libraries(library)
    torch_version = Version.parse(torch) if torch else libraries.get("torch")
    python, torch_cuda = chosen_python(python), None
    if not torch_version and python and (found := probes.find_torch(python)):
        torch_version, torch_cuda, sources["torch"] = found.version, found.cuda, python

    interpreter = find_interpreter(python) if python else None
    language = Version.parse(python_version) if python_version else None
    if interpreter and language not in (None, interpreter.version):
        interpreter = None
    if interpreter:
        language, libraries = interpreter.version, {**interpreter.libraries, **libraries}

    cmake_version = Version.parse(cmake) if cmake else probes.cmake_version()
    gcc_version = Version.parse(gcc) if gcc else None
    if not gcc and system == "linux":
        gcc_version = probes.gcc_version()
    for part, version in (("cmake", cmake_version), ("gcc", gcc_version)):
        if version:
            sources.setdefault(part, "PATH")

    builds_here = nvcc and gcc_version and not gcc
    listed = nvcc.archs() if nvcc else None
    gpus = given_gpus(gpu, listed or frozenset())
    detected: tuple[Arch, ...] = ()
    if not gpus and (detection := _detect_gpus(torch_version)):
        detected, sources["gpu"] = detection
    return Target(
        cuda=cuda_version,
        torch=torch_version,
        cmake=cmake_version,
        gcc=gcc_version,
        os="windows" if system == "windows" else "linux",
        gpus=gpus,
        detected_gpus=detected,
        listed_archs=listed,
        nvcc=str(nvcc.path) if nvcc else None,
        sources=sources,
        versioned_compilers=probes.versioned_compilers() if builds_here else None,
        torch_cuda=torch_cuda,
        python=language,
        libraries=libraries,
        interpreter=interpreter,
    )


def chosen_python(given: str | None) -> str | None:
    if given and not shutil.which(given):
        raise ArchfixError(f"--python: '{given}' is not a program.")
    folders = operating_system.get_exec_path()
    if operating_system.environ.get("PRE_COMMIT") and Path(sys.prefix).name.startswith("py_env-"):
        # pre-commit puts the hook's own environment first, and that never has the user's torch.
        folders = [folder for folder in folders if Path(folder).parent != Path(sys.prefix)]
    path = operating_system.pathsep.join(folders)
    return given or shutil.which("python", path=path) or shutil.which("python3", path=path)


def _given_cuda(text: str) -> Version:
    version = Version.parse(text)
    if not facts.OLDEST_CUDA <= version < (facts.NEWEST_CUDA.major + 10, 0):
        raise ArchfixError(
            f"--cuda {text}: archfix knows CUDA {facts.OLDEST_CUDA} to {facts.NEWEST_CUDA}; "
            "write the version like 12.1."
        )
    return version


def given_gpus(words: Sequence[str], listed: frozenset[Arch]) -> tuple[Arch, ...]:
    gpus = sorted({Arch.parse(word) for word in words})
    for gpu in gpus:
        if gpu.number not in KNOWN_NUMBERS and gpu not in listed:
            raise ArchfixError(f"--gpu: no GPU has compute capability {gpu.dotted}.")
    return tuple(gpus)


def _detect_gpus(torch: Version | None) -> tuple[tuple[Arch, ...], str] | None:
    names = Target(torch=torch).torch_generations
    for variable in ("TORCH_CUDA_ARCH_LIST", "CUDAARCHS"):
        if archs := archs_in(operating_system.environ.get(variable, ""), names):
            return archs, variable
    installed = probes.installed_gpus()
    return (installed, "nvidia-smi") if installed else None
