"""Says why a compiler does not know one of CUDA's names: its age, its header or the GPU."""

from archfix.toolchain.cuda_names import lifetimes, lowest_architectures
from archfix.toolchain.version import Version

RULE = "unknown-cuda-name"
_WHICH_NVCC = "`archfix doctor` shows which toolkit the build finds."


def is_cudas(name: str) -> bool:
    return name in lifetimes() or name in lowest_architectures()


def explain_name(name: str, shown: str | None) -> tuple[str, str]:
    """The message and the remedy. `shown` is the release of CUDA that the log shows."""
    if not (life := lifetimes().get(name)):
        arch = lowest_architectures()[name]
        return (
            f"{name} needs architecture {arch} or higher, and the build names a lower one",
            f"Give nvcc only architectures from {arch}; with none given, its default may be lower. "
            "If they are that high, the file lacks the name's header, or CUDA is too old for it.",
        )
    cuda = Version.parse(shown) if shown and len(shown) < 8 else None
    if life.after and (not cuda or cuda > life.last):
        return (
            f"{name} is gone: CUDA {life.last} has it, and {life.after} does not",
            f"Port the call, or build with CUDA {life.last}.",
        )
    if life.before and (not cuda or cuda < life.first):
        return (
            f"this CUDA is too old for {name}: {life.first} has it, and {life.before} does not",
            f"Use CUDA {life.first} or newer. {_WHICH_NVCC}",
        )
    if cuda and cuda < life.first:
        return (
            f"{name} is not declared: CUDA {life.first} has it, and this is {cuda}",
            f"If this toolkit's <{life.header}> has it, include that. Otherwise use a newer CUDA.",
        )
    older = "" if cuda else f" If it does, CUDA is older than {life.first}: {_WHICH_NVCC}"
    return (
        f"{name} is not declared" + (f": it needs <{life.header}>" if cuda else ""),
        f"See that the file includes <{life.header}>.{older}",
    )
