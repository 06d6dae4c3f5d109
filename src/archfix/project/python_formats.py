"""Reads the formats that C hands to `PyArg_ParseTuple`, `Py_BuildValue` and their like."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from archfix.cpp.code import Call, Code
from archfix.project import includes
from archfix.project.tree import Project
from archfix.text.source import Span


class _Layout(NamedTuple):
    format: int
    first_value: int


class Length(NamedTuple):
    """The argument that goes with a `#`."""

    span: Span
    is_written: bool
    is_optional: bool


HAS_A_LENGTH = re.compile(r'"[^"\n]*[szyuUZtw]#')
_LAYOUTS = {
    "PyArg_Parse": _Layout(1, 2),
    "PyArg_ParseTuple": _Layout(1, 2),
    "PyArg_ParseTupleAndKeywords": _Layout(2, 4),
    "Py_BuildValue": _Layout(0, 1),
    "PyObject_CallFunction": _Layout(1, 2),
    "PyObject_CallMethod": _Layout(2, 3),
}
_READS_A_FORMAT = (
    r"\b_?(?:PyArg_(?:Va)?Parse\w*|Py_(?:Va)?BuildValue"
    r"|Py(?:Object|Eval)_Call(?:Function|Method))\b"
)
_UNIT = re.compile(r"e[st]#?|[A-Za-z][#*!&]?")
_LITERALS = re.compile(r'(?:\(char\s*\*\)\s*)?(?:"[^"\\]*"\s*)+|NULL|0')
_DIRECTIVE = re.compile(r"\n\s*#.*")


def lengths_in(project: Project, path: str) -> list[Length]:
    """Those of the calls that can be read. `unread_in` tells of the others."""
    source = project.files[path]
    calls = _calls(project.code(source)) if HAS_A_LENGTH.search(source.text) else ()
    return [length for _, lengths in calls for length in lengths or ()]


def unread_in(project: Project, path: str) -> str:
    """Names something in a file that may hold a format which `lengths_in` does not see."""
    source = project.files[path]
    for include in project.includes(path):
        is_fragment = not re.fullmatch(r"[^.]*|.*\.h(?:pp|h|xx)?", include.header)
        if is_fragment and not includes.resolve(project, include.header, source.folder):
            return include.header
    code = project.code(source)
    unread = (use for use, lengths in _calls(code) if lengths is None)
    return next((f"{code[use]} at {source.name}:{source.line_of(use.start)}" for use in unread), "")


def _calls(code: Code) -> Iterator[tuple[Span, list[Length] | None]]:
    for use in (Span(*name.span()) for name in code.find(_READS_A_FORMAT)):
        layout, call = _LAYOUTS.get(code[use]), code.call(use)
        is_whole = layout and call and len(call.arguments) > layout.format
        yield use, _lengths(code, call, layout) if layout and call and is_whole else None


def _lengths(code: Code, call: Call, layout: _Layout) -> list[Length] | None:
    written = code.source[call.arguments[layout.format]]
    always, *conditional = _DIRECTIVE.split(written)
    parts = filter(None, map(str.strip, (always, *conditional)))
    if not all(map(_LITERALS.fullmatch, parts)) or any("#" in part for part in conditional):
        return None
    letters, parses = "".join(re.findall(r'"([^"]*)"', always)), code[call.span].startswith("PyArg")
    lengths, position = [], layout.first_value
    # In a format for parsing, a name or a message may follow.
    for found in _UNIT.finditer(re.split("[:;]", letters)[0] if parses else letters):
        unit = found[0]
        position += 1 + unit.startswith(("es", "et")) + unit.endswith(("#", "!", "&"))
        if unit.endswith("#"):
            given = call.arguments[layout.first_value : position]
            if len(call.arguments) < position or "#" in code.masked[given[0].start : given[-1].end]:
                return None
            lengths.append(Length(given[-1], parses, "|" in letters[: found.start()]))
    return lengths
