"""Thrust in a `.cpp` file that nvcc compiles."""

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from archfix.cpp.includes import insert_at_top
from archfix.project import Project, includes
from archfix.project.build.cccl import host_units_with
from archfix.project.build.unit_languages import is_host_code_for_nvcc
from archfix.text.faults import Fault
from archfix.text.source import Source

if TYPE_CHECKING:
    from archfix.logs.hits import Hit

# Each was seen to fail. Others, such as pair.h and functional.h, hold no kernel.
_HAS_KERNELS = re.compile(
    r"thrust/(?:(?:host|device)_vector|device_ptr|sort|copy|reduce|scan|transform|for_each"
    r"|execution_policy|sequence|fill|extrema|complex)\.h"
)
_UNDEFINED = "#undef __NVCC__"
_LINES = (
    "#if defined(__NVCC__) && !defined(__CUDACC__)\n"
    f"{_UNDEFINED}  // Thrust would take this host code for CUDA code.\n#endif"
)


def check_all(_sources: Iterable[Source], project: Project) -> Iterator[Fault]:
    if project.build_files_mentioning("-U__NVCC__") or not _may_use_nvcc_directly(project):
        return
    for unit in host_units_with(project, _HAS_KERNELS, is_host_code_for_nvcc):
        yield from _fault(project, project.files[unit])


def fix_build_from_log(hit: "Hit", project: Project) -> Iterator[Fault]:
    from archfix.logs.places import local_path

    chain = hit.error.included_from if hit.error else ()
    unit = local_path(chain[-1].path, project.paths("cpp")) if chain else None
    if unit and includes.is_unit(unit) and not unit.endswith(".cu"):
        if includes.sees_header(project, unit, re.compile("thrust/")):
            yield from _fault(project, project.files[unit])


def _may_use_nvcc_directly(project: Project) -> bool:
    return bool(project.paths_mentioning("nvcc", "make", "shell"))


def _fault(project: Project, unit: Source) -> Iterator[Fault]:
    seen = includes.downwards(project, unit.path)
    testing = set(project.paths_mentioning("__NVCC__", "cpp")).intersection(seen)
    if not any(_UNDEFINED in project.files[path].text for path in testing):
        message = "Thrust takes this host code for CUDA code, so __NVCC__ is hidden from it"
        message += ", and from the project's own test of that macro" if testing else ""
        edit = insert_at_top(project.code(unit), _LINES)
        yield Fault(unit, edit.start, message, [edit], unsafe=bool(testing))
