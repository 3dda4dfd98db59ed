#include "shim/gpu/wrappers.h"

#include <dlfcn.h>
#include <stdio.h>

#include "shim/host/loader.h"
#include "shim/host/problems.h"
#include "shim/process/lifecycle.h"
#include "shim/send/sender.h"

THREAD_LOCAL int *own_errno;

size_t routes_hook_of(const routes_t *routes, const char *symbol)
{
    size_t hook = 0;
    while (hook < routes->count && strcmp(routes->hooks[hook].symbol, symbol) != 0) {
        hook++;
    }
    return hook;
}

static void find_driver(const routes_t *routes, const void *function)
{
    backends_register(routes->backend);
    routes->find_driver(function);
}

/* A library that was loaded with RTLD_LOCAL binds to our symbol, but its driver is not "next". */
RARE void *routes_find_linked(const routes_t *routes, size_t hook)
{
    int host_errno = errno;
    lifecycle_start();
    const char *symbol = routes->hooks[hook].symbol;
    void *target = real_dlsym(RTLD_NEXT, symbol);
    find_driver(routes, target);
    target = target ? target : routes->driver_symbol(symbol);
    routes->targets[hook][LINKED] = target;
    errno = host_errno;
    return target;
}

void routes_report_gap(const char *detail)
{
    problem_count(PROBLEM_COVERAGE_GAP, 1, detail);
    sender_start();
}

void *routes_wrap(const routes_t *routes, size_t hook, void *function)
{
    for (size_t any = 0; any < routes->count; any++) {
        for (wrapper_t each = 0; each < WRAPPERS; each++) {
            if (function == routes->hooks[any].wrappers[each]) {
                return function;
            }
        }
    }
    for (wrapper_t candidate = FIRST_HANDED_OUT; candidate < WRAPPERS; candidate++) {
        void *target = NULL;
        if (atomic_compare_exchange_strong(&routes->targets[hook][candidate], &target, function) ||
            target == function) {
            return routes->hooks[hook].wrappers[candidate];
        }
    }
    char detail[PROBLEM_DETAIL_SIZE];
    snprintf(detail, sizeof detail, "a third definition of %s", routes->hooks[hook].symbol);
    routes_report_gap(detail);
    return function;
}

void *routes_dlsym(const routes_t *routes, void *handle, const char *name)
{
    size_t hook = routes_hook_of(routes, name);
    void *function = real_dlsym(handle, name);
    if (!function) {
        return NULL;
    }
    int host_errno = errno;
    lifecycle_start();
    if (function != routes->hooks[hook].wrappers[LINKED]) {
        find_driver(routes, function);
        function = routes_wrap(routes, hook, function);
    } else if (!routes_find_linked(routes, hook)) {
        /* Only our own export was found. Fail as the lookup would have without us. */
        function = real_dlsym(RTLD_NEXT, name);
    }
    errno = host_errno;
    return function;
}
