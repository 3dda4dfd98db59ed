#include "shim/dlsym/dispatcher.h"

#include <dlfcn.h>
#include <errno.h>

#include "proto/base/buffer.h"
#include "shim/compilers/hooks.h"
#include "shim/compilers/probe.h"
#include "shim/gpu/cublas/hooks.h"
#include "shim/gpu/cuda/backend.h"
#include "shim/gpu/cuda/stamps/profilers.h"
#include "shim/gpu/cuda/stamps/proton.h"
#include "shim/gpu/hip/backend.h"
#include "shim/gpu/level_zero/backend.h"
#include "shim/host/compiler.h"
#include "shim/python/torch.h"
#include "shim/ranges/nvtx.h"
#include "shim/ranges/roctx.h"
#include "shim/triton/probe.h"

/* The prefix spares all other names a call into the backend. */
static const struct {
    char prefix[8];
    const backend_t *backend;
} DRIVERS[] = {{"cu", &CUDA_BACKEND},
               {"ze", &LEVEL_ZERO_BACKEND},
               {"hip", &HIP_BACKEND},
               {"__hip", &HIP_BACKEND},
               {"_Z24hip", &HIP_BACKEND}};

RUNS_EARLY static bool has_prefix(const char *name, const char *prefix)
{
    while (*prefix && *name == *prefix) {
        name++;
        prefix++;
    }
    return !*prefix;
}

RUNS_EARLY static bool is_named(const char *name, const char *wanted)
{
    return has_prefix(name, wanted) && has_prefix(wanted, name);
}

static void *find_module_entry(void *handle, const char *name)
{
    if (real_dlsym(handle, name)) {
        int host_errno = errno;
        if (is_named(name, TRITON_ENTRY_NAME)) {
            probe_attach();
        } else {
            compilers_attach();
        }
        if (is_named(name, TORCH_ENTRY_NAME) && torch_is_in(handle)) {
            torch_attach(handle);
            profilers_watch_torch(handle);
        }
        errno = host_errno;
    }
    return real_dlsym(handle, name);
}

RUNS_EARLY static dlsym_t *finder_of(void *handle, const char *name)
{
    if (has_prefix(name, "cupti") && handle != RTLD_DEFAULT) {
        return proton_find_filtered;
    }
    if (has_prefix(name, CUPTI_ENABLE_NAME)) {
        profilers_note_lookup();
    }
    if (has_prefix(name, "cublas") && handle != RTLD_DEFAULT && cublas_hooks(name)) {
        return cublas_find_hooked;
    }
    for (size_t i = 0; i < COUNT_OF(DRIVERS); i++) {
        if (has_prefix(name, DRIVERS[i].prefix) && DRIVERS[i].backend->hooks(name)) {
            return DRIVERS[i].backend->find_hooked;
        }
    }
    if ((has_prefix(name, "nv") || has_prefix(name, "__nv")) && compilers_hooks(handle, name)) {
        return compilers_find_hooked;
    }
    if (has_prefix(name, "roctx") && roctx_hooks(name)) {
        return roctx_find_hooked;
    }
    if (handle != RTLD_DEFAULT && is_named(name, NVTX_ENTRY_NAME)) {
        return nvtx_find_entry;
    }
    if (has_prefix(name, "PyInit_") &&
        (is_named(name, TRITON_ENTRY_NAME) || compilers_is_entry(name))) {
        return find_module_entry;
    }
    return real_dlsym_address();
}

RUNS_EARLY dlsym_t *dlsym_dispatch(void *handle, const char *name)
{
    /* Whoever asks for the next definition is another interposer, and knows what it wants. */
    return name && handle != RTLD_NEXT ? finder_of(handle, name) : real_dlsym_address();
}
