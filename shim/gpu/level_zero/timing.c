#include "shim/gpu/level_zero/timing.h"

#include <sched.h>

#include "shim/gpu/level_zero/backend.h"
#include "shim/gpu/level_zero/entry_points.h"
#include "shim/gpu/level_zero/loader.h"
#include "shim/host/lock.h"
#include "shim/host/settings.h"
#include "shim/record/pending.h"
#include "shim/record/sampler.h"

enum { EVENTS_PER_CONTEXT = 1024, POLLS_PER_LAUNCH = 2 };

/* Whoever moves it to HELD has it alone. */
typedef enum { FREE, HELD, PENDING, RETIRED } state_t;

struct timing_event {
    _Atomic state_t state;
    ze_handle_t event; /* made at its first use */
    row_t *row;
    const device_t *device;
    float weight;
};

/* It is never freed, but is used again for a later context. */
typedef struct pool {
    _Atomic(ze_handle_t) context;
    ze_handle_t handle; /* NULL if the driver gave none */
    _Atomic uint32_t next_lent;
    _Atomic uint32_t next_read;
    struct pool *next;
    timing_event_t events[EVENTS_PER_CONTEXT];
} pool_t;

static pool_t *_Atomic pools;
static _Atomic uint32_t pending;
static _Atomic bool given_up;
static _Atomic bool adding_pool;

static bool hold(timing_event_t *lent, state_t from)
{
    return LOAD_RELAXED(&lent->state) == from &&
           atomic_compare_exchange_strong(&lent->state, &from, HELD);
}

static pool_t *find_pool(ze_handle_t context)
{
    pool_t *pool = pools;
    while (pool && pool->context != context) {
        pool = pool->next;
    }
    return pool;
}

/* NULL for now, while another thread is at it. */
static pool_t *pool_of(ze_handle_t context)
{
    pool_t *pool = find_pool(context);
    if (pool || atomic_exchange(&adding_pool, true)) {
        return pool;
    }
    if (!find_pool(context) && !(pool = find_pool(NULL)) && (pool = calloc(1, sizeof *pool))) {
        pool->next = pools;
        pools = pool;
    }
    if (pool) {
        ze_pool_desc_t desc = {{ZE_EVENT_POOL_DESC, NULL},
                               ZE_POOL_HOST_VISIBLE | ZE_POOL_KERNEL_TIMESTAMP,
                               EVENTS_PER_CONTEXT};
        if (LOADER(zeEventPoolCreate, context, &desc, 0, NULL, &pool->handle) != ZE_SUCCESS) {
            pool->handle = NULL;
            problem_count(PROBLEM_TIMING_UNAVAILABLE, 1,
                          "the driver gave no pool of timestamp events");
        }
        pool->context = context;
    }
    adding_pool = false;
    return pool;
}

/* False if it is still pending. */
static bool read_if_done(timing_event_t *lent)
{
    if (!hold(lent, PENDING)) {
        return true;
    }
    int status = LOADER(zeEventQueryStatus, lent->event);
    if (status == ZE_NOT_READY) {
        lent->state = PENDING;
        return false;
    }
    ze_timestamps_t ticks;
    if (status == ZE_SUCCESS &&
        LOADER(zeEventQueryKernelTimestamp, lent->event, &ticks) == ZE_SUCCESS) {
        uint64_t elapsed = (ticks.global.end - ticks.global.start) & lent->device->timestamp_mask;
        double ns = (double)elapsed * lent->device->ns_per_tick;
        uint64_t raw_ns = ns < 0x1p62 ? (uint64_t)ns : 0;
        pending_add_sample(lent->row->number, raw_ns, lent->weight,
                           TRACK__TIMING_METHOD__TIMESTAMPS);
        sampler_learn(lent->row, raw_ns);
    } else {
        problem_count(PROBLEM_NOT_TIMED_SAFELY, 1, "the driver gave no timestamps");
    }
    pending--;
    lent->state = LOADER(zeEventHostReset, lent->event) == ZE_SUCCESS ? FREE : RETIRED;
    return true;
}

/* In the order of lending, and past one that is slow. */
static void read_some(pool_t *pool)
{
    unsigned polls = 0;
    for (unsigned step = 0; step < EVENTS_PER_CONTEXT && polls < POLLS_PER_LAUNCH && pending > 0;
         step++) {
        timing_event_t *lent = &pool->events[pool->next_read++ % EVENTS_PER_CONTEXT];
        if (LOAD_RELAXED(&lent->state) == PENDING) {
            read_if_done(lent);
            polls++;
        }
    }
}

static timing_event_t *take_free(pool_t *pool)
{
    uint32_t index = pool->next_lent++ % EVENTS_PER_CONTEXT;
    timing_event_t *lent = &pool->events[index];
    if (!read_if_done(lent) || !hold(lent, FREE)) {
        return NULL;
    }
    ze_event_desc_t desc = {{ZE_EVENT_DESC, NULL}, index, ZE_SCOPE_HOST, ZE_SCOPE_HOST};
    if (!lent->event && LOADER(zeEventCreate, pool->handle, &desc, &lent->event) != ZE_SUCCESS) {
        lent->event = NULL;
        lent->state = RETIRED;
        return NULL;
    }
    return lent;
}

static const char *obstacle_to(const list_t *list, const ze_handle_t *event)
{
    if (!list->is_immediate) {
        return "it is in a regular command list";
    }
    if (*event) {
        return "it signals an event of the application's";
    }
    if (given_up) {
        return "the process captures graphs";
    }
    return list->device->timestamp_mask && list->context
               ? NULL
               : "the device has no timestamps that are known";
}

timing_event_t *timing_lend(const list_t *list, tally_t *tally, ze_handle_t *event)
{
    if (!settings.timing_was_asked_for) {
        tally->countdown = UINT16_MAX;
        return NULL;
    }
    float weight = sampler_choose(tally);
    const char *obstacle = weight > 0 ? obstacle_to(list, event) : NULL;
    if (obstacle) {
        problem_count(PROBLEM_NOT_TIMED_SAFELY, 1, obstacle);
        sampler_charge(tally->row, 0);
    }
    pool_t *pool = weight > 0 && !obstacle ? pool_of(list->context) : NULL;
    if (!pool || !pool->handle) {
        return NULL;
    }
    read_some(pool);
    timing_event_t *lent = take_free(pool);
    if (!lent) {
        problem_count(PROBLEM_NOT_TIMED_SAFELY, 1, "all of the context's events were in use");
        sampler_carry(tally, weight);
        return NULL;
    }
    lent->row = tally->row;
    lent->device = list->device;
    lent->weight = weight;
    *event = lent->event;
    return lent;
}

void timing_settle(timing_event_t *lent, bool launched)
{
    sampler_charge(lent->row, USUAL_SAMPLE_COST_NS);
    pending += launched;
    lent->state = launched ? PENDING : FREE;
}

void timing_give_up(void)
{
    given_up = true;
}

HANDLER(wait)
{
    int result = FORWARD(wait);
    for (pool_t *pool = pending > 0 && result == ZE_SUCCESS ? pools : NULL; pool;
         pool = pool->next) {
        unsigned unfinished = 0;
        uint32_t oldest = pool->next_lent;
        for (uint32_t i = 0; i < EVENTS_PER_CONTEXT && unfinished < 4 * POLLS_PER_LAUNCH; i++) {
            unfinished += !read_if_done(&pool->events[(oldest + i) % EVENTS_PER_CONTEXT]);
        }
    }
    return result;
}

static void take_back(timing_event_t *lent)
{
    read_if_done(lent);
    bool is_unread = false;
    /* Another thread may be reading it, which is brief. */
    while (!hold(lent, FREE) && !hold(lent, RETIRED) && !(is_unread = hold(lent, PENDING))) {
        sched_yield();
    }
    pending -= is_unread;
    if (is_unread) {
        problem_count(PROBLEM_UNFINISHED_AT_EXIT, 1, NULL);
    }
    if (lent->event) {
        LOADER(zeEventDestroy, lent->event);
    }
    lent->event = NULL;
    lent->state = FREE;
}

HANDLER(destroy_context)
{
    pool_t *pool = context ? find_pool(context) : NULL;
    for (size_t i = 0; pool && i < EVENTS_PER_CONTEXT; i++) {
        take_back(&pool->events[i]);
    }
    if (pool && pool->handle) {
        LOADER(zeEventPoolDestroy, pool->handle);
    }
    if (pool) {
        pool->context = NULL;
    }
    return FORWARD(destroy_context);
}

void level_zero_abandon_samples(void)
{
    problem_count_from_any_context(PROBLEM_UNFINISHED_AT_EXIT, pending);
}

void level_zero_reset_in_child(void)
{
    ABANDON(pools);
    pools = NULL;
    pending = 0;
    adding_pool = false;
}
