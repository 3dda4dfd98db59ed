#include "shim/python/places.h"

#include "proto/base/buffer.h"
#include "shim/host/lock.h"
#include "shim/python/api.h"

enum { CODES_MAX = 1 << 16, WRAPPERS_MAX = 12 };

static const char *const LIBRARIES[] = {
    "triton",    "torch",      "cupy",      "jax",        "trackd", "_track_probe",
    "functools", "contextlib", "threading", "concurrent", "runpy",
};

/* It holds a reference to its code object, so that the address is never reused. */
typedef struct {
    UT_hash_handle hh;
    PyObject *code;
    bool is_users;
    bool runs_backward;
    bool is_in_launch; /* the rest of Triton's runtime */
    bool is_launch;    /* what Triton's kernel[grid] returns */
    char file[];
} code_t;

static code_t *codes; /* under shim_lock, for a Python without a GIL */

static const char *text_of(PyObject *object)
{
    const char *text = object ? python.PyUnicode_AsUTF8(object) : NULL;
    python.PyErr_Clear();
    return text ? text : "";
}

static bool is_library(const char *module)
{
    size_t length = strcspn(module, ".");
    for (size_t i = 0; i < COUNT_OF(LIBRARIES); i++) {
        if (strncmp(LIBRARIES[i], module, length) == 0 && !LIBRARIES[i][length]) {
            return true;
        }
    }
    return false;
}

static code_t *describe(PyObject *frame, PyObject *code)
{
    PyObject *globals = python.PyObject_GetAttrString(frame, "f_globals");
    PyObject *file = globals ? python.PyObject_GetAttrString(code, "co_filename") : NULL;
    PyObject *name = file ? python.PyObject_GetAttrString(code, "co_name") : NULL;
    const char *path = text_of(file);
    code_t *described = calloc(1, sizeof *described + strlen(path) + 1);
    if (described) {
        const char *module =
            text_of(globals ? python.PyDict_GetItemString(globals, "__name__") : NULL);
        /* Generated code, such as Inductor's launchers and FX graphs, is in no module. Before
         * Triton 3.4, a backend's modules have names of their own. */
        described->is_users = path[0] && module[0] && !is_library(module) &&
                              strncmp(path, "<eval_with_key>", 15) != 0 &&
                              !strstr(path, "/triton/backends/");
        described->is_in_launch = strstr(module, "triton.runtime.") == module;
        described->is_launch =
            strcmp(module, "triton.runtime.jit") == 0 && strcmp(text_of(name), "<lambda>") == 0;
        described->runs_backward = strcmp(text_of(name), "_engine_run_backward") == 0;
        described->code = code;
        memcpy(described->file, path, strlen(path) + 1);
    }
    python.Py_DecRef(globals);
    python.Py_DecRef(file);
    python.Py_DecRef(name);
    return described;
}

/* NULL when there is no room. */
static const code_t *code_of(PyObject *frame)
{
    PyObject *code = python.PyFrame_GetCode(frame);
    code_t *known;
    shim_lock();
    HASH_FIND_PTR(codes, &code, known);
    bool has_room = HASH_COUNT(codes) < CODES_MAX;
    shim_unlock();
    if (known || !has_room || !(known = describe(frame, code))) {
        python.Py_DecRef(code);
        return known;
    }
    shim_lock();
    HASH_ADD_PTR(codes, code, known);
    shim_unlock();
    return known;
}

/* Takes the reference to `frame`. Code between kernel[grid] and the launch is a wrapper's, such as
 * an autotuner's subclass. */
static source_line_t place_from(PyObject *frame)
{
    source_line_t place = {0};
    unsigned frames_left = 0;
    bool is_in_launch = false;
    for (const code_t *code;
         frame && (!place.file || frames_left-- > 0) && (code = code_of(frame));) {
        if (code->is_launch) {
            place = (source_line_t){0};
            is_in_launch = false;
        } else if (code->is_in_launch) {
            is_in_launch = true;
        } else if (code->is_users && !place.file) {
            place = (source_line_t){code->file, (uint32_t)python.PyFrame_GetLineNumber(frame)};
            frames_left = is_in_launch ? WRAPPERS_MAX : 0;
        }
        PyObject *caller = python.PyFrame_GetBack(frame);
        python.Py_DecRef(frame);
        frame = caller;
    }
    python.Py_DecRef(frame);
    return place;
}

/* Unknown unless exactly one thread is in backward(). */
static source_line_t place_of_backward(void)
{
    PyObject *list_frames = python.PySys_GetObject("_current_frames");
    PyObject *frames = list_frames ? python.PyObject_CallNoArgs(list_frames) : NULL;
    source_line_t place = {0};
    PyObject *frame;
    unsigned waiting = 0;
    for (ssize_t at = 0; frames && python.PyDict_Next(frames, &at, NULL, &frame);) {
        const code_t *code = code_of(frame);
        if (code && code->runs_backward) {
            python.Py_IncRef(frame);
            place = place_from(frame);
            waiting++;
        }
    }
    python.Py_DecRef(frames);
    return waiting == 1 ? place : (source_line_t){0};
}

void *python_own_thread(void)
{
    return python_find() && python.Py_IsInitialized() ? python.PyGILState_GetThisThreadState()
                                                      : NULL;
}

source_line_t python_place_of(void *thread)
{
    PyObject *error[3];
    python.PyErr_Fetch(&error[0], &error[1], &error[2]);
    /* A finalizer could want a lock that the thread's library holds. */
    bool paused_gc = python.PyGC_Disable && python.PyGC_Disable();
    source_line_t place = place_from(python.PyThreadState_GetFrame(thread));
    if (!place.file) {
        place = place_of_backward();
    }
    if (paused_gc) {
        python.PyGC_Enable();
    }
    python.PyErr_Restore(error[0], error[1], error[2]);
    return place;
}

source_line_t python_place(void)
{
    void *thread = python_own_thread();
    if (!thread) {
        return (source_line_t){0};
    }
    int state = python.PyGILState_Ensure();
    source_line_t place = python_place_of(thread);
    python.PyGILState_Release(state);
    return place;
}
