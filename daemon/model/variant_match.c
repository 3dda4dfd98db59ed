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

enum { CACHE_BUCKETS = 4096, CACHE_MAX_SIZE = 32 << 20, UNPACKED_PER_BYTE = 6 };

typedef struct kept_variant {
    fact_key_t key;
    const Track__Variant *variant;
    kernel_t kernel; /* without a name until it is asked for */
    struct kept_variant *next;
} kept_variant_t;

/* Not uthash, whose table would have to be freed: sessions end with their arena. */
struct variant_cache {
    arena_t *arena;
    kept_variant_t **buckets;
    size_t size;
};

variant_cache_t *variant_cache_new(arena_t *arena)
{
    return arena_copy(arena, &(variant_cache_t){.arena = arena}, sizeof(variant_cache_t));
}

/* NULL if it is not kept, and is not to be. */
static kept_variant_t *keep(const reader_t *reader, variant_cache_t *cache, fact_key_t key)
{
    if (!cache) {
        return NULL;
    }
    if (!cache->buckets) {
        cache->buckets = ARENA_ARRAY(cache->arena, kept_variant_t *, CACHE_BUCKETS);
    }
    kept_variant_t **bucket = &cache->buckets[(key.number + key.session) % CACHE_BUCKETS];
    for (kept_variant_t *kept = *bucket; kept; kept = kept->next) {
        if (kept->key.number == key.number && kept->key.process == key.process &&
            kept->key.session == key.session) {
            return kept;
        }
    }
    ProtobufCBinaryData stored;
    if (cache->size >= CACHE_MAX_SIZE || !store_get(reader->transaction, key, &stored)) {
        return NULL;
    }
    cache->size += sizeof(kept_variant_t) + UNPACKED_PER_BYTE * stored.len;
    kept_variant_t kept = {key, store_read(reader->transaction, key, cache->arena),
                           .next = *bucket};
    return *bucket = arena_copy(cache->arena, &kept, sizeof kept);
}

const Track__Variant *variant_read(const reader_t *reader, const process_t *process, const char *id,
                                   const char *binary_digest, arena_t *arena)
{
    fact_key_t key = variant_key(process->session, id, binary_digest);
    const kept_variant_t *kept = keep(reader, process->variants, key);
    return kept ? kept->variant : store_read(reader->transaction, key, arena);
}

kernel_t variant_read_kernel(const reader_t *reader, const process_t *process, const char *id,
                             const char *binary_digest, arena_t *arena)
{
    fact_key_t key = variant_key(process->session, id, binary_digest);
    kept_variant_t *kept = keep(reader, process->variants, key);
    if (!kept) {
        return kernel_of_variant(store_read(reader->transaction, key, arena), arena);
    }
    if (!kept->kernel.name) {
        kept->kernel = kernel_of_variant(kept->variant, process->variants->arena);
    }
    return kept->kernel;
}
