#include "shim/functions.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "shim/journal.h"
#include "shim/recorder.h"
#include "shim/settings.h"

/* Far above any real kernel's: CUTLASS and Thrust names reach a few thousand bytes. */
enum { NAME_MAX_SIZE = 1 << 16 };

typedef struct {
    UT_hash_handle hh;
    const void *handle;
    handle_owner_t owner;
    const function_t *function;
} binding_t;

static function_t *functions;
static binding_t *bindings;

static bool is_collective(const char *name)
{
    return strstr(name, "ncclDevKernel") || strstr(name, "ncclKernel") ||
           strstr(name, "ncclSymDevKernel") || strstr(name, "ncclSymkDevKernel");
}

static function_t *new_function(const char *name, const char *variant, size_t *key_size)
{
    size_t name_length = strnlen(name, NAME_MAX_SIZE);
    size_t variant_length = strnlen(variant, NAME_MAX_SIZE);
    *key_size = name_length + 1 + variant_length;
    function_t *function = calloc(1, sizeof *function + *key_size + 1);
    if (function) {
        memcpy(function->name, name, name_length);
        memcpy(function->name + name_length + 1, variant, variant_length);
        function->digest = XXH3_64bits(function->name, *key_size);
        function->recorded = globs_match(settings.kernels, function->name);
        function->collective = is_collective(function->name);
    }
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
    char *variant = candidate->name + strlen(candidate->name) + 1;
    Track__Function message = TRACK__FUNCTION__INIT;
    message.number = candidate->number = ++numbers_given;
    message.name = candidate->name[0] ? candidate->name : NULL;
    message.variant = variant[0] ? variant : NULL;
    if (candidate->recorded && !JOURNAL_DEFINE(functions, &message)) {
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
            recorder_forget_handles();
        }
        binding->owner = owner;
        binding->function = function;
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

const function_t *functions_bind(const void *handle, handle_owner_t owner, const char *name,
                                 const char *variant)
{
    size_t key_size;
    function_t *candidate = new_function(name ? name : "", variant ? variant : "", &key_size);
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
    recorder_forget_handles();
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
