#include "shim/host/numbered.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "shim/host/lock.h"
#include "shim/host/pages.h"

enum { FIRST_INDEX_SIZE = 64 };

bool numbered_reserve(numbered_t *table, size_t count)
{
    if (count > NUMBERED_MAX - table->count) {
        return false;
    }
    size_t room = 0;
    for (size_t chunk = 0; room < table->count + count; chunk++) {
        size_t items = (size_t)1 << (FIRST_CHUNK_BITS + chunk);
        if (!table->chunks[chunk] && !(table->chunks[chunk] = malloc(items * table->item_size))) {
            return false;
        }
        room += items;
    }
    return true;
}

uint32_t numbered_append(numbered_t *table, const void *item)
{
    if (!numbered_reserve(table, 1)) {
        return 0;
    }
    memcpy(numbered_at(table, table->count + 1), item, table->item_size);
    return ++table->count;
}

/* A slot has a number in its low 24 bits. The rest are of the key's hash, and spare most looks at
 * other items. Gives the slot of `key`, or else the free one where it belongs. */
static uint32_t *slot_of(const numbered_t *table, const void *key, uint32_t *mark)
{
    uint64_t hash = XXH3_64bits(key, table->key_size);
    *mark = (uint32_t)(hash >> 32) & ~(uint32_t)NUMBERED_MAX;
    for (;; hash++) {
        uint32_t *slot = &table->index[hash & (table->index_size - 1)];
        if (!*slot ||
            ((*slot & ~(uint32_t)NUMBERED_MAX) == *mark &&
             memcmp(numbered_at(table, *slot & NUMBERED_MAX), key, table->key_size) == 0)) {
            return slot;
        }
    }
}

static void add_to_index(numbered_t *table, uint32_t number)
{
    uint32_t mark;
    uint32_t *slot = slot_of(table, numbered_at(table, number), &mark);
    *slot = mark | number;
}

static bool double_index(numbered_t *table)
{
    uint32_t *old = table->index;
    uint32_t old_size = table->index_size;
    uint32_t size = old ? 2 * old_size : FIRST_INDEX_SIZE;
    uint32_t *index = pages_allocate(size * sizeof *index);
    if (!index) {
        return false;
    }
    table->index = index;
    table->index_size = size;
    for (uint32_t i = 0; old && i < old_size; i++) {
        if (old[i]) {
            add_to_index(table, old[i] & NUMBERED_MAX);
        }
    }
    pages_free(old, old_size * sizeof *old);
    return true;
}

uint32_t numbered_insert(numbered_t *table, const void *item)
{
    bool has_room = table->indexed < table->index_size / 4 * 3 || double_index(table);
    uint32_t number = has_room ? numbered_append(table, item) : 0;
    if (number) {
        add_to_index(table, number);
        table->indexed++;
    }
    return number;
}

uint32_t numbered_find(const numbered_t *table, const void *key)
{
    return table->index ? *slot_of(table, key, &(uint32_t){0}) & NUMBERED_MAX : 0;
}

void numbered_reset_in_child(numbered_t *table)
{
    ABANDON(*table);
    *table = (numbered_t){.item_size = table->item_size, .key_size = table->key_size};
}
