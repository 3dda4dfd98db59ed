#include "daemon/query/compare/series.h"

#include <math.h>
#include <stdlib.h>
#include <utlist.h>

#include "daemon/query/compare/label_history.h"
#include "daemon/query/compare/steps.h"

/* Among more series of one function nothing is plain. Of each, so many members are looked at. */
enum { SUCCESSORS_MAX = 64, MEMBERS_MAX = 16 };

typedef struct member {
    const item_t *item;
    struct member *next;
} member_t;

/* One label's items of a function, or of Inductor's kernels that differ only in their number. */
typedef struct {
    metric_t metric;
    size_t first_series;
    uint64_t *numbers; /* for each session, a bit for each number that it has */
} family_t;

/* The set's count if that session does not count. */
static size_t place_of(const series_set_t *set, const session_t *session)
{
    size_t place = 0;
    while (place < set->count && set->sessions[place] != session) {
        place++;
    }
    return place;
}

/* Adds nothing, and returns false, if the series has one of those sessions already. */
static bool add_readings(const series_set_t *set, series_t *series, const reading_t *readings)
{
    for (int adding = 0; adding < 2; adding++) {
        for (const reading_t *reading = readings; reading; reading = reading->next) {
            size_t place = place_of(set, reading->session);
            if (place < set->count && series->readings[place]) {
                return false;
            }
            if (place < set->count && adding && reading->value > 0 && isfinite(reading->value)) {
                series->readings[place] = reading;
            }
        }
    }
    return true;
}

/* The result lasts until the next call. */
static series_t *add_series(series_set_t *set, series_t series, const reading_t *readings)
{
    series.readings = ARENA_ARRAY(set->arena, const reading_t *, set->count);
    add_readings(set, &series, readings);
    BUFFER_PUSH(&set->list, series_t, series);
    require_memory(!set->list.failed);
    return &BUFFER_ITEMS(&set->list, series_t)[BUFFER_COUNT(&set->list, series_t) - 1];
}

static size_t count_readings(const reading_t *readings)
{
    size_t count = 0;
    for (; readings; readings = readings->next) {
        count++;
    }
    return count;
}

/* Without its count of entries, a label's time says nothing. */
void series_add_labels(series_set_t *set, comparison_t *history)
{
    label_history_scale(history);
    bool lacks_entries = false;
    for (const label_t *label = history->labels; label; label = label->hh.next) {
        lacks_entries |= label->lacks_entries;
    }
    const label_t *total = HASH_COUNT(history->labels) == 1 ? history->labels : &history->total;
    if (!lacks_entries && total->sides[0].readings) {
        add_series(set, (series_t){.scope = "total"}, total->sides[0].readings);
    }
    for (const label_t *label = history->labels; label; label = label->hh.next) {
        if (!label->lacks_entries && label != total &&
            count_readings(label->sides[0].readings) >= POINTS_MIN) {
            add_series(set, (series_t){.scope = "label", .label = label->path},
                       label->sides[0].readings);
        }
    }
}

/* A benchmark's graph is as long as the clock allows, so it has none. */
static const reading_t *readings_of(const item_t *item, metric_t metric)
{
    return item->is_replay && item->owner->is_point ? NULL : item->sides[0].readings[metric];
}

/* Returns the first item of the next family. */
static const item_t *read_numbers(const series_set_t *set, family_t *family, const item_t *first)
{
    memset(family->numbers, 0, (set->count + 1) * sizeof *family->numbers);
    const item_t *item = first;
    for (; item && items_by_label_and_stem(first, item) == 0; item = item->hh.next) {
        unsigned long number = strtoul(item->kernel + item_stem_length(item), NULL, 10);
        for (const reading_t *reading = readings_of(item, family->metric); reading;
             reading = reading->next) {
            family->numbers[place_of(set, reading->session)] |= UINT64_C(1) << number % 64;
        }
    }
    return item;
}

static bool has_several_bits(uint64_t bits)
{
    return (bits & (bits - 1)) != 0;
}

typedef enum { OTHER_FUNCTION, SAME_FUNCTION, SAME_LAUNCH } likeness_t;

/* `old` was last seen at `place`. Where the numbers in use have changed, a name may have passed to
 * another kernel. */
static likeness_t likeness_of(const series_set_t *set, const family_t *family, const item_t *old,
                              size_t place, const item_t *now)
{
    const reading_t *next = readings_of(now, family->metric);
    while (next->next &&
           next->session->stored->started_unix_ns < set->sessions[place]->stored->started_unix_ns) {
        next = next->next;
    }
    uint64_t before = family->numbers[place];
    uint64_t after = family->numbers[place_of(set, next->session)];
    if (before == after && strcmp(old->kernel, now->kernel) != 0) {
        return OTHER_FUNCTION;
    }
    bool is_plain = before == after || !(has_several_bits(before) || has_several_bits(after));
    return sides_are_alike(old->sides, now->sides) ? SAME_LAUNCH
           : is_plain                              ? SAME_FUNCTION
                                                   : OTHER_FUNCTION;
}

/* The series that `item` is more like than any other that is free for it, or NULL. */
static series_t *find_successor(const series_set_t *set, const family_t *family, const item_t *item)
{
    size_t count = BUFFER_COUNT(&set->list, series_t);
    if (count == family->first_series || count - family->first_series > SUCCESSORS_MAX) {
        return NULL;
    }
    const reading_t *reading = readings_of(item, family->metric);
    size_t first_place = place_of(set, reading->session);
    if (first_place == set->count) {
        return NULL;
    }
    size_t place = first_place;
    while ((reading = reading->next)) {
        size_t own = place_of(set, reading->session);
        place = own < set->count ? own : place;
    }
    series_t *successor = NULL;
    likeness_t best = OTHER_FUNCTION;
    for (size_t i = family->first_series; i < count; i++) {
        series_t *series = &BUFFER_ITEMS(&set->list, series_t)[i];
        const member_t *member = series->readings[first_place] ? NULL : series->members;
        likeness_t own = OTHER_FUNCTION;
        for (size_t seen = 0; member && seen < MEMBERS_MAX; seen++, member = member->next) {
            likeness_t likeness = likeness_of(set, family, item, place, member->item);
            own = likeness > own ? likeness : own;
        }
        if (own >= best) {
            successor = own > best ? series : NULL;
            best = own;
        }
    }
    return successor;
}

/* An earlier winner, grid or number goes on with its function's series, if it is plain which that
 * is. */
static void add_kernel(series_set_t *set, const family_t *family, const item_t *item)
{
    const reading_t *readings = readings_of(item, family->metric);
    if (!readings) {
        return;
    }
    series_t *series = find_successor(set, family, item);
    if (!series || !add_readings(set, series, readings)) {
        /* One that nothing can follow must be long enough alone, which bounds their number. */
        bool is_worth_it =
            BUFFER_COUNT(&set->list, series_t) - family->first_series < SUCCESSORS_MAX ||
            count_readings(readings) >= POINTS_MIN;
        if (!is_worth_it || series_set_is_full(set)) {
            return;
        }
        series_t own = {
            .metric = family->metric, .scope = "kernel", .label = item->label, .item = item};
        series = add_series(set, own, readings);
    }
    member_t *member = ARENA_ARRAY(set->arena, member_t, 1);
    member->item = item;
    LL_PREPEND(series->members, member);
}

void series_add_kernels(series_set_t *set, item_t **items, metric_t metric)
{
    /* The sort is stable, so the latest session's items stay first in each family. */
    HASH_SORT(*items, items_by_label_and_stem);
    family_t family = {metric, 0, ARENA_ARRAY(set->arena, uint64_t, set->count + 1)};
    for (const item_t *item = *items; item;) {
        family.first_series = BUFFER_COUNT(&set->list, series_t);
        for (const item_t *end = read_numbers(set, &family, item); item != end;
             item = item->hh.next) {
            add_kernel(set, &family, item);
        }
    }
}
