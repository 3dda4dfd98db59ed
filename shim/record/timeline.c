#include "shim/record/timeline.h"

#include "proto/base/system.h"
#include "proto/frame.h"

enum { UNIT_NS = 10 };

typedef struct {
    uint64_t ticks;
    uint64_t ns;
} reading_t;

static reading_t first_reading;

/* The tightest of a few tries, since the thread can lose its core between the two clocks. */
static reading_t read_clocks(void)
{
    reading_t best = {0};
    uint64_t least_gap = UINT64_MAX;
    for (int attempt = 0; attempt < 3; attempt++) {
        uint64_t before = timeline_ticks();
        uint64_t ns = monotonic_ns();
        uint64_t after = timeline_ticks();
        if (after - before < least_gap) {
            least_gap = after - before;
            best = (reading_t){after, ns};
        }
    }
    return best;
}

void timeline_start_clock(void)
{
    first_reading = read_clocks();
}

static uint64_t time_of(uint64_t entry, reading_t now, double ns_per_tick)
{
    uint64_t age = (now.ticks - entry) & RING_TICK_MASK;
    bool from_a_core_ahead = age > RING_TICK_MASK / 2;
    return from_a_core_ahead ? now.ns : now.ns - (uint64_t)((double)age * ns_per_tick);
}

/* Lends `run` columns that last until the next call. False if the clock has not moved. */
static bool fill_columns(const ring_t *ring, uint64_t from, size_t count, Track__TimelineRun *run)
{
    static uint32_t rows[RING_ENTRIES];
    static uint64_t deltas[RING_ENTRIES];
    reading_t now = read_clocks();
    if (now.ticks <= first_reading.ticks) {
        return false;
    }
    double ns_per_tick =
        (double)(now.ns - first_reading.ns) / (double)(now.ticks - first_reading.ticks);
    uint64_t previous = time_of(ring->entries[from % RING_ENTRIES], now, ns_per_tick) / UNIT_NS;
    run->start_ns = previous * UNIT_NS;
    for (size_t i = 0; i < count; i++) {
        uint64_t entry = ring->entries[(from + i) % RING_ENTRIES];
        uint64_t units = time_of(entry, now, ns_per_tick) / UNIT_NS;
        rows[i] = (uint32_t)(entry >> RING_TICK_BITS);
        deltas[i] = units > previous ? units - previous : 0;
        previous += deltas[i];
    }
    run->rows = rows;
    run->deltas = deltas;
    run->n_rows = run->n_deltas = count;
    return true;
}

void timeline_take(ring_t *ring, uint32_t thread, bool keep, buffer_t *batch)
{
    uint64_t from = LOAD_RELAXED(&ring->taken);
    size_t count = atomic_load_explicit(&ring->appended, memory_order_acquire) - from;
    uint64_t missed = LOAD_RELAXED(&ring->missed) - ring->missed_reported;
    if (count == 0 && missed == 0) {
        return;
    }
    ring->missed_reported += missed;
    Track__TimelineRun run = TRACK__TIMELINE_RUN__INIT;
    run.unit_ns = UNIT_NS;
    run.has_thread = thread != 0;
    run.thread = thread;
    if (count == 0 || !keep || !fill_columns(ring, from, count, &run)) {
        run.start_ns = monotonic_ns();
        missed += count;
    }
    atomic_store_explicit(&ring->taken, from + count, memory_order_release);
    if (missed > 0) {
        SET_FIELD(&run, missed_after, missed);
    }
    Track__Batch piece = TRACK__BATCH__INIT;
    piece.n_timeline = 1;
    piece.timeline = (Track__TimelineRun *[]){&run};
    buffer_append_message(batch, &piece.base);
}
