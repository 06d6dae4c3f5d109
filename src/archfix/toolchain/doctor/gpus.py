"""Whether the toolkit can build for the GPUs that are installed, or that a variable names."""

import os
import re
from collections.abc import Iterator

from archfix.toolchain import facts, mismatches, probes
from archfix.toolchain.arch import GENERATIONS, Arch, archs_in
from archfix.toolchain.doctor.check import Check

# Each variable's separator, the form of one entry, and an example.
_ARCH_VARIABLES = {
    "TORCH_CUDA_ARCH_LIST": ("[; ]", r"\d+\.\d[af]?(?:\+PTX)?|native", "8.6;9.0+PTX"),
    "CUDAARCHS": (";", r"\d+[af]?(?:-real|-virtual)?|native|all|all-major|OFF", "86;90"),
}


def check_gpus(
    nvcc: probes.Nvcc, archs: frozenset[Arch], given: tuple[Arch, ...], apply: str
) -> Iterator[Check]:
    gpus = given or probes.installed_gpus()
    if not gpus:
        named = any(map(os.environ.get, _ARCH_VARIABLES))
        remedy = (
            f"Builds cannot detect what to build for: run `{apply} --gpu 8.6`, with your "
            'GPU\'s number. torch also reads TORCH_CUDA_ARCH_LIST="8.6", and CMake CUDAARCHS=86.'
        )
        yield Check("GPU", "ok" if named else "warning", "none is visible", "" if named else remedy)
    for gpu in gpus:
        capability = f"compute capability {gpu.dotted}"
        if gpu < min(archs):
            detail = f"CUDA {nvcc.version} cannot build for {capability}"
            remedy = f"Use CUDA {facts.last_cuda_for(gpu)}, the last that can."
            yield Check("GPU", "problem", detail, remedy)
        elif gpu not in archs:
            detail = f"{capability} is newer than CUDA {nvcc.version}"
            release = facts.first_cuda_for(gpu) or "of a later release"
            yield Check("GPU", "warning", detail, f"Build with PTX, or use CUDA {release}.")
        else:
            yield Check("GPU", "ok", capability)


def check_torch_knows(torch: probes.Torch | None, given: tuple[Arch, ...]) -> Iterator[Check]:
    if torch and torch.cuda:
        for line in mismatches.of_torch_and_gpus(torch.version, given or probes.installed_gpus()):
            detail, _, remedy = line.partition(". ")
            yield Check("torch and GPU", "warning", detail, remedy)


def check_driver(nvcc: probes.Nvcc) -> Iterator[Check]:
    driver = probes.driver_cuda()
    if driver and driver.major < nvcc.version.major:
        detail = f"it runs CUDA up to {driver}, so what you build will not start"
        remedy = f"Update the driver, or build with CUDA {driver.major}."
        yield Check("driver", "warning", detail, remedy)
    elif driver and driver < nvcc.version:
        detail = f"it runs CUDA up to {driver}, so it cannot compile the PTX of CUDA {nvcc.version}"
        remedy = "Build machine code for your GPU (archfix apply --gpu), or update the driver."
        yield Check("driver", "warning", detail, remedy)
    elif driver:
        yield Check("driver", "ok", f"it runs CUDA up to {driver}")


def check_arch_variables(archs: frozenset[Arch], torch: probes.Torch | None) -> Iterator[Check]:
    for name, (separator, entry, example) in _ARCH_VARIABLES.items():
        if not (value := os.environ.get(name)):
            continue
        accepted, names = archs, GENERATIONS if "TORCH" in name else {}
        if torch and "TORCH" in name:
            accepted = archs & facts.torch_archs(torch.version)
            names = facts.torch_generations(torch.version)
        numbers = (word for word in re.split(separator, value) if word not in names)
        malformed = [word for word in numbers if not re.fullmatch(entry, word)]
        rejected = [arch.dotted for arch in archs_in(value, names) if arch not in accepted]
        if malformed:
            detail = f"'{malformed[0]}' is not a valid entry"
            yield Check(name, "problem", detail, f'Write it like "{example}".')
        elif rejected:
            detail = f"this toolchain cannot build for {', '.join(rejected)}"
            remedy = f"Take that out of {name}; the lowest here is {min(archs).dotted}."
            yield Check(name, "problem", detail, remedy)
        else:
            yield Check(name, "ok", value)
