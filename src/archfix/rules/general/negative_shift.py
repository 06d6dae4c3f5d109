"""`-1 << n` in a constant, on the line where a compiler refused it."""

from collections.abc import Iterator

from archfix.logs.hits import Hit
from archfix.project import Project
from archfix.text.faults import Fault
from archfix.text.source import Source

# The whole of both operands: no operator that binds more tightly stands on either side.
_SHIFT = (
    r"(?<=[(=,|&^?:])\s*(?P<sign>-|~(?=0\b))(?P<number>\d+)"
    r"(?P<rest>\s*<<\s*(?:[\w:]+|\([^()]*\)))(?=\s*[),;|&^}]|\s*$)"
)


def fix_from_log(source: Source, hit: Hit, project: Project) -> Iterator[Fault]:
    for shift in project.code(source).find(_SHIFT, hit.line_in(source)):
        number = "1" if shift["sign"] == "~" else shift["number"]
        edit = source.replace((shift.start("sign"), shift.end()), f"-({number}{shift['rest']})")
        message = "a constant may not shift a negative number, so the sign moves outside"
        yield Fault(source, edit.start, message, [edit])
