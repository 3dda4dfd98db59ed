/* The device time of each label, and of all, with added and gone kernels in it. */
#include <math.h>

#include "daemon/query/compare/change.h"
#include "daemon/query/compare/loops.h"

static double per_session(double sum, uint64_t sessions)
{
    return sessions ? sum / (double)sessions : 0;
}

static double mean_of(const reading_t *readings)
{
    double sum = 0;
    uint64_t count = 0;
    for (; readings; readings = readings->next, count++) {
        sum += readings->value;
    }
    return per_session(sum, count);
}

void sums_add_shares(const comparison_t *comparison, change_t *kernel)
{
    const label_t *label = kernel->item->owner;
    double own_ns = 0;
    double all_ns = 0;
    bool has_enough = true;
    for (int side = 0; side < SIDES; side++) {
        const item_side_t *own = &kernel->item->sides[side];
        all_ns += mean_of(comparison->total.sides[side].readings);
        has_enough &= own->present && own->samples >= ENOUGH_SAMPLES;
        if (own->present && own->total_ns > 0) {
            own_ns += per_session(own->own_ns, comparison->total.sides[side].sessions);
            kernel->share_percent =
                fmax(kernel->share_percent, 100 * per_session(own->total_ns, own->sessions) /
                                                mean_of(label->sides[side].readings));
        }
    }
    kernel->time_percent = isfinite(kernel->share_percent) ? 100 * own_ns / all_ns : NAN;
    kernel->has_enough_samples = KNOWN(has_enough);
}

/* What B's time is multiplied by, to stand for as many entries as A's. */
static double scale_for(const label_t *label, bool outermost)
{
    double entries[SIDES];
    for (int side = 0; side < SIDES; side++) {
        const label_side_t *own = &label->sides[side];
        entries[side] =
            per_session((double)(outermost ? own->outer_entries : own->entries), own->sessions);
    }
    return 1 / counts_growth(entries[BASELINE], entries[CANDIDATE]);
}

static loop_t loop_of(const label_t *label)
{
    loop_t loop = {.label = label, .entries_growth = 1 / scale_for(label, false)};
    for (int side = 0; side < SIDES; side++) {
        loop.flushes[side] =
            per_session((double)label->sides[side].flushes, label->sides[side].sessions);
    }
    return loop;
}

static void read_parts(loop_t *loop)
{
    for (const item_t *item = loop->label->items; item; item = item->next_of_label) {
        loop_part_t part = {.item = item};
        for (int side = 0; side < SIDES; side++) {
            const item_side_t *own = &item->sides[side];
            uint64_t sessions = own->present ? own->sessions : 0;
            part.launches[side] = per_session((double)own->launches, sessions);
            part.graph_launches[side] = per_session((double)own->graph_launches, sessions);
            part.ns[side] = per_session(own->own_ns, sessions);
        }
        BUFFER_PUSH(&loop->parts, loop_part_t, part);
    }
    require_memory(!loop->parts.failed);
}

/* By its median if both sides have one, since a loop's first calls are slow. */
static estimate_t time_of_part(const loop_part_t *part, int side, arena_t *arena)
{
    const item_side_t *sides = part->item->sides;
    const item_side_t *own = &sides[side];
    if (!sides[BASELINE].present || !sides[BASELINE].readings[METRIC_DEVICE] ||
        !sides[CANDIDATE].readings[METRIC_DEVICE] || own->total_ns <= 0) {
        const reading_t *whole = part->item->owner->sides[side].readings;
        return (estimate_t){.value = part->ns[side],
                            .error = part->ns[side] * whole->error / whole->value};
    }
    estimate_t median = estimate_of(own->readings[METRIC_DEVICE], METRIC_DEVICE, arena);
    /* A graph's kernels that have no time of their own are in its replay's. */
    double weight =
        per_session((double)own->timed_launches, own->sessions) * own->own_ns / own->total_ns;
    return (estimate_t){.value = weight * median.value, .error = weight * median.error};
}

/* Errors add up whole, since what makes one kernel of a run slow makes the others slow too. */
static void count_as_many_calls(change_t *change, loop_t *loop, arena_t *arena)
{
    loop_scale_parts(loop);
    bool is_changed = false;
    for (int side = 0; side < SIDES; side++) {
        change->sides[side].value = change->sides[side].error = 0;
        FOR_EACH(loop_part_t, part, &loop->parts) {
            estimate_t time = time_of_part(part, side, arena);
            double scale = side == CANDIDATE ? part->scale : 1;
            change->sides[side].value += scale * time.value;
            change->sides[side].error += scale * time.error;
            is_changed |= part->is_changed;
        }
    }
    change->detail = is_changed ? "at A's count of calls; the count of launches changed"
                                : "at A's count of calls";
}

static change_t change_of(const label_t *label, const char *scope, arena_t *arena)
{
    change_t change = UNKNOWN_CHANGE;
    change.metric = METRIC_NAMES[METRIC_DEVICE];
    change.scope = scope;
    change.label = label->path;
    change.has_enough_samples = KNOWN(true);
    change.untimed_launches =
        KNOWN(label->sides[BASELINE].untimed_launches + label->sides[CANDIDATE].untimed_launches);
    for (int side = 0; side < SIDES; side++) {
        change.sides[side] = estimate_of(label->sides[side].readings, METRIC_DEVICE, arena);
        change.has_enough_samples.value &= label->sides[side].samples >= ENOUGH_SAMPLES;
    }
    return change;
}

static bool has_both_times(const label_t *label)
{
    return label->sides[BASELINE].readings && label->sides[CANDIDATE].readings;
}

static void conclude(change_t *change, const label_t *label, size_t comparisons)
{
    if (has_both_times(label)) {
        change_judge(change, METRIC_DEVICE, comparisons);
    } else if (label->sides[BASELINE].sessions == 0 || label->sides[CANDIDATE].sessions == 0) {
        change->verdict = label->sides[BASELINE].sessions ? "gone" : "added";
        change->urgency = 2;
    } else {
        change->verdict = "not compared";
        change->detail = label->sides[BASELINE].readings    ? "no time in B"
                         : label->sides[CANDIDATE].readings ? "no time in A"
                                                            : "no time in either";
    }
}

buffer_t sums_of_labels(const comparison_t *comparison, change_t *total)
{
    arena_t *arena = &comparison->query->arena;
    *total = change_of(&comparison->total, "total", arena);
    double whole_ns = fmax(total->sides[BASELINE].value, total->sides[CANDIDATE].value);
    estimate_t adjusted[SIDES] = {0};
    bool is_adjusted = false;
    bool has_loops = false;
    buffer_t changes = {0};
    for (label_t *label = comparison->labels; label; label = label->hh.next) {
        change_t change = change_of(label, "label", arena);
        change.share_percent =
            100 * fmax(change.sides[BASELINE].value, change.sides[CANDIDATE].value) / whole_ns;
        loop_t loop = loop_of(label);
        read_parts(&loop);
        bool is_loop = loop_is_benchmark(&loop);
        label->has_clocked_graph = label->is_point || loop_is_of_graph(&loop);
        has_loops |= is_loop;
        if (is_loop && has_both_times(label)) {
            count_as_many_calls(&change, &loop, arena);
        }
        buffer_free(&loop.parts);
        double scale = is_loop ? 1 : scale_for(label, true);
        is_adjusted |= scale != 1 || change.detail;
        for (int side = 0; side < SIDES; side++) {
            double factor = side == CANDIDATE ? scale : 1;
            adjusted[side].value += factor * fmax(0, change.sides[side].value);
            adjusted[side].error += factor * change.sides[side].error;
            total->waiting_ns[side] += factor * per_session(label->sides[side].waiting_ns,
                                                            comparison->total.sides[side].sessions);
        }
        if (!is_loop && (scale = scale_for(label, false)) != 1) {
            change.sides[CANDIDATE].value *= scale;
            change.sides[CANDIDATE].error *= scale;
            change.detail =
                arena_printf(arena, "at A's count of entries: B has %.3g times as many", 1 / scale);
        }
        conclude(&change, label, HASH_COUNT(comparison->labels));
        if (label->sides[BASELINE].sessions + label->sides[CANDIDATE].sessions > 0) {
            buffer_append(&changes, &change, sizeof change);
        }
    }
    for (int side = 0; side < SIDES && is_adjusted && has_both_times(&comparison->total); side++) {
        total->sides[side].value = adjusted[side].value;
        total->sides[side].error = adjusted[side].error;
        total->detail = has_loops ? "at A's counts of calls" : "at A's counts of entries";
    }
    total->share_percent = total->time_percent = 100;
    conclude(total, &comparison->total, 1);
    return changes;
}
