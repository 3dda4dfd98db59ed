/* What happens around each launch. */
#include "shim/cuda/entry_points.h"
#include "shim/cuda/graphs.h"
#include "shim/cuda/names.h"
#include "shim/cuda/timing.h"
#include "shim/journal.h"
#include "shim/labels.h"
#include "shim/recorder.h"
#include "shim/sampler.h"
#include "shim/sender.h"

#define HOT static inline __attribute__((always_inline))

typedef struct {
    launch_key_t key;
    CUstream stream;
    bool is_graph;
    bool captured;
    bool met; /* `tally` is settled */
    tally_t *tally;
    context_t *context; /* NULL when out of memory */
    uint32_t phase;
    sample_t *sample;
} launch_t;

/* Finds the stream's context, or that the launch only goes into a graph. */
HOT void look_at_stream(launch_t *launch)
{
    CUstream stream = launch->stream;
    CUcontext context = NULL;
    if (stream != CU_STREAM_LEGACY) { /* which cannot be captured */
        int status = CU_STREAM_CAPTURE_STATUS_NONE;
        launch->captured = DRIVER(cuStreamIsCapturing, stream, &status) == CUDA_SUCCESS &&
                           status != CU_STREAM_CAPTURE_STATUS_NONE;
        if (launch->captured) {
            return;
        }
    }
    if (stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD ||
        DRIVER(cuStreamGetCtx, stream, &context) != CUDA_SUCCESS) {
        DRIVER(cuCtxGetCurrent, &context);
    }
    launch->key.context = context;
}

static void remember(launch_t *launch, const function_t *function)
{
    row_key_t key = {.label = launch->key.label, .device = launch->context->device->number};
    row_t *row = NULL;
    bool has_room = true;
    shim_lock();
    if (launch->is_graph) {
        has_room = graphs_replay_row((CUgraphExec)launch->key.handle, key, &row);
    } else if (function->recorded) {
        key.function = function->number;
        key.shape = launch->key.shape;
        row = rows_intern(key);
        has_room = row != NULL;
        if (row && function->collective) {
            row->collective = true;
        }
    }
    const known_launch_t *known =
        has_room ? recorder_remember(&launch->key, row, launch->context) : NULL;
    shim_unlock();
    launch->met = known != NULL;
    launch->tally = known ? known->tally : NULL;
}

/* A handle that is new may be invalid, and its first launch may load or upload it. So it is neither
 * asked about nor timed until the driver has accepted it. */
static void meet_before(launch_t *launch)
{
    sender_start();
    launch->context = contexts_get((CUcontext)launch->key.context);
    if (!launch->context || !launch->key.handle || !recorder_prepare()) {
        return;
    }
    timing_prepare(launch->context, launch->stream);
    const function_t *function = launch->is_graph ? NULL : functions_find(launch->key.handle);
    if (function || (launch->is_graph && graphs_was_launched((CUgraphExec)launch->key.handle))) {
        remember(launch, function);
    }
}

static void meet_after(launch_t *launch)
{
    if (launch->context && recorder_prepare()) {
        const function_t *function =
            launch->is_graph ? NULL : cuda_function_of((CUfunction)launch->key.handle);
        if (function || (launch->is_graph && graphs_note_launch((CUgraphExec)launch->key.handle))) {
            remember(launch, function);
        }
    }
    problem_count(PROBLEM_LAUNCHES_DROPPED, !launch->met, "out of memory");
}

HOT void begin(launch_t *launch, const call_t *call, CUstream stream)
{
    CUstream default_stream = call->per_thread_stream ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
    launch->stream = stream ? stream : default_stream;
    look_at_stream(launch);
    if (launch->captured) {
        return;
    }
    launch->key.label = LOAD_RELAXED(&current_label);
    const known_launch_t *known = recorder_find(&launch->key);
    if (known) {
        launch->met = true;
        launch->tally = known->tally;
        launch->context = known->context_state;
    } else {
        meet_before(launch);
    }
    if (launch->tally && sampler_is_due(launch->tally)) {
        launch->sample = timing_begin(launch->context, launch->stream, launch->tally);
    }
    launch->phase = launch->context ? launch->context->phase : 0;
}

HOT CUresult end(launch_t *launch, CUresult result)
{
    if (launch->sample) {
        timing_end(launch->sample, result == CUDA_SUCCESS);
    } else if (launch->context) {
        /* This launch may have slipped in between another thread's two events. */
        uint32_t phase = launch->context->phase;
        if (phase != launch->phase || phase % 2 == 1) {
            collector_spoil_overlapping(launch->context, launch->stream, launch->phase, phase);
        }
    }
    if (result != CUDA_SUCCESS || launch->captured) {
        return result;
    }
    if (!launch->met) {
        meet_after(launch);
    }
    if (launch->tally) {
        recorder_count(launch->tally);
    }
    return result;
}

HANDLER(launch_kernel)
{
    launch_t launch = {.key = {.handle = function, .shape = {{gx, gy, gz}, {bx, by, bz}}}};
    begin(&launch, call, stream);
    return end(&launch, FORWARD(launch_kernel));
}

HANDLER(launch_cooperative)
{
    launch_t launch = {.key = {.handle = function, .shape = {{gx, gy, gz}, {bx, by, bz}}}};
    begin(&launch, call, stream);
    return end(&launch, FORWARD(launch_cooperative));
}

HANDLER(launch_kernel_ex)
{
    if (!config) {
        return FORWARD(launch_kernel_ex);
    }
    launch_t launch = {.key = {.handle = function, .shape = SHAPE_OF(config)}};
    begin(&launch, call, config->hStream);
    return end(&launch, FORWARD(launch_kernel_ex));
}

HANDLER(graph_launch)
{
    launch_t launch = {.key = {.handle = exec}, .is_graph = true};
    begin(&launch, call, stream);
    return end(&launch, FORWARD(graph_launch));
}

static CUresult uncounted(CUresult result)
{
    if (result == CUDA_SUCCESS) {
        problem_count(PROBLEM_COVERAGE_GAP, 1,
                      "cuLaunch, cuLaunchGrid or cuLaunchCooperativeKernelMultiDevice");
        sender_start();
    }
    return result;
}

HANDLER(launch_deprecated)
{
    return uncounted(FORWARD(launch_deprecated));
}

HANDLER(launch_grid)
{
    return uncounted(FORWARD(launch_grid));
}

HANDLER(launch_grid_async)
{
    return uncounted(FORWARD(launch_grid_async));
}

HANDLER(launch_multi_device)
{
    return uncounted(FORWARD(launch_multi_device));
}
