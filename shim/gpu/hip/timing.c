#include "shim/gpu/hip/timing.h"

#include "shim/gpu/hip/streams.h"
#include "shim/gpu/hip/waits.h"
#include "shim/host/problems.h"
#include "shim/record/sampling/sampler.h"

/* Without that flag, which older runtimes refuse, each event flushes the caches. */
static bool create(void **event)
{
    return ASK(hipEventCreateWithFlags, event, hipEventDisableSystemFence) ||
           ASK(hipEventCreateWithFlags, event, 0);
}

static bool record(void *event, void *stream)
{
    return ASK(hipEventRecord, event, hip_stream_as_passed(stream));
}

static bool is_capturing(void *stream)
{
    int status = hipStreamCaptureStatusNone;
    return !ASK(hipStreamIsCapturing, stream, &status) || status != hipStreamCaptureStatusNone;
}

/* These three run on the collector's thread, whose last error is its own, or before a reset. */
static event_state_t query(void *event)
{
    int result = runtime.hipEventQuery(event);
    if (result == hipSuccess || result == hipErrorNotReady) {
        return result == hipSuccess ? EVENT_REACHED : EVENT_PENDING;
    }
    return hip_note_failure(result, NULL) ? EVENT_FATAL : EVENT_FAILED;
}

static bool elapsed(float *ms, void *start, void *end)
{
    return runtime.hipEventElapsedTime(ms, start, end) == hipSuccess;
}

static void visit(sample_pool_t *pool, void (*read)(sample_pool_t *pool))
{
    int mode = hipStreamCaptureModeRelaxed;
    runtime.hipThreadExchangeStreamCaptureMode(&mode);
    read(pool);
    runtime.hipThreadExchangeStreamCaptureMode(&mode);
}

const event_driver_t HIP_EVENTS = {.create = create,
                                   .record = record,
                                   .query = query,
                                   .elapsed = elapsed,
                                   .is_capturing = is_capturing,
                                   .visit = visit};

static const char *obstacle_on(const hip_device_t *device)
{
    if (!runtime.hipEventQuery || !runtime.hipEventElapsedTime ||
        !runtime.hipThreadExchangeStreamCaptureMode) {
        return "this HIP runtime is too old";
    }
    /* An event belongs to the device that is current when it is made. */
    if (device->ordinal != hip_ordinal_of(LEGACY_STREAM)) {
        return "its stream is not on the current device";
    }
    if (runtime_keeps_error()) {
        return "the program has not read an earlier error with hipGetLastError";
    }
    return collector_start(&HIP_EVENTS) || collector_has_stopped() ? NULL
                                                                   : "no thread could be started";
}

sample_t *hip_timing_begin(hip_device_t *device, void *stream, tally_t *tally)
{
    float weight = sampler_choose(tally);
    if (weight == 0) {
        return NULL;
    }
    const char *obstacle = obstacle_on(device);
    sample_t *sample = NULL;
    if (!obstacle && samples_claim(&device->pool)) {
        sample = samples_open(&device->pool, stream, tally->row,
                              tally->row->collective ? TRACK__TIMING_METHOD__WAITING
                                                     : TRACK__TIMING_METHOD__PLAIN_EVENTS);
        if (!sample) {
            samples_release(&device->pool);
        }
        if (!sample && !collector_has_stopped()) {
            obstacle = "2,048 samples are under way, or the runtime gave no event";
        }
    }
    if (obstacle) {
        problem_count(PROBLEM_NOT_TIMED_SAFELY, 1, obstacle);
    }
    if (sample) {
        sample->weight = weight;
    } else {
        sampler_carry(tally, weight);
    }
    return sample;
}

void hip_timing_surround(sample_t *sample)
{
    samples_record(sample, sample->start);
}

void hip_timing_tie(sample_t *sample)
{
    if (!sample->row->collective) {
        sample->method = TRACK__TIMING_METHOD__TIMESTAMPS;
    }
}

void hip_timing_end(sample_t *sample, bool is_tied, bool succeeded)
{
    sample_pool_t *pool = sample->pool;
    sampler_charge(sample->row, USUAL_SAMPLE_COST_NS);
    /* After a failure, any call could hide it from hipGetLastError. */
    if (succeeded && !is_tied) {
        samples_record(sample, sample->end);
    }
    samples_close(sample, succeeded);
    samples_release(pool);
}
