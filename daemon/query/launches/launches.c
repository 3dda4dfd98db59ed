/* trackctl query: rows, merged by the keys of --by. */
#include <inttypes.h>
#include <string.h>

#include "daemon/model/totals.h"
#include "daemon/query/launches/group_keys.h"
#include "daemon/query/launches/requests.h"
#include "daemon/query/launches/throughput.h"
#include "daemon/query/table/cells.h"
#include "daemon/query/table/groups.h"

typedef struct {
    totals_t totals;
    throughput_t work;
} sums_t;

typedef struct {
    bool by[KEYS];
    groups_t groups;
    bool with_buckets;
    bool timing_was_off;
    bool timing_needs_asking;
    bool lacks_call_sites;
    uint64_t uncalibrated_samples;
} grouping_t;

static sums_t *sums_of(grouping_t *grouping, const identity_t *identity)
{
    identity_make_key(grouping->by, identity, &grouping->groups.key);
    sums_t *sums = groups_find(&grouping->groups);
    if (!sums) {
        identity_add_cells(grouping->by, identity, grouping->groups.answer);
        sums = groups_add(&grouping->groups);
    }
    return sums;
}

static void group_rows(walk_t *walk, void *context)
{
    grouping_t *grouping = context;
    const char *timing = walk->process->facts->timing;
    calls_t calls = {0};
    scan_t scan = walk_scan_rows(walk);
    launch_row_t row;
    while (walk_next_row(walk, &scan, &row)) {
        identity_t identity = identity_of(grouping->by, walk, &row);
        sums_t *sums = sums_of(grouping, &identity);
        totals_add_row(&sums->totals, row.stored, row.device);
        if (grouping->by[BY_LABEL]) {
            throughput_add_row(&sums->work, &calls, walk, &row);
        }
        grouping->timing_was_off |= timing && strcmp(timing, "off") == 0;
        grouping->timing_needs_asking |= row.device->timed_on_request;
        grouping->lacks_call_sites |= grouping->by[BY_CALLSITE] && !row.row->call_site;
    }
    calls_free(&calls);
}

static void add_sum_cells(void *state, answer_t *answer, void *context)
{
    sums_t *sums = state;
    grouping_t *grouping = context;
    totals_add_cells(&sums->totals, answer);
    if (grouping->by[BY_LABEL]) {
        throughput_add_cells(&sums->work, answer);
    }
    if (grouping->with_buckets) {
        totals_add_bucket_cells(&sums->totals, answer);
    }
    grouping->uncalibrated_samples += sums->totals.uncalibrated_samples;
    totals_free(&sums->totals);
}

static void add_notes(const grouping_t *grouping, query_t *query)
{
    if (grouping->timing_was_off) {
        answer_note(&query->answer, "timing was off, so launches have no device times");
    } else if (grouping->timing_needs_asking) {
        answer_note(
            &query->answer,
            "launches on some of these devices are timed only with run --timing sampled or all");
    }
    if (grouping->lacks_call_sites) {
        answer_note(&query->answer, "launches have call sites only with run --capture callsites");
    }
    if (grouping->uncalibrated_samples > 0) {
        answer_note(&query->answer, arena_printf(&query->arena,
                                                 "timing samples left out because their device's "
                                                 "calibration did not finish: %" PRIu64,
                                                 grouping->uncalibrated_samples));
    }
}

bool answer_launches(query_t *query)
{
    grouping_t grouping = {.groups = {.answer = &query->answer, .state_size = sizeof(sums_t)},
                           .with_buckets = query->request->details};
    bool *by = grouping.by;
    by[BY_LABEL] = by[BY_VARIANT] = by[BY_GRID] = query->request->n_by == 0;
    if (!groups_parse_keys(query->request, KEY_NAMES, by, &query->failure)) {
        return false;
    }
    by[BY_KERNEL] |= by[BY_VARIANT];
    identity_add_cells(by, &(identity_t){0}, &query->answer);
    add_sum_cells(&(sums_t){0}, &query->answer, &grouping);
    answer_end_columns(&query->answer);
    bool walked = walk_processes(query, "launches", group_rows, &grouping);
    groups_finish(&grouping.groups, add_sum_cells, &grouping);
    add_notes(&grouping, query);
    return walked && answer_sort(&query->answer, "launches", &query->failure) &&
           answer_sort(&query->answer, "device_total_ns", &query->failure);
}
