"""A Thrust type that passes between a file for nvcc and one for the host's compiler."""

from collections.abc import Iterator

from archfix.logs.hits import Hit
from archfix.project import Project
from archfix.project.build.additions import adding_definitions, outermost_builds
from archfix.text.faults import Fault

_DEFINITIONS = "-DTHRUST_DISABLE_ABI_NAMESPACE -DTHRUST_IGNORE_ABI_NAMESPACE_ERROR"


def fix_build_from_log(_hit: Hit, project: Project) -> Iterator[Fault]:
    if project.build_files_mentioning("THRUST_DISABLE_ABI_NAMESPACE"):
        return
    for build in outermost_builds(project):
        if edits := adding_definitions(project, build, _DEFINITIONS):
            yield Fault(build, 0, "Thrust's types get the same names in every file", edits)
