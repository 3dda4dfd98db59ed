#include "shim/gpu/cuda/stamps/references.h"

#include "proto/rounds.h"
#include "shim/gpu/cuda/brackets.h"
#include "shim/gpu/cuda/flight/progress.h"
#include "shim/gpu/cuda/stamps/proton.h"
#include "shim/host/problems.h"

enum { FIRST_REFERENCES = 6, SAMPLES_PER_REFERENCE = 8 };

/* A reference that is later than this has waited for other streams' kernels. */
enum { DRIFT_MAX_NS = 1500 };

/* Any launch starts up to this much later than the quick ones. */
enum { JITTER_NS = 400 };

static void start_anew(references_t *references)
{
    references->owed = FIRST_REFERENCES;
    references->generation++;
}

/* With more streams than there is room for, they take turns. */
static references_t *references_of(context_t *context, const void *stream)
{
    for (size_t i = 0; i < REFERENCED_STREAMS_MAX; i++) {
        if (context->references[i].stream == stream) {
            return &context->references[i];
        }
    }
    references_t *oldest =
        &context->references[context->referenced_streams++ % REFERENCED_STREAMS_MAX];
    oldest->stream = stream;
    start_anew(oldest);
    return oldest;
}

/* A stream that is new changes the drift of them all, and so does Proton's tracing. */
static void add_to_owed(references_t *references)
{
    uint32_t changes = streams_count() + proton_switches();
    if (references->changes != changes) {
        references->changes = changes;
        start_anew(references);
    } else if (references->owed == 0 && ++references->samples % SAMPLES_PER_REFERENCE == 0) {
        references->owed = 1;
    }
}

static bool queue_reference(context_t *context, CUstream stream, Track__TimingMethod method,
                            references_t *references)
{
    sample_t *sample = brackets_open(context, stream, NULL, method, true);
    if (!sample) {
        return false;
    }
    sample->kind = SAMPLE_REFERENCE;
    sample->references = references;
    sample->references_generation = references->generation;
    closing_t closing = brackets_close(sample, brackets_launch_empty(context, stream, false));
    /* The launch that it was for then goes untimed. */
    if (closing == CLOSED_AFTER_STALL) {
        problem_count(PROBLEM_SAMPLE_DISCARDED, 1, NULL);
    }
    return closing == CLOSED_IN_TIME;
}

sample_t *references_open_sample(context_t *context, CUstream stream, row_t *row,
                                 Track__TimingMethod method)
{
    references_t *references = references_of(context, progress_handle(stream));
    add_to_owed(references);
    uint8_t ahead = references->owed;
    for (; references->owed > 0; references->owed--) {
        if (!queue_reference(context, stream, method, references)) {
            return NULL;
        }
    }
    sample_t *sample = brackets_open(context, stream, row, method, context->has_stamps);
    if (sample) {
        sample->references = references;
        sample->references_ahead = ahead;
    }
    return sample;
}

/* The median of the references that were on time. Other work can make most of them late, and now
 * and then one is early. So lateness counts from the third fastest of a full set, or the fastest of
 * a few. It sorts them. */
static uint32_t on_time_ns(uint64_t *raw_ns, size_t count)
{
    rounds_sort(raw_ns, count);
    uint64_t latest_ns = raw_ns[count < 4 ? 0 : (count - 4) / 5] + JITTER_NS;
    while (raw_ns[count - 1] > latest_ns) {
        count--;
    }
    return (uint32_t)raw_ns[(count - 1) / 2];
}

void references_record(const sample_t *sample, uint64_t raw_ns)
{
    references_t *references = sample->references;
    uint32_t usual_ns = context_of(sample->pool)->device->reference_ns;
    if (raw_ns > usual_ns + DRIFT_MAX_NS) {
        return;
    }
    if (references->generation_taken != sample->references_generation) {
        references->generation_taken = sample->references_generation;
        references->taken = 0;
    }
    uint32_t earlier = references->taken++; /* which can wrap in a long job */
    references->recent_ns[earlier % REFERENCES_KEPT] = (uint32_t)raw_ns;
    uint64_t recent_ns[REFERENCES_KEPT];
    size_t count = earlier < REFERENCES_KEPT ? earlier + 1 : REFERENCES_KEPT;
    for (size_t i = 0; i < count; i++) {
        recent_ns[i] = references->recent_ns[i];
    }
    references->drift_ns = (int32_t)on_time_ns(recent_ns, count) - (int32_t)usual_ns;
}

int32_t references_drift_ns(const sample_t *sample)
{
    return ((const references_t *)sample->references)->drift_ns;
}
