"""`torch.utils.ffi`, which built C extensions before torch 1.0."""

import re
from collections.abc import Iterator

from archfix.project import Project
from archfix.text.faults import Fault
from archfix.text.source import Source

_IMPORT = re.compile(r"(?m)^[ \t]*(?:from|import) +torch\.utils(?:\.ffi\b| +import +ffi\b)")


def check(source: Source, project: Project) -> Iterator[Fault]:
    """Goes by text: scripts of that age are often Python 2."""
    for match in _IMPORT.finditer(source.text):
        if "cpp_extension" in source.text and not _runs(source, project, match.end()):
            continue
        message = (
            "torch.utils.ffi is gone: port the C code to at::Tensor, bind it with PYBIND11_MODULE, "
            "and build it with torch.utils.cpp_extension.CUDAExtension"
        )
        yield Fault(source, match.end(), message)


def _runs(source: Source, project: Project, offset: int) -> bool:
    """A script that has both interfaces may choose between them by torch's version."""
    from archfix.python.branches import Branches

    branches = source.view(Branches, project.target)
    return any(
        branches.live(node)
        for node in branches.file.imports()
        if branches.file.span(node).holds(offset - 1)
    )
