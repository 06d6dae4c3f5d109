"""CUDA 13's Thrust, CUB and libcu++ need C++17. Builds that use none of them stay as they are."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from archfix.project import Project
from archfix.project.build.cccl import cccl_units, is_switched
from archfix.project.build.heeding import heeds_readers
from archfix.project.build.listings import is_passed_over
from archfix.project.build.owners import build_files_of
from archfix.project.build.standards import raise_standards
from archfix.text.faults import Fault
from archfix.text.source import Source


@heeds_readers
def check_all(sources: Iterable[Source], project: Project) -> Iterator[Fault]:
    if not project.paths("cmake", "make", "shell", "batch"):
        return
    builds: dict[tuple[Source, ...], list[str]] = {}
    for unit in cccl_units(project, sources):
        builds.setdefault(tuple(build_files_of(project, unit)), []).append(unit)
    reason = f"Thrust, CUB and cooperative groups need C++17 in CUDA {project.target.cuda}"
    for build_files, units in builds.items():
        faults = list(raise_standards(project, build_files, 17, reason, units))
        is_left_out = bool(faults) and all(
            is_passed_over(project, unit) or is_switched(project, unit) for unit in units
        )
        for fault in faults:
            yield replace(
                fault,
                doubt=f"unless the build does not compile that part of {units[0]}" * is_left_out,
            )
