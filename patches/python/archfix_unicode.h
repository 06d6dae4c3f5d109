/* Reads a str as wide characters, as Python could until 3.12. Written by archfix. */
#ifndef ARCHFIX_UNICODE_H
#define ARCHFIX_UNICODE_H
#include <Python.h>
#if PY_VERSION_HEX >= 0x030C0000 && !defined(Py_LIMITED_API)

/* With the final zero, or -1. */
static inline Py_ssize_t archfix_wide_count(PyObject *text) {
  return PyUnicode_AsWideChar(text, NULL, 0);
}

/* By address: a str, and its copy. All files share it, so each str is held only once. */
static inline PyObject *archfix_wide_copies(void) {
  PyObject *copies = PySys_GetObject("_archfix_wide_copies");
  if (!copies && (copies = PyDict_New())) {
    int failed = PySys_SetObject("_archfix_wide_copies", copies);
    Py_DECREF(copies);
    if (failed) return NULL;
  }
  return copies;
}

/* A copy must last as long as its str, so it goes once nothing else holds that.
 * Gives the weight of the rest. */
static inline Py_ssize_t archfix_forget_unused(PyObject *copies) {
  PyObject *before = PyDict_Copy(copies), *key, *pair;
  Py_ssize_t place = 0, weight = 0;
  while (before && PyDict_Next(before, &place, &key, &pair)) {
    PyObject *text = PyTuple_GET_ITEM(pair, 0);
    if (Py_REFCNT(text) > 1 || PyDict_DelItem(copies, key))
      weight += 64 + PyUnicode_GET_LENGTH(text);
  }
  if (!before) PyErr_Clear();
  Py_XDECREF(before);
  return weight;
}

static inline wchar_t *archfix_wide_text(PyObject *text) {
  static Py_ssize_t weight, limit;
  PyObject *copies = archfix_wide_copies(), *key, *pair, *copy;
  Py_ssize_t count;
  if (!copies || !(key = PyLong_FromVoidPtr(text))) return NULL;
  if (!(pair = PyDict_GetItem(copies, key)) && (count = archfix_wide_count(text)) > 0) {
    if (weight > limit) {
      weight = archfix_forget_unused(copies);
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
