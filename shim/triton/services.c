#include "shim/triton/services.h"

#include "shim/host/settings.h"
#include "shim/process/backend.h"
#include "shim/process/label_api.h"
#include "shim/record/binaries.h"
#include "shim/record/functions.h"
#include "shim/record/labels.h"
#include "shim/record/pending.h"
#include "shim/send/sender.h"
#include "shim/triton/pass_reports.h"

#define SERVICE(name)                                                                              \
    static PyObject *serve_##name(PyObject *self __attribute__((unused)),                          \
                                  PyObject *arguments __attribute__((unused)))

static PyObject *none(void)
{
    return python.Py_BuildValue("");
}

static bool parse_bytes(PyObject *arguments, char **bytes, ssize_t *size)
{
    PyObject *object;
    return python.PyArg_ParseTuple(arguments, "O", &object) &&
           python.PyBytes_AsStringAndSize(object, bytes, size) == 0;
}

SERVICE(emit)
{
    char *bytes;
    ssize_t size;
    if (!parse_bytes(arguments, &bytes, &size)) {
        return NULL;
    }
    pending_add_event(bytes, (size_t)size);
    sender_start();
    return none();
}

SERVICE(flush)
{
    void *thread = python.PyEval_SaveThread();
    sender_flush();
    python.PyEval_RestoreThread(thread);
    return none();
}

SERVICE(digest)
{
    char *bytes;
    ssize_t size;
    if (!parse_bytes(arguments, &bytes, &size)) {
        return NULL;
    }
    char digest[DIGEST_SIZE];
    digest_of_bytes(bytes, (size_t)size, digest);
    return python.Py_BuildValue("s", digest);
}

static const void *as_pointer(unsigned long long address)
{
    return (const void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr): Triton's handles
}

SERVICE(bind)
{
    const char *device_type;
    unsigned long long handle;
    unsigned long long module;
    function_facts_t facts = {0};
    if (!python.PyArg_ParseTuple(arguments, "sKKsszz", &device_type, &handle, &module, &facts.name,
                                 &facts.variant, &facts.binary_digest, &facts.parameters)) {
        return NULL;
    }
    const backend_t *backend = backends_find(device_type);
    const function_t *function =
        backend ? backend->bind(as_pointer(handle), as_pointer(module), facts) : NULL;
    return python.Py_BuildValue("I", function ? function->number : 0);
}

SERVICE(build_ns)
{
    unsigned long long ns = 0;
    for (size_t i = 0; backends_at(i); i++) {
        ns += backends_at(i)->build_ns ? backends_at(i)->build_ns() : 0;
    }
    return python.Py_BuildValue("K", ns);
}

SERVICE(is_recorded)
{
    const char *name;
    return python.PyArg_ParseTuple(arguments, "s", &name)
               ? python.Py_BuildValue("i", globs_match(settings.kernels, name))
               : NULL;
}

SERVICE(captures)
{
    const char *name;
    unsigned asked = 0;
    if (!python.PyArg_ParseTuple(arguments, "s", &name)) {
        return NULL;
    }
    captures_parse(name, &asked);
    return python.Py_BuildValue("I", settings.captures & asked);
}

SERVICE(begin_event)
{
    return python.Py_BuildValue("II", pending_new_event_number(), labels_own());
}

SERVICE(swap_role)
{
    const char *name;
    int on;
    if (!python.PyArg_ParseTuple(arguments, "sp", &name, &on)) {
        return NULL;
    }
    uint32_t role = strcmp(name, "trial") == 0 ? IN_TRIAL : IN_FLUSH;
    bool was_on = own_roles & role;
    own_roles = on ? own_roles | role : own_roles & ~role;
    return python.Py_BuildValue("i", was_on);
}

SERVICE(push_point)
{
    Track__Label label = TRACK__LABEL__INIT;
    if (!python.PyArg_ParseTuple(arguments, "ss", &label.name, &label.params)) {
        return NULL;
    }
    SET_FIELD(&label, role, TRACK__LABEL__ROLE__POINT);
    uint32_t enclosing = current_label;
    label_api_change(&label);
    return python.Py_BuildValue("I", current_label == enclosing ? 0 : current_label);
}

SERVICE(pop_label)
{
    track_shim_label_pop();
    return none();
}

SERVICE(report_problem)
{
    const char *name;
    const char *detail;
    if (!python.PyArg_ParseTuple(arguments, "ss", &name, &detail)) {
        return NULL;
    }
    problem_kind_t kind = 0;
    while (kind < PROBLEM_KINDS && strcmp(problem_name(kind), name) != 0) {
        kind++;
    }
    problem_count(kind < PROBLEM_KINDS ? kind : PROBLEM_PROBE_ERROR, 1, detail);
    sender_start();
    return none();
}

SERVICE(begin_pass_reports)
{
    return python.Py_BuildValue("i", pass_reports_begin());
}

SERVICE(end_pass_reports)
{
    buffer_t text = pass_reports_end();
    PyObject *bytes = python.PyBytes_FromStringAndSize(buffer_text(&text), (ssize_t)text.length);
    buffer_free(&text);
    return bytes;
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

SERVICE(schema)
{
    buffer_t schema = {0};
    describe_fields(&track__batch__descriptor, &schema);
    PyObject *text = python.Py_BuildValue("s", buffer_text(&schema));
    buffer_free(&schema);
    return text;
}

#define OFFER(name)                                                                                \
    {                                                                                              \
#name, serve_##name, METH_VARARGS, NULL                                                    \
    }

PyMethodDef SERVICES[] = {
    OFFER(emit),
    OFFER(flush),
    OFFER(digest),
    OFFER(bind),
    OFFER(build_ns),
    OFFER(is_recorded),
    OFFER(captures),
    OFFER(begin_event),
    OFFER(swap_role),
    OFFER(push_point),
    OFFER(pop_label),
    OFFER(report_problem),
    OFFER(begin_pass_reports),
    OFFER(end_pass_reports),
    OFFER(schema),
    {NULL, NULL, 0, NULL},
};
