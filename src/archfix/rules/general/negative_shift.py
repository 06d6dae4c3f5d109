"""`-1 << n` in a constant, on the line where a compiler refused it."""

import re
from collections.abc import Iterator

from archfix.logs.hits import Hit
from archfix.project import Project
from archfix.text.faults import Fault
from archfix.text.source import Source

# The whole of both operands: no operator that binds more tightly stands on either side.
_SHIFT = re.compile(
    r"(?<=[(=,|&^?:])\s*((?:-1|~0)\s*<<\s*(\w+(?:::\w+)*|\([^()]*\)))(?=\s*(?:[),;|&^}]|:(?!:)))"
)


def fix_from_log(source: Source, hit: Hit, project: Project) -> Iterator[Fault]:
    line = hit.line_in(source)
    for shift in _SHIFT.finditer(project.code(source).text, line.start):
        if shift.start(1) >= line.end:
            break
        count = source.text[shift.start(2) : shift.end(2)]
        edit = source.replace(shift.span(1), f"(int)(~0u << {count})")
        yield Fault(source, edit.start, "a constant may not shift a negative number", [edit])
