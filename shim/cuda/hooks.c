/* The three routes into the driver: linked symbols, dlsym and cuGetProcAddress. Each hooked
 * function has an exported wrapper and two to hand out, because each route may lead to a different
 * target, such as another interposer. */
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>

#include "shim/cuda/backend.h"
#include "shim/cuda/driver.h"
#include "shim/cuda/entry_points.h"
#include "shim/journal.h"
#include "shim/lifecycle.h"
#include "shim/sender.h"
#include "shim/symbols.h"

typedef enum { LINKED, FIRST_HANDED_OUT, SECOND_HANDED_OUT, WRAPPERS } wrapper_t;

#define ENUMERATE(name, suffix, since, handler) HOOK_##name##suffix,
typedef enum { ENTRY_POINTS(ENUMERATE) HOOKS } hook_t;

typedef struct {
    const char *symbol;
    const char *name;
    int since;
    bool per_thread_stream;
    void *wrappers[WRAPPERS];
} hook_facts_t;

static const hook_facts_t FACTS[HOOKS];
static void *_Atomic targets[HOOKS][WRAPPERS];

/* A call that passes through two wrappers is recorded by the outer one. */
static THREAD_LOCAL bool inside_hook;
static THREAD_LOCAL int *own_errno;

/* A library that was loaded with RTLD_LOCAL binds to our symbol, but its driver is not "next". */
RARE static void *find_linked_target(hook_t hook)
{
    int host_errno = errno;
    lifecycle_start();
    void *target = symbols_find(RTLD_NEXT, FACTS[hook].symbol);
    driver_find(target);
    target = target ? target : driver_symbol(FACTS[hook].symbol);
    targets[hook][LINKED] = target;
    errno = host_errno;
    return target;
}

#define IS_PER_THREAD(suffix) (sizeof #suffix == sizeof "_ptsz")

#define DEFINE_WRAPPER(wrapper, hook, which, per_thread, handler)                                  \
    static CUresult wrapper(PARAMETERS_##handler)                                                  \
    {                                                                                              \
        int *errno_at = LIKELY(own_errno) ? own_errno : (own_errno = &errno);                      \
        call_t call = {targets[hook][which], per_thread, *errno_at, errno_at};                     \
        if (UNLIKELY(!call.target) && !(call.target = find_linked_target(hook))) {                 \
            return CUDA_ERROR_NOT_FOUND;                                                           \
        }                                                                                          \
        if (UNLIKELY(inside_hook)) {                                                               \
            return CALL_TARGET(handler, call.target);                                              \
        }                                                                                          \
        inside_hook = true;                                                                        \
        CUresult result = cuda_on_##handler(&call, ARGUMENTS_##handler);                           \
        inside_hook = false;                                                                       \
        *errno_at = call.host_errno;                                                               \
        return result;                                                                             \
    }

#define DEFINE_WRAPPERS(name, suffix, since, handler)                                              \
    DEFINE_WRAPPER(linked_##name##suffix, HOOK_##name##suffix, LINKED, IS_PER_THREAD(suffix),      \
                   handler)                                                                        \
    DEFINE_WRAPPER(first_##name##suffix, HOOK_##name##suffix, FIRST_HANDED_OUT,                    \
                   IS_PER_THREAD(suffix), handler)                                                 \
    DEFINE_WRAPPER(second_##name##suffix, HOOK_##name##suffix, SECOND_HANDED_OUT,                  \
                   IS_PER_THREAD(suffix), handler)                                                 \
    EXPORTED CUresult name##suffix(PARAMETERS_##handler)                                           \
        __attribute__((alias("linked_" #name #suffix)));
ENTRY_POINTS(DEFINE_WRAPPERS)

#define STATE_FACTS(name, suffix, since, handler)                                                  \
    {#name #suffix,                                                                                \
     #name,                                                                                        \
     since,                                                                                        \
     IS_PER_THREAD(suffix),                                                                        \
     {(void *)linked_##name##suffix, (void *)first_##name##suffix,                                 \
      (void *)second_##name##suffix}},
static const hook_facts_t FACTS[HOOKS] = {ENTRY_POINTS(STATE_FACTS)};

static hook_t hook_of_symbol(const char *symbol)
{
    hook_t hook = 0;
    while (hook < HOOKS && strcmp(FACTS[hook].symbol, symbol) != 0) {
        hook++;
    }
    return hook;
}

bool cuda_hooks_name(const char *name)
{
    return hook_of_symbol(name) < HOOKS;
}

static void report_gap(const char *detail)
{
    problem_count(PROBLEM_COVERAGE_GAP, 1, detail);
    sender_start();
}

/* A wrapper has one target for good. For any other, the caller gets the function itself. */
static void *wrap(hook_t hook, void *function)
{
    for (hook_t any = 0; any < HOOKS; any++) {
        for (wrapper_t each = 0; each < WRAPPERS; each++) {
            if (function == FACTS[any].wrappers[each]) {
                return function;
            }
        }
    }
    for (wrapper_t candidate = FIRST_HANDED_OUT; candidate < WRAPPERS; candidate++) {
        void *target = NULL;
        if (atomic_compare_exchange_strong(&targets[hook][candidate], &target, function) ||
            target == function) {
            return FACTS[hook].wrappers[candidate];
        }
    }
    char detail[PROBLEM_DETAIL_SIZE];
    snprintf(detail, sizeof detail, "a third definition of %s", FACTS[hook].symbol);
    report_gap(detail);
    return function;
}

void *cuda_dlsym(void *handle, const char *name)
{
    hook_t hook = hook_of_symbol(name);
    void *function = symbols_find(handle, name);
    if (!function) {
        return NULL;
    }
    int host_errno = errno;
    lifecycle_start();
    if (function != FACTS[hook].wrappers[LINKED]) {
        driver_find(function);
        function = wrap(hook, function);
    } else if (!find_linked_target(hook)) {
        /* Only our own export was found. Fail as the lookup would have without us. */
        function = symbols_find(RTLD_NEXT, name);
    }
    errno = host_errno;
    return function;
}

/* HOOKS if `name` is not hooked. */
static hook_t hook_by_version(const char *name, int version, bool per_thread_stream)
{
    hook_t chosen = HOOKS;
    for (hook_t hook = 0; hook < HOOKS; hook++) {
        if (strcmp(FACTS[hook].name, name) == 0 && version >= FACTS[hook].since &&
            (per_thread_stream || !FACTS[hook].per_thread_stream)) {
            chosen = hook;
        }
    }
    return chosen;
}

static bool is_known_as(hook_t hook, const void *function)
{
    return function == targets[hook][FIRST_HANDED_OUT] ||
           function == targets[hook][SECOND_HANDED_OUT] ||
           function == driver_symbol(FACTS[hook].symbol);
}

/* The address is the best evidence of a function's signature; the version asked for is the next. */
static void wrap_proc_address(const char *name, void **function, int version, uint64_t flags)
{
    hook_t expected =
        hook_by_version(name, version, flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
    if (expected == HOOKS) {
        return;
    }
    hook_t hook = is_known_as(expected, *function) ? expected : 0;
    while (hook < HOOKS && !is_known_as(hook, *function)) {
        hook++;
    }
    if (hook < HOOKS || version <= ENTRY_POINTS_KNOWN_UP_TO) {
        *function = wrap(hook < HOOKS ? hook : expected, *function);
        return;
    }
    char detail[PROBLEM_DETAIL_SIZE];
    snprintf(detail, sizeof detail, "%s of CUDA %d.%d", name, version / 1000, version % 1000 / 10);
    report_gap(detail);
}

HANDLER(get_proc_address)
{
    CUresult result = FORWARD(get_proc_address);
    if (result == CUDA_SUCCESS && name && function && *function) {
        wrap_proc_address(name, function, version, flags);
    }
    return result;
}

HANDLER(get_proc_address_v2)
{
    CUresult result = FORWARD(get_proc_address_v2);
    if (result == CUDA_SUCCESS && name && function && *function) {
        wrap_proc_address(name, function, version, flags);
    }
    return result;
}
