"""A symbol of any library that a makefile names before the objects."""

from collections.abc import Iterator

from archfix.logs.hits import Hit
from archfix.project import Project
from archfix.project.build.libraries import repeating_early_libraries
from archfix.text.faults import Fault


def fix_build_from_log(hit: Hit, project: Project) -> Iterator[Fault]:
    if "undefined reference" in hit.evidence:
        yield from repeating_early_libraries(project)
