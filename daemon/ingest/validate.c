#include "daemon/ingest/validate.h"

#include <string.h>

#include "daemon/store/store.h"
#include "proto/env/process_identity.h"

enum { PAIRS_MAX = 1024, PROBLEMS_MAX = 256 };
static const float WEIGHT_MAX = 1e18F;

bool validate_hello(const Track__Hello *hello, failure_t *failure)
{
    const Track__Process *process = hello->process;
    if (hello->protocol == 0 || hello->protocol > PROTOCOL_VERSION) {
        return FAIL(failure,
                    "this daemon speaks protocol %d, not %u; restart it from the newer trackd",
                    PROTOCOL_VERSION, hello->protocol);
    }
    if (!process) {
        return true;
    }
    if (process->id.len != PROCESS_ID_SIZE) {
        return FAIL(failure, "a process id has %d bytes, not %zu", PROCESS_ID_SIZE,
                    process->id.len);
    }
    if (!process->session[0] || strlen(process->session) > SESSION_ID_MAX) {
        return FAIL(failure, "a session id has 1 to %d bytes", SESSION_ID_MAX);
    }
    if (process->label && strlen(process->label) > LABEL_MAX) {
        return FAIL(failure, "a label has at most %d bytes", LABEL_MAX);
    }
    return process->n_tags <= PAIRS_MAX ||
           FAIL(failure, "a process has at most %d tags", PAIRS_MAX);
}

static bool validate_samples(const Track__Samples *samples, failure_t *failure)
{
    size_t count = samples->n_rows;
    if (samples->n_raw_ns != count || samples->n_weights != count || samples->n_methods != count) {
        return FAIL(failure, "the columns of samples differ in length");
    }
    for (size_t i = 0; i < count; i++) {
        if (!(samples->weights[i] > 0 && samples->weights[i] < WEIGHT_MAX)) {
            return FAIL(failure, "a sample's weight is not a positive number");
        }
    }
    return true;
}

static bool has_equal_columns(const Track__TimelineRun *run)
{
    return run->n_deltas == run->n_rows && (run->n_streams == 0 || run->n_streams == run->n_rows) &&
           (run->n_durations_ns == 0 || run->n_durations_ns == run->n_rows);
}

static bool validate_definitions(const Track__Batch *batch, failure_t *failure)
{
    for (size_t i = 0; i < batch->n_labels; i++) {
        if (batch->labels[i]->parent >= batch->labels[i]->number) {
            return FAIL(failure, "a label's number is not above its parent's");
        }
        if (strlen(batch->labels[i]->name) > LABEL_MAX) {
            return FAIL(failure, "a label has at most %d bytes", LABEL_MAX);
        }
    }
    for (size_t i = 0; i < batch->n_functions; i++) {
        if (batch->functions[i]->name && strlen(batch->functions[i]->name) > KERNEL_NAME_MAX) {
            return FAIL(failure, "a kernel's name has at most %d bytes", KERNEL_NAME_MAX);
        }
    }
    for (size_t i = 0; i < batch->n_rows; i++) {
        const Track__Row *row = batch->rows[i];
        if ((row->n_grid != 0 && row->n_grid != 3) || (row->n_block != 0 && row->n_block != 3)) {
            return FAIL(failure, "a grid or a block has three dimensions, or none");
        }
    }
    for (size_t i = 0; i < batch->n_variants; i++) {
        if (!batch->variants[i]->id) {
            return FAIL(failure, "a variant has no id");
        }
    }
    for (size_t i = 0; i < batch->n_launcher_calls; i++) {
        if (batch->launcher_calls[i]->n_grid != 3) {
            return FAIL(failure, "a launcher call's grid has three dimensions");
        }
    }
    return true;
}

bool validate_batch(const Track__Batch *batch, failure_t *failure)
{
    if (batch->number == 0 || batch->number > INT64_MAX) {
        return FAIL(failure, "a batch has no number");
    }
    if (batch->counts && batch->counts->n_rows != batch->counts->n_launches) {
        return FAIL(failure, "the columns of counts differ in length");
    }
    if (batch->label_changes && batch->label_changes->n_labels != batch->label_changes->n_at_ns) {
        return FAIL(failure, "the columns of label changes differ in length");
    }
    for (size_t i = 0; i < batch->n_timeline; i++) {
        if (!has_equal_columns(batch->timeline[i])) {
            return FAIL(failure, "the columns of a timeline differ in length");
        }
    }
    if (batch->n_problems > PROBLEMS_MAX || batch->n_versions > PAIRS_MAX) {
        return FAIL(failure, "a batch has too many problems or versions");
    }
    return (!batch->samples || validate_samples(batch->samples, failure)) &&
           validate_definitions(batch, failure);
}

/* By putting it in a batch, where it would have come from. */
static bool validate_record(const Track__Snapshot__Record *record, arena_t *arena,
                            failure_t *failure)
{
    if (!fact_is_in_snapshots(record->kind)) {
        return FAIL(failure,
                    "it has records of kind %u, which this trackd does not know; upgrade trackd",
                    record->kind);
    }
    const ProtobufCMessageDescriptor *type = fact_message_type(record->kind);
    void *message = type ? protobuf_c_message_unpack(type, &arena->allocator, record->value.len,
                                                     record->value.data)
                         : NULL;
    if (type && !message) {
        return FAIL(failure, "a record is not a %s message", type->short_name);
    }
    Track__Batch batch = TRACK__BATCH__INIT;
    batch.number = 1;
    Track__Label *label = message;
    if (message && record->kind == FACT_ROW) {
        batch.rows = &((Track__StoredRow *)message)->row;
        batch.n_rows = batch.rows[0] != NULL;
    } else if (message && record->kind == FACT_LABEL) {
        batch.labels = &label;
        batch.n_labels = 1;
    } else if (record->kind == FACT_LABEL_CHANGES) {
        batch.label_changes = message;
    }
    return validate_batch(&batch, failure);
}

bool validate_snapshot(const Track__Snapshot *part, failure_t *failure)
{
    const Track__StoredProgress *progress = part->progress;
    for (size_t at = 0; progress && at < progress->n_batch_ranges; at++) {
        if (progress->n_batch_ranges % 2 != 0 ||
            (at > 0 && progress->batch_ranges[at] < progress->batch_ranges[at - 1])) {
            return FAIL(failure, "a snapshot's ranges of batches are out of order");
        }
    }
    Track__Batch shared = TRACK__BATCH__INIT;
    shared.number = 1;
    shared.n_variants = part->n_variants;
    shared.variants = part->variants;
    bool valid = validate_batch(&shared, failure);
    arena_t arena;
    arena_init(&arena);
    for (size_t i = 0; valid && i < part->n_records; i++) {
        valid = validate_record(part->records[i], &arena, failure);
    }
    arena_free(&arena);
    return valid;
}
