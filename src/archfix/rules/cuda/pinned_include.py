"""An `#include` that spells out the folder of another CUDA."""

from collections.abc import Iterator

from archfix.project import Project
from archfix.project.build.pins import TOOLKIT_FOLDER, moved_to_target
from archfix.text.branches import has_own_choice
from archfix.text.faults import Fault
from archfix.text.source import Source


def check(source: Source, project: Project) -> Iterator[Fault]:
    for include in project.code(source).includes:
        pin = TOOLKIT_FOLDER.search(source.text, *include.header_span)
        chosen = has_own_choice(include.directive.arms)
        if pin and not chosen and (fault := moved_to_target(source, pin, project.target)):
            yield fault
