"""Includes the standard header that declares a name which the compiler did not find."""

from collections.abc import Iterator

from archfix.cpp.includes import add_include
from archfix.logs.hits import Hit
from archfix.project import Project
from archfix.text.faults import Fault
from archfix.text.source import Source


def fix_from_log(source: Source, hit: Hit, project: Project) -> Iterator[Fault]:
    code, line = project.code(source), hit.line_in(source)
    for group, name in hit.fields.items():
        header = group.replace("_h", ".h")
        use = next(code.uses(name, line), None)
        available = header != "unistd.h" or not project.target.windows
        if use and available and (edits := add_include(code, header, use.start)):
            yield Fault(source, use.start, f"{name} needs <{header}>", edits)
