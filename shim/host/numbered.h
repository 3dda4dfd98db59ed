/* A table of small items, numbered from 1, that never move and are never removed. An item costs its
 * own size, and 5 to 11 bytes more if it can be found by its key. Adding and finding need one lock.
 * numbered_at needs none, for a number that another thread has passed on in an orderly way. */
#ifndef TRACK_SHIM_HOST_NUMBERED_H
#define TRACK_SHIM_HOST_NUMBERED_H

#include <stddef.h>

#include "shim/host/compiler.h"

enum { NUMBERED_MAX = (1 << 24) - 1, FIRST_CHUNK_BITS = 6 };

typedef struct {
    uint32_t item_size;
    uint32_t key_size; /* an item starts with its key, which is compared as bytes */
    uint32_t count;
    uint32_t indexed;
    uint32_t index_size;
    uint32_t *index;
    uint8_t *chunks[25 - FIRST_CHUNK_BITS]; /* each is twice as large as the last */
} numbered_t;

static inline void *numbered_at(const numbered_t *table, uint32_t number)
{
    uint32_t place = number - 1 + (1U << FIRST_CHUNK_BITS);
    int bits = 31 - __builtin_clz(place);
    return table->chunks[bits - FIRST_CHUNK_BITS] +
           (size_t)(place - (1U << bits)) * table->item_size;
}

/* So that the next `count` calls of numbered_append cannot fail. False when out of memory. */
bool numbered_reserve(numbered_t *table, size_t count);

/* Each copies `item` and returns its number, or 0 when out of memory. Only an item that was
 * inserted can be found. */
uint32_t numbered_append(numbered_t *table, const void *item);
uint32_t numbered_insert(numbered_t *table, const void *item);

/* 0 if there is no such key. */
uint32_t numbered_find(const numbered_t *table, const void *key);

/* Empties it, and leaves the old items where they are. */
void numbered_reset_in_child(numbered_t *table);

#endif
