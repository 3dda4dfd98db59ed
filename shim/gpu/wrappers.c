#include "shim/gpu/wrappers.h"

#include <dlfcn.h>
#include <stdio.h>

#include "proto/base/system.h"
#include "shim/host/loader.h"
#include "shim/host/problems.h"
#include "shim/process/lifecycle.h"
#include "shim/record/sampling/sampler.h"
#include "shim/send/sender.h"

THREAD_LOCAL int *own_errno;
_Atomic bool some_call_is_unhooked;

size_t wrappers_hook_of(const hook_table_t *table, const char *symbol)
{
    size_t hook = 0;
    while (hook < table->count && strcmp(table->hook_at(hook).symbol, symbol) != 0) {
        hook++;
    }
    return hook;
}

static void find_driver(const hook_table_t *table, const void *function)
{
    backends_register(table->backend);
    table->find_driver(function);
}

/* A library that was loaded with RTLD_LOCAL binds to our symbol, but its driver is not "next". */
RARE void *wrappers_find_linked(const hook_table_t *table, size_t hook)
{
    int host_errno = errno;
    lifecycle_start();
    const char *symbol = table->hook_at(hook).symbol;
    void *target = real_dlsym(RTLD_NEXT, symbol);
    find_driver(table, target);
    target = target ? target : table->driver_symbol(symbol);
    table->targets[hook][LINKED] = target;
    errno = host_errno;
    return target;
}

void wrappers_note_failure(const hook_table_t *table, size_t hook, int result)
{
    if (table->backend && table->backend->note_failure) {
        table->backend->note_failure(result, table->hook_at(hook).symbol);
    }
}

void wrappers_report_gap(const char *detail)
{
    problem_count(PROBLEM_COVERAGE_GAP, 1, detail);
    sender_start();
}

void *wrappers_wrap(const hook_table_t *table, size_t hook, void *function)
{
    for (size_t any = 0; any < table->count; any++) {
        hook_t other = table->hook_at(any);
        for (wrapper_t each = 0; each < WRAPPERS; each++) {
            if (function == other.wrappers[each]) {
                return function;
            }
        }
    }
    for (wrapper_t candidate = FIRST_HANDED_OUT; candidate < WRAPPERS; candidate++) {
        void *target = NULL;
        if (atomic_compare_exchange_strong(&table->targets[hook][candidate], &target, function) ||
            target == function) {
            return table->hook_at(hook).wrappers[candidate];
        }
    }
    some_call_is_unhooked = true;
    char detail[PROBLEM_DETAIL_SIZE];
    snprintf(detail, sizeof detail, "a third definition of %s", table->hook_at(hook).symbol);
    wrappers_report_gap(detail);
    return function;
}

void *wrappers_dlsym(const hook_table_t *table, void *handle, const char *name)
{
    size_t hook = wrappers_hook_of(table, name);
    void *function = real_dlsym(handle, name);
    if (!function) {
        return NULL;
    }
    int host_errno = errno;
    lifecycle_start();
    if (function != table->hook_at(hook).wrappers[LINKED]) {
        find_driver(table, function);
        function = wrappers_wrap(table, hook, function);
    } else if (!wrappers_find_linked(table, hook)) {
        /* Only our own export was found. Fail as the lookup would have without us. */
        function = real_dlsym(RTLD_NEXT, name);
    }
    errno = host_errno;
    return function;
}

HOT_DATA _Atomic bool launches_bypass;

void track_shim_bypass(int on)
{
    static uint64_t began_ns;
    if (on && !atomic_exchange(&launches_bypass, true)) {
        began_ns = monotonic_ns();
        wrappers_report_gap("a benchmark switched recording off");
    } else if (!on && atomic_exchange(&launches_bypass, false)) {
        sampler_skip_time(monotonic_ns() - began_ns);
    }
}
