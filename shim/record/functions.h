/* Which kernel a driver's handle stands for. Drivers reuse handles, so a binding lasts only until
 * what owns the handle is unloaded. */
#ifndef TRACK_SHIM_RECORD_FUNCTIONS_H
#define TRACK_SHIM_RECORD_FUNCTIONS_H

#include "shim/record/sampling/time_history.h"

/* Any member may be NULL. */
typedef struct {
    const char *name;
    const char *variant;
    const char *binary_digest;
    const char *binary_path;
    const char *parameters; /* with --capture arguments: see parameters.h */
    bool is_wanted;         /* TRACK_KERNELS lets it through by another name than `name` */
} function_facts_t;

/* One for each set of facts. It lives as long as the process. */
typedef struct function {
    UT_hash_handle hh;
    uint32_t number;
    bool recorded; /* TRACK_KERNELS lets it through */
    bool is_triton;
    bool collective; /* it waits for other ranks */
    uint64_t digest; /* of the name and variant */
    const char *parameters;
    time_history_t *history; /* the one part that changes */
    time_history_t own_history;
    char name[]; /* empty if unknown; the other facts follow, each after a NUL */
} function_t;

/* What a handle dies with. A NULL module is unknown, so that any unload may be its own. A NULL
 * context is one that outlives contexts. */
typedef struct {
    const void *module;
    const void *context;
} handle_owner_t;

/* Past a limit, the result has fewer facts, or stands for many kernels. NULL when out of memory. */
const function_t *functions_bind(const void *handle, handle_owner_t owner, function_facts_t facts);

/* NULL if `handle` is not bound. */
const function_t *functions_find(const void *handle);

/* What the backend has found out about a bound handle's parameters. It is 0 until it is set. */
uint32_t functions_parameter_layout(const void *handle);
void functions_set_parameter_layout(const void *handle, uint32_t layout);

void functions_forget_module(const void *module);
void functions_forget_context(const void *context);

#endif
