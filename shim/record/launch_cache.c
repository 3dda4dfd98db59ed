#include "shim/record/launch_cache.h"

#include "shim/host/lock.h"
#include "shim/host/pages.h"
#include "shim/record/counts.h"
#include "shim/record/flight/flight.h"
#include "shim/record/flight/histories.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    FIRST_SLOTS = 64,
    SLOTS_KEPT = 1 << 14,
    SLOTS_MAX = 1 << 15, /* 2 MiB */
    TIMELINE_PER_BATCH_MAX_SIZE = 1 << 20
};

THREAD_LOCAL launch_cache_t *own_launch_cache;
HOT_DATA _Atomic uint32_t handle_generation;

static launch_cache_t *_Atomic caches; /* only ever prepended to, so the sender walks it unlocked */
static pthread_key_t release_key;
static bool has_release_key;

static void release(void *cache)
{
    shim_lock();
    ((launch_cache_t *)cache)->in_use = false;
    shim_unlock();
    own_launch_cache = NULL;
}

static launch_cache_t *new_cache(void)
{
    /* So large that calloc maps it, and a thread pays only for the part of its ring that it uses.
     */
    launch_cache_t *cache = calloc(1, sizeof *cache);
    if (!cache || !(cache->slots = pages_allocate(FIRST_SLOTS * sizeof *cache->slots))) {
        free(cache);
        return NULL;
    }
    cache->slot_mask = FIRST_SLOTS - 1;
    return cache;
}

static launch_cache_t *add_cache(void)
{
    shim_lock();
    launch_cache_t *newest = caches;
    launch_cache_t *cache = !newest || newest->number < UINT16_MAX ? new_cache() : NULL;
    if (cache) {
        cache->thread_id = (uint32_t)syscall(SYS_gettid);
        cache->in_use = true;
        cache->number = newest ? newest->number + 1 : 1;
        cache->next = newest;
        caches = cache;
    }
    shim_unlock();
    return cache;
}

static launch_cache_t *claim_unused(void)
{
    shim_lock();
    if (!has_release_key) {
        has_release_key = pthread_key_create(&release_key, release) == 0;
    }
    launch_cache_t *cache;
    LL_SEARCH_SCALAR(atomic_load(&caches), cache, in_use, false);
    if (cache) {
        cache->in_use = true;
    }
    shim_unlock();
    return cache;
}

static launch_cache_t *adopt(void)
{
    launch_cache_t *cache = claim_unused();
    if (cache) {
        /* What the last owner left in the ring will be sent with ours, so no thread is named. */
        bool drained = cache->ring.taken == cache->ring.appended;
        cache->thread_id = drained ? (uint32_t)syscall(SYS_gettid) : 0;
    } else {
        cache = add_cache();
    }
    if (cache && has_release_key) {
        pthread_setspecific(release_key, cache);
    }
    return cache;
}

/* A large table is not kept only to be cleared again, or searched in vain. */
static void clear_slots(launch_cache_t *cache)
{
    known_launch_t *small =
        cache->slot_mask >= SLOTS_KEPT ? pages_allocate(FIRST_SLOTS * sizeof *small) : NULL;
    if (small) {
        pages_free(cache->slots, (cache->slot_mask + 1) * sizeof *small);
        cache->slots = small;
        cache->slot_mask = FIRST_SLOTS - 1;
    }
    memset(cache->slots, 0, (cache->slot_mask + 1) * sizeof *cache->slots);
    cache->slots_used = 0;
}

static bool double_slots(launch_cache_t *cache)
{
    size_t old_count = cache->slot_mask + 1;
    known_launch_t *old = cache->slots;
    known_launch_t *slots =
        old_count < SLOTS_MAX ? pages_allocate(2 * old_count * sizeof *slots) : NULL;
    if (!slots) {
        return false;
    }
    cache->slots = slots;
    cache->slot_mask = (uint32_t)(2 * old_count - 1);
    for (size_t i = 0; i < old_count; i++) {
        if (old[i].key.handle) {
            *launch_cache_slot(cache, &old[i].key) = old[i];
        }
    }
    pages_free(old, old_count * sizeof *old);
    return true;
}

/* The largest table is filled further, since the next step is to empty it. */
static bool is_crowded(const launch_cache_t *cache)
{
    uint32_t slots = cache->slot_mask + 1;
    return cache->slots_used >= (slots < SLOTS_MAX ? slots / 2 : slots / 4 * 3);
}

bool launch_cache_prepare(void)
{
    if (!own_launch_cache) {
        own_launch_cache = adopt();
    }
    launch_cache_t *cache = own_launch_cache;
    if (!cache) {
        return false;
    }
    uint32_t generation = handle_generation;
    if (cache->generation != generation || (is_crowded(cache) && !double_slots(cache))) {
        clear_slots(cache);
        cache->generation = generation;
    }
    return true;
}

/* It holds all that a slot would, and whose table that is. One tally is tried for a launch, so the
 * chance of a wrong one is 2^-64. */
static uint64_t fingerprint_of(const launch_cache_t *cache, const launch_key_t *key,
                               const void *context_state)
{
    struct {
        launch_key_t key;
        const void *context_state;
        uint32_t generation;
        uint32_t thread;
    } facts = {*key, context_state, cache->generation, cache->number};
    return XXH3_64bits(&facts, sizeof facts);
}

const known_launch_t *launch_cache_try_next_tally(launch_cache_t *cache, const launch_key_t *key)
{
    uint32_t number = cache->followed_number + 1;
    tally_t *tally = number <= rows_tally_count() ? rows_tally_at(number) : NULL;
    if (!tally || LOAD_RELAXED(&tally->fingerprint) !=
                      fingerprint_of(cache, key, cache->followed.context_state)) {
        return NULL;
    }
    /* What this launch's sampler and the next launch will read is far from the processor. */
    __builtin_prefetch(tally->row);
    __builtin_prefetch((char *)tally + 2 * sizeof *tally - 1);
    cache->followed_number = number;
    cache->followed.tally = tally;
    return &cache->followed;
}

const known_launch_t *launch_cache_remember(const launch_key_t *key, row_t *row,
                                            void *context_state)
{
    launch_cache_t *cache = own_launch_cache;
    uint32_t number = row ? rows_tally(row, cache->number) : 0;
    if (row && !number) {
        return NULL;
    }
    tally_t *tally = row ? rows_tally_at(number) : NULL;
    if (tally) {
        STORE_RELAXED(&tally->fingerprint, fingerprint_of(cache, key, context_state));
        cache->followed_number = number;
        cache->followed.context_state = context_state;
    }
    known_launch_t *slot = launch_cache_slot(cache, key);
    *slot = (known_launch_t){*key, tally, context_state};
    cache->slots_used++;
    return slot;
}

void launch_cache_forget_handles(void)
{
    handle_generation++;
}

const launch_cache_t *launch_cache_first(void)
{
    return caches;
}

static void see_launch(uint32_t row, uint8_t stream, uint64_t ticks)
{
    counts_mark(row);
    if (stream) {
        histories_add(stream, row, ticks);
    }
}

void launch_cache_take_timelines(buffer_t *batch)
{
    size_t limit = batch->length + TIMELINE_PER_BATCH_MAX_SIZE;
    bool saw_all = true;
    for (launch_cache_t *cache = caches; cache; cache = cache->next) {
        saw_all &=
            timeline_take(&cache->ring, cache->thread_id, batch->length < limit, see_launch, batch);
    }
    if (!saw_all) {
        counts_mark_all_changed();
    }
}

void launch_cache_reset_in_child(void)
{
    flight_reset_in_child();
    /* Another thread may have been growing its table, so no cache of the parent is used. */
    ABANDON(caches);
    caches = NULL;
    own_launch_cache = NULL;
    if (has_release_key) {
        pthread_setspecific(release_key, NULL);
    }
}
