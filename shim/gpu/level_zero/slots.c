#include "shim/gpu/level_zero/slots.h"

#include <sched.h>

#include "proto/base/system.h"
#include "shim/gpu/level_zero/backend.h"
#include "shim/gpu/level_zero/entry_points.h"
#include "shim/gpu/level_zero/loader.h"
#include "shim/host/lock.h"
#include "shim/record/pending.h"
#include "shim/record/sampling/sampler.h"

enum { SLOTS_PER_CONTEXT = 1024, POLLS_PER_LAUNCH = 2, MISSES_PER_WAIT = 8 };

static const uint64_t TICKS_AFTER_RESET = UINT32_MAX;
static const char NO_TIMESTAMPS[] = "the driver gave no timestamps";

/* It is never freed, but is used again for a later context. */
typedef struct slot_ring {
    _Atomic(ze_handle_t) context;
    ze_handle_t pool; /* NULL if the driver gave none */
    _Atomic uint32_t next_taken;
    _Atomic uint32_t next_read;
    struct slot_ring *next;
    slot_t slots[SLOTS_PER_CONTEXT];
} slot_ring_t;

static slot_ring_t *_Atomic rings;
static _Atomic uint32_t pending;
static _Atomic uint32_t borrows;
static _Atomic bool adding_ring;
static _Atomic bool writes_no_timestamps;

static bool hold(slot_t *slot, slot_state_t from)
{
    return LOAD_RELAXED(&slot->state) == from &&
           atomic_compare_exchange_strong(&slot->state, &from, HELD);
}

static slot_ring_t *find_ring(ze_handle_t context)
{
    slot_ring_t *ring = rings;
    while (ring && ring->context != context) {
        ring = ring->next;
    }
    return ring;
}

/* On an in-order list, Intel's driver makes an event counter-based. Queries of it then spin until
 * the kernel ends, as do those of the application's event after it. The driver leaves alone an
 * event that a command list resets, so each is appended for a reset to a list that never runs. */
static void create_events(slot_ring_t *ring, const list_t *like)
{
    ze_list_desc_t list_desc = {.link.type = ZE_COMMAND_LIST_DESC};
    ze_handle_t never_run = NULL;
    bool has_list = LOADER(zeCommandListCreate, like->context, like->device->object.handle,
                           &list_desc, &never_run) == ZE_SUCCESS;
    for (uint32_t i = 0; i < SLOTS_PER_CONTEXT; i++) {
        slot_t *slot = &ring->slots[i];
        ze_event_desc_t desc = {{ZE_EVENT_DESC, NULL}, i, ZE_SCOPE_HOST, ZE_SCOPE_HOST};
        if (LOADER(zeEventCreate, ring->pool, &desc, &slot->own_event) != ZE_SUCCESS) {
            slot->own_event = NULL;
            slot->state = RETIRED;
        } else if (has_list) {
            LOADER(zeCommandListAppendEventReset, never_run, slot->own_event);
        }
    }
    if (has_list) {
        LOADER(zeCommandListDestroy, never_run);
    }
}

/* NULL for now, while another thread is at it. */
static slot_ring_t *ring_of(const list_t *list)
{
    slot_ring_t *ring = find_ring(list->context);
    if (ring || atomic_exchange(&adding_ring, true)) {
        return ring;
    }
    if (!find_ring(list->context) && !(ring = find_ring(NULL)) &&
        (ring = calloc(1, sizeof *ring))) {
        ring->next = rings;
        rings = ring;
    }
    if (ring) {
        ze_pool_desc_t desc = {{ZE_EVENT_POOL_DESC, NULL},
                               ZE_POOL_HOST_VISIBLE | ZE_POOL_KERNEL_TIMESTAMP,
                               SLOTS_PER_CONTEXT};
        if (LOADER(zeEventPoolCreate, list->context, &desc, 0, NULL, &ring->pool) == ZE_SUCCESS) {
            create_events(ring, list);
        } else {
            ring->pool = NULL;
            problem_count(PROBLEM_TIMING_UNAVAILABLE, 1,
                          "the driver gave no pool of timestamp events");
        }
        ring->context = list->context;
    }
    adding_ring = false;
    return find_ring(list->context);
}

static ze_handle_t event_of(const slot_t *slot)
{
    return slot->borrowed ? slot->borrowed : slot->own_event;
}

static void add_sample(const slot_t *slot, const ze_timestamps_t *ticks)
{
    uint64_t elapsed = (ticks->global.end - ticks->global.start) & slot->device->timestamp_mask;
    double ns = (double)elapsed * slot->device->ns_per_tick;
    uint64_t raw_ns = ns < 0x1p62 ? (uint64_t)ns : 0;
    Track__TimingMethod method = TRACK__TIMING_METHOD__TIMESTAMPS;
    shim_lock();
    pending_add_sample_locked(slot->row->number, raw_ns, slot->weight, method);
    pending_add_timed_launch_locked((timed_launch_t){.row = slot->row->number,
                                                     .raw_ns = raw_ns,
                                                     .method = method,
                                                     .launched_ns = slot->taken_ns});
    shim_unlock();
    sampler_learn(slot->row, raw_ns);
}

static void end_borrowing(slot_t *slot)
{
    borrows -= slot->borrowed != NULL;
    slot->borrowed = slot->borrowed_pool = NULL;
}

/* Adds the sample of a HELD slot, and gives the driver's result. Unlike zeEventQueryStatus, a wait
 * of no length never spins. It also prints what the kernel has written with printf. */
static int try_to_read(const slot_t *slot)
{
    if (writes_no_timestamps) {
        return ZE_ERROR_UNSUPPORTED_FEATURE;
    }
    ze_timestamps_t ticks;
    int status = LOADER(zeEventHostSynchronize, event_of(slot), 0);
    if (status == ZE_SUCCESS) {
        status = LOADER(zeEventQueryKernelTimestamp, event_of(slot), &ticks);
    }
    /* The driver has spun for seconds before it gave up and left them as a reset does. That is so
     * for every kernel of a simulation, and must not happen again. */
    if (status == ZE_SUCCESS && ticks.global.start == TICKS_AFTER_RESET &&
        ticks.global.end == TICKS_AFTER_RESET) {
        writes_no_timestamps = true;
        return ZE_ERROR_UNSUPPORTED_FEATURE;
    }
    if (status == ZE_SUCCESS) {
        add_sample(slot, &ticks);
    }
    return status;
}

/* Lets go of a HELD slot. `status` is that of try_to_read. */
static void finish(slot_t *slot, int status)
{
    if (status != ZE_SUCCESS) {
        problem_count(PROBLEM_NOT_TIMED_SAFELY, 1,
                      status == ZE_NOT_READY
                          ? "the application took its profiling event back before it was read"
                          : NO_TIMESTAMPS);
    }
    /* After an error, the device may yet signal the event. */
    bool is_usable = slot->borrowed || (status == ZE_SUCCESS &&
                                        LOADER(zeEventHostReset, slot->own_event) == ZE_SUCCESS);
    end_borrowing(slot);
    pending--;
    slot->state = is_usable ? FREE : RETIRED;
}

typedef enum { IS_READ, IS_PENDING, IS_PASSED_OVER } reading_t;

/* `waited_for` is what the host has just waited for, or NULL. A borrowed event on an in-order list
 * may be counter-based, and a query of its timestamps can then spin, so no launch reads it. */
static reading_t read_if_done(slot_t *slot, ze_handle_t waited_for)
{
    if (!hold(slot, PENDING)) {
        return IS_READ;
    }
    bool may_poll = !slot->borrowed || !slot->list_is_in_order || waited_for == slot->list ||
                    waited_for == slot->borrowed || waited_for == slot->device->object.handle;
    int status = may_poll ? try_to_read(slot) : ZE_NOT_READY;
    if (status == ZE_NOT_READY) {
        slot->state = PENDING;
        return may_poll ? IS_PENDING : IS_PASSED_OVER;
    }
    finish(slot, status);
    return IS_READ;
}

/* In the order of taking, and past one that is slow. */
static void read_some(slot_ring_t *ring)
{
    unsigned polls = 0;
    for (unsigned step = 0; step < SLOTS_PER_CONTEXT && polls < POLLS_PER_LAUNCH && pending > 0;
         step++) {
        slot_t *slot = &ring->slots[ring->next_read++ % SLOTS_PER_CONTEXT];
        if (LOAD_RELAXED(&slot->state) == PENDING) {
            read_if_done(slot, NULL);
            polls++;
        }
    }
}

slot_t *slots_take(const list_t *list, const char **obstacle)
{
    if (writes_no_timestamps) {
        *obstacle = NO_TIMESTAMPS;
        return NULL;
    }
    slot_ring_t *ring = ring_of(list);
    *obstacle = ring ? NULL : "the context's events were not ready yet";
    if (!ring || !ring->pool) {
        return NULL;
    }
    read_some(ring);
    slot_t *slot = &ring->slots[ring->next_taken++ % SLOTS_PER_CONTEXT];
    if (read_if_done(slot, NULL) != IS_READ || !hold(slot, FREE)) {
        *obstacle = "all of the context's events were in use";
        return NULL;
    }
    slot->list = list->object.handle;
    slot->list_is_in_order = list->is_in_order;
    slot->device = list->device;
    slot->taken_ns = monotonic_ns();
    return slot;
}

void slot_borrow(slot_t *slot, event_t *event)
{
    slots_return_event(event);
    borrows++;
    slot->borrowed = event->object.handle;
    slot->borrowed_pool = event->pool;
    event->borrower = slot;
}

void slot_settle(slot_t *slot, bool launched)
{
    if (!launched) {
        end_borrowing(slot);
    }
    pending += launched;
    slot->state = launched ? PENDING : FREE;
}

/* Finishes the slot, if `*member` of it is `handle`. Another thread may be reading it, which is
 * brief.
 */
static void give_back(slot_t *slot, const _Atomic(ze_handle_t) *member, ze_handle_t handle)
{
    while (*member == handle) {
        if (!hold(slot, PENDING)) {
            sched_yield();
        } else if (*member != handle) {
            slot->state = PENDING;
        } else {
            finish(slot, try_to_read(slot));
        }
    }
}

void slots_return_event(event_t *event)
{
    slot_t *slot = atomic_exchange(&event->borrower, NULL);
    if (slot) {
        give_back(slot, &slot->borrowed, event->object.handle);
    }
}

void slots_return_pool(ze_handle_t pool)
{
    for (slot_ring_t *ring = rings; ring && borrows > 0; ring = ring->next) {
        for (slot_t *slot = ring->slots; slot < ring->slots + SLOTS_PER_CONTEXT; slot++) {
            give_back(slot, &slot->borrowed_pool, pool);
        }
    }
}

bool slots_any_borrows(void)
{
    return borrows > 0;
}

HANDLER(wait)
{
    int result = FORWARD(wait);
    for (slot_ring_t *ring = result == ZE_SUCCESS ? rings : NULL; ring; ring = ring->next) {
        unsigned misses = 0;
        uint32_t oldest = ring->next_taken;
        for (uint32_t i = 0; i < SLOTS_PER_CONTEXT && misses < MISSES_PER_WAIT && pending > 0;
             i++) {
            slot_t *slot = &ring->slots[(oldest + i) % SLOTS_PER_CONTEXT];
            misses += read_if_done(slot, handle) == IS_PENDING;
        }
    }
    return result;
}

static void empty(slot_t *slot)
{
    read_if_done(slot, NULL);
    bool is_unread = false;
    /* Another thread may be reading it, which is brief. */
    while (!hold(slot, FREE) && !hold(slot, RETIRED) && !(is_unread = hold(slot, PENDING))) {
        sched_yield();
    }
    pending -= is_unread;
    if (is_unread) {
        problem_count(PROBLEM_UNFINISHED_AT_EXIT, 1, NULL);
    }
    end_borrowing(slot);
    if (slot->own_event) {
        LOADER(zeEventDestroy, slot->own_event);
    }
    slot->own_event = NULL;
    slot->state = FREE;
}

HANDLER(destroy_context)
{
    slot_ring_t *ring = context ? find_ring(context) : NULL;
    for (size_t i = 0; ring && i < SLOTS_PER_CONTEXT; i++) {
        empty(&ring->slots[i]);
    }
    if (ring && ring->pool) {
        LOADER(zeEventPoolDestroy, ring->pool);
    }
    if (ring) {
        ring->context = NULL;
    }
    return FORWARD(destroy_context);
}

void level_zero_abandon_samples(void)
{
    problem_count_from_any_context(PROBLEM_UNFINISHED_AT_EXIT, pending);
}

void level_zero_reset_in_child(void)
{
    for (slot_ring_t *ring = rings; ring; ring = ring->next) {
        for (size_t i = 0; i < SLOTS_PER_CONTEXT && borrows > 0; i++) {
            end_borrowing(&ring->slots[i]); /* the child's events still name their borrowers */
        }
    }
    ABANDON(rings);
    rings = NULL;
    pending = 0;
    borrows = 0;
    adding_ring = false;
}
