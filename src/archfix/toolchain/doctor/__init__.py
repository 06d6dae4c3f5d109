"""Checks, before any build, what can be seen of this machine's toolchain."""

from collections.abc import Sequence
from pathlib import Path

from archfix.toolchain import facts, probes
from archfix.toolchain.detect import given_gpus
from archfix.toolchain.doctor import checkout, compilers, gpus, memory, toolkit
from archfix.toolchain.doctor.check import Check


def examine(
    root: Path, python: str | None, gpu: Sequence[str] = (), apply: str = "archfix apply"
) -> list[Check]:
    """`apply` is the command as the remedies spell it."""
    nvccs = list(probes.nvccs())
    nvcc = nvccs[0] if nvccs else None
    torch = probes.find_torch(python) if python else None
    checks = [*toolkit.check_nvccs(nvccs, torch is not None), toolkit.check_torch(torch, nvcc)]
    if nvcc:
        archs = nvcc.archs() or facts.nvcc_archs(nvcc.version)
        given = given_gpus(gpu, archs)
        checks += [
            compilers.check_host_compiler(nvcc),
            *gpus.check_gpus(nvcc, archs, given, apply),
            *gpus.check_torch_knows(torch, given),
            *gpus.check_driver(nvcc),
            *gpus.check_arch_variables(archs, torch),
            compilers.check_kernel(nvcc),
        ]
    return [
        *checks,
        toolkit.check_cmake(),
        *checkout.check_project(root),
        *memory.check_memory(),
    ]
