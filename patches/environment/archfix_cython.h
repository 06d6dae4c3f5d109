/* Lets C from Cython 0.27 to 0.29 compile for a later Python and NumPy. Written by archfix.
 * Delete it once the C has been generated again. */
#ifndef ARCHFIX_CYTHON_H
#define ARCHFIX_CYTHON_H

/* Cython's own code for another interpreter keeps out of CPython's structures. It gives up
 * shortcuts in calls, lists and integers; typed loops stay as they are. */
#undef CYTHON_COMPILING_IN_CPYTHON
#undef CYTHON_COMPILING_IN_PYSTON
#undef CYTHON_FAST_PYCALL
#undef CYTHON_FAST_THREAD_STATE
#undef CYTHON_USE_DICT_VERSIONS
#undef CYTHON_USE_EXC_INFO_STACK
#undef CYTHON_USE_PYLIST_INTERNALS
#undef CYTHON_USE_PYLONG_INTERNALS
#undef CYTHON_USE_UNICODE_INTERNALS
#undef CYTHON_USE_UNICODE_WRITER
#define CYTHON_COMPILING_IN_CPYTHON 0
#define CYTHON_COMPILING_IN_PYSTON 1
#define CYTHON_FAST_PYCALL 0
#define CYTHON_FAST_THREAD_STATE 0
#define CYTHON_USE_DICT_VERSIONS 0
#define CYTHON_USE_EXC_INFO_STACK 0
#define CYTHON_USE_PYLIST_INTERNALS 0
#define CYTHON_USE_PYLONG_INTERNALS 0
#define CYTHON_USE_UNICODE_INTERNALS 0
#define CYTHON_USE_UNICODE_WRITER 0

#define PyMethodDescr_Check(object) PyObject_TypeCheck(object, &PyMethodDescr_Type)
/* A traceback's frame gets a code object of its own, which has the line already. */
#define PyFrame_SetLineNumber(frame, line) ((void)0)

#if PY_VERSION_HEX >= 0x03090000
/* It is only ever set to 0, and this field has its place. */
#define tp_print tp_vectorcall_offset
#undef Py_REFCNT
#define Py_REFCNT(object) (((PyObject *)(object))->ob_refcnt)
#endif

#if PY_VERSION_HEX >= 0x030B0000
/* These never run. One with variables gives `inspect` a signature. */
#define PyCode_New(a, k, locals, s, flags, code, c, n, v, free, cells, file, name, line, empty) \
  ((locals) ? PyCode_New(a, k, locals, s, flags, code, c, n, v, free, cells, file, name, name,  \
                         line, empty, empty)                                                    \
            : PyCode_NewEmpty(PyUnicode_AsUTF8(file), PyUnicode_AsUTF8(name), line))
#endif

#if PY_VERSION_HEX >= 0x030C0000
#define HAVE_STDARG_PROTOTYPES 1
#define PyUnicode_FromUnicode PyUnicode_FromWideChar
#define PyUnicode_GET_SIZE PyUnicode_GET_LENGTH
#define _PyUnicode_Ready(text) 0
#endif

#if PY_VERSION_HEX >= 0x030D0000
#define _PyGC_FINALIZED PyObject_GC_IsFinalized
#define _PyLong_AsByteArray(value, bytes, size, is_little, is_signed) \
  _PyLong_AsByteArray(value, bytes, size, is_little, is_signed, 1)
#endif

#endif
