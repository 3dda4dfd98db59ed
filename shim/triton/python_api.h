/* The few functions of CPython's C API that the probe needs. They are looked up in the host, so the
 * shim builds without Python's headers and works with any version. */
#ifndef TRACK_SHIM_TRITON_PYTHON_API_H
#define TRACK_SHIM_TRITON_PYTHON_API_H

#include <stdbool.h>
#include <sys/types.h>

typedef struct PyObject PyObject;

typedef struct {
    const char *name;
    PyObject *(*function)(PyObject *self, PyObject *arguments);
    int flags;
    const char *documentation;
} PyMethodDef;

enum { METH_VARARGS = 1, PY_FILE_INPUT = 257 };

/* X(result, name, parameters...) */
#define PYTHON_FUNCTIONS(X)                                                                        \
    X(int, PyArg_ParseTuple, PyObject *, const char *, ...)                                        \
    X(int, PyBytes_AsStringAndSize, PyObject *, char **, ssize_t *)                                \
    X(PyObject *, PyBytes_FromStringAndSize, const char *, ssize_t)                                \
    X(PyObject *, PyCFunction_NewEx, PyMethodDef *, PyObject *, PyObject *)                        \
    X(PyObject *, PyDict_New, void)                                                                \
    X(int, PyDict_SetItemString, PyObject *, const char *, PyObject *)                             \
    X(void, PyErr_Clear, void)                                                                     \
    X(PyObject *, PyEval_EvalCode, PyObject *, PyObject *, PyObject *)                             \
    X(PyObject *, PyEval_GetBuiltins, void)                                                        \
    X(void, PyEval_RestoreThread, void *)                                                          \
    X(void *, PyEval_SaveThread, void)                                                             \
    X(int, PyGILState_Check, void)                                                                 \
    X(PyObject *, Py_BuildValue, const char *, ...)                                                \
    X(PyObject *, Py_CompileString, const char *, const char *, int)                               \
    X(void, Py_DecRef, PyObject *)                                                                 \
    X(int, Py_IsInitialized, void)

typedef struct {
#define DECLARE_MEMBER(result, name, ...) __typeof__(result) (*(name))(__VA_ARGS__);
    PYTHON_FUNCTIONS(DECLARE_MEMBER)
#undef DECLARE_MEMBER
} python_api_t;

/* Filled before the bootstrap runs. */
extern python_api_t python;

#endif
