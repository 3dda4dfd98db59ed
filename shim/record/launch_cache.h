/* The launch path, for any backend: find the tally in the calling thread's own table, count, and
 * stamp. That takes no lock or allocation for a launch that the thread has seen since handles were
 * last forgotten. A backend's samples, marks and captures come on top, and may take both.
 *
 * The table is too small for a job with very many rows. But such a job repeats its launches in the
 * order in which their tallies were made, so a launch that is not in the table tries the next. */
#ifndef TRACK_SHIM_RECORD_LAUNCH_CACHE_H
#define TRACK_SHIM_RECORD_LAUNCH_CACHE_H

#include "shim/record/rows.h"
#include "shim/record/timeline.h"

/* All that the driver's arguments say about which row a launch belongs to. */
typedef struct {
    const void *handle;
    const void *context;
    union {
        uint64_t words[4];
        struct {
            shape_t shape;
            uint32_t label;
            uint16_t call_site;
            uint16_t gemm; /* as own_gemm has it */
        };
    };
} launch_key_t;

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the words must overlay the members");

/* Stores whole 64-bit words: reading back several smaller stores stalls the CPU. */
HOT launch_key_t launch_key_of(const void *handle, const void *context, shape_t shape,
                               uint32_t label)
{
    return (launch_key_t){handle, context,
                          .words = {shape.grid[0] | (uint64_t)shape.grid[1] << 32,
                                    shape.grid[2] | (uint64_t)shape.block[0] << 32,
                                    shape.block[1] | (uint64_t)shape.block[2] << 32, label}};
}

typedef struct {
    launch_key_t key;    /* a NULL handle marks a free slot */
    tally_t *tally;      /* NULL for a kernel that is not recorded */
    void *context_state; /* the backend's */
} known_launch_t;

/* The stream of a thread's last launch: see flight/streams.h. */
typedef struct {
    const void *handle;
    const void *context;
    uint32_t generation;
    int32_t credit;
    uint8_t number; /* 0 if it has none */
} own_stream_t;

/* A thread's cache outlives it, and is handed to a later thread. */
typedef struct launch_cache {
    known_launch_t *slots;
    uint32_t slot_mask;
    uint32_t slots_used;
    uint32_t generation;
    _Atomic uint32_t thread_id;
    own_stream_t stream;
    _Atomic uint64_t blocked_since; /* the ticks when it entered a copy or a wait, or 0 */
    _Atomic uint32_t blocked_in;    /* that call's row, as it is sent */
    bool in_use;
    uint16_t number;          /* from 1 */
    uint32_t followed_number; /* of the last tally that was found outside the table, or 0 */
    known_launch_t followed;  /* that launch, without its key */
    struct launch_cache *next;
    ring_t ring;
} launch_cache_t;

extern THREAD_LOCAL launch_cache_t *own_launch_cache;
extern HIDDEN _Atomic uint32_t handle_generation;

/* Without a jump for each member. */
HOT bool launch_cache_keys_equal(const launch_key_t *a, const launch_key_t *b)
{
    return (((uintptr_t)a->handle ^ (uintptr_t)b->handle) |
            ((uintptr_t)a->context ^ (uintptr_t)b->context) | (a->words[0] ^ b->words[0]) |
            (a->words[1] ^ b->words[1]) | (a->words[2] ^ b->words[2]) |
            (a->words[3] ^ b->words[3])) == 0;
}

HOT uint32_t launch_cache_first_index(const launch_key_t *key)
{
    uint64_t sum =
        (uintptr_t)key->handle + key->words[0] + (key->words[1] << 20) + key->words[3] * 0x5bd1e995;
    return (uint32_t)(sum * UINT64_C(0x9e3779b97f4a7c15) >> 40);
}

HOT known_launch_t *launch_cache_slot(const launch_cache_t *cache, const launch_key_t *key)
{
    for (uint32_t index = launch_cache_first_index(key);; index++) {
        known_launch_t *slot = &cache->slots[index & cache->slot_mask];
        const launch_key_t *held = &slot->key;
        if (LIKELY(launch_cache_keys_equal(held, key)) || !held->handle) {
            return slot;
        }
    }
}

HOT bool launch_cache_is_current(const launch_cache_t *cache)
{
    return LIKELY(cache) && LIKELY(cache->generation == LOAD_RELAXED(&handle_generation));
}

const known_launch_t *launch_cache_try_next_tally(launch_cache_t *cache, const launch_key_t *key);

/* NULL if this thread has not remembered such a launch since handles were last forgotten, and
 * sometimes if it has. The result is valid until its next call, and its `key` is not to be read. */
HOT const known_launch_t *launch_cache_find(const launch_key_t *key)
{
    launch_cache_t *cache = own_launch_cache;
    if (!launch_cache_is_current(cache)) {
        return NULL;
    }
    const known_launch_t *slot = launch_cache_slot(cache, key);
    return LIKELY(slot->key.handle) ? slot : launch_cache_try_next_tally(cache, key);
}

/* The `context_state` of a key that has only a handle and a context, found by those two alone. No
 * launch may have that context. */
HOT void *launch_cache_find_state(const void *handle, const void *context)
{
    const launch_cache_t *cache = own_launch_cache;
    if (!launch_cache_is_current(cache)) {
        return NULL;
    }
    for (uint32_t index = launch_cache_first_index(&(launch_key_t){.handle = handle});; index++) {
        const known_launch_t *slot = &cache->slots[index & cache->slot_mask];
        if (LIKELY(slot->key.handle == handle && slot->key.context == context) ||
            !slot->key.handle) {
            return slot->context_state;
        }
    }
}

/* `tally` is one that this thread has been given. */
static inline void launch_cache_count_on(tally_t *tally, uint8_t stream)
{
    STORE_RELAXED(&tally->launches, LOAD_RELAXED(&tally->launches) + 1);
    timeline_append(&own_launch_cache->ring, tally->row_number, stream);
}

/* For a backend that does not follow its streams. */
static inline void launch_cache_count(tally_t *tally)
{
    launch_cache_count_on(tally, 0);
}

/* Readies the calling thread for launch_cache_remember. Call it before looking at what a handle
 * stands for, so that a change meanwhile is noticed. False when out of memory. */
bool launch_cache_prepare(void);

/* The caller holds shim_lock. `row` is NULL for a launch that is not recorded. The result is valid
 * until this thread's next launch_cache_prepare, and NULL when out of memory. */
const known_launch_t *launch_cache_remember(const launch_key_t *key, row_t *row,
                                            void *context_state);

/* Makes every thread look its handles up again. */
void launch_cache_forget_handles(void);

/* The list only grows at its head, so it needs no lock. */
const launch_cache_t *launch_cache_first(void);

/* For the sender. See timeline_take. It marks the counts that have changed. */
void launch_cache_take_timelines(buffer_t *batch);

/* The caller holds shim_lock. */
void launch_cache_reset_in_child(void);

#endif
