/* What happens around each launch. */
#include "shim/gpu/cuda/arguments.h"
#include "shim/gpu/cuda/entry_points.h"
#include "shim/gpu/cuda/flight/progress.h"
#include "shim/gpu/cuda/graphs/captured_gemms.h"
#include "shim/gpu/cuda/graphs/graphs.h"
#include "shim/gpu/cuda/names.h"
#include "shim/gpu/cuda/stamps/stamps.h"
#include "shim/gpu/cuda/stream_context.h"
#include "shim/gpu/cuda/timing.h"
#include "shim/host/lock.h"
#include "shim/host/problems.h"
#include "shim/host/settings.h"
#include "shim/python/operators.h"
#include "shim/record/gemms.h"
#include "shim/record/labels.h"
#include "shim/record/launch_cache.h"
#include "shim/record/sampling/sampler.h"
#include "shim/send/sender.h"

typedef struct {
    launch_key_t key;
    CUstream stream;
    tally_t *tally;
    context_t *context; /* NULL when out of memory, or captured */
    sample_t *sample;
    uint32_t phase;
    bool is_graph;
    bool captured;
    bool resolved; /* `tally` is settled */
} launch_t;

static THREAD_LOCAL const void *last_launched;

static void remember(launch_t *launch, const function_t *function)
{
    row_key_t key = {.call_site = launch->key.call_site, .device = launch->context->device->number};
    if (function && function->recorded && launch->context->gate) {
        key.parameter_bytes = arguments_size((CUfunction)launch->key.handle);
    }
    row_t *row = NULL;
    bool has_room = true;
    shim_lock();
    key.label = labels_resolve_locked(launch->key.label);
    if (launch->is_graph) {
        has_room = graphs_replay_row_locked((CUgraphExec)launch->key.handle, key, &row);
    } else if (function->recorded) {
        key.function = function->number;
        key.shape = launch->key.shape;
        key.gemm = launch->key.gemm;
        row = rows_intern(key, function->history, function->collective);
        has_room = row != NULL;
    }
    const known_launch_t *known =
        has_room ? launch_cache_remember(&launch->key, row, launch->context) : NULL;
    shim_unlock();
    launch->resolved = known != NULL;
    launch->tally = known ? known->tally : NULL;
}

/* A handle that is new may be invalid, and its first launch may load or upload it. So it is neither
 * asked about nor timed until the driver has accepted it. */
RARE static void resolve_before_launch(launch_t *launch)
{
    sender_start();
    launch->context = contexts_get((CUcontext)launch->key.context, launch->stream);
    if (!launch->context || !launch->key.handle || !launch_cache_prepare()) {
        return;
    }
    timing_prepare(launch->context, launch->stream);
    const function_t *function = launch->is_graph ? NULL : functions_find(launch->key.handle);
    if (function || (launch->is_graph && graphs_was_launched((CUgraphExec)launch->key.handle))) {
        remember(launch, function);
    }
}

RARE static void resolve_after_launch(launch_t *launch)
{
    if (launch->context && launch_cache_prepare()) {
        const function_t *function =
            launch->is_graph ? NULL : cuda_function_of((CUfunction)launch->key.handle);
        if (function || (launch->is_graph && graphs_note_launch((CUgraphExec)launch->key.handle))) {
            remember(launch, function);
        }
    }
    if (!launch->resolved) {
        problem_count(PROBLEM_LAUNCHES_DROPPED, 1, "out of memory");
    }
}

RARE static void find_call_site(launch_t *launch)
{
    const function_t *function = launch->is_graph ? NULL : functions_find(launch->key.handle);
    if (!function || function->recorded) {
        launch->key.call_site = (uint16_t)operators_call_site(function, launch->key.label);
    }
}

/* Member by member, because an initialiser of this size becomes a slow string instruction. */
HOT void describe(launch_t *launch, const void *handle, shape_t shape, bool is_graph)
{
    launch->key = launch_key_of(handle, NULL, shape, labels_own_key());
    launch->tally = NULL;
    launch->context = NULL;
    launch->sample = NULL;
    launch->is_graph = is_graph;
    launch->captured = launch->resolved = false;
}

/* Finds the launch's tally, unless it is captured or its handle is new. */
HOT void identify(launch_t *launch, const call_t *call, CUstream stream)
{
    launch->stream = stream_meant(call, stream);
    launch->captured = !stream_context(launch->stream, (CUcontext *)&launch->key.context);
    if (UNLIKELY(own_gemm) && !launch->is_graph) {
        launch->key.words[3] |= (uint64_t)own_gemm << 48;
        own_gemm |= LATER_IN_GEMM;
    }
    if (UNLIKELY(launch->captured)) {
        return;
    }
    if (UNLIKELY(settings.captures & CAPTURE_CALLSITES)) {
        find_call_site(launch);
    }
    const known_launch_t *known = launch_cache_find(&launch->key);
    if (LIKELY(known)) {
        launch->resolved = true;
        launch->tally = known->tally;
        launch->context = known->context_state;
    } else {
        resolve_before_launch(launch);
    }
}

RARE static void begin_timing(launch_t *launch, const CUlaunchConfig *config,
                              void *const *arguments, bool follows_another)
{
    timed_work_t work = !launch->is_graph && stamps_suit(config) ? WORK_PLAIN_KERNEL : WORK_OTHER;
    launch->sample = timing_begin(launch->context, launch->stream, launch->tally, work);
    if (launch->sample && !launch->is_graph) {
        launch->sample->is_cold = follows_another;
        if (settings.captures & CAPTURE_ARGUMENTS) {
            arguments_capture(launch->sample, (CUfunction)launch->key.handle, arguments);
        }
    }
}

/* `config` is NULL for a call that has none. */
HOT void begin(launch_t *launch, const CUlaunchConfig *config, void *const *arguments)
{
    if (LIKELY(launch->tally) && UNLIKELY(sampler_is_due(launch->tally))) {
        begin_timing(launch, config, arguments, last_launched != launch->key.handle);
    }
    launch->phase = LIKELY(launch->context) ? launch->context->pool.phase : 0;
}

HOT CUresult end(launch_t *launch, CUresult result)
{
    if (UNLIKELY(launch->sample)) {
        timing_end(launch->sample, result == CUDA_SUCCESS);
    } else if (LIKELY(launch->context)) {
        samples_check_overlap(&launch->context->pool, launch->stream, launch->phase);
    }
    if (UNLIKELY(result != CUDA_SUCCESS || launch->captured)) {
        if (result == CUDA_SUCCESS && launch->key.gemm) {
            captured_gemms_note(launch->stream, (CUfunction)launch->key.handle, launch->key.gemm);
        }
        return result;
    }
    last_launched = launch->key.handle;
    if (UNLIKELY(!launch->resolved)) {
        resolve_after_launch(launch);
    }
    if (LIKELY(launch->tally)) {
        progress_count(launch->tally, launch->context, (CUcontext)launch->key.context,
                       launch->stream, launch->is_graph ? REPLAY_COST : LAUNCH_COST);
    }
    return result;
}

HANDLER(launch_kernel)
{
    launch_t launch;
    describe(&launch, function, (shape_t){{gx, gy, gz}, {bx, by, bz}}, false);
    identify(&launch, call, stream);
    begin(&launch, NULL, params);
    return end(&launch, FORWARD(launch_kernel));
}

HANDLER(launch_cooperative)
{
    launch_t launch;
    describe(&launch, function, (shape_t){{gx, gy, gz}, {bx, by, bz}}, false);
    identify(&launch, call, stream);
    begin(&launch, NULL, params);
    return end(&launch, FORWARD(launch_cooperative));
}

HANDLER(launch_kernel_ex)
{
    if (UNLIKELY(!config)) {
        return FORWARD(launch_kernel_ex);
    }
    launch_t launch;
    describe(&launch, function, SHAPE_OF(config), false);
    identify(&launch, call, config->hStream);
    begin(&launch, config, params);
    return end(&launch, FORWARD(launch_kernel_ex));
}

HANDLER(graph_launch)
{
    launch_t launch;
    describe(&launch, exec, (shape_t){0}, true);
    identify(&launch, call, stream);
    if (launch.captured) {
        return FORWARD(graph_launch);
    }
    launch.phase = launch.context ? launch.context->pool.phase : 0;
    if (graphs_launch_twin(exec, launch.context, launch.stream, launch.tally)) {
        return end(&launch, CUDA_SUCCESS);
    }
    begin(&launch, NULL, NULL);
    CUresult result = end(&launch, FORWARD(graph_launch));
    if (result == CUDA_SUCCESS && launch.tally && replays_row_is_shared(launch.tally->row)) {
        graphs_count_shared(exec, launch.tally->row);
    }
    return result;
}

static CUresult uncounted(CUresult result)
{
    if (result == CUDA_SUCCESS) {
        wrappers_report_gap("cuLaunch, cuLaunchGrid or cuLaunchCooperativeKernelMultiDevice");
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
