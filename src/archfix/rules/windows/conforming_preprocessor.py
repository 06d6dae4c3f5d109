"""CUDA 13.2's Thrust, CUB and libcu++ refuse MSVC's traditional preprocessor."""

from collections.abc import Iterable, Iterator

from archfix.project import Project, includes
from archfix.project.build.cccl import cccl_units
from archfix.project.build.model import require_flag
from archfix.text.faults import Fault
from archfix.text.source import Source


def check_all(sources: Iterable[Source], project: Project) -> Iterator[Fault]:
    sources = list(sources)
    # torch's headers include Thrust in every .cu file.
    torch_kernels = [
        s.path for s in sources if s.path.endswith(".cu") and includes.uses_torch(project, s)
    ]
    reported = set()
    for unit in dict.fromkeys(cccl_units(project, sources) + torch_kernels):
        reason = "this CUDA's CCCL headers need MSVC's conforming preprocessor"
        for fault in require_flag(project, project.files[unit], 0, "/Zc:preprocessor", reason):
            if tuple(fault.edits) not in reported:
                reported.add(tuple(fault.edits))
                yield fault
