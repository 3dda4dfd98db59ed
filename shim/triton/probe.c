#include "shim/triton/probe.h"

#include <string.h>

#include "shim/host/problems.h"
#include "shim/process/lifecycle.h"
#include "shim/send/sender.h"
#include "shim/triton/services.h"

/* From sources.S. The second is each module's name and then its source, up to an empty name. */
extern const char probe_bootstrap_py[], probe_modules[];

static void report_error(const char *detail)
{
    problem_count(PROBLEM_PROBE_ERROR, 1, detail);
    sender_start();
}

/* Takes the reference to `value`, which may be NULL. */
static bool put(PyObject *dictionary, const char *name, PyObject *value)
{
    bool done = dictionary && value && python.PyDict_SetItemString(dictionary, name, value) == 0;
    python.Py_DecRef(value);
    return done;
}

static PyObject *new_globals(void)
{
    PyObject *services = python.PyDict_New();
    PyObject *sources = python.PyDict_New();
    bool done = true;
    for (PyMethodDef *service = SERVICES; done && service->name; service++) {
        done = put(services, service->name, python.PyCFunction_NewEx(service, NULL, NULL));
    }
    for (const char *name = probe_modules; done && *name;) {
        const char *source = name + strlen(name) + 1;
        done = put(sources, name, python.Py_BuildValue("s", source));
        name = source + strlen(source) + 1;
    }
    PyObject *globals =
        done ? python.Py_BuildValue("{sOsOsOss}", "__builtins__", python.PyEval_GetBuiltins(),
                                    "SERVICES", services, "SOURCES", sources, "__name__",
                                    "_track_bootstrap")
             : NULL;
    python.Py_DecRef(services);
    python.Py_DecRef(sources);
    return globals;
}

void probe_attach(void)
{
    static _Atomic bool attached;
    lifecycle_start();
    if (attached) {
        return;
    }
    if (!python_find()) {
        attached = true;
        report_error("the C API of Python 3.9 or later is not among the process's symbols");
        return;
    }
    /* ctypes can ask for the same symbol, without the GIL. */
    if (!python.Py_IsInitialized() || !python.PyGILState_Check()) {
        return;
    }
    attached = true;
    PyObject *globals = new_globals();
    PyObject *code =
        globals ? python.Py_CompileString(probe_bootstrap_py, "<trackd bootstrap>", PY_FILE_INPUT)
                : NULL;
    PyObject *result = code ? python.PyEval_EvalCode(code, globals, globals) : NULL;
    if (!result) {
        python.PyErr_Clear();
        report_error("its bootstrap failed");
    }
    python.Py_DecRef(result);
    python.Py_DecRef(code);
    python.Py_DecRef(globals);
}
