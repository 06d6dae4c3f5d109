"""Reading the `LOCATION` of a target that the project builds."""

from collections.abc import Iterator

from archfix.project import Project
from archfix.project.build.target_locations import location_reads, takes_an_expression
from archfix.text.faults import Fault
from archfix.text.source import Source


def check(source: Source, project: Project) -> Iterator[Fault]:
    for command in location_reads(project, source):
        variable, target, _ = command.texts
        replacement = f"{command.cased('set')}({variable} $<TARGET_FILE:{target}>)"
        edit = source.replace(command.span, replacement)
        message = f"the LOCATION of {target} can no longer be read"
        proven = takes_an_expression(project, source, command)
        yield Fault(source, command.span.start, message, [edit], proven=proven)
