"""What a package's build runs with: the environment's own torch, and tools laid over it."""

import os
import subprocess
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from packaging.specifiers import SpecifierSet

from archfix.errors import ArchfixError
from archfix.installing import numpy_distutils
from archfix.installing.environment import Environment, PipError
from archfix.installing.index import IndexSettings
from archfix.installing.requirements import Wanted, requirements_in
from archfix.toolchain import probes
from archfix.toolchain.target import Target

# An extension has to be built against the copy that it will run with.
_LINKED = {
    "torch": "torch",
    "torchvision": "torchvision",
    "numpy": "numpy",
    "oldest-supported-numpy": "numpy",
}
(_LENT,) = requirements_in([numpy_distutils.TOOL])
_BUILDS_WHEELS = Wanted("setuptools", SpecifierSet(">=70.1"))


class Tools(NamedTuple):
    python: str
    variables: dict[str, str]
    refused: dict[str, str]
    """pip's reason for each tool that could not be had, by the tool's line."""


def tools_for(
    needed: Iterable[Wanted],
    environment: Environment,
    settings: IndexSettings,
    target: Target,
    place: Path,
    compiles: bool,
) -> Tools:
    """What the environment lacks goes into a layer of its own at `place`."""
    nvcc = next(probes.nvccs(), None)
    variables = _gpu_variables(nvcc, target, environment) if nvcc else {}
    if nvcc and nvcc.misleads_torch():
        variables["CUDA_HOME"] = str(nvcc.home())
    folders, python, refused = [environment.scripts], environment.python, {}
    if lacking := _lacking(needed, environment):
        python, packages = new_layer(environment, place)
        folders.insert(0, Path(python).parent)
        variables["PYTHONPATH"] = in_front([packages], "PYTHONPATH")
        # A tool must not bring a torch or a NumPy that an extension would then be bound to.
        pins = place / "pins.txt"
        pins.write_text("\n".join(environment.pins(_LINKED if compiles else ())), encoding="utf-8")
        flags = [flag for flag in settings.flags() if flag != "--require-hashes"]
        plain = [tool for tool in lacking if tool != _LENT]
        refused = dict(_install(plain, environment, [*flags, "-c", str(pins)], python))
        try:
            if _LENT in lacking:
                numpy_distutils.lend(environment, flags, python, packages)
        except PipError as error:
            refused[_LENT.line] = str(error)
        # Scripts look for headers and libraries there. It is set last, as pip installs there.
        prefix = f"import sys; sys.prefix = sys.exec_prefix = {environment.prefix!a}\n"
        (packages / "prefix.pth").write_text(prefix)
    return Tools(python, variables | {"PATH": in_front(folders, "PATH")}, refused)


def _install(
    tools: list[Wanted], environment: Environment, flags: list[str], python: str
) -> list[tuple[str, str]]:
    """All together if pip can, and otherwise each that it can. Gives the others, with why."""
    try:
        environment.pip("install", *flags, *(tool.line for tool in tools), python=python)
    except PipError as error:
        if len(tools) == 1:
            return [(tools[0].line, str(error))]
        return [entry for tool in tools for entry in _install([tool], environment, flags, python)]
    return []


def _lacking(needed: Iterable[Wanted], environment: Environment) -> list[Wanted]:
    tools = [tool for tool in needed if tool.applies(environment.markers)]
    has_setuptools = "setuptools" in environment.installed
    names_wheel = any(tool.name == "wheel" for tool in tools)
    if has_setuptools and not (names_wheel or environment.has(_BUILDS_WHEELS)):
        tools.append(Wanted("wheel"))
    tools = [
        Wanted(_LINKED[t.name]) if t.name in _LINKED else replace(t, marker=None) for t in tools
    ]
    return [
        tool for tool in tools if not environment.has(tool) and not tool.name.startswith("torch")
    ]


def new_layer(environment: Environment, place: Path) -> tuple[str, Path]:
    """A virtual environment that sees the target's packages. pip removes nothing outside it."""
    create = probes.running(
        environment.python,
        # An earlier attempt's tools would hide those of the target.
        "import venv; venv.create(sys.argv[1], clear=True, symlinks=sys.platform != 'win32')",
    )
    done = subprocess.run([*create, str(place)], capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise ArchfixError(f"cannot make a place for its build tools: {done.stderr.strip()[-200:]}")
    packages = next(place.glob("[Ll]ib/**/site-packages"))
    shared = (f"import site; site.addsitedir({folder!a})\n" for folder in environment.folders)
    (packages / "target.pth").write_text("".join(shared))
    return str(place / ("Scripts/python.exe" if os.name == "nt" else "bin/python")), packages


def in_front(folders: Iterable[Path], variable: str) -> str:
    return os.pathsep.join(filter(None, (*map(str, folders), os.environ.get(variable))))


def _gpu_variables(nvcc: probes.Nvcc, target: Target, environment: Environment) -> dict[str, str]:
    """The user's own values win."""
    gpus = target.user_gpus
    if not gpus or (target.torch and not target.torch_cuda):
        return {}
    variables = {"FORCE_CUDA": "1"}
    if target.gpus:
        variables["TORCH_CUDA_ARCH_LIST"] = ";".join(gpu.dotted for gpu in gpus)
        variables["CUDAARCHS"] = ";".join(map(str, gpus))
    variables = {name: value for name, value in variables.items() if name not in os.environ}
    # torch's headers include cuSPARSE's, which a toolkit of nvcc alone lacks, and torch brings.
    if target.torch and not any(nvcc.home().glob("**/include/cusparse.h")):
        beside = (Path(folder) / "nvidia" for folder in environment.folders)
        headers = [path for folder in beside for path in sorted(folder.glob("*/include"))]
        if headers:
            variables["CPLUS_INCLUDE_PATH"] = in_front(headers, "CPLUS_INCLUDE_PATH")
    return variables
