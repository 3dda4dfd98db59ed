/* The moment of each launch, on its way from the launching thread to the sender. */
#ifndef TRACK_SHIM_RECORD_TIMELINE_H
#define TRACK_SHIM_RECORD_TIMELINE_H

#include "proto/base/buffer.h"
#include "shim/host/compiler.h"

/* An entry is a row's number above the low bits of a tick count, which wraps after an hour. */
enum { RING_ENTRIES = 1 << 15, RING_TICK_BITS = 40 };
#define RING_TICK_MASK ((UINT64_C(1) << RING_TICK_BITS) - 1)

/* One thread appends, and the sender takes. All zeros is empty. */
typedef struct {
    _Atomic uint64_t appended;
    _Atomic uint64_t missed;
    _Atomic uint64_t taken;
    uint64_t missed_reported;
    uint64_t entries[RING_ENTRIES];
} ring_t;

static inline uint64_t timeline_ticks(void)
{
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc() >> 4;
#else
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks >> 2;
#endif
}

static inline void timeline_append(ring_t *ring, uint32_t row)
{
    uint64_t appended = LOAD_RELAXED(&ring->appended);
    uint64_t taken = atomic_load_explicit(&ring->taken, memory_order_acquire);
    if (UNLIKELY(appended - taken == RING_ENTRIES)) {
        atomic_store_explicit(&ring->missed, LOAD_RELAXED(&ring->missed) + 1, memory_order_release);
        return;
    }
    ring->entries[appended % RING_ENTRIES] =
        (uint64_t)row << RING_TICK_BITS | (timeline_ticks() & RING_TICK_MASK);
    atomic_store_explicit(&ring->appended, appended + 1, memory_order_release);
}

/* Takes the first of the two readings that give the length of a tick. */
void timeline_start_clock(void);

/* Empties the ring into `batch`; or, unless `keep`, records only that those launches are missing.
 * `thread` is 0 if unknown. */
void timeline_take(ring_t *ring, uint32_t thread, bool keep, buffer_t *batch);

#endif
