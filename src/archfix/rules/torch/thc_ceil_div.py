"""`THCCeilDiv` and `THCRoundUp`, whose successors take two arguments of one integer type."""

from collections.abc import Iterator
from dataclasses import replace

from archfix.catalogue.schema import Rename
from archfix.project import Project
from archfix.project.ceil_div import mismatched, widen
from archfix.project.tables.renames import renamed
from archfix.text.faults import Fault
from archfix.text.source import Source, Span

_SUCCESSORS = {"THCCeilDiv": "at::ceil_div", "THCRoundUp": "at::round_up"}


def check(source: Source, project: Project) -> Iterator[Fault]:
    code = project.code(source)
    for old, new in _SUCCESSORS.items():
        for fault in renamed(Rename(old, new, include="ATen/ceil_div.h"), source, project):
            call = code.call(Span(fault.offset, fault.offset + len(old)))
            widened = widen(project, code, call) if call and mismatched(project, code, call) else []
            yield replace(fault, edits=[*fault.edits, *widened])
