#include "shim/triton/probe.h"

#include <dlfcn.h>

#include "proto/system.h"
#include "shim/cuda/backend.h"
#include "shim/functions.h"
#include "shim/journal.h"
#include "shim/labels.h"
#include "shim/lifecycle.h"
#include "shim/sender.h"
#include "shim/settings.h"
#include "shim/symbols.h"
#include "shim/triton/python_api.h"

/* From sources.S. */
extern const char probe_bootstrap_py[], probe_wire_py[], probe_values_py[], probe_compiles_py[],
    probe_loads_py[];

static python_api_t python;

/* _track_probe/shim.pyi describes each of these to the probe. */

static PyObject *shim_emit(PyObject *self, PyObject *arguments)
{
    (void)self;
    PyObject *piece;
    char *bytes;
    ssize_t size;
    if (!python.PyArg_ParseTuple(arguments, "O", &piece) ||
        python.PyBytes_AsStringAndSize(piece, &bytes, &size) != 0) {
        return NULL;
    }
    journal_add_event(bytes, (size_t)size);
    void *thread = python.PyEval_SaveThread();
    sender_flush();
    python.PyEval_RestoreThread(thread);
    return python.Py_BuildValue("");
}

static const void *as_pointer(unsigned long long address)
{
    return (const void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr): Triton's handles
}

static PyObject *shim_bind(PyObject *self, PyObject *arguments)
{
    (void)self;
    unsigned long long handle;
    unsigned long long module;
    const char *name;
    const char *variant;
    if (!python.PyArg_ParseTuple(arguments, "KKss", &handle, &module, &name, &variant)) {
        return NULL;
    }
    handle_owner_t owner = {as_pointer(module), cuda_current_context()};
    const function_t *function = functions_bind(as_pointer(handle), owner, name, variant);
    return python.Py_BuildValue("I", function ? function->number : 0);
}

static PyObject *shim_is_recorded(PyObject *self, PyObject *arguments)
{
    (void)self;
    const char *name;
    if (!python.PyArg_ParseTuple(arguments, "s", &name)) {
        return NULL;
    }
    return python.Py_BuildValue("i", globs_match(settings.kernels, name));
}

static PyObject *shim_begin_event(PyObject *self, PyObject *arguments)
{
    (void)self;
    (void)arguments;
    static _Atomic uint32_t numbers_given;
    return python.Py_BuildValue("II", ++numbers_given, current_label);
}

static void report_error(const char *detail)
{
    problem_count(PROBLEM_PROBE_ERROR, 1, detail);
    sender_start();
}

static PyObject *shim_report_error(PyObject *self, PyObject *arguments)
{
    (void)self;
    const char *detail;
    if (!python.PyArg_ParseTuple(arguments, "s", &detail)) {
        return NULL;
    }
    report_error(detail);
    return python.Py_BuildValue("");
}

// NOLINTNEXTLINE(misc-no-recursion): no message contains itself
static void describe_fields(const ProtobufCMessageDescriptor *message, buffer_t *out)
{
    for (unsigned i = 0; i < message->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->fields[i];
        const ProtobufCMessageDescriptor *inner =
            field->type == PROTOBUF_C_TYPE_MESSAGE ? field->descriptor : NULL;
        buffer_printf(out, "%s %s %u %s\n", message->short_name, field->name, field->id,
                      inner ? inner->short_name : "-");
        if (inner) {
            describe_fields(inner, out);
        }
    }
}

static PyObject *shim_schema(PyObject *self, PyObject *arguments)
{
    (void)self;
    (void)arguments;
    buffer_t schema = {0};
    describe_fields(&track__batch__descriptor, &schema);
    PyObject *text = python.Py_BuildValue("s", buffer_text(&schema));
    buffer_free(&schema);
    return text;
}

static PyMethodDef SHIM_FUNCTIONS[] = {
    {"emit", shim_emit, METH_VARARGS, NULL},
    {"bind", shim_bind, METH_VARARGS, NULL},
    {"is_recorded", shim_is_recorded, METH_VARARGS, NULL},
    {"begin_event", shim_begin_event, METH_VARARGS, NULL},
    {"report_error", shim_report_error, METH_VARARGS, NULL},
    {"schema", shim_schema, METH_VARARGS, NULL},
};

static bool find_python(void)
{
    bool complete = true;
#define FIND_MEMBER(result, name, ...)                                                             \
    python.name = (__typeof__(python.name))symbols_find(RTLD_DEFAULT, #name);                      \
    complete = complete && python.name;
    PYTHON_FUNCTIONS(FIND_MEMBER)
    return complete;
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
    PyObject *functions = python.PyDict_New();
    bool done = true;
    for (size_t i = 0; done && i < COUNT_OF(SHIM_FUNCTIONS); i++) {
        done = put(functions, SHIM_FUNCTIONS[i].name,
                   python.PyCFunction_NewEx(&SHIM_FUNCTIONS[i], NULL, NULL));
    }
    PyObject *globals =
        done ? python.Py_BuildValue("{sOsOsss{ssssssss}}", "__builtins__",
                                    python.PyEval_GetBuiltins(), "SHIM_FUNCTIONS", functions,
                                    "__name__", "_track_bootstrap", "SOURCES", "wire",
                                    probe_wire_py, "values", probe_values_py, "compiles",
                                    probe_compiles_py, "loads", probe_loads_py)
             : NULL;
    python.Py_DecRef(functions);
    return globals;
}

void probe_attach(void)
{
    static _Atomic bool attached;
    lifecycle_start();
    if (attached) {
        return;
    }
    if (!find_python()) {
        attached = true;
        report_error("Python's C API is not among the process's global symbols");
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
