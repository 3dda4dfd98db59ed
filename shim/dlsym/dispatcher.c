#include "shim/dlsym/dispatcher.h"

#include <dlfcn.h>
#include <errno.h>

#include "shim/gpu/cuda/backend.h"
#include "shim/gpu/level_zero/backend.h"
#include "shim/host/compiler.h"
#include "shim/python/torch.h"
#include "shim/triton/probe.h"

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
            torch_attach(handle);
        }
        errno = host_errno;
    }
    return real_dlsym(handle, name);
}

RUNS_EARLY dlsym_t *dlsym_dispatch(void *handle, const char *name)
{
    /* Whoever asks for the next definition is another interposer, and knows what it wants. */
    if (name && handle != RTLD_NEXT) {
        if (has_prefix(name, "cu") && cuda_hooks_name(name)) {
            return cuda_dlsym;
        }
        if (has_prefix(name, "ze") && level_zero_hooks_name(name)) {
            return level_zero_dlsym;
        }
        if (is_named(name, TRITON_ENTRY_NAME) || is_named(name, TORCH_ENTRY_NAME)) {
            return find_module_entry;
        }
    }
    return real_dlsym_address();
}
