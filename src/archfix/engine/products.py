"""Looks into what a build has made: can the user's GPU run it, and does it load?"""

import os
import re
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from platformdirs import user_cache_path

from archfix.engine.session import Session
from archfix.toolchain.arch import Arch, serves
from archfix.toolchain.binaries import Binary, read_binary
from archfix.toolchain.probes import running
from archfix.toolchain.target import Target
from archfix.workspace.listing import list_tree

_PRODUCT = re.compile(r"(?i)[^.]+$|.*\.(?:so(?:\.\d+)*|a|pyd|dll|exe|lib|out|bin|x|mex\w+)$")
_NOT_PRODUCTS = frozenset({".git", "CMakeFiles", "__pycache__"})
_LOAD = "import ctypes{}; ctypes.CDLL(sys.argv[1])"
_LOAD_EACH = "_, *paths = sys.argv; del sys.argv[1:]; import ctypes, {}; [*map(ctypes.CDLL, paths)]"
# A module may read the arguments as it loads.
_IMPORT = "name = sys.argv.pop(1); {}__import__(name)"
# A build machine may well have no GPU, and that says nothing of the build.
_NO_GPU = re.compile(r"(?i)libcuda\.so|nvcuda\.dll|NVIDIA driver|no CUDA GPUs|no CUDA-capable")
LOAD_SECONDS = 300


class Problem(NamedTuple):
    kind: Literal["other-gpu", "cpu-only", "does-not-load", "jit-failed"]
    path: str
    message: str


def problems_after_build(session: Session, started: float) -> list[Problem]:
    """Judges the files that were written since `started`, a time of the file system's clock."""
    root, target = session.root, session.target
    jit_folders = list(_jit_folders(started))
    made = (path for top in (root, *jit_folders) for path in _files_since(top, started))
    # setuptools leaves copies of one library in several places.
    unique = {(path.name, path.stat().st_size): path for path in made}
    binaries = list(filter(None, map(read_binary, unique.values())))
    problems = [*_failed_jit(jit_folders), *gpu_problems(binaries, root, root, target)]
    own = {binary.path.name for binary in binaries}
    for binary in binaries:
        if binary.is_extension and (error := load_error(binary, target)):
            # A sibling is often found only from where the two are installed.
            if error.removeprefix("OSError: ").partition(":")[0] not in own:
                name = _shown(binary.path, root)
                problems.append(Problem("does-not-load", name, f"{name} does not load: {error}"))
    return problems


def _how_to_add(gpus: Sequence[Arch], target: Target) -> str:
    if not target.gpus:
        flags = " ".join(f"--gpu {gpu.dotted}" for gpu in gpus)
        return f"Only --gpu adds an architecture: clean the build, and run this again with {flags}."
    return (
        "Look for the list of architectures in the build command, the environment, a "
        "CMakeCache.txt or a script that computes it."
    )


def gpu_problems(
    binaries: Sequence[Binary], top: Path, source: Path, target: Target
) -> Iterator[Problem]:
    gpus = target.gpus or target.detected_gpus
    for binary in binaries:
        if binary.outputs and (unserved := [g for g in gpus if not serves(binary.outputs, g)]):
            name = _shown(binary.path, top)
            held = sorted(binary.outputs)
            message = (
                f"{name} holds GPU code only for "
                + ", ".join(f"{out.arch.dotted}{' PTX' if out.ptx else ''}" for out in held)
                + f", which your GPU ({', '.join(gpu.dotted for gpu in unserved)}) cannot run. "
                + _how_to_add(unserved, target)
            )
            yield Problem("other-gpu", name, message)
    extensions = [binary for binary in binaries if binary.is_extension and binary.uses_torch]
    if extensions and gpus and not any(binary.has_fatbin for binary in binaries):
        if _has_cuda_extension(source) and not _holds_gpu_code(top):
            name = _shown(extensions[0].path, top)
            message = (
                f"{name} was built for the CPU alone, although the project has kernels. Check that "
                "torch is a CUDA build and that CUDA_HOME holds nvcc; `archfix doctor` shows both."
            )
            yield Problem("cpu-only", name, message)


def import_error(python: str, module: str, with_torch: bool) -> str:
    return _error_of(python, _IMPORT.format("import torch; " if with_torch else ""), module)


def missing_symbol(python: str, modules: Sequence[str], libraries: Sequence[Path]) -> str:
    """The error of the first library that lacks one, after these modules have loaded theirs."""
    error = _error_of(python, _LOAD_EACH.format(", ".join(modules)), *map(str, libraries))
    return error.removeprefix("OSError: ") if "undefined symbol" in error else ""


def load_error(binary: Binary, target: Target) -> str:
    """Loading binds every symbol, and needs none of the package's Python."""
    tag = re.search(r"\.(?:cpython-|cp)(\d)(\d+)", binary.path.name)
    if not target.interpreter or (binary.uses_torch and not target.has_installed("torch")):
        return ""
    if tag and (int(tag[1]), int(tag[2])) != target.interpreter.version:
        return ""
    program = _LOAD.format(", torch" if binary.uses_torch else "")
    return _error_of(target.interpreter.path, program, str(binary.path))


def _error_of(python: str, program: str, *arguments: str) -> str:
    try:
        done = subprocess.run(
            [*running(python, program), *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=LOAD_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return f"it was still loading after {LOAD_SECONDS} seconds"
    text = done.stderr.decode(errors="replace")
    # What stands before a traceback are warnings, which were no reason to fail.
    if done.returncode == 0 or _NO_GPU.search(text.split("Traceback (most recent", 1)[-1]):
        return ""
    # A class of any name follows a traceback's indented lines.
    errors: list[str] = re.findall(r"(?m)^[\w.]+(?:Error|Exception)\b.*", text)
    errors = errors or re.findall(r"(?m)^  .*\n([\w.]+: .*)", text)
    return errors[-1].strip() if errors else f"Python ended with status {done.returncode}"


def _files_since(top: Path, started: float) -> Iterator[Path]:
    for folder, inner, names in os.walk(top):
        is_environment = "pyvenv.cfg" in names or "conda-meta" in inner
        inner[:] = [] if is_environment else sorted(set(inner) - _NOT_PRODUCTS)
        for path in (Path(folder, name) for name in sorted(names) if _PRODUCT.match(name)):
            if path.is_file() and not path.is_symlink() and path.stat().st_mtime >= started:
                yield path


def _holds_gpu_code(top: Path) -> bool:
    """An earlier build may have made the part with the kernels."""
    return any(b and b.has_fatbin for b in map(read_binary, _files_since(top, 0)))


def _has_cuda_extension(root: Path) -> bool:
    listing = list_tree(root)
    scripts = (listing.read(path) or b"" for path in listing.languages if path.endswith("setup.py"))
    has_kernels = any(path.endswith(".cu") for path in listing.languages)
    return has_kernels and any(b"CUDAExtension" in script for script in scripts)


def _jit_folders(started: float) -> Iterator[Path]:
    """Where `torch.utils.cpp_extension.load` has been at work."""
    given = os.environ.get("TORCH_EXTENSIONS_DIR")
    cache = Path(given) if given else user_cache_path("torch_extensions")
    scripts = (path for depth in (1, 2, 3) for path in cache.glob("*/" * depth + "build.ninja"))
    return (script.parent for script in scripts if script.parent.stat().st_mtime >= started)


def _failed_jit(folders: Iterable[Path]) -> Iterator[Problem]:
    for folder in folders:
        # A lock means that some other program is still building there.
        if not any(map(any, map(folder.glob, ("*.so", "*.pyd", "lock")))):
            message = (
                f"torch failed to compile the extension {folder.name} while the command ran, and "
                f"the command went on without it. `ninja -C {folder}` shows why."
            )
            yield Problem("jit-failed", str(folder), message)


def _shown(path: Path, top: Path) -> str:
    return path.relative_to(top).as_posix() if path.is_relative_to(top) else str(path)
