#include "shim/record/functions.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "proto/env/process_identity.h"
#include "shim/host/lock.h"
#include "shim/host/settings.h"
#include "shim/record/collectives.h"
#include "shim/record/launch_cache.h"
#include "shim/record/parameters.h"
#include "shim/record/pending.h"

typedef struct {
    UT_hash_handle hh;
    const void *handle;
    handle_owner_t owner;
    const function_t *function;
    uint32_t parameter_layout;
} binding_t;

static function_t *functions;
static binding_t *bindings;

static function_t *new_function(function_facts_t facts, size_t *key_size)
{
    const char *parts[] = {facts.name, facts.variant, facts.binary_digest, facts.binary_path,
                           facts.parameters};
    buffer_t key = {0};
    uint64_t digest = 0;
    size_t parameters_at = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        parameters_at = key.length; /* they come last */
        if (parts[i]) {
            buffer_append(&key, parts[i], strnlen(parts[i], KERNEL_NAME_MAX));
        }
        /* Without the binary, whose path differs from run to run. */
        digest = i == 1 ? XXH3_64bits(key.data, key.length) : digest;
        buffer_append(&key, "", 1);
    }
    *key_size = key.length;
    function_t *function = key.failed ? NULL : calloc(1, sizeof *function + key.length);
    if (function) {
        memcpy(function->name, key.data, key.length);
        function->digest = digest;
        function->recorded = globs_match(settings.kernels, function->name);
        function->is_triton = facts.variant != NULL;
        function->parameters = facts.parameters ? function->name + parameters_at : NULL;
        function->history = &function->own_history;
        function->collective = is_collective(function->name);
    }
    buffer_free(&key);
    return function;
}

/* Takes `candidate`. */
static const function_t *intern(function_t *candidate, size_t key_size)
{
    static uint32_t numbers_given;
    function_t *known;
    HASH_FIND(hh, functions, candidate->name, key_size, known);
    if (known) {
        free(candidate);
        return known;
    }
    Track__Function message = TRACK__FUNCTION__INIT;
    message.number = candidate->number = ++numbers_given;
    char **fields[] = {&message.name, &message.variant, &message.binary_digest,
                       &message.binary_path};
    char *part = candidate->name;
    for (size_t i = 0; i < COUNT_OF(fields); i++, part += strlen(part) + 1) {
        *fields[i] = part[0] ? part : NULL;
    }
    parameter_t parameters[PARAMETERS_MAX];
    char *names[PARAMETERS_MAX];
    message.argument_names = names;
    for (size_t i = 0, count = parameters_parse(candidate->parameters, parameters); i < count;
         i++) {
        if (parameters[i].is_integer) {
            names[message.n_argument_names++] =
                strndupa(parameters[i].name, parameters[i].name_length);
        }
    }
    if (candidate->recorded && !PENDING_DEFINE(functions, &message)) {
        free(candidate);
        return NULL;
    }
    HASH_ADD_KEYPTR(hh, functions, candidate->name, key_size, candidate);
    return candidate;
}

static void set_binding(const void *handle, handle_owner_t owner, const function_t *function)
{
    binding_t *binding;
    HASH_FIND_PTR(bindings, &handle, binding);
    if (binding) {
        if (binding->function != function) {
            launch_cache_forget_handles();
        }
        binding->owner = owner;
        binding->function = function;
        binding->parameter_layout = 0;
        return;
    }
    binding = malloc(sizeof *binding);
    if (binding) {
        *binding = (binding_t){.handle = handle, .owner = owner, .function = function};
        HASH_ADD_PTR(bindings, handle, binding);
        if (!binding->hh.tbl) {
            free(binding);
        }
    }
}

const function_t *functions_bind(const void *handle, handle_owner_t owner, function_facts_t facts)
{
    size_t key_size;
    function_t *candidate = new_function(facts, &key_size);
    if (!candidate) {
        return NULL;
    }
    shim_lock();
    const function_t *function = intern(candidate, key_size);
    if (function && handle) {
        set_binding(handle, owner, function);
    }
    shim_unlock();
    return function;
}

const function_t *functions_find(const void *handle)
{
    shim_lock();
    binding_t *binding;
    HASH_FIND_PTR(bindings, &handle, binding);
    const function_t *function = binding ? binding->function : NULL;
    shim_unlock();
    return function;
}

uint32_t functions_parameter_layout(const void *handle)
{
    shim_lock();
    binding_t *binding;
    HASH_FIND_PTR(bindings, &handle, binding);
    uint32_t layout = binding ? binding->parameter_layout : 0;
    shim_unlock();
    return layout;
}

void functions_set_parameter_layout(const void *handle, uint32_t layout)
{
    shim_lock();
    binding_t *binding;
    HASH_FIND_PTR(bindings, &handle, binding);
    if (binding) {
        binding->parameter_layout = layout;
    }
    shim_unlock();
}

static void forget(handle_owner_t gone)
{
    shim_lock();
    binding_t *binding;
    binding_t *next;
    HASH_ITER(hh, bindings, binding, next) {
        const handle_owner_t *owner = &binding->owner;
        if (!owner->module || owner->module == gone.module ||
            (gone.context && owner->context == gone.context)) {
            HASH_DEL(bindings, binding); // NOLINT(clang-analyzer-unix.Malloc): misread uthash
            free(binding);
        }
    }
    launch_cache_forget_handles();
    shim_unlock();
}

void functions_forget_module(const void *module)
{
    forget((handle_owner_t){.module = module});
}

void functions_forget_context(const void *context)
{
    forget((handle_owner_t){.context = context});
}
