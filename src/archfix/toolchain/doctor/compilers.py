"""Whether nvcc takes the host compiler, by the tables and by trying."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

from archfix.toolchain import facts, probes
from archfix.toolchain.doctor.check import Check

_HOST = "host compiler"
_KERNEL = "__global__ void fill(int* out) { *out = 1; }\n"


def check_host_compiler(nvcc: probes.Nvcc) -> Check:
    return _msvc(nvcc) if sys.platform == "win32" else _gcc(nvcc)


def _options(nvcc: probes.Nvcc) -> list[str]:
    """Those that every call of nvcc gets."""
    before, after = (os.environ.get(f"NVCC_{end}_FLAGS", "") for end in ("PREPEND", "APPEND"))
    return [*before.split(), *nvcc.options, *after.split()]


def _named_host_compiler(nvcc: probes.Nvcc) -> str:
    """An option wins over NVCC_CCBIN, and CMake turns CUDAHOSTCXX into that option."""
    named = [
        inline or following
        for word, following in pairwise([*_options(nvcc), ""])
        for option, _, inline in [word.partition("=")]
        if option in ("-ccbin", "--compiler-bindir")
    ]
    chosen = named[-1] if named else probes.command_in("CUDAHOSTCXX")[0]
    compiler = chosen or os.environ.get("NVCC_CCBIN", "")
    return os.path.join(compiler, "gcc") if os.path.isdir(compiler) else compiler


def _gcc(nvcc: probes.Nvcc) -> Check:
    compiler = _named_host_compiler(nvcc) or "g++"
    if not shutil.which(compiler):
        return Check(_HOST, "problem", f"{compiler} was not found", "Install g++.")
    version, newest = probes.gcc_version(compiler), facts.newest_gcc(nvcc.version)
    if version and version.major > newest and nvcc.version <= facts.NEWEST_CUDA:
        detail = f"GCC {version} is too new: CUDA {nvcc.version} takes up to {newest}"
        remedy = (
            f"Install g++-{newest}, and set CC=gcc-{newest} CXX=g++-{newest} "
            f"CUDAHOSTCXX=g++-{newest}."
        )
        allowed = any(word.endswith("-allow-unsupported-compiler") for word in _options(nvcc))
        return Check(_HOST, "warning" if allowed else "problem", detail, remedy)
    return Check(_HOST, "ok", f"GCC {version}" if version else compiler)


def _msvc(nvcc: probes.Nvcc) -> Check:
    cl = probes.find_cl()
    if not cl:
        remedy = "Install Visual Studio's C++ build tools."
        return Check(_HOST, "problem", "cl.exe was not found", remedy)
    version, accepted = probes.msvc_version(cl), facts.msvc_range(nvcc.version)
    if version and accepted and not accepted[0] <= version <= accepted[1]:
        oldest, newest = accepted
        detail = f"MSVC {version} is outside {oldest} to {newest}, which CUDA {nvcc.version} takes"
        remedy = "Add a matching MSVC toolset in the Visual Studio Installer, or change CUDA."
        return Check(_HOST, "problem", detail, remedy)
    if not shutil.which("cl"):
        remedy = "Build from the x64 Native Tools Command Prompt."
        return Check(_HOST, "warning", f"{cl} is not on PATH", remedy)
    return Check(_HOST, "ok", f"MSVC {version} at {cl}")


def check_kernel(nvcc: probes.Nvcc) -> Check:
    cl = probes.find_cl() if sys.platform == "win32" else None
    host = cl or probes.command_in("CUDAHOSTCXX")[0]
    host_option = ["-ccbin", host] if host else []
    command = [nvcc.path, *host_option, *nvcc.options, "-c", "kernel.cu", "-o", "kernel.o"]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernel.cu").write_text(_KERNEL)
        done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode == 0:
        return Check("test kernel", "ok", "it compiles")
    output = (done.stderr + done.stdout).decode(errors="replace").strip()
    lines = output.splitlines() or ["nvcc printed nothing"]
    error = next((line for line in lines if re.search("error|fatal", line)), lines[0])
    remedy = "Cure the problems above first; `archfix diagnose -` explains this error."
    return Check("test kernel", "problem", error.strip(), remedy)
