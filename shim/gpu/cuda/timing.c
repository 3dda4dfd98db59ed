#include "shim/gpu/cuda/timing.h"

#include "proto/base/system.h"
#include "shim/gpu/cuda/calibration.h"
#include "shim/host/problems.h"
#include "shim/host/settings.h"
#include "shim/record/sampler.h"

static bool claim(context_t *context)
{
    return !atomic_exchange(&context->claimed, true);
}

/* The legacy stream cannot be touched while a stream that it would wait for is being captured. */
static bool is_usable(CUstream stream)
{
    int status = CU_STREAM_CAPTURE_STATUS_NONE;
    return DRIVER(cuStreamIsCapturing, stream, &status) == CUDA_SUCCESS &&
           status == CU_STREAM_CAPTURE_STATUS_NONE;
}

static sample_t *start_sample(context_t *context, CUstream stream, sample_kind_t kind, bool gated)
{
    sample_t *sample = collector_lend(context, stream, kind);
    if (!sample) {
        return NULL;
    }
    context->phase++;
    sample->began_ns = monotonic_ns();
    sample->gated = gated && gate_close(context->gate, stream);
    if (sample->gated != gated || DRIVER(cuEventRecord, sample->start, stream) != CUDA_SUCCESS) {
        sample->spoiled = true;
    }
    return sample;
}

/* Gives the sample up to the collector. False if the host was held up by the gate. */
static bool finish_sample(sample_t *sample, bool launched)
{
    context_t *context = sample->context;
    bool ended = DRIVER(cuEventRecord, sample->end, sample->stream) == CUDA_SUCCESS;
    bool stalled = false;
    if (sample->gated && !gate_open(context->gate)) {
        /* With the launch queue full the watchdog comes first, and no harm is done as long as the
         * device has yet to reach the start event. */
        driver_visit_t visit = driver_visit(context->handle);
        stalled = DRIVER(cuEventQuery, sample->start) != CUDA_ERROR_NOT_READY;
        driver_leave(visit);
    }
    if (stalled) {
        sampler_back_off(monotonic_ns() - sample->began_ns);
    }
    if (stalled || !ended) {
        sample->spoiled = true;
    }
    sample->unused = !launched;
    context->phase++;
    sample->queued = true;
    return !stalled;
}

static bool launch_empty_kernel(const context_t *context, CUstream stream)
{
    return DRIVER(cuLaunchKernel, context->empty_kernel, 1, 1, 1, 1, 1, 1, 0, stream, NULL, NULL) ==
           CUDA_SUCCESS;
}

/* False if it stalled, or ran out of events. */
static bool calibrate(context_t *context, CUstream stream)
{
    if (!calibration_begin(context)) {
        return true;
    }
    uint64_t began = monotonic_ns();
    bool going = launch_empty_kernel(context, stream); /* a first launch is never gated */
    for (int i = 0; going && i < 2 * CALIBRATION_ROUNDS; i++) {
        sample_kind_t kind = i % 2 ? SAMPLE_EMPTY_KERNEL : SAMPLE_EMPTY_PAIR;
        sample_t *sample = start_sample(context, stream, kind, true);
        going = sample && finish_sample(sample, kind == SAMPLE_EMPTY_PAIR ||
                                                    launch_empty_kernel(context, stream));
    }
    calibration_settle(context);
    if (going && context->prepared) {
        sampler_back_off(monotonic_ns() - began); /* a second try is not free */
    }
    return going;
}

/* Returns why launches here cannot be timed, or NULL. */
static const char *set_up(context_t *context)
{
    if (settings.launches_block) {
        return "CUDA_LAUNCH_BLOCKING=1 would put the host's time between the events";
    }
    if (!driver.cuThreadExchangeStreamCaptureMode || !driver.cuStreamWaitValue32 ||
        context->device->number == 0) {
        return "the driver lacks a function that timing needs";
    }
    if (!collector_start()) {
        return "no thread could be started";
    }
    context->empty_kernel = calibration_load_kernel();
    if (!context->empty_kernel) {
        return "the driver could not compile the calibration kernel's PTX";
    }
    context->gate = gate_new();
    return context->gate ? NULL : "the driver could not map a page of host memory";
}

void timing_prepare(context_t *context, CUstream stream)
{
    if (context->prepared || settings.timing == TIMING_OFF || !context->handle || !claim(context)) {
        return;
    }
    if (!context->prepared && (is_usable(stream) || !driver.cuStreamIsCapturing)) {
        driver_visit_t visit = driver_visit(context->handle);
        const char *obstacle = set_up(context);
        if (obstacle) {
            problem_count(PROBLEM_TIMING_UNAVAILABLE, 1, obstacle);
        }
        if (!obstacle) {
            calibrate(context, stream);
        }
        driver_leave(visit);
        context->prepared = true;
    }
    context->claimed = false;
}

static sample_t *start_claimed(context_t *context, CUstream stream, const row_t *row)
{
    if (!is_usable(stream)) {
        return NULL;
    }
    driver_visit_t visit = driver_visit(context->handle);
    /* Holding a collective back would hold back every rank. */
    sample_t *sample = row->collective || calibrate(context, stream)
                           ? start_sample(context, stream, SAMPLE_LAUNCH, !row->collective)
                           : NULL;
    driver_leave(visit);
    return sample;
}

sample_t *timing_begin(context_t *context, CUstream stream, tally_t *tally)
{
    float weight = sampler_choose(tally);
    if (weight == 0 || (context->prepared && !context->gate)) {
        return NULL;
    }
    sample_t *sample = NULL;
    if (context->prepared && claim(context)) {
        sample = start_claimed(context, stream, tally->row);
        context->claimed = sample != NULL;
    }
    if (sample) {
        sample->row = tally->row;
        sample->weight = weight;
    } else {
        sampler_carry(tally, weight);
    }
    return sample;
}

void timing_end(sample_t *sample, bool launched)
{
    context_t *context = sample->context;
    /* The device could have begun a graph while the host was still queueing the rest of it. */
    uint64_t held_ns = sample->row->key.kind == TRACK__ROW__KIND__GRAPH_REPLAY && sample->gated
                           ? monotonic_ns() - sample->began_ns
                           : 0;
    row_t *row = sample->row;
    finish_sample(sample, launched);
    context->claimed = false;
    sampler_charge(row, SAMPLE_COST_NS + (held_ns < NS_PER_MS ? held_ns : NS_PER_MS));
}
