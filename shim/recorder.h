/* The launch path, for any backend: find the tally in the calling thread's own table, count, and
 * stamp. Once a launch has been seen, the next like it takes no lock, memory or system call. */
#ifndef TRACK_SHIM_RECORDER_H
#define TRACK_SHIM_RECORDER_H

#include "shim/rows.h"
#include "shim/timeline.h"

/* All that the driver's arguments say about which row a launch belongs to. */
typedef struct {
    const void *handle;
    const void *context;
    shape_t shape;
    uint32_t label;
    uint32_t call_site;
} launch_key_t;

typedef struct {
    launch_key_t key;    /* a NULL handle marks a free slot */
    tally_t *tally;      /* NULL for a kernel that is not recorded */
    void *context_state; /* the backend's */
} known_launch_t;

/* A thread's recorder outlives it, and is handed to a later thread. */
typedef struct recorder {
    known_launch_t *slots;
    uint32_t slot_mask;
    uint32_t slots_used;
    uint32_t generation;
    _Atomic uint32_t thread_id;
    bool in_use;
    uint64_t launches_at_last_look;
    struct recorder *next;
    ring_t ring;
} recorder_t;

extern THREAD_LOCAL recorder_t *own_recorder;
extern _Atomic uint32_t handle_generation;

/* Without a jump for each member, and in the sizes that they were just stored in: a wider load must
 * wait for the stores to reach the cache. */
HOT bool recorder_keys_equal(const launch_key_t *a, const launch_key_t *b)
{
    const shape_t *x = &a->shape;
    const shape_t *y = &b->shape;
    return (((uintptr_t)a->handle ^ (uintptr_t)b->handle) |
            ((uintptr_t)a->context ^ (uintptr_t)b->context) |
            ((a->label ^ b->label) | (a->call_site ^ b->call_site) | (x->grid[0] ^ y->grid[0]) |
             (x->grid[1] ^ y->grid[1]) | (x->grid[2] ^ y->grid[2]) | (x->block[0] ^ y->block[0]) |
             (x->block[1] ^ y->block[1]) | (x->block[2] ^ y->block[2]))) == 0;
}

HOT known_launch_t *recorder_slot(const recorder_t *recorder, const launch_key_t *key)
{
    const uint32_t *grid = key->shape.grid;
    uint64_t mixed =
        ((uintptr_t)key->handle + grid[0] + ((uint64_t)grid[1] << 19) + ((uint64_t)grid[2] << 29) +
         ((uint64_t)key->label << 37) + ((uint64_t)key->call_site << 43)) *
        UINT64_C(0x9e3779b97f4a7c15);
    for (uint32_t index = (uint32_t)(mixed >> 48);; index++) {
        known_launch_t *slot = &recorder->slots[index & recorder->slot_mask];
        const launch_key_t *held = &slot->key;
        if (LIKELY(recorder_keys_equal(held, key)) || !held->handle) {
            return slot;
        }
    }
}

/* NULL if this thread has not remembered such a launch since handles were last forgotten. */
HOT const known_launch_t *recorder_find(const launch_key_t *key)
{
    const recorder_t *recorder = own_recorder;
    if (UNLIKELY(!recorder || recorder->generation != LOAD_RELAXED(&handle_generation))) {
        return NULL;
    }
    const known_launch_t *slot = recorder_slot(recorder, key);
    return LIKELY(slot->key.handle) ? slot : NULL;
}

/* `tally` is one that this thread has been given. */
static inline void recorder_count(tally_t *tally)
{
    STORE_RELAXED(&tally->launches, LOAD_RELAXED(&tally->launches) + 1);
    timeline_append(&own_recorder->ring, tally->row_number);
}

/* Readies the calling thread for recorder_remember. Call it before looking at what a handle stands
 * for, so that a change meanwhile is noticed. False when out of memory. */
bool recorder_prepare(void);

/* Locked. `row` is NULL for a launch that is not recorded. The result is valid until this thread's
 * next recorder_prepare, and NULL when out of memory. */
const known_launch_t *recorder_remember(const launch_key_t *key, row_t *row, void *context_state);

/* Makes every thread look its handles up again. */
void recorder_forget_handles(void);

/* For the sender. Whether anything was counted since the last call. */
bool recorder_has_news(void);

/* For the sender. See timeline_take. */
void recorder_take_timelines(bool keep, buffer_t *batch);

/* Locked. */
void recorder_reset_in_child(void);

#endif
