#include "daemon/model/variant_match.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *digest;
    const char *kernel;
    const char *id;
    const char *path;
} binary_t;

struct binaries {
    binary_t *items; /* by digest */
    size_t count;
};

static int by_digest(const void *a, const void *b)
{
    return strcmp(((const binary_t *)a)->digest, ((const binary_t *)b)->digest);
}

static binaries_t *list_binaries(const reader_t *reader, uint64_t session)
{
    arena_t *kept = reader->arena;
    arena_t scratch;
    arena_init(&scratch);
    buffer_t items = {0};
    scan_t scan = scan_kind(session, FACT_VARIANT);
    const Track__Variant *variant;
    while ((variant = store_read_next(reader->transaction, &scan, &scratch))) {
        binary_t binary = {arena_text(kept, variant->binary_digest),
                           arena_text(kept, variant->kernel), arena_text(kept, variant->id),
                           arena_text(kept, variant->binary_path)};
        if (binary.digest) {
            buffer_append(&items, &binary, sizeof binary);
        }
        arena_clear(&scratch);
    }
    arena_free(&scratch);
    binaries_t *binaries = ARENA_ARRAY(kept, binaries_t, 1);
    binaries->count = BUFFER_COUNT(&items, binary_t);
    binaries->items = arena_adopt(kept, &items);
    qsort(binaries->items, binaries->count, sizeof(binary_t), by_digest);
    return binaries;
}

const char *match_variant_by_binary(const reader_t *reader, const process_t *process,
                                    const Track__Function *function, bool *ambiguous)
{
    if (!*process->binaries) {
        *process->binaries = list_binaries(reader, process->session);
    }
    const binaries_t *all = *process->binaries;
    binary_t wanted = {.digest = function->binary_digest};
    const binary_t *binary = bsearch(&wanted, all->items, all->count, sizeof wanted, by_digest);
    while (binary && binary > all->items && by_digest(binary - 1, &wanted) == 0) {
        binary--;
    }
    const char *id = NULL;
    *ambiguous = false;
    for (; binary && binary < all->items + all->count && by_digest(binary, &wanted) == 0;
         binary++) {
        if (function->name && strcmp(binary->kernel, function->name) != 0) {
            continue;
        }
        if (binary->path && function->binary_path &&
            strcmp(binary->path, function->binary_path) == 0) {
            *ambiguous = false;
            return binary->id;
        }
        *ambiguous = id != NULL;
        id = binary->id;
    }
    return *ambiguous ? NULL : id;
}
