#include "shim/record/sampling/benchmark_calls.h"

/* After so many times its last period without a flush, a loop is over. */
enum { PERIODS_TO_END = 4 };

/* do_bench makes so many calls to estimate their time. Then it warms up, with no flushes. */
enum { ESTIMATING_CALLS = 5, WARM_UP_MAX_NS = 50000000 };

static _Atomic float flush_ns;
static _Atomic uint64_t flushed_at_ns;
static _Atomic uint64_t last_gap_ns;
static _Atomic uint64_t period_ns; /* the shorter of the last two gaps between flushes */

/* Sums over the current loop. */
static _Atomic float flushes;
static _Atomic float all_launches;
static _Atomic float host_ns;
static _Atomic float launches_with_time;
static _Atomic float kernels_ns;

static float add(_Atomic float *sum, float more)
{
    float total = LOAD_RELAXED(sum) + more;
    STORE_RELAXED(sum, total);
    return total;
}

bool benchmark_calls_in_loop(uint64_t now)
{
    return now <= LOAD_RELAXED(&flushed_at_ns) + PERIODS_TO_END * LOAD_RELAXED(&period_ns);
}

static bool is_warming_up(uint64_t now)
{
    return LOAD_RELAXED(&flushes) <= ESTIMATING_CALLS &&
           now <= LOAD_RELAXED(&flushed_at_ns) + WARM_UP_MAX_NS;
}

void benchmark_calls_note_flush(uint64_t now)
{
    bool goes_on = benchmark_calls_in_loop(now);
    uint64_t flushed_at = atomic_exchange(&flushed_at_ns, now);
    uint64_t gap = now > flushed_at ? now - flushed_at : 0;
    uint64_t last_gap = atomic_exchange(&last_gap_ns, gap);
    uint64_t period = gap < last_gap ? gap : last_gap;
    STORE_RELAXED(&period_ns, period);
    /* Where the host is the slower, a call takes the period, less the flush and the events. A
     * second flush's time covers those. */
    float others_ns = 2 * LOAD_RELAXED(&flush_ns);
    if (!goes_on) {
        flushes = all_launches = host_ns = launches_with_time = kernels_ns = 0;
    } else if (others_ns > 0 && (float)period > others_ns) {
        add(&host_ns, (float)period - others_ns);
    }
    add(&flushes, 1);
}

void benchmark_calls_set_flush_time(float device_ns)
{
    STORE_RELAXED(&flush_ns, device_ns);
}

float benchmark_calls_add(float launches, float device_ns, uint64_t now)
{
    if (!benchmark_calls_in_loop(now) && !is_warming_up(now)) {
        return 0;
    }
    float by_host_ns = LOAD_RELAXED(&host_ns) / add(&all_launches, launches);
    float timed = add(&launches_with_time, device_ns > 0 ? launches : 0);
    float by_device_ns = timed > 0 ? add(&kernels_ns, launches * device_ns) / timed : 0;
    return by_host_ns > by_device_ns ? by_host_ns : by_device_ns;
}
