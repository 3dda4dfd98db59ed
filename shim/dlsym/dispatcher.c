#include "shim/dlsym/dispatcher.h"

#include <dlfcn.h>
#include <errno.h>

#include "shim/gpu/cuda/backend.h"
#include "shim/gpu/level_zero/backend.h"
#include "shim/host/compiler.h"
#include "shim/python/torch.h"
#include "shim/triton/probe.h"

#if defined(__x86_64__)
#define OLDEST_SYMBOL_VERSION "GLIBC_2.2.5"
#elif defined(__aarch64__)
#define OLDEST_SYMBOL_VERSION "GLIBC_2.17"
#else
#error "the shim supports x86-64 and aarch64"
#endif

/* Sanitizers and allocators call dlsym while they start up, before they or libc's string functions
 * can be used. What runs for every name is therefore plain code. */
#define RUNS_EARLY __attribute__((no_sanitize("address", "undefined", "thread")))

RUNS_EARLY static dlsym_t *loader_dlsym(void)
{
    static dlsym_t *_Atomic found;
    if (!found) {
        found = (dlsym_t *)dlvsym(RTLD_NEXT, "dlsym", OLDEST_SYMBOL_VERSION);
    }
    return found;
}

void *symbols_find(void *handle, const char *name)
{
    void *address = loader_dlsym()(handle, name);
    /* No tail call: RTLD_NEXT means the objects after the caller's. */
    __asm__ volatile("" ::: "memory");
    return address;
}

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
    if (symbols_find(handle, name)) {
        int host_errno = errno;
        if (is_named(name, TRITON_ENTRY_NAME)) {
            probe_attach();
        } else {
            torch_attach(handle);
        }
        errno = host_errno;
    }
    return symbols_find(handle, name);
}

RUNS_EARLY dlsym_t *symbols_route(void *handle, const char *name)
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
    return loader_dlsym();
}
