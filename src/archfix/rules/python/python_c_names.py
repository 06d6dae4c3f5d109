"""What Python took out of its C interface. Each successor compiles from 3.8 on."""

import re
from collections.abc import Iterator

from archfix.catalogue.schema import Header, Rename
from archfix.cpp.editing import above_all, statement_around, under_test
from archfix.project import Project
from archfix.project.python.extensions import is_built_with_python, is_written_for_python
from archfix.project.symbols import Symbols
from archfix.project.symbols.quoting import is_quoted
from archfix.project.tables.headers import moved
from archfix.project.tables.renames import renamed
from archfix.text.branches import has_own_choice
from archfix.text.faults import Fault
from archfix.text.source import Source, Span

_INSIDE_PYTHON_H = ("longintrepr.h", "cellobject.h", "classobject.h", "funcobject.h", "genobject.h")
_FIELDS = {
    "Py_TYPE": ("PyObject", "ob_type"),
    "Py_REFCNT": ("PyObject", "ob_refcnt"),
    "Py_SIZE": ("PyVarObject", "ob_size"),
}
_IS_WRITTEN = re.compile(r"\s*(?:[-+*]?=(?!=)|\+\+|--)")
_SETS_A_PRINTER = r"(?<!\s)\s*(?:\.|->)\s*tp_print\s*=\s*(?:\(\w+\)\s*)?&?\w+(?=\s*;)"
_FRESH = {
    "Py_True": "PyBool_FromLong(1)",
    "Py_False": "PyBool_FromLong(0)",
    "Py_None": 'Py_BuildValue("")',
}
_RENAMED = (
    ((3, 8), "_PyObject_GC_TRACK", "PyObject_GC_Track"),
    ((3, 8), "_PyObject_GC_UNTRACK", "PyObject_GC_UnTrack"),
    *(((3, 13), f"PyEval_Call{x}", f"PyObject_Call{x}") for x in ("Object", "Function", "Method")),
    ((3, 15), "PyImport_ImportModuleNoBlock", "PyImport_ImportModule"),
)
_REFERENT = """\
#if PY_VERSION_HEX >= 0x030F0000 && !defined(PyWeakref_GET_OBJECT)
/* Python 3.15 has dropped these. They lend the object, or give None. */
static inline PyObject *borrowed_referent(PyObject *reference) {
  PyObject *object;
  int found = PyWeakref_GetRef(reference, &object);
  Py_XDECREF(object);
  return found ? object : Py_None;
}
#define PyWeakref_GET_OBJECT(reference) borrowed_referent((PyObject *)(reference))
#define PyWeakref_GetObject borrowed_referent
#endif

"""


def check(source: Source, project: Project) -> Iterator[Fault]:
    version = project.target.python
    if not version or not is_written_for_python(project, source, since=(3, 11)):
        return
    for header in _INSIDE_PYTHON_H:
        yield from moved(Header(header), source, project)
    yield from _written_fields(Symbols(project, source))
    yield from _forgotten_references(Symbols(project, source))
    yield from _printers(Symbols(project, source))
    if version < (3, 12):
        yield from _given_away(Symbols(project, source))
    if version >= (3, 13):
        yield from _trashcans(Symbols(project, source))
    if version >= (3, 15):
        yield from _referents(Symbols(project, source))
    for since, old, new in _RENAMED:
        if version >= since:
            yield from renamed(Rename(old, new), source, project)


def _referents(symbols: Symbols) -> Iterator[Fault]:
    code, source = symbols.code, symbols.source
    uses = sorted((*code.uses("PyWeakref_GET_OBJECT"), *code.uses("PyWeakref_GetObject")))
    is_needed = any(is_built_with_python(code, use.start) for use in uses)
    if is_needed and "PyWeakref_GetRef" not in code.text and not any(map(symbols.is_own, uses)):
        edits = above_all(code, uses, _REFERENT)
        yield Fault(source, uses[0].start, f"Python 3.15 has no {code[uses[0]]}", edits)


def _written_fields(symbols: Symbols) -> Iterator[Fault]:
    code, source = symbols.code, symbols.source
    for name, (holder, field) in _FIELDS.items():
        for use in code.uses(name):
            call = code.call(use)
            if not call or len(call.arguments) != 1 or code.defines_macro_at(use.start):
                continue
            # In `*Py_TYPE(x) = y` it is the type that is written.
            if not _IS_WRITTEN.match(code.text, call.span.end) or code.before(use.start, 1) == "*":
                continue
            if not symbols.is_own(use) and not is_quoted(symbols, use.start):
                edit = source.replace(
                    call.span, f"(({holder}*)({source[call.arguments[0]]}))->{field}"
                )
                yield Fault(source, use.start, f"{name}() can no longer be assigned to", [edit])


def _given_away(symbols: Symbols) -> Iterator[Fault]:
    """The module takes a reference that the code never had. From 3.12 these objects cannot die."""
    code = symbols.code
    for call in code.calls("PyModule_AddObject"):
        value = call.arguments[-1] if call.arguments else call.span
        if not (new := _FRESH.get(code[value])):
            continue
        counted = rf"Py_X?(?:INCREF|NewRef)\s*\(\s*{code[value]}\b"
        function = symbols.scopes.function_at(value.start)
        if function and not any(code.find(counted, function.body)):
            message = f"the module releases {code[value]} once too often, which can abort Python"
            yield Fault(symbols.source, value.start, message, [symbols.source.replace(value, new)])


def _forgotten_references(symbols: Symbols) -> Iterator[Fault]:
    """The call did nothing but in a build that traces references, and now only that one has it."""
    code = symbols.code
    for use in code.uses("_Py_ForgetReference"):
        call, is_chosen = code.call(use), has_own_choice(code.arms_at(use.start))
        statement = statement_around(code, call.span) if call and not is_chosen else None
        if statement and statement.start == use.start and not symbols.is_own(use):
            edits = under_test(code, statement, "defined(Py_TRACE_REFS)")
            is_plain = re.fullmatch(r"\w+\s*\((?:\([\w\s*]+\))?\s*\w+\)\s*;", code[statement])
            message = "only a debugging build of Python has _Py_ForgetReference"
            yield Fault(code.source, use.start, message, edits, unsafe=not is_plain)


def _printers(symbols: Symbols) -> Iterator[Fault]:
    """Python 3 never called a type's tp_print."""
    code = symbols.code
    for write in code.find(_SETS_A_PRINTER) if "tp_print" in code.text else ():
        owner = code.operand_before(write.start())
        kind, statement = (
            symbols.type_of(owner),
            statement_around(code, Span(owner.start, write.end())),
        )
        is_a_type = kind and kind.name == "PyTypeObject" and not symbols.is_macro("tp_print")
        if is_a_type and statement and statement.start == owner.start:
            if not has_own_choice(code.arms_at(owner.start)):
                edits = under_test(code, statement, "PY_MAJOR_VERSION < 3")
                yield Fault(code.source, owner.start, "a type no longer has tp_print", edits)


def _trashcans(symbols: Symbols) -> Iterator[Fault]:
    """The new pair is told which function frees the object, and does nothing inside another."""
    code, source = symbols.code, symbols.source
    for begin in code.calls("Py_TRASHCAN_SAFE_BEGIN"):
        function = symbols.scopes.function_at(begin.span.start)
        if not function or has_own_choice(code.arms_at(begin.span.start)):
            continue
        ends = [c for c in code.calls("Py_TRASHCAN_SAFE_END") if function.body.holds(c.span.start)]
        if len(ends) == len(begin.arguments) == 1 and not symbols.is_macro("Py_TRASHCAN_SAFE_END"):
            new = f"Py_TRASHCAN_BEGIN({source[begin.arguments[0]]}, {function.declaration.name})"
            edits = [
                source.replace(begin.span, new),
                source.replace(ends[0].span, "Py_TRASHCAN_END"),
            ]
            yield Fault(
                source, begin.span.start, "Python 3.13 has no Py_TRASHCAN_SAFE_BEGIN", edits
            )
