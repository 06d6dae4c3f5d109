"""What Python's C interface has dropped."""

import sysconfig

import pytest
from compilers import assert_builds, assert_fails, building_for
from trees import fixed, plan, write

HEAD = "#include <Python.h>\n"


def after(code, python="3.13", others=None):
    return fixed("a.c", HEAD + code, others, python_version=python).removeprefix(HEAD)


@pytest.mark.parametrize(
    ("last_with_it", "old", "new"),
    [
        ("3.10", "Py_SIZE(all + 1) -= 2;", "((PyVarObject*)(all + 1))->ob_size -= 2;"),
        ("3.10", "Py_REFCNT(all) = 43;", "((PyObject*)(all))->ob_refcnt = 43;"),
        ("3.10", "_PyObject_GC_UNTRACK(all);", "PyObject_GC_UnTrack(all);"),
        ("3.12", "PyEval_CallObject(all, NULL);", "PyObject_CallObject(all, NULL);"),
    ],
)
def test_each_name_changes_with_the_release_that_dropped_it(last_with_it, old, new):
    old, new = (f"void f(PyObject* all) {{ {line} }}" for line in (old, new))
    assert (after(old, last_with_it), after(old)) == (old, new)


@pytest.mark.parametrize(
    "code",
    [
        "int f(PyObject* a) { return Py_SIZE(a) == 1 || Py_SIZE(a) <= 0; }",
        "void f(PyObject* a, PyTypeObject b) { *Py_TYPE(a) = b; Py_TYPE(a)->tp_doc = 0; }",
        "#if PY_VERSION_HEX < 0x030900A4\n#define Py_SET_TYPE(a, b) (Py_TYPE(a) = (b))\n#endif\n",
        "#ifndef Py_SET_SIZE\n#define Py_SET_SIZE(a, b) (Py_SIZE(a) = (b))\n#endif\n",
        "#undef Py_SIZE\n#define Py_SIZE(a) a->n\nvoid f(Own* a) { Py_SIZE(a) = 1; }",
        "#if PY_MINOR_VERSION < 11\n#include <longintrepr.h>\n#endif\n",
    ],
)
def test_a_look_alike_is_left_alone(code):
    assert after(code) == code


def test_a_definition_for_an_older_python_counts_for_nothing():
    shim = "#if PY_VERSION_HEX < 0x02060000\n#define Py_TYPE(a) (a)->ob_type\n#endif\n"
    assert "PyObject*" in after(shim + "void f(Own* a) { Py_TYPE(a) = 0; }")


def test_the_projects_own_header_stays():
    code = '#include "classobject.h"\n'
    assert (after(code), after(code, others={"classobject.h": ""})) == ("", code)


MODULE = """#include <Python.h>
#include <funcobject.h>
static PyObject* call(PyObject* self, PyObject* f) { return PyEval_CallFunction(f, "(i)", -7); }
static PyMethodDef methods[] = {{"call", call, METH_O, 0}, {0}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "a", 0, -1, methods};
PyMODINIT_FUNC PyInit_a(void) { return PyModule_Create(&definition); }
"""


def test_a_moved_header_and_a_dropped_call_build_and_run(tmp_path):
    build = building_for("python3.13", "a")
    assert "funcobject.h" in assert_fails(build, write(tmp_path, {"a.c": MODULE}))
    write(tmp_path, {"a.c": fixed("a.c", MODULE, python_version="3.12")})
    assert "PyEval_CallFunction" in assert_fails(build, tmp_path)
    write(tmp_path, {"a.c": fixed("a.c", MODULE, python_version="3.13")})
    run = "python3.13 -c 'import a; print(a.call(abs), end=str())'"
    assert assert_builds(f"{build} && {run}", tmp_path) == "7"


@pytest.mark.parametrize(
    ("python", "before", "value"),
    [
        ("3.11", "", "PyBool_FromLong(1)"),
        ("3.11", "Py_INCREF(Py_True);", "Py_True"),
        ("3.12", "", "Py_True"),
    ],
)
def test_a_module_gets_a_reference_of_its_own_to_true(python, before, value):
    code = 'void f(PyObject* m) {{ {} PyModule_AddObject(m, "FAST", {}); }}'.format
    assert after(code(before, "Py_True"), python) == code(before, value)


def test_a_reference_is_forgotten_only_where_python_traces_them():
    code = "void f(PyObject* a) {{\n{}  _Py_ForgetReference(a);\n{}}}\n".format
    assert after(code("", "")) == code("#if defined(Py_TRACE_REFS)\n", "#endif\n")


def test_a_deleted_include_takes_its_comment_along():
    assert after("#include <longintrepr.h> /* digits */\nint a;\n") == "int a;\n"


def test_a_fallback_for_a_python_without_the_macro_is_not_the_projects_own():
    fallback = "#ifndef Py_TYPE\n#define Py_TYPE(o) ((o)->ob_type)\n#endif\n"
    code = "void f(PyObject* a) { Py_TYPE(a) = 0; }"
    assert after(fallback + code) == fallback + after(code) != fallback + code


def test_the_trashcan_is_told_which_function_frees_the_object(tmp_path):
    old = (
        "void drop(PyObject* a) {\n  Py_TRASHCAN_SAFE_BEGIN(a);\n  PyObject_GC_Del(a);\n"
        "  Py_TRASHCAN_SAFE_END(a);\n}\n"
    )
    assert after(old, "3.12") == old
    assert "Py_TRASHCAN_BEGIN(a, drop);" in after(old) and "  Py_TRASHCAN_END;" in after(old)
    flags = f"-Werror=implicit-function-declaration -I{sysconfig.get_path('include')}"
    assert_builds(f"gcc -c {flags} a.c", write(tmp_path, {"a.c": HEAD + after(old)}))


WIDE = """#include <Python.h>
static const wchar_t* first;
static PyObject* echo(PyObject* self, PyObject* text) {
  const wchar_t* wide = PyUnicode_AsUnicode(text);
  if (!wide) return NULL;
  if (!first) first = wide;
  return Py_BuildValue("NNi", PyUnicode_FromUnicode(wide, PyUnicode_GET_SIZE(text)),
                       PyUnicode_FromWideChar(first, -1), wide == PyUnicode_AS_UNICODE(text));
}
static PyMethodDef methods[] = {{"echo", echo, METH_O, 0}, {0}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "a", 0, -1, methods};
PyMODINIT_FUNC PyInit_a(void) { return PyModule_Create(&definition); }
"""
USES_WIDE = """\
import a, b, weakref
class Text(str): pass
held, brief = "é中\\U0001F600" * 2, Text("brief")
for text in (held, "", "a\\0b", brief):
    assert a.echo(text) == (text, held, 1)
b.echo(brief)
watched = weakref.ref(brief)
del brief, text
assert all(a.echo(str(n)) == (str(n), held, 1) for n in range(20000))
assert watched() is None
try:
    a.echo(3)
except TypeError:
    print("refused")
"""


@pytest.mark.parametrize("python", ["python3.13", "python3.15"])
def test_wide_characters_last_as_long_as_their_str_and_no_longer(python, tmp_path):
    build = building_for(python, "a", "-Wall -Werror")
    assert_fails(build, write(tmp_path, {"a.c": WIDE, "main.py": USES_WIDE}))
    write(tmp_path, {c.path: c.after for c in plan({"a.c": WIDE}, python_version="3.12").changes})
    write(tmp_path, {"b.c": (tmp_path / "a.c").read_text().replace("PyInit_a", "PyInit_b")})
    build += f" && {building_for(python, 'b')}"
    assert assert_builds(f"{build} && {python} -X dev main.py", tmp_path) == "refused\n"


@pytest.mark.parametrize("maker", ["PyUnicode_FromUnicode", "PyUnicode_FromStringAndSize"])
def test_a_str_that_is_filled_in_place_is_only_listed(maker):
    code = f"void f() {{ PyUnicode_AS_UNICODE({maker}(NULL, 1))[0] = 65; }}"
    assert fixes_of(code, "3.12") == ["manual"]
    assert fixes_of(code, "3.11") == []


def fixes_of(code, python="3.13"):
    return [finding.fix for finding in plan({"a.c": HEAD + code}, python_version=python).findings]


@pytest.mark.parametrize(("test", "fixes"), [("NO_PYTHON", ["safe"]), ("USE_PEP393", [])])
def test_wide_characters_count_behind_the_switch_for_python_alone(test, fixes):
    code = (
        f"#ifdef NO_PYTHON\n#else\n{HEAD}#endif\n"
        f"#ifndef {test}\nint f(PyObject* a) {{ return PyUnicode_GET_SIZE(a); }}\n#endif\n"
    )
    assert [f.fix for f in plan({"a.c": code}, python_version="3.13").findings] == fixes


def test_a_frame_whose_fields_a_header_shows_is_left_alone():
    code = '#include "compat.h"\nint h(const PyFrameObject* f) { return f->f_lineno; }'
    assert after(code, others={"compat.h": '#include "internal/pycore_frame.h"\n'}) == code


def test_a_weak_reference_behind_a_switch_gets_no_stand_in():
    code = "#ifndef Py_LIMITED_API\nvoid f(PyObject* a) { PyWeakref_GET_OBJECT(a); }\n#endif\n"
    assert fixes_of(code, "3.15") == []


@pytest.mark.parametrize(
    "line",
    ["f->f_lineno = 3;", "g(f->f_back, f->f_stacktop);", "Py_CLEAR(f->f_back);", "g(&f->f_code);"],
)
def test_a_frame_that_is_more_than_read_is_only_listed(line):
    assert fixes_of(f"void h(PyFrameObject* f) {{ {line} }}") == ["manual"]


CALLER = """#include <Python.h>
#include <frameobject.h>
PyTypeObject Unused;
static PyObject* caller(PyObject* self, PyObject* none) {
  PyFrameObject* frame = PyEval_GetFrame();
  Unused.tp_print = NULL;
  frame = frame && frame->f_back ? frame->f_back : frame;
  return Py_BuildValue("OiO", frame->f_code->co_name, frame->f_lineno,
                       PyDict_GetItemString(frame->f_globals, "__name__"));
}
static PyMethodDef methods[] = {{"caller", caller, METH_NOARGS, 0}, {0}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "a", 0, -1, methods};
PyMODINIT_FUNC PyInit_a(void) { return PyModule_Create(&definition); }
"""
USES_CALLER = """\
import a, sys
def outer():
    return (lambda: a.caller())()
count = sys.getrefcount(outer.__code__)
print({outer() for _ in range(99)}, sys.getrefcount(outer.__code__) - count)
"""


@pytest.mark.parametrize("python", ["python3.13", "python3.15"])
def test_a_frame_is_read_as_before_and_nothing_leaks(python, tmp_path):
    build = building_for(python, "a", "-Wall -Werror")
    assert "tp_print" in assert_fails(
        build, write(tmp_path, {"a.c": CALLER, "main.py": USES_CALLER})
    )
    write(tmp_path, {"a.c": fixed("a.c", CALLER, python_version="3.13")})
    printed = assert_builds(f"{build} && {python} -X dev main.py", tmp_path)
    assert printed == "{('outer', 3, '__main__')} 0\n"


def test_a_chain_of_fields_gets_one_helper():
    new = after("void h(PyFrameObject* f) { g(f->f_back->f_code); }")
    assert (new.count("static inline"), new.count("->")) == (1, 0)


def test_the_header_for_wide_characters_follows_pythons_own():
    start = "#define SIZE(a) PyUnicode_GET_SIZE(a)\n#define PY_SSIZE_T_CLEAN\n" + HEAD
    code = start + "int f(PyObject* a) { return PyUnicode_GetSize(a); }\n"
    assert fixed("a.c", code, python_version="3.13").startswith(f'{start}#include "archfix_')
