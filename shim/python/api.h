/* The few functions of CPython's C API that the shim needs. They are looked up in the host, so the
 * shim builds without Python's headers and works with any from 3.9. */
#ifndef TRACK_SHIM_PYTHON_API_H
#define TRACK_SHIM_PYTHON_API_H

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
    X(int, PyDict_Next, PyObject *, ssize_t *, PyObject **, PyObject **)                           \
    X(PyObject *, PyDict_GetItemString, PyObject *, const char *)                                  \
    X(void, PyErr_Fetch, PyObject **, PyObject **, PyObject **)                                    \
    X(void, PyErr_Restore, PyObject *, PyObject *, PyObject *)                                     \
    X(PyObject *, PyFrame_GetBack, PyObject *)                                                     \
    X(PyObject *, PyFrame_GetCode, PyObject *)                                                     \
    X(int, PyFrame_GetLineNumber, PyObject *)                                                      \
    X(int, PyGILState_Ensure, void)                                                                \
    X(void *, PyGILState_GetThisThreadState, void)                                                 \
    X(void, PyGILState_Release, int)                                                               \
    X(PyObject *, PyObject_CallNoArgs, PyObject *)                                                 \
    X(PyObject *, PyObject_GetAttrString, PyObject *, const char *)                                \
    X(PyObject *, PySys_GetObject, const char *)                                                   \
    X(void *, PyInterpreterState_Main, void)                                                       \
    X(PyObject *, PyThreadState_GetFrame, void *)                                                  \
    X(void *, PyThreadState_New, void *)                                                           \
    X(const char *, PyUnicode_AsUTF8, PyObject *)                                                  \
    X(void, Py_IncRef, PyObject *)                                                                 \
    X(int, PyGILState_Check, void)                                                                 \
    X(PyObject *, Py_BuildValue, const char *, ...)                                                \
    X(PyObject *, Py_CompileString, const char *, const char *, int)                               \
    X(void, Py_DecRef, PyObject *)                                                                 \
    X(int, Py_IsInitialized, void)

typedef struct {
#define DECLARE_MEMBER(result, name, ...) __typeof__(result) (*(name))(__VA_ARGS__);
    PYTHON_FUNCTIONS(DECLARE_MEMBER)
#undef DECLARE_MEMBER
    /* NULL but in Python 3.11. Only there can asking for a frame start a garbage collection. */
    int (*PyGC_Disable)(void);
    int (*PyGC_Enable)(void);
} python_api_t;

extern python_api_t python;

/* Fills `python`, the first time. False if the host has no such Python. Changes dlerror then. */
bool python_find(void);

#endif
