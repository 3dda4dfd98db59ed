#include "proto/spans.h"

enum { LENGTH_BITS = 28, LONGEST_WINDOW = 1 << 22 };

int64_t slot_of(int64_t unix_ns)
{
    int64_t slot = unix_ns / SLOT_NS;
    return slot < 0 ? 0 : slot < LAST_SLOT ? slot : LAST_SLOT;
}

/* The calendar's time follows a suspend, and the monotonic time survives a step backwards. */
int64_t slot_of_clock(const Track__Process *process, const Track__ClockAnchor *clock)
{
    const Track__ClockAnchor *start = process->clock;
    clock = clock ? clock : start;
    uint64_t since_start_ns =
        clock->monotonic_ns > start->monotonic_ns ? clock->monotonic_ns - start->monotonic_ns : 0;
    int64_t steady = slot_of((int64_t)(start->unix_ns + since_start_ns));
    int64_t calendar = slot_of((int64_t)clock->unix_ns);
    return steady > calendar ? steady : calendar;
}

span_t span_of_process(const Track__Process *process, const Track__StoredProgress *progress)
{
    int64_t first = slot_of_clock(process, NULL);
    int64_t last = slot_of_clock(process, progress->last_clock);
    return (span_t){first, (last > first ? last : first) + 1};
}

static span_t window_at(axis_t axis, int64_t slot)
{
    span_t window = {slot, slot + 1};
    for (int64_t length = 2; length <= LONGEST_WINDOW; length *= 2) {
        span_t longer = {slot - slot % length, slot - slot % length + length};
        if (longer.end + axis.ratio * length > axis.latest) {
            break;
        }
        window = longer;
    }
    return window;
}

span_t axis_widen(axis_t axis, span_t span)
{
    return (span_t){window_at(axis, span.start).start, window_at(axis, span.end - 1).end};
}

uint64_t span_as_number(span_t span)
{
    static const int64_t LONGEST = (1 << LENGTH_BITS) - 1;
    int64_t length = span.end - span.start;
    return (uint64_t)span.start << LENGTH_BITS | (uint64_t)(length < LONGEST ? length : LONGEST);
}

span_t span_of_number(uint64_t number)
{
    int64_t start = (int64_t)(number >> LENGTH_BITS);
    int64_t length = (int64_t)(number & ((1 << LENGTH_BITS) - 1));
    start = start < LAST_SLOT ? start : LAST_SLOT;
    int64_t end = start + (length > 0 ? length : 1);
    return (span_t){start, end <= LAST_SLOT ? end : LAST_SLOT + 1};
}
