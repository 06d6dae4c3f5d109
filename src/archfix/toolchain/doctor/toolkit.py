"""Whether there are a toolkit and CMake, and whether the environment and torch agree on CUDA."""

import os
import shutil
from collections.abc import Iterator

from archfix.toolchain.doctor.check import Check
from archfix.toolchain.probes import Nvcc, Torch, cmake_version


def check_nvccs(nvccs: list[Nvcc], has_torch: bool) -> Iterator[Check]:
    nvcc = nvccs[0] if nvccs else None
    if not nvcc:
        remedy = "Install the CUDA toolkit; in Docker, start from a -devel image, not -runtime."
        yield Check("nvcc", "problem", "no working nvcc was found", remedy)
    else:
        yield Check("nvcc", "ok", f"CUDA {nvcc.version} at {nvcc.path}, from {nvcc.source}")
    variables = {
        name: value for name in ("CUDA_HOME", "CUDA_PATH") if (value := os.environ.get(name))
    }
    for name, value in variables.items():
        if not shutil.which("nvcc", path=os.path.join(value, "bin")):
            home = nvcc.home() if nvcc else "the toolkit's folder"
            yield Check(name, "problem", f"{value} has no bin/nvcc", f"Set {name} to {home}.")
    if not nvcc:
        return
    yield from _rivals(nvcc, nvccs)
    if has_torch and nvcc.misleads_torch():
        detail = f"not set, and torch will guess it wrongly from {nvcc.path}"
        yield Check("CUDA_HOME", "warning", detail, f"Set CUDA_HOME to {nvcc.home()}.")


def _rivals(nvcc: Nvcc, nvccs: list[Nvcc]) -> Iterator[Check]:
    first_on_path = shutil.which("nvcc")
    for other in {other.path: other for other in reversed(nvccs)}.values():
        if other.version != nvcc.version and other.source != "install folder":
            used = other.source != "PATH" or other.path == first_on_path
            detail = f"{other.path} ({other.source}) is CUDA {other.version}, not {nvcc.version}"
            remedy = (
                f"torch follows CUDA_HOME and CMake follows PATH: put {nvcc.home() / 'bin'} first "
                "on PATH, and point CUDA_HOME at the same toolkit."
            )
            yield Check("other nvcc", "problem" if used else "warning", detail, remedy)


def check_torch(torch: Torch | None, nvcc: Nvcc | None) -> Check:
    if not torch:
        detail = "only extensions need it, and this Python has none; --python names another"
        return Check("torch", "ok", detail)
    if not torch.cuda:
        remedy = "Install a CUDA build of torch to compile kernels."
        return Check("torch", "warning", f"{torch.version} is a CPU-only build", remedy)
    detail = f"{torch.version}, built with CUDA {torch.cuda}"
    if nvcc and nvcc.version.major != torch.cuda.major:
        remedy = (
            f"Install a torch built for CUDA {nvcc.version.major}, or point CUDA_HOME at a CUDA "
            f"{torch.cuda.major} toolkit."
        )
        return Check("torch", "problem", f"{detail}, but nvcc is {nvcc.version}", remedy)
    return Check("torch", "ok", detail)


def check_cmake() -> Check:
    if version := cmake_version():
        return Check("CMake", "ok", str(version))
    return Check("CMake", "warning", "not found", "If the project uses CMake: pip install cmake")
