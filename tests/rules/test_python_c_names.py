"""What Python's C interface has dropped."""

import pytest
from trees import fixed

HEAD = "#include <Python.h>\n"


def after(code, python="3.13", others=None):
    return fixed("a.c", HEAD + code, others, python_version=python).removeprefix(HEAD)


@pytest.mark.parametrize(
    ("last_with_it", "old", "new"),
    [
        ("3.10", "Py_SIZE(all + 1) -= 2;", "((PyVarObject*)(all + 1))->ob_size -= 2;"),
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
