"""Says why a compiler does not know a vendor's name or header: its age, an include or the GPU."""

from collections.abc import Mapping

from archfix.toolchain.cuda_names import library_lifetimes, lifetimes, lowest_architectures
from archfix.toolchain.version import Version

RULE = "unknown-cuda-name"
_WHICH_NVCC = "`archfix doctor` shows which toolkit the build finds."


def is_cudas(name: str) -> bool:
    return any(name in t for t in (lifetimes(), lowest_architectures(), library_lifetimes("cudnn")))


def explain_header(header: str, toolchain: Mapping[str, str]) -> tuple[str, str] | None:
    """The message and the remedy, if the header is one that some releases lack."""
    for library, title in (("cuda", "CUDA"), ("torch", "torch")):
        if not (life := library_lifetimes(library).get(header)):
            continue
        release = _release(toolchain.get(library))
        if life.after and (not release or release > life.last):
            return (
                f"{header} is gone: {title} {life.last} has it, and {life.after} does not",
                f"Port the code that needs it, or build with {title} {life.last}.",
            )
        if life.before and (not release or release < life.first):
            otherwise = "" if release else " If yours is, its include folder is not searched."
            return (
                f"{header} is not found: {title} {life.first} has it, and {life.before} does not",
                f"Use {title} {life.first} or newer.{otherwise}",
            )
    return None


def _release(shown: str | None) -> Version | None:
    return Version.parse(shown) if shown and len(shown) < 8 else None


def _explain_cudnn(name: str) -> tuple[str, str]:
    life = library_lifetimes("cudnn")[name]
    which = "grep CUDNN_MAJOR on cudnn_version.h (cudnn.h before 8) shows yours."
    if life.after:
        return (
            f"{name} is gone: cuDNN {life.last} has it, and {life.after} does not",
            f"Port the call, or build with cuDNN {life.last}; {which}",
        )
    return (
        f"this cuDNN is too old for {name}: {life.first} has it, and {life.before} does not",
        f"Use a newer cuDNN; {which}",
    )


def explain_name(name: str, shown: str | None) -> tuple[str, str]:
    """The message and the remedy. `shown` is the release of CUDA that the log shows."""
    if name in library_lifetimes("cudnn"):
        return _explain_cudnn(name)
    if not (life := lifetimes().get(name)):
        arch = lowest_architectures()[name]
        return (
            f"{name} needs architecture {arch} or higher, and the build names a lower one",
            f"Give nvcc only architectures from {arch}; with none given, its default may be lower. "
            "If they are that high, the file lacks the name's header, or CUDA is too old for it.",
        )
    cuda = _release(shown)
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
    include = f"See that the file includes <{life.header}>."
    if cuda:
        return f"{name} is not declared: it needs <{life.header}>", include
    return (
        f"{name} is not declared: CUDA is too old for it, or <{life.header}> is not included",
        f"{include} If it does, CUDA is older than {life.first}: {_WHICH_NVCC}",
    )
