"""`cudaDeviceSynchronize()` inside a kernel."""

import re
from collections.abc import Iterator

from archfix.project import Project, includes
from archfix.project.symbols import Symbols
from archfix.text.faults import Fault
from archfix.text.source import Source

_THRUST_OR_CUB = re.compile(r"thrust/|cub/")


def check(source: Source, project: Project) -> Iterator[Fault]:
    if "<<<" not in source.text or _keeps_the_old_model(source, project):
        return
    code = project.code(source)
    for call in code.calls("cudaDeviceSynchronize"):
        if Symbols(project, source).space_at(call.span.start) == "device":
            message = (
                "a kernel can no longer wait for its children: move the work that follows into a "
                "kernel launched on cudaStreamTailLaunch"
            )
            yield Fault(source, call.span.start, message)


def _keeps_the_old_model(source: Source, project: Project) -> bool:
    """CUDA 13's Thrust and CUB stop at the flag that brings it back."""
    if not project.mentioning("CUDA_FORCE_CDP1", "cmake", "make"):
        return False
    refused = project.target.cuda is not None and project.target.cuda.major >= 13
    return not (refused and includes.sees_header(project, source.path, _THRUST_OR_CUB))
