"""Fields of a frame, which Python 3.11 hid behind functions."""

from collections.abc import Iterator

from archfix.cpp.editing import above_all
from archfix.project import Project
from archfix.project.python.extensions import is_written_for_python
from archfix.project.symbols import Symbols
from archfix.project.symbols.sight import files_in_sight
from archfix.text.branches import has_own_choice
from archfix.text.faults import Fault
from archfix.text.source import Source, Span

_READS = {
    "back": "((PyFrameObject *)lent_by_frame(PyFrame_GetBack({})))",
    "code": "((PyCodeObject *)lent_by_frame(PyFrame_GetCode({})))",
    "globals": "((PyObject *)lent_by_frame(PyFrame_GetGlobals({})))",
    "lineno": "PyFrame_GetLineNumber({})",
}
_LENT = """\
#ifndef LENT_BY_FRAME
#define LENT_BY_FRAME
/* The frame keeps the object alive, as when this was a field. */
static inline void *lent_by_frame(void *object) {
  Py_XDECREF((PyObject *)object);
  return object;
}
#endif

"""
_FIELD = r"(?<!\s)\s*->\s*f_(\w+)(\s*(?:[-+|&]?=(?!=)|\+\+|--))?"
_INTERNALS = ("Py_BUILD_CORE", "pycore_frame.h")
_MAY_WRITE = ("&", "++", "--", "Py_CLEAR(", "SETREF(")


def check(source: Source, project: Project) -> Iterator[Fault]:
    if not is_written_for_python(project, source, since=(3, 11)):
        return
    code, symbols = project.code(source), Symbols(project, source)
    edits, places, is_only_read = [], [], True
    for field in code.find(_FIELD):
        frame = code.operand_before(field.start())
        kind = symbols.type_of(frame)
        is_frame = kind and kind.name in ("PyFrameObject", "_frame") and kind.levels == 1
        if is_frame and not has_own_choice(code.arms_at(frame.start)):
            before = code.before(frame.start).removesuffix("&&")
            is_only_read &= field[1] in _READS and not (field[2] or before.endswith(_MAY_WRITE))
            places.append(Span(frame.start, field.end(1)))
            edits.append(source.replace(places[-1], _READS.get(field[1], "").format(source[frame])))
    # The interpreter's own header shows the fields still.
    if places and not any(any(files_in_sight(project, source.path, word)) for word in _INTERNALS):
        # In a chain of fields, each takes a pass.
        has_helper = source.has("LENT_BY_FRAME")
        helper = [] if has_helper else above_all(code, places, _LENT)
        edits = helper + edits if is_only_read and (helper or has_helper) else []
        message = "Python 3.11 has functions, such as PyFrame_GetBack, for the fields of a frame"
        yield Fault(source, places[0].start, message, edits)
