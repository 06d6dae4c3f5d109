"""An object file with more sections than MSVC allows by default. Only a build can show it."""

from collections.abc import Iterator

from archfix.logs.hits import Hit
from archfix.project import Project
from archfix.project.build.model import require_flag
from archfix.text.faults import Fault
from archfix.text.source import Source


def fix_from_log(source: Source, _hit: Hit, project: Project) -> Iterator[Fault]:
    reason = "its object file has too many sections"
    yield from require_flag(project, source, 0, "/bigobj", reason)
