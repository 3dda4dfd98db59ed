#include "shim/record/pending.h"

#include "proto/base/system.h"
#include "shim/host/lock.h"

/* With a piece of all else, these keep a batch below FRAME_MAX_SIZE. */
enum {
    EVENTS_MAX_SIZE = 4 << 20,
    SAMPLES_MAX = 1 << 17,
    LABEL_CHANGES_MAX = 1 << 16,
};

static buffer_t events;
static size_t event_count;
static struct {
    buffer_t rows, raw_ns, weights, methods;
} samples;
static struct {
    buffer_t rows, steps_ns, raw_ns, methods, streams, offsets_ns;
    uint64_t first_ns, last_ns;
} timed;
static buffer_t *const TIMED_COLUMNS[] = {&timed.rows,    &timed.steps_ns, &timed.raw_ns,
                                          &timed.methods, &timed.streams,  &timed.offsets_ns};
static struct {
    buffer_t labels, at_ns;
} label_changes;

_Atomic capabilities_t pending_unwanted;

/* Release 0.1 does not know this problem, so the detail is a whole sentence. */
void pending_count_left_out(size_t count)
{
    buffer_t detail = {0};
    buffer_append_text(&detail, "the daemon is older than the shim, and cannot store ");
    capabilities_describe(pending_unwanted, &detail);
    buffer_append_text(&detail, "; restart it from the newer trackd");
    problem_count(PROBLEM_OLDER_DAEMON, count, buffer_text(&detail));
    buffer_free(&detail);
}

/* A failed append changes nothing, so the buffer can go on being used. */
static bool recovered(buffer_t *buffer)
{
    bool appended = !buffer->failed;
    buffer->failed = false;
    return appended;
}

uint32_t pending_new_event_number(void)
{
    static _Atomic uint32_t numbers_given;
    return ++numbers_given;
}

void pending_add_event(const void *piece, size_t size)
{
    shim_lock();
    bool fits = events.length + size <= EVENTS_MAX_SIZE;
    if (fits) {
        buffer_append(&events, piece, size);
    }
    if (recovered(&events) && fits) {
        event_count++;
    } else {
        problem_count_locked(PROBLEM_EVENTS_DROPPED, 1, NULL);
    }
    shim_unlock();
}

void pending_add_message(const Track__Batch *piece)
{
    buffer_t packed = {0};
    buffer_append_message(&packed, &piece->base);
    if (packed.failed) {
        problem_count(PROBLEM_EVENTS_DROPPED, 1, NULL);
    } else {
        pending_add_event(packed.data, packed.length);
    }
    buffer_free(&packed);
}

void pending_add_sample_locked(uint32_t row, uint64_t raw_ns, float weight,
                               Track__TimingMethod method)
{
    if (BUFFER_COUNT(&samples.rows, uint32_t) < SAMPLES_MAX) {
        BUFFER_PUSH(&samples.rows, uint32_t, row);
        BUFFER_PUSH(&samples.raw_ns, uint64_t, raw_ns);
        BUFFER_PUSH(&samples.weights, float, weight);
        BUFFER_PUSH(&samples.methods, uint32_t, method);
    } else {
        problem_count_locked(PROBLEM_SAMPLE_DISCARDED, 1, "too many were waiting to be sent");
    }
}

/* It has the samples' bound, so where it is full their loss has been counted. */
void pending_add_timed_launch_locked(timed_launch_t launch)
{
    if (pending_unwanted & CAN_STORE_TIMED_LAUNCHES ||
        BUFFER_COUNT(&timed.rows, uint32_t) == SAMPLES_MAX) {
        return;
    }
    if (timed.rows.length == 0) {
        timed.first_ns = timed.last_ns = launch.launched_ns;
    }
    BUFFER_PUSH(&timed.rows, uint32_t, launch.row);
    BUFFER_PUSH(&timed.steps_ns, int64_t, (int64_t)(launch.launched_ns - timed.last_ns));
    BUFFER_PUSH(&timed.raw_ns, uint64_t, launch.raw_ns);
    BUFFER_PUSH(&timed.methods, uint32_t, launch.method);
    BUFFER_PUSH(&timed.streams, uint32_t, launch.stream);
    BUFFER_PUSH(&timed.offsets_ns, uint64_t, launch.offset_ns);
    timed.last_ns = launch.launched_ns;
}

static void take_timed_launches(buffer_t *batch)
{
    Track__TimedLaunches columns = TRACK__TIMED_LAUNCHES__INIT;
    LEND_ARRAY(&columns, rows, &timed.rows);
    LEND_ARRAY(&columns, steps_ns, &timed.steps_ns);
    LEND_ARRAY(&columns, raw_ns, &timed.raw_ns);
    LEND_ARRAY(&columns, methods, &timed.methods);
    LEND_ARRAY(&columns, streams, &timed.streams);
    LEND_ARRAY(&columns, offsets_ns, &timed.offsets_ns);
    Track__TimelineRun run = TRACK__TIMELINE_RUN__INIT;
    run.start_ns = timed.first_ns;
    run.unit_ns = 1;
    run.timed = &columns;
    Track__Batch piece = TRACK__BATCH__INIT;
    piece.n_timeline = columns.n_rows > 0;
    piece.timeline = (Track__TimelineRun *[]){&run};
    for (size_t i = 0; i < COUNT_OF(TIMED_COLUMNS); i++) {
        piece.n_timeline &= !TIMED_COLUMNS[i]->failed;
    }
    buffer_append_message(batch, &piece.base);
    /* First samples come in a burst, whose memory is not needed again. */
    for (size_t i = 0; i < COUNT_OF(TIMED_COLUMNS); i++) {
        buffer_free(TIMED_COLUMNS[i]);
    }
}

static void clear_label_changes(void)
{
    buffer_clear(&label_changes.labels);
    buffer_clear(&label_changes.at_ns);
}

void pending_add_label_change(uint32_t label)
{
    /* Rows carry their own labels; only the spans in time give way. */
    if (BUFFER_COUNT(&label_changes.labels, uint32_t) == LABEL_CHANGES_MAX) {
        clear_label_changes();
        problem_count_locked(PROBLEM_LABEL_SPANS_DROPPED, LABEL_CHANGES_MAX, NULL);
    }
    BUFFER_PUSH(&label_changes.labels, uint32_t, label);
    BUFFER_PUSH(&label_changes.at_ns, uint64_t, monotonic_ns());
}

static void clear_samples(void)
{
    buffer_clear(&samples.rows);
    buffer_clear(&samples.raw_ns);
    buffer_clear(&samples.weights);
    buffer_clear(&samples.methods);
}

static void take_columns(buffer_t *batch)
{
    Track__Samples sample_columns = TRACK__SAMPLES__INIT;
    LEND_ARRAY(&sample_columns, rows, &samples.rows);
    LEND_ARRAY(&sample_columns, raw_ns, &samples.raw_ns);
    LEND_ARRAY(&sample_columns, weights, &samples.weights);
    LEND_ARRAY(&sample_columns, methods, &samples.methods);
    Track__LabelChanges label_columns = TRACK__LABEL_CHANGES__INIT;
    LEND_ARRAY(&label_columns, labels, &label_changes.labels);
    LEND_ARRAY(&label_columns, at_ns, &label_changes.at_ns);

    Track__Batch piece = TRACK__BATCH__INIT;
    if (samples.rows.failed || samples.raw_ns.failed || samples.weights.failed ||
        samples.methods.failed) {
        problem_count_locked(PROBLEM_SAMPLE_DISCARDED, sample_columns.n_rows, "out of memory");
    } else if (sample_columns.n_rows > 0) {
        piece.samples = &sample_columns;
    }
    if (label_changes.labels.failed || label_changes.at_ns.failed) {
        problem_count_locked(PROBLEM_LABEL_SPANS_DROPPED, label_columns.n_labels, "out of memory");
    } else if (label_columns.n_labels > 0) {
        piece.label_changes = &label_columns;
    }
    buffer_append_message(batch, &piece.base);
    clear_samples();
    clear_label_changes();
}

size_t pending_take(buffer_t *batch)
{
    buffer_append(batch, events.data, events.length);
    buffer_clear(&events);
    take_columns(batch);
    take_timed_launches(batch);
    size_t taken = event_count;
    event_count = 0;
    return taken;
}

bool pending_is_filling(void)
{
    return events.length > EVENTS_MAX_SIZE / 4 ||
           BUFFER_COUNT(&samples.rows, uint32_t) > SAMPLES_MAX / 4 ||
           BUFFER_COUNT(&label_changes.labels, uint32_t) > LABEL_CHANGES_MAX / 4;
}

static void count_lost(problem_kind_t kind, size_t count, const char *why)
{
    if (count > 0) {
        problem_count_locked(kind, count, why);
    }
}

void pending_abandon(const char *why)
{
    count_lost(PROBLEM_EVENTS_DROPPED, event_count, why);
    count_lost(PROBLEM_SAMPLE_DISCARDED, BUFFER_COUNT(&samples.rows, uint32_t), why);
    count_lost(PROBLEM_LABEL_SPANS_DROPPED, BUFFER_COUNT(&label_changes.labels, uint32_t), why);
    events = (buffer_t){0};
    event_count = 0;
    memset(&samples, 0, sizeof samples);
    memset(&timed, 0, sizeof timed);
    memset(&label_changes, 0, sizeof label_changes);
}

void pending_reset_in_child(void)
{
    buffer_clear(&events);
    event_count = 0;
    clear_samples();
    for (size_t i = 0; i < COUNT_OF(TIMED_COLUMNS); i++) {
        buffer_clear(TIMED_COLUMNS[i]);
    }
    clear_label_changes();
}
