/* Follows handles from their birth to their death, so that a reused one is never taken for the old.
 */
#include "proto/base/system.h"
#include "shim/gpu/cuda/calls/addresses.h"
#include "shim/gpu/cuda/contexts.h"
#include "shim/gpu/cuda/entry_points.h"
#include "shim/gpu/cuda/flight/polling.h"
#include "shim/gpu/cuda/graphs/graphs.h"
#include "shim/gpu/cuda/jit.h"
#include "shim/gpu/cuda/names.h"
#include "shim/host/settings.h"
#include "shim/record/binaries.h"

enum { DEVICES_MAX = 256 };

static _Atomic(CUcontext) primary_contexts[DEVICES_MAX];

static const function_t *bind_handle(CUfunction handle, const void *owner, const void *module,
                                     const char *name)
{
    binary_t binary;
    binaries_find(module, &binary);
    return functions_bind(handle, (handle_owner_t){.module = owner},
                          (function_facts_t){.name = name,
                                             .binary_digest = binary.digest,
                                             .binary_path = binary.path});
}

static const void *module_of(const void *function)
{
    CUmodule module = NULL;
    return DRIVER(cuFuncGetModule, &module, (CUfunction)function) == CUDA_SUCCESS ? module : NULL;
}

static const void *library_of(CUfunction kernel)
{
    CUmodule library = NULL;
    return DRIVER(cuKernelGetLibrary, &library, kernel) == CUDA_SUCCESS ? library : NULL;
}

const function_t *cuda_function_of(CUfunction handle)
{
    const function_t *function = functions_find(handle);
    if (function) {
        return function;
    }
    const char *name = NULL;
    /* Its owner stays unknown: it may have come from a library, and die with that. */
    if (DRIVER(cuFuncGetName, &name, handle) == CUDA_SUCCESS) {
        return bind_handle(handle, NULL, module_of(handle), name);
    }
    bool named = DRIVER(cuKernelGetName, &name, handle) == CUDA_SUCCESS;
    return bind_handle(handle, NULL, named ? library_of(handle) : NULL, named ? name : NULL);
}

void cuda_name_after_kernel(CUfunction function, CUfunction kernel)
{
    const char *name = NULL;
    const void *library = functions_find(function) ? NULL : library_of(kernel);
    if (library && binaries_has(library) &&
        DRIVER(cuKernelGetName, &name, kernel) == CUDA_SUCCESS) {
        bind_handle(function, NULL, library, name);
    }
}

const function_t *cuda_bind(const void *handle, const void *module, function_facts_t facts)
{
    CUcontext context = NULL;
    DRIVER(cuCtxGetCurrent, &context);
    return functions_bind(handle, (handle_owner_t){module ? module : module_of(handle), context},
                          facts);
}

/* Before CUDA 12.3, the only chance to learn a name is when the host asks for it. */
HANDLER(get_function)
{
    uint64_t started_ns = monotonic_ns();
    CUresult result = FORWARD(get_function);
    if (result == CUDA_SUCCESS && jit_was_slow(started_ns)) {
        jit_report_lookup(started_ns, module, name);
    }
    if (result == CUDA_SUCCESS && !driver.cuFuncGetName && !functions_find(*function)) {
        bind_handle(*function, module, module, name);
    }
    return result;
}

HANDLER(kernel_get_function)
{
    uint64_t started_ns = monotonic_ns();
    CUresult result = FORWARD(kernel_get_function);
    if (result == CUDA_SUCCESS && jit_was_slow(started_ns)) {
        const char *name = NULL;
        DRIVER(cuKernelGetName, &name, kernel);
        jit_report_lookup(started_ns, library_of(kernel), name);
    }
    const function_t *named =
        result == CUDA_SUCCESS && !driver.cuFuncGetName ? functions_find(kernel) : NULL;
    if (named) {
        bind_handle(*function, kernel, NULL, named->name);
    }
    if (result == CUDA_SUCCESS && !named) {
        cuda_name_after_kernel(*function, kernel);
    }
    return result;
}

HANDLER(library_get_module)
{
    uint64_t started_ns = monotonic_ns();
    CUresult result = FORWARD(library_get_module);
    if (result == CUDA_SUCCESS && jit_was_slow(started_ns)) {
        jit_report_lookup(started_ns, library, NULL);
    }
    return result;
}

static CUresult note_image(CUresult result, jit_t *jit, const CUmodule *module, const void *image)
{
    if (result == CUDA_SUCCESS) {
        binaries_note_image(*module, image);
    }
    jit_after_load(jit, result, module, image);
    return result;
}

static CUresult note_file(CUresult result, jit_t *jit, const CUmodule *module, const char *path)
{
    if (result == CUDA_SUCCESS) {
        binaries_note_file(*module, path);
        jit_after_load_of_file(jit, *module, path);
    }
    return result;
}

HANDLER(load_data)
{
    jit_t jit;
    jit_before_load(&jit, image);
    return note_image(FORWARD(load_data), &jit, module, image);
}

HANDLER(load_data_ex)
{
    jit_t jit;
    jit_before_load(&jit, image);
    return note_image(FORWARD(load_data_ex), &jit, module, image);
}

HANDLER(load_library)
{
    jit_t jit;
    jit_before_load(&jit, image);
    return note_image(FORWARD(load_library), &jit, module, image);
}

HANDLER(load_library_file)
{
    jit_t jit;
    jit_before_load(&jit, NULL);
    return note_file(FORWARD(load_library_file), &jit, module, image);
}

HANDLER(load_file)
{
    jit_t jit;
    jit_before_load(&jit, NULL);
    return note_file(FORWARD(load_file), &jit, module, path);
}

HANDLER(unload)
{
    /* First, because another thread can be given the same handles before the call returns. */
    graphs_cancel_builds();
    functions_forget_module(module);
    binaries_forget(module);
    subjects_forget(module);
    addresses_forget();
    return FORWARD(unload);
}

static void after_destroy_call(context_t *state, CUcontext context, bool destroyed)
{
    if (state) {
        collector_resume(&state->pool, destroyed);
    }
    if (destroyed && context) {
        setup_forget(context);
        addresses_forget();
        polling_forget_captures_in(context);
        functions_forget_context(context);
    }
}

static context_t *before_destroy_call(CUcontext context)
{
    context_t *state = context ? contexts_find(context) : NULL;
    if (state) {
        collector_pause(&state->pool);
    }
    return state;
}

HANDLER(context_destroy)
{
    context_t *state = before_destroy_call(context);
    CUresult result = FORWARD(context_destroy);
    after_destroy_call(state, context, result == CUDA_SUCCESS);
    return result;
}

HANDLER(context_attach)
{
    CUresult result = FORWARD(context_attach);
    context_t *state = result == CUDA_SUCCESS ? contexts_get(*context, CU_STREAM_LEGACY) : NULL;
    if (state) {
        state->attachments++;
    }
    return result;
}

HANDLER(context_detach)
{
    context_t *state = before_destroy_call(context);
    CUresult result = FORWARD(context_detach);
    bool outlasts = result == CUDA_SUCCESS && state && state->attachments > 0;
    if (outlasts) {
        state->attachments--;
    }
    after_destroy_call(state, context, result == CUDA_SUCCESS && !outlasts);
    return result;
}

HANDLER(green_context_destroy)
{
    CUcontext context = NULL;
    if (green_context) {
        DRIVER(cuCtxFromGreenCtx, &context, green_context);
    }
    context_t *state = before_destroy_call(context);
    CUresult result = FORWARD(green_context_destroy);
    after_destroy_call(state, context, result == CUDA_SUCCESS);
    return result;
}

static CUcontext primary_context_of(CUdevice device)
{
    return device >= 0 && device < DEVICES_MAX ? primary_contexts[device] : NULL;
}

HANDLER(primary_retain)
{
    CUresult result = FORWARD(primary_retain);
    if (result == CUDA_SUCCESS && device >= 0 && device < DEVICES_MAX) {
        primary_contexts[device] = *context;
        if (settings.timing != TIMING_OFF) {
            setup_of(*context);
        }
    }
    return result;
}

HANDLER(primary_release)
{
    CUcontext context = primary_context_of(device);
    context_t *state = before_destroy_call(context);
    CUresult result = FORWARD(primary_release);
    unsigned flags;
    int active = 0;
    DRIVER(cuDevicePrimaryCtxGetState, device, &flags, &active);
    after_destroy_call(state, context, result == CUDA_SUCCESS && !active);
    return result;
}

HANDLER(primary_reset)
{
    CUcontext context = primary_context_of(device);
    context_t *state = before_destroy_call(context);
    CUresult result = FORWARD(primary_reset);
    after_destroy_call(state, context, result == CUDA_SUCCESS);
    return result;
}
