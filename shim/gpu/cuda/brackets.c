#include "shim/gpu/cuda/brackets.h"

#include <stdio.h>

#include "proto/base/system.h"
#include "shim/gpu/cuda/stamps/proton.h"
#include "shim/gpu/cuda/stamps/stamps.h"
#include "shim/gpu/timing/collector.h"
#include "shim/record/pending.h"
#include "shim/record/sampling/sampler.h"

void brackets_give_up(context_t *context, const char *obstacle)
{
    context->gate = NULL;
    problem_count(PROBLEM_TIMING_UNAVAILABLE, 1, obstacle);
}

/* A driver that has never taken a gate in this context will not take one later. */
bool brackets_close_gate(context_t *context, CUstream stream)
{
    CUresult result = gate_close(context->gate, stream);
    if (result != CUDA_SUCCESS && !context->prepared) {
        char obstacle[PROBLEM_DETAIL_SIZE];
        snprintf(obstacle, sizeof obstacle, "the driver refuses cuStreamWaitValue32, with error %d",
                 result);
        brackets_give_up(context, obstacle);
    }
    return result == CUDA_SUCCESS;
}

bool brackets_may_queue(const context_t *context, const row_t *row)
{
    /* Queueing a whole graph can take longer than a backlog lasts. */
    return row->key.kind != TRACK__ROW__KIND__GRAPH_REPLAY &&
           context->device->calibrated_for_backlog && !(pending_unwanted & CAN_TIME_QUEUED);
}

sample_t *brackets_open(context_t *context, CUstream stream, row_t *row, Track__TimingMethod method,
                        bool by_stamps)
{
    sample_t *sample = samples_open(&context->pool, stream, row, method);
    if (!sample) {
        return NULL;
    }
    bool needs_gate = method == TRACK__TIMING_METHOD__GATED_EVENTS;
    if (needs_gate && !by_stamps && row && brackets_may_queue(context, row)) {
        gate_watch_arrival(context->gate, stream);
    }
    sample->gated = needs_gate && brackets_close_gate(context, stream);
    if (sample->gated != needs_gate) {
        sample->spoiled = true;
    } else if (by_stamps) {
        stamps_open(sample);
    } else {
        /* What a start adds varies more right after a kernel than after another event. */
        if (method == TRACK__TIMING_METHOD__QUEUED_EVENTS) {
            samples_record(sample, sample->end);
        }
        samples_record(sample, sample->start);
    }
    return sample;
}

static bool is_unreached(const context_t *context, const sample_t *sample)
{
    if (sample->stamps) {
        return sample->stamps[OPENING_STAMP] == 0;
    }
    driver_visit_t visit = driver_visit(context->handle);
    bool unreached = DRIVER(cuEventQuery, sample->start) == CUDA_ERROR_NOT_READY;
    driver_leave(visit);
    return unreached;
}

closing_t brackets_close(sample_t *sample, bool launched)
{
    context_t *context = context_of(sample->pool);
    /* The launch may have outlasted the driver. */
    if (collector_has_stopped()) {
        if (sample->gated) {
            gate_open(context->gate);
        }
        sample->spoiled = true;
        samples_close(sample, launched);
        return CLOSED_TOO_LATE;
    }
    if (sample->stamps) {
        stamps_close(sample);
    } else {
        samples_record(sample, sample->end);
    }
    /* A gate that opens before the device gets there holds nothing back. */
    if (sample->gated && gate_is_unreached(context->gate)) {
        sample->method = TRACK__TIMING_METHOD__QUEUED_EVENTS;
    }
    /* With the launch queue full the watchdog comes first. That does no harm, and neither does
     * having no gate, as long as the device has yet to reach the start. */
    bool was_open = sample->gated ? !gate_open(context->gate)
                                  : sample->method == TRACK__TIMING_METHOD__QUEUED_EVENTS;
    bool overtaken = was_open && !is_unreached(context, sample);
    bool stalled = overtaken && sample->gated;
    if (stalled) {
        /* However long the launch took, the gate can only have added so much. */
        uint64_t held_ns = monotonic_ns() - sample->began_ns;
        sampler_back_off(held_ns < GATE_LONGEST_NS ? held_ns : GATE_LONGEST_NS);
    }
    if (overtaken) {
        sample->spoiled = true;
    }
    samples_close(sample, launched);
    return stalled ? CLOSED_AFTER_STALL : overtaken ? CLOSED_TOO_LATE : CLOSED_IN_TIME;
}

bool brackets_launch_empty(const context_t *context, CUstream stream, bool is_wide)
{
    static char parameter[WIDE_KERNEL_BYTES];
    launching_own_kernel = true;
    CUresult result =
        DRIVER(cuLaunchKernel, is_wide ? context->setup->wide_kernel : context->setup->empty_kernel,
               1, 1, 1, 1, 1, 1, 0, stream, is_wide ? (void *[]){parameter} : NULL, NULL);
    launching_own_kernel = false;
    return result == CUDA_SUCCESS;
}
