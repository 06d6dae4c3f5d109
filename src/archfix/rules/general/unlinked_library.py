"""A library of the system's that the link lacks, or names before the objects that need it."""

from collections.abc import Iterator

from archfix.logs.hits import Hit
from archfix.project import Project
from archfix.project.build.libraries import linking
from archfix.text.faults import Fault


def fix_build_from_log(hit: Hit, project: Project) -> Iterator[Fault]:
    # The signature names each group after its library.
    for group in hit.fields:
        yield from linking(project, group)
