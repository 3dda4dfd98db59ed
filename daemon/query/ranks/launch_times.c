#include "daemon/query/ranks/launch_times.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/model/timing/newest_runs.h"
#include "daemon/query/select/filters.h"

enum { PAUSES = SERIES_LAUNCHES_MIN - 1 };

typedef struct {
    uint32_t number;
    uint32_t series;
    const char *kernel;
    uint64_t launches;
} known_row_t;

typedef struct {
    uint32_t series;
    int64_t at_unix_ns;
} launch_t;

typedef struct {
    walk_t *walk;
    moments_selected_t moments;
    size_t limit;
    known_row_t *rows; /* by number */
    size_t row_count;
    launch_times_t times;       /* while it reads, `first` counts down from `launches` */
    buffer_t kept;              /* launch_t, the newest first */
    uint64_t earliest_ns;       /* of the launches read so far; 0 before the first */
    uint64_t pauses_ns[PAUSES]; /* the longest first */
} reading_t;

static int by_kernel(const void *left, const void *right)
{
    return strcmp(((const known_row_t *)left)->kernel, ((const known_row_t *)right)->kernel);
}

static int by_number(const void *left, const void *right)
{
    uint32_t a = ((const known_row_t *)left)->number;
    uint32_t b = ((const known_row_t *)right)->number;
    return (a > b) - (a < b);
}

static void read_rows(reading_t *reading, arena_t *scratch)
{
    walk_t *walk = reading->walk;
    buffer_t found = {0};
    scan_t scan = walk_scan(walk, FACT_ROW);
    for (launch_row_t row; launch_rows_next(&walk->definitions, &scan, &row);) {
        /* A graph's kernels have no times of their own, and a tuner's trials differ by rank. */
        if (row.kernel->name && !row.kind->is_in_graph && !launch_row_is_overhead(&row) &&
            label_is_selected(walk->session, row.label) &&
            kernel_matches(row.kernel, walk->query->selection->kernels)) {
            known_row_t known = {
                .number = row.number, .kernel = row.kernel->name, .launches = row.stored->launches};
            buffer_append(&found, &known, sizeof known);
        }
    }
    size_t count = reading->row_count = BUFFER_COUNT(&found, known_row_t);
    known_row_t *rows = reading->rows = arena_adopt(scratch, &found);
    qsort(rows, count, sizeof *rows, by_kernel);
    launch_times_t *times = &reading->times;
    times->series = ARENA_ARRAY(scratch, series_t, count);
    for (size_t i = 0; i < count; i++) {
        times->count += i == 0 || by_kernel(&rows[i - 1], &rows[i]) != 0;
        rows[i].series = (uint32_t)times->count - 1;
        series_t *series = &times->series[rows[i].series];
        series->kernel = rows[i].kernel;
        series->first = series->launches += rows[i].launches;
    }
    qsort(rows, count, sizeof *rows, by_number);
}

static void note_pause(reading_t *reading, uint64_t at_ns)
{
    if (reading->earliest_ns && at_ns >= reading->earliest_ns) {
        return; /* another thread's, side by side */
    }
    uint64_t pause_ns = reading->earliest_ns ? reading->earliest_ns - at_ns : 0;
    reading->earliest_ns = at_ns;
    for (size_t i = 0; i < PAUSES && pause_ns > reading->pauses_ns[PAUSES - 1]; i++) {
        if (pause_ns > reading->pauses_ns[i]) {
            uint64_t shorter_ns = reading->pauses_ns[i];
            reading->pauses_ns[i] = pause_ns;
            pause_ns = shorter_ns;
        }
    }
}

/* Takes a run from its end. False when it is no use to go further back. */
static bool read_run(void *context, const Track__TimelineRun *run)
{
    reading_t *reading = context;
    if (run->missed_after > 0 || run->n_rows != run->n_deltas) {
        return false;
    }
    uint64_t at_ns = run->start_ns;
    for (size_t i = 0; i < run->n_deltas; i++) {
        at_ns += run->unit_ns * run->deltas[i];
    }
    for (size_t i = run->n_rows; i-- > 0; at_ns -= run->unit_ns * run->deltas[i]) {
        launch_t launch = {.at_unix_ns = process_unix_ns(reading->walk->process, at_ns)};
        if (launch.at_unix_ns < reading->moments.from_unix_ns ||
            BUFFER_COUNT(&reading->kept, launch_t) == reading->limit) {
            return false;
        }
        bool is_selected =
            launch.at_unix_ns > 0 && launch.at_unix_ns <= reading->moments.to_unix_ns;
        if (is_selected) {
            note_pause(reading, at_ns);
        }
        const known_row_t *row = bsearch(&(known_row_t){.number = run->rows[i]}, reading->rows,
                                         reading->row_count, sizeof *row, by_number);
        series_t *series = row ? &reading->times.series[row->series] : NULL;
        if (!series || series->first == 0) {
            continue;
        }
        series->first--;
        if (is_selected) {
            launch.series = row->series;
            series->count++;
            buffer_append(&reading->kept, &launch, sizeof launch);
            require_memory(!reading->kept.failed);
        }
    }
    return true;
}

static int by_time(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* Only where threads share a kernel are its times out of order. */
static void sort_times(series_t *series)
{
    for (size_t i = 1; i < series->count; i++) {
        if (series->at_unix_ns[i] < series->at_unix_ns[i - 1]) {
            qsort(series->at_unix_ns, series->count, sizeof(int64_t), by_time);
            return;
        }
    }
}

static launch_times_t keep_series(reading_t *reading, arena_t *arena)
{
    launch_times_t *times = &reading->times;
    for (series_t *series = times->series; series < times->series + times->count; series++) {
        series->at_unix_ns = ARENA_ARRAY(arena, int64_t, series->count);
        series->count = 0;
    }
    for (size_t i = BUFFER_COUNT(&reading->kept, launch_t); i-- > 0;) {
        launch_t launch = BUFFER_ITEMS(&reading->kept, launch_t)[i];
        series_t *series = &times->series[launch.series];
        series->at_unix_ns[series->count++] = launch.at_unix_ns;
    }
    size_t kept = 0;
    for (series_t *series = times->series; series < times->series + times->count; series++) {
        if (series->count >= SERIES_LAUNCHES_MIN) {
            sort_times(series);
            series->kernel = arena_text(arena, series->kernel);
            times->series[kept++] = *series;
        }
    }
    return (launch_times_t){arena_copy(arena, times->series, kept * sizeof(series_t)), kept,
                            (double)reading->pauses_ns[PAUSES - 1]};
}

launch_times_t launch_times_read(walk_t *walk, size_t limit)
{
    if (walk->process->progress->timeline_launches < SERIES_LAUNCHES_MIN) {
        return (launch_times_t){0};
    }
    reading_t reading = {
        .walk = walk, .moments = selected_moments(walk->query->selection), .limit = limit};
    read_rows(&reading, &walk->definitions.arena);
    newest_runs_read(walk->query->reader.transaction, walk->session->number, walk->process->number,
                     read_run, &reading);
    launch_times_t times = keep_series(&reading, &walk->query->arena);
    buffer_free(&reading.kept);
    return times;
}
