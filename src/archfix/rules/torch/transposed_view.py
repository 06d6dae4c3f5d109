"""`view` on a buffer that has taken the strides of a transposed tensor."""

import re
from collections.abc import Iterator

from archfix.cpp.code import Code
from archfix.project import Project
from archfix.text.faults import Fault
from archfix.text.source import Source, Span

_BUFFER = (
    r"\b(?:Tensor|auto)\s+(\w+)\s*=\s*(?:at|torch)::(?:zeros|ones|empty)_like\s*\(\s*(\w+)\s*\)\s*;"
)
_FILLS = re.compile(r"\s*\.\s*(?:copy|zero|fill)_\s*\(")
_MERGES = re.compile(r"\*|-\s*1\b")


def check(source: Source, project: Project) -> Iterator[Fault]:
    code, scopes = project.code(source), project.scopes(source)
    for made in code.find(_BUFFER) if "_like" in source.text else ():
        buffer, model = made.groups()
        block = scopes.block_at(made.start()).inside
        *_, latest = None, *code.uses(model, Span(block.start, made.start()))
        if latest and re.compile(r"\s*\.\s*transpose_\s*\(").match(code.text, latest.end):
            if view := _merging_view(code, buffer, Span(made.end(), block.end)):
                message = f"'{buffer}' has the strides of a transposed tensor, which view refuses"
                yield Fault(source, view.start, message, [source.replace(view, "reshape")])


def _merging_view(code: Code, name: str, within: Span) -> Span | None:
    """Only while no other tensor can share the buffer's memory, as reshape may copy it."""
    reshaping = re.compile(rf"{name}\s*=\s*{name}\s*\.\s*(view)\s*\(\s*\{{([^;]*)\}}\s*\)\s*;")
    passed = within.start
    for use in (use for use in code.uses(name, within) if use.start >= passed):
        view = reshaping.match(code.text, use.start)
        if code.before(use.start, 1) != ";" or not (view or _FILLS.match(code.text, use.end)):
            return None
        if view and _MERGES.search(view[2]):
            return Span(*view.span(1))
        passed = view.end() if view else use.end
    return None
