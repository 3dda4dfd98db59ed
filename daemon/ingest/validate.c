#include "daemon/ingest/validate.h"

#include <string.h>

#include "proto/process_identity.h"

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
