"""nvcc's own headers, included in a file that the host compiler reads."""

import re
from collections.abc import Iterator

from archfix.catalogue.schema import Header
from archfix.project import Project, includes
from archfix.project.build.owners import build_files_of, units_of
from archfix.project.tables import moved
from archfix.text.faults import Fault
from archfix.text.source import Source

_INTERNAL = ("device_functions.h", "math_functions.h", "common_functions.h")
_INCLUDED = re.compile(rf"""include\s*[<"](?:{"|".join(_INTERNAL)})""")
_COMPILES_AS_CUDA = re.compile(r"-x[= ]?cu\b|\bLANGUAGE\s+CUDA|CUDA_SOURCE_PROPERTY_FORMAT")


def check(source: Source, project: Project) -> Iterator[Fault]:
    if not _INCLUDED.search(source.text):
        return
    code = project.code(source)
    for header in _INTERNAL:
        for fault in moved(Header(header, "cuda_runtime.h"), source, project):
            if code.reachable_with(fault.offset, includes.HOST) and _host_reads(source, project):
                message = f"only nvcc can read <{header}>; <cuda_runtime.h> is all that is needed"
                yield Fault(source, fault.offset, message, fault.edits)


def _host_reads(source: Source, project: Project) -> bool:
    return any(
        source in includes.read_by_host_compiler(project, unit)
        and not any(_COMPILES_AS_CUDA.search(b.text) for b in build_files_of(project, unit))
        for unit in units_of(project, source)
        if not unit.endswith(".cu")
    )
