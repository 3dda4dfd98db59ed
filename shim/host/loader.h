/* The dynamic loader, as it is without the shim's hook on dlsym. */
#ifndef TRACK_SHIM_HOST_LOADER_H
#define TRACK_SHIM_HOST_LOADER_H

#include <stdbool.h>

/* Sanitizers and allocators call dlsym while they start up, before they or libc's string functions
 * can be used. What runs for every name is therefore plain code. */
#define RUNS_EARLY __attribute__((no_sanitize("address", "undefined", "thread")))

typedef void *dlsym_t(void *handle, const char *name);

/* False in a program that is linked to musl. No driver runs there, so the shim stays idle. */
bool host_has_glibc(void);

/* The real dlsym. */
dlsym_t *real_dlsym_address(void);

/* The real dlsym, called from the shim. It sets dlerror as dlsym does. */
void *real_dlsym(void *handle, const char *name);

/* The definition after the shim's own, which is looked up once and kept in `known`. */
void *next_function(void *_Atomic *known, const char *name);

/* The library of that name, or else the one that holds `function`, if the host has loaded it. It
 * then stays loaded. `name` may be NULL. Both clear dlerror. */
void *loaded_library(const char *name, const void *function);
void *library_symbol(void *library, const char *name);

/* The same for a library whose file's name begins with `prefix`: wheels carry copies under other
 * names. Of several, it prefers the one that holds `function`. */
void *loaded_library_like(const char *prefix, const void *function);

/* Whether `code`, which may be NULL, is in such a library. */
bool is_in_library_like(const char *prefix, const void *code);

#endif
