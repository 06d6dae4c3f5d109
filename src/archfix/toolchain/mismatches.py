"""Parts of a toolchain that do not go together, each as a sentence with its remedy."""

from collections.abc import Iterable

from archfix.toolchain import facts
from archfix.toolchain.arch import Arch
from archfix.toolchain.version import Version


def of_gcc(gcc: Version, cuda: Version) -> list[str]:
    oldest, newest = facts.oldest_gcc(cuda), facts.newest_gcc(cuda)
    if oldest <= gcc.major <= newest or cuda > facts.NEWEST_CUDA:
        return []
    return [f"CUDA {cuda} does not work with GCC {gcc.major}: it takes GCC {oldest} to {newest}."]


def of_torch_and_gpus(torch: Version, gpus: Iterable[Arch]) -> list[str]:
    return [
        f"torch {torch} predates your GPU (compute capability {gpu.dotted}), so its own kernels "
        f"may not run there. Use a newer torch: {first} or later."
        for gpu in gpus
        if (first := facts.first_torch_for(gpu)) and max(torch, Version(1)) < first
    ]


def of_torch_and_cuda(torch: Version, built_with: Version | None, cuda: Version) -> list[str]:
    """`built_with` is known only of a torch that is installed."""
    remedy = "An extension needs torch's major version of CUDA: change one of the two."
    if built_with:
        differs = built_with.major != cuda.major
        return (
            [f"This torch is built for CUDA {built_with}, not {cuda}. {remedy}"] if differs else []
        )
    released = facts.torch_cudas(torch)
    beyond_the_table = torch > facts.NEWEST_TORCH and cuda.major > max(released)
    if cuda.major in released or beyond_the_table or torch < (1, 0):
        return []
    majors = " and ".join(map(str, released))
    return [f"torch {torch} was released for CUDA {majors}, not for CUDA {cuda}. {remedy}"]
