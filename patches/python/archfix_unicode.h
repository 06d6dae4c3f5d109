/* Reads a str as wide characters, as Python could until 3.12. Written by archfix. */
#ifndef ARCHFIX_UNICODE_H
#define ARCHFIX_UNICODE_H
#include <Python.h>
#if PY_VERSION_HEX >= 0x030C0000 && !defined(Py_LIMITED_API)

/* With the final zero, or -1. */
static inline Py_ssize_t archfix_wide_count(PyObject *text) {
  return PyUnicode_AsWideChar(text, NULL, 0);
}

/* A copy must last as long as its str, so each is kept until nothing else holds that str. */
static inline void archfix_forget_unused(PyObject **copies) {
  PyObject *kept = PyDict_New(), *key, *pair;
  Py_ssize_t place = 0;
  int failed = !kept;
  while (!failed && PyDict_Next(*copies, &place, &key, &pair))
    if (Py_REFCNT(PyTuple_GET_ITEM(pair, 0)) > 1) failed = PyDict_SetItem(kept, key, pair);
  if (failed) {
    PyErr_Clear();
    Py_XDECREF(kept);
  } else {
    Py_SETREF(*copies, kept);
  }
}

static inline wchar_t *archfix_wide_text(PyObject *text) {
  static PyObject *copies; /* by address: the str, and its copy */
  static Py_ssize_t weight, limit;
  PyObject *key, *pair, *copy;
  Py_ssize_t count, place = 0;
  if (!copies && !(copies = PyDict_New())) return NULL;
  if (!(key = PyLong_FromVoidPtr(text))) return NULL;
  if (!(pair = PyDict_GetItem(copies, key)) && (count = archfix_wide_count(text)) > 0) {
    if (weight > limit) {
      archfix_forget_unused(&copies);
      for (weight = 0; PyDict_Next(copies, &place, NULL, &pair);)
        weight += 64 + PyUnicode_GET_LENGTH(PyTuple_GET_ITEM(pair, 0));
      limit = 2 * weight + 100000;
    }
    weight += 64 + count;
    copy = PyByteArray_FromStringAndSize(NULL, count * (Py_ssize_t)sizeof(wchar_t));
    if (copy) PyUnicode_AsWideChar(text, (wchar_t *)(void *)PyByteArray_AS_STRING(copy), count);
    if ((pair = Py_BuildValue("ON", text, copy))) {
      int failed = PyDict_SetItem(copies, key, pair);
      Py_DECREF(pair);
      if (failed) pair = NULL;
    }
  }
  Py_DECREF(key);
  return pair ? (wchar_t *)(void *)PyByteArray_AS_STRING(PyTuple_GET_ITEM(pair, 1)) : NULL;
}

static inline Py_ssize_t archfix_wide_size(PyObject *text) {
  Py_ssize_t count = archfix_wide_count(text);
  return count < 0 ? -1 : count - 1;
}

#define PyUnicode_AS_UNICODE(text) archfix_wide_text((PyObject *)(text))
#define PyUnicode_AsUnicode archfix_wide_text
#define PyUnicode_GET_SIZE(text) archfix_wide_size((PyObject *)(text))
#define PyUnicode_GetSize archfix_wide_size
#define PyUnicode_FromUnicode PyUnicode_FromWideChar

#endif
#endif
