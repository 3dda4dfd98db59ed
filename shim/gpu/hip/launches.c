/* What happens around each launch. Unless it may be timed, all is done after the runtime has
 * accepted it: its handle and stream are then known to be valid. */
#include "shim/gpu/hip/entry_points.h"
#include "shim/gpu/hip/graphs.h"
#include "shim/gpu/hip/kernels.h"
#include "shim/gpu/hip/streams.h"
#include "shim/gpu/hip/timing.h"
#include "shim/host/lock.h"
#include "shim/host/problems.h"
#include "shim/host/settings.h"
#include "shim/python/operators.h"
#include "shim/record/labels.h"
#include "shim/record/sampling/sampler.h"

typedef enum { STUB, FUNCTION, GRAPH } handle_kind_t;

typedef struct {
    launch_key_t key; /* its context is NULL until it is looked up */
    void *stream;
    handle_kind_t kind;
    int ordinal;
    bool is_resolved;
    tally_t *tally;       /* NULL for a kernel that is not recorded */
    hip_device_t *device; /* these two are set if it is resolved */
} launch_t;

/* The launch in the form that takes two events. */
typedef struct {
    void **values;
    void **extra;
    size_t shared;
    uint32_t flags;
    const uint32_t *items; /* its work-items, where the host gave those */
} ext_form_t;

#define SHAPE_OF(grid, block)                                                                      \
    ((shape_t){{(grid).x, (grid).y, (grid).z}, {(block).x, (block).y, (block).z}})

HOT void describe(launch_t *launch, const call_t *call, handle_kind_t kind, const void *handle,
                  shape_t shape, void *stream)
{
    launch->key = launch_key_of(handle, NULL, shape, labels_own_key());
    launch->stream = hip_stream_meant(call, stream);
    launch->kind = kind;
    launch->is_resolved = false;
}

RARE static void find_call_site(launch_t *launch)
{
    const function_t *function = launch->kind == GRAPH ? NULL : functions_find(launch->key.handle);
    if (!function || function->recorded) {
        launch->key.call_site = (uint16_t)operators_call_site(function, launch->key.label);
    }
}

HOT void take(launch_t *launch, const known_launch_t *known)
{
    if (LIKELY(known)) {
        launch->is_resolved = true;
        launch->tally = known->tally;
        launch->device = known->context_state;
    }
}

HOT void look_up(launch_t *launch)
{
    launch->ordinal = hip_ordinal_of(launch->stream);
    launch->key.context = hip_context(launch->ordinal);
    if (UNLIKELY(settings.captures & CAPTURE_CALLSITES)) {
        find_call_site(launch);
    }
    take(launch, launch_cache_find(&launch->key));
}

/* `function` is NULL for a graph. */
static void resolve(launch_t *launch, hip_device_t *device, const function_t *function)
{
    row_key_t key = {.call_site = launch->key.call_site, .device = device->number};
    row_t *row = NULL;
    bool has_room = true;
    shim_lock();
    key.label = labels_resolve_locked(launch->key.label);
    if (!function) {
        has_room = hip_graphs_row_locked(launch->key.handle, key, &row);
    } else if (function->recorded) {
        key.function = function->number;
        key.shape = launch->key.shape;
        row = rows_intern(key, function->history, function->collective);
        has_room = row != NULL;
    }
    take(launch, has_room ? launch_cache_remember(&launch->key, row, device) : NULL);
    shim_unlock();
}

RARE static void resolve_accepted(launch_t *launch)
{
    hip_device_t *device = hip_devices_get(launch->ordinal);
    if (device && launch_cache_prepare()) {
        const function_t *function =
            launch->kind == GRAPH ? NULL
                                  : hip_function_of(launch->key.handle, launch->kind == FUNCTION);
        if (function || launch->kind == GRAPH) {
            resolve(launch, device, function);
        }
    }
    if (!launch->is_resolved) {
        problem_count(PROBLEM_LAUNCHES_DROPPED, 1, "out of memory");
    }
}

/* A new row of a known handle can be timed at once. A new handle may not be valid. */
static void resolve_if_known(launch_t *launch, hip_device_t *device)
{
    if (launch->key.handle && launch_cache_prepare()) {
        const function_t *function =
            launch->kind == GRAPH ? NULL : functions_find(launch->key.handle);
        if (function || (launch->kind == GRAPH && hip_graphs_is_known(launch->key.handle))) {
            resolve(launch, device, function);
        }
    }
}

HOT void count(launch_t *launch)
{
    if (LIKELY(!launch->key.context)) {
        if (hip_may_be_captured(launch->stream) && hip_was_captured(launch->stream)) {
            return;
        }
        look_up(launch);
    }
    if (UNLIKELY(!launch->is_resolved)) {
        resolve_accepted(launch);
    }
    if (LIKELY(launch->is_resolved && launch->tally)) {
        launch_cache_t *cache = own_launch_cache;
        if (UNLIKELY(!streams_is_own(cache, hip_stream_key(launch->stream), launch->key.context))) {
            hip_streams_switch_to(launch->device, launch->stream);
        }
        launch_cache_count_on(launch->tally, cache->stream.number);
        if (launch->kind == GRAPH && replays_row_is_shared(launch->tally->row)) {
            hip_graphs_count_shared(launch->key.handle, launch->tally->row);
        }
    }
}

/* The Ext forms check less than the others, so they get only what all would take. */
static bool has_ext_form(const launch_t *launch, const call_t *call)
{
    const shape_t *shape = &launch->key.shape;
    bool fits =
        shape->grid[0] <= INT32_MAX && shape->grid[1] <= UINT16_MAX && shape->grid[2] <= UINT16_MAX;
    for (size_t i = 0; i < 3; i++) {
        uint64_t items = (uint64_t)shape->grid[i] * shape->block[i];
        fits = fits && items > 0 && items <= UINT32_MAX;
    }
    /* Another tool that stands between the shim and the runtime must still see the launch. */
    return fits && runtime_holds(call->target) &&
           (launch->kind == STUB ? runtime.hipExtLaunchKernel != NULL
                                 : runtime.hipExtModuleLaunchKernel != NULL);
}

static bool launch_with_events(const launch_t *launch, const ext_form_t *form,
                               const sample_t *sample)
{
    const uint32_t *grid = launch->key.shape.grid;
    const uint32_t *block = launch->key.shape.block;
    void *stream = hip_stream_as_passed(launch->stream);
    if (launch->kind == STUB) {
        return ASK(hipExtLaunchKernel, launch->key.handle, (dim3){grid[0], grid[1], grid[2]},
                   (dim3){block[0], block[1], block[2]}, form->values, form->shared, stream,
                   sample->start, sample->end, (int)form->flags);
    }
    uint32_t whole[] = {grid[0] * block[0], grid[1] * block[1], grid[2] * block[2]};
    const uint32_t *items = form->items ? form->items : whole;
    return ASK(hipExtModuleLaunchKernel, (void *)launch->key.handle, items[0], items[1], items[2],
               block[0], block[1], block[2], form->shared, stream, form->values, form->extra,
               sample->start, sample->end, form->flags);
}

typedef struct {
    hip_device_t *device; /* NULL if nothing on it can be under way yet */
    sample_t *sample;
    uint32_t phase;
    bool is_launched; /* by the shim, with the sample's events */
} timed_t;

/* If the Ext form fails, the host's own call follows, and gives the host's own error. */
RARE static timed_t begin_timed(launch_t *launch, const call_t *call, const ext_form_t *form)
{
    timed_t timed = {0};
    if (!hip_will_run(launch->stream)) {
        return timed;
    }
    look_up(launch);
    timed.device = hip_devices_find(launch->ordinal);
    if (!timed.device) {
        return timed;
    }
    if (!launch->is_resolved) {
        resolve_if_known(launch, timed.device);
    }
    if (launch->is_resolved && launch->tally && sampler_is_due(launch->tally)) {
        timed.sample = hip_timing_begin(timed.device, launch->stream, launch->tally);
    }
    timed.phase = timed.device->pool.phase;
    if (timed.sample) {
        timed.is_launched =
            form && has_ext_form(launch, call) && launch_with_events(launch, form, timed.sample);
        (timed.is_launched ? hip_timing_tie : hip_timing_surround)(timed.sample);
    }
    return timed;
}

RARE static int end_timed(launch_t *launch, timed_t timed, int result)
{
    if (timed.sample) {
        hip_timing_end(timed.sample, timed.is_launched, result == hipSuccess);
    } else if (timed.device) {
        samples_check_overlap(&timed.device->pool, launch->stream, timed.phase);
    }
    if (result == hipSuccess) {
        count(launch);
    }
    return result;
}

/* A handler's body. `form` is an ext_form_t *, or NULL if the launch has none. */
#define RECORD_LAUNCH(handler, kind, handle, shape, stream, form)                                  \
    launch_t launch;                                                                               \
    if (UNLIKELY(settings.timing_was_asked_for)) {                                                 \
        describe(&launch, call, kind, handle, shape, stream);                                      \
        timed_t timed = begin_timed(&launch, call, form);                                          \
        return end_timed(&launch, timed, timed.is_launched ? hipSuccess : FORWARD(handler));       \
    }                                                                                              \
    int result = FORWARD(handler);                                                                 \
    if (LIKELY(result == hipSuccess)) {                                                            \
        describe(&launch, call, kind, handle, shape, stream);                                      \
        count(&launch);                                                                            \
    }                                                                                              \
    return result

HANDLER(launch)
{
    RECORD_LAUNCH(launch, STUB, handle, SHAPE_OF(grid, block), stream,
                  (&(ext_form_t){.values = values, .shared = shared}));
}

HANDLER(launch_ext)
{
    ext_form_t form = {.values = values, .shared = shared, .flags = (uint32_t)flags};
    RECORD_LAUNCH(launch_ext, STUB, handle, SHAPE_OF(grid, block), stream,
                  start || stop ? NULL : &form);
}

HANDLER(launch_cooperative)
{
    RECORD_LAUNCH(launch_cooperative, STUB, handle, SHAPE_OF(grid, block), stream, NULL);
}

HANDLER(launch_config)
{
    if (UNLIKELY(!config)) {
        return FORWARD(launch_config);
    }
    RECORD_LAUNCH(launch_config, STUB, handle, SHAPE_OF(config->gridDim, config->blockDim),
                  config->stream, NULL);
}

HANDLER(module_launch)
{
    RECORD_LAUNCH(module_launch, FUNCTION, handle, ((shape_t){{gx, gy, gz}, {bx, by, bz}}), stream,
                  (&(ext_form_t){.values = values, .extra = extra, .shared = shared}));
}

HANDLER(module_launch_cooperative)
{
    RECORD_LAUNCH(module_launch_cooperative, FUNCTION, handle,
                  ((shape_t){{gx, gy, gz}, {bx, by, bz}}), stream, NULL);
}

HANDLER(module_launch_config)
{
    if (UNLIKELY(!config)) {
        return FORWARD(module_launch_config);
    }
    shape_t shape = {{config->gridDimX, config->gridDimY, config->gridDimZ},
                     {config->blockDimX, config->blockDimY, config->blockDimZ}};
    RECORD_LAUNCH(module_launch_config, FUNCTION, handle, shape, config->hStream, NULL);
}

HOT uint32_t blocks_for(uint32_t items, uint32_t block)
{
    return block ? items / block + (items % block != 0) : 0;
}

/* These two take work-items, and the last block may be a partial one. */
#define RECORD_LAUNCH_OF_ITEMS(handler, launch_flags)                                              \
    shape_t shape = {{blocks_for(items_x, bx), blocks_for(items_y, by), blocks_for(items_z, bz)},  \
                     {bx, by, bz}};                                                                \
    ext_form_t form = {values, extra, shared, launch_flags,                                        \
                       (uint32_t[]){items_x, items_y, items_z}};                                   \
    RECORD_LAUNCH(handler, FUNCTION, handle, shape, stream, start || stop ? NULL : &form)

HANDLER(module_launch_ext)
{
    RECORD_LAUNCH_OF_ITEMS(module_launch_ext, flags);
}

HANDLER(module_launch_hcc)
{
    RECORD_LAUNCH_OF_ITEMS(module_launch_hcc, 0);
}

HANDLER(graph_launch)
{
    RECORD_LAUNCH(graph_launch, GRAPH, exec, (shape_t){0}, stream, NULL);
}

static int report_gap(int result, const char *call)
{
    if (result == hipSuccess) {
        wrappers_report_gap(call);
    }
    return result;
}

HANDLER(launch_by_pointer)
{
    return report_gap(FORWARD(launch_by_pointer), "hipLaunchByPtr");
}

HANDLER(launch_on_many)
{
    return report_gap(FORWARD(launch_on_many), "a HIP launch on several devices at once");
}
