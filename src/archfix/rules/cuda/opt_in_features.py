"""An option that nvcc's own error asks for."""

from collections.abc import Iterator

from archfix.logs.hits import Hit
from archfix.project import Project
from archfix.project.build.model import Build
from archfix.text.faults import Fault
from archfix.text.source import Source


def fix_from_log(source: Source, hit: Hit, project: Project) -> Iterator[Fault]:
    option = hit.fields["option"]
    edits = Build(project, source).add_flag("nvcc", option)
    for build, edit in edits:
        # The log may be older than the fix.
        if edit.text.strip() not in build.text:
            yield Fault(build, edit.start, f"nvcc needs {option}", [edit])
    if not edits:
        yield Fault(source, 0, f"this file needs {option} among nvcc's flags")
