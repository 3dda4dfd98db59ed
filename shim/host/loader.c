#include "shim/host/loader.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#include "shim/host/compiler.h"
#include "shim/host/symbol_tables.h"

#if defined(__x86_64__)
#define OLDEST_SYMBOL_VERSION "GLIBC_2.2.5"
#elif defined(__aarch64__)
#define OLDEST_SYMBOL_VERSION "GLIBC_2.17"
#else
#error "the shim supports x86-64 and aarch64"
#endif

RUNS_EARLY bool host_has_glibc(void)
{
    return dlvsym != NULL;
}

RUNS_EARLY dlsym_t *real_dlsym_address(void)
{
    static dlsym_t *_Atomic found;
    if (!found) {
        /* strerror's text lies in libc. A function's address may be that of a program's stub. */
        found = (dlsym_t *)(host_has_glibc() ? dlvsym(RTLD_NEXT, "dlsym", OLDEST_SYMBOL_VERSION)
                                             : symbol_beside(strerror(0), "dlsym"));
    }
    return found;
}

RUNS_EARLY void *real_dlsym(void *handle, const char *name)
{
    void *address = real_dlsym_address()(handle, name);
    /* No tail call: RTLD_NEXT means the objects after the caller's. */
    __asm__ volatile("" ::: "memory");
    return address;
}

RUNS_EARLY void *next_function(void *_Atomic *known, const char *name)
{
    if (!*known) {
        *known = real_dlsym(RTLD_NEXT, name);
    }
    return *known;
}

void *loaded_library(const char *name, const void *function)
{
    void *library = name ? dlopen(name, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    Dl_info holder;
    if (!library && function && dladdr(function, &holder)) {
        library = dlopen(holder.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    }
    dlerror();
    return library;
}

static bool is_named_like(const char *path, const char *prefix)
{
    const char *slash = strrchr(path, '/');
    return strncmp(slash ? slash + 1 : path, prefix, strlen(prefix)) == 0;
}

typedef struct {
    const char *prefix;
    char path[PATH_MAX];
} search_t;

/* It opens nothing, which would take the loader's locks in the wrong order. */
static int note_if_named(struct dl_phdr_info *library, size_t size, void *argument)
{
    (void)size;
    search_t *search = argument;
    return is_named_like(library->dlpi_name, search->prefix) &&
           snprintf(search->path, sizeof search->path, "%s", library->dlpi_name) > 0;
}

bool is_in_library_like(const char *prefix, const void *code)
{
    Dl_info holder;
    return code && dladdr(code, &holder) && is_named_like(holder.dli_fname, prefix);
}

void *loaded_library_like(const char *prefix, const void *function)
{
    search_t search = {.prefix = prefix};
    bool is_held = is_in_library_like(prefix, function);
    return loaded_library(!is_held && dl_iterate_phdr(note_if_named, &search) ? search.path : NULL,
                          function);
}

void *library_symbol(void *library, const char *name)
{
    void *address = library ? real_dlsym(library, name) : NULL;
    dlerror();
    return address;
}
