#include "shim/triton/services.h"

#include "shim/host/settings.h"
#include "shim/process/backend.h"
#include "shim/process/label_api.h"
#include "shim/record/functions.h"
#include "shim/record/labels.h"
#include "shim/record/sampling/sampler.h"
#include "shim/triton/pass_reports.h"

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

SERVICE(swap_role)
{
    const char *name;
    int on;
    if (!python.PyArg_ParseTuple(arguments, "sp", &name, &on)) {
        return NULL;
    }
    uint32_t role = strcmp(name, "trial") == 0 ? IN_TRIAL : IN_FLUSH;
    bool was_on = own_roles & role;
    if (role == IN_FLUSH && on && !was_on) {
        sampler_note_flush();
    }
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
    return python_none();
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

PyMethodDef TRITON_SERVICES[] = {
    OFFER(bind),           OFFER(build_ns),  OFFER(is_recorded),        OFFER(swap_role),
    OFFER(push_point),     OFFER(pop_label), OFFER(begin_pass_reports), OFFER(end_pass_reports),
    {NULL, NULL, 0, NULL},
};
