"""CUDA 13's Thrust, CUB and libcu++ need C++17. Builds that use none of them stay as they are."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from archfix.project import Project, includes
from archfix.project.build.cccl import (
    CCCL_HEADER,
    cccl_units,
    is_only_with_a_new_standard,
    is_switched,
)
from archfix.project.build.heeding import heeds_readers
from archfix.project.build.listings import is_passed_over
from archfix.project.build.owners import build_files_of
from archfix.project.build.standards import raise_standards
from archfix.project.build.targets import may_be_left_out
from archfix.project.old_dialect import first_refused_by_cxx17
from archfix.text.faults import Fault
from archfix.text.source import Source

_SKIPS_THE_CHECK = "CCCL_IGNORE_DEPRECATED_CPP_DIALECT"
# With it, cooperative groups do not include libcu++.
_GROUPS_ALONE = "_CG_LIMIT_INCLUDED_DEPENDENCIES"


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
        doubt = _doubt(project, build_files, units) if faults else ""
        yield from (replace(fault, doubt=doubt) for fault in faults)


def _doubt(project: Project, build_files: tuple[Source, ...], units: list[str]) -> str:
    needed = [u for u in units if not (is_passed_over(project, u) or is_switched(project, u))]
    if _mentions(project, build_files, units, _SKIPS_THE_CHECK):
        return "unless the build gets by with the older standard, whose check it turns off"
    if _mentions(project, build_files, units, _GROUPS_ALONE) and _use_only_groups(project, units):
        return f"unless {_GROUPS_ALONE} lets the build get by with the older standard"
    if not needed:
        return f"unless the build does not compile that part of {units[0]}"
    if all(is_only_with_a_new_standard(project, unit) for unit in needed):
        return f"unless {needed[0]} does without them under an older standard"
    # A build without these units works today, and must not be broken for their sake.
    is_optional = all(may_be_left_out(project, unit) for unit in needed)
    if is_optional or all(_is_a_program(project, unit) for unit in needed):
        old = first_refused_by_cxx17(project, min((build.folder for build in build_files), key=len))
        is_built_apart = old and not old.endswith(".cu") and _is_a_program(project, old)
        if old and (is_optional or (is_built_apart and old not in units)):
            return f"unless the build leaves out {needed[0]}, as {old} may not suit C++17"
    return ""


def _mentions(project: Project, builds: tuple[Source, ...], units: list[str], macro: str) -> bool:
    in_code = project.paths_mentioning(macro, "cpp")
    return any(build.has(macro) for build in builds) or any(
        other in in_code for unit in units if in_code for other in includes.downwards(project, unit)
    )


def _use_only_groups(project: Project, units: list[str]) -> bool:
    seen = (h for unit in units for h in includes.headers_seen(project, project.files[unit]))
    return all(
        header.startswith("cooperative_groups") for header in filter(CCCL_HEADER.match, seen)
    )


def _is_a_program(project: Project, path: str) -> bool:
    return bool(re.search(rb"\bint\s+main\s*\(", project.files.data(path)))
