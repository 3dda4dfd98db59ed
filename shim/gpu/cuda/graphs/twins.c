#include "shim/gpu/cuda/graphs/twins.h"

#include "proto/base/system.h"
#include "shim/gpu/cuda/contexts.h"
#include "shim/gpu/cuda/flight/errors.h"
#include "shim/gpu/cuda/flight/progress.h"
#include "shim/gpu/cuda/graphs/twin.h"
#include "shim/host/debug.h"
#include "shim/host/lock.h"
#include "shim/host/settings.h"
#include "shim/record/pending.h"
#include "shim/record/sampling/sampler.h"

/* Measured: what a stamp adds to a replay, and an update to its launch. */
enum { STAMP_COST_NS = 1000, UPDATE_COST_NS = 1500 };

/* About 2,000 nodes. The upload of 3,000 fits in a stream's queue, and that of 5,000 does not. */
enum { SMALL_TWIN_SIZE = 16 << 20 };

_Atomic unsigned twins_in_flight;

twin_t *twins;

/* Under shim_lock. A twin that has landed with an error no longer knows its rows. */
static bool open_nodes_are_final;

/* With --capture progress, every replay is the twin's, even behind its own last one. Only the
 * stamps of the last of those become samples. */
static bool may_follow_itself(const twin_t *twin, const exec_t *exec)
{
    return settings.captures & CAPTURE_PROGRESS && twin->state == FLYING && twin->row &&
           twin->replay == exec->replay && twin->user_objects == exec->user_objects;
}

twin_t *twins_claim_locked(exec_t *exec, const tally_t *tally)
{
    twin_t *twin = exec->twin;
    if (twin && twin->site->context != exec->context) {
        execs_retire_twin_locked(exec);
        return NULL;
    }
    exec->wants_twin = !twin && twin_builds_are_affordable();
    if (twin && may_follow_itself(twin, exec)) {
        twin->state = RECLAIMED;
        twin->row = tally->row;
        twin->launches++;
        return twin;
    }
    if (!twin || twin->state != READY) {
        return NULL;
    }
    size_t updates = exec->version - twin->version;
    updates = updates < contents_count(&exec->contents) ? updates : contents_count(&exec->contents);
    uint64_t cost_ns = STAMP_COST_NS * twin->graph.stamps + UPDATE_COST_NS * updates;
    if (!twin->is_due) {
        twin->weight =
            settings.captures & CAPTURE_PROGRESS ? 1 : sampler_choose_twin(tally, cost_ns);
    }
    if (twin->weight == 0) {
        return NULL;
    }
    twin->state = CLAIMED;
    twin->row = tally->row;
    twin->replay = exec->replay;
    twin->user_objects = user_objects_share(exec->user_objects);
    return twin;
}

/* Each node is copied under the lock, since another thread may drop the params for their memory. */
static bool bring_up_to_date(twin_t *twin, exec_t *exec)
{
    bool updated = true;
    for (uint32_t index = 0; updated && twin->version != exec->version; index++) {
        shim_lock();
        size_t count = contents_count(&exec->contents);
        while (index < count &&
               (int32_t)(contents_node(&exec->contents, index)->version - twin->version) <= 0) {
            index++;
        }
        node_t node = index < count ? *contents_node(&exec->contents, index) : (node_t){0};
        node.params = node.params ? node_params_copy(node.params) : NULL;
        shim_unlock();
        if (index == count) {
            twin->version = exec->version;
        } else {
            updated = twin_graph_update(&twin->graph, index, &node, twin->site->context->handle);
        }
        free(node.params);
    }
    return updated;
}

static volatile uint64_t *stamps_of(const twin_t *twin)
{
    return (volatile uint64_t *)twin->site->stamps.host + twin->first_stamp;
}

/* While a graph is uploaded and has yet to be launched, the device is slower to start the nodes of
 * every other graph. So a twin is left to its first launch to upload, unless the host would wait
 * there for the work ahead. */
static bool needs_upload_first(const twin_t *twin, CUstream stream)
{
    return !twin->is_uploaded && twin->graph.size > SMALL_TWIN_SIZE &&
           DRIVER(cuStreamQuery, stream) != CUDA_SUCCESS;
}

bool twins_launch(twin_t *twin, exec_t *exec, CUstream stream, bool go)
{
    bool launched = false;
    bool is_put_off = false;
    bool was_flying = twin->state == RECLAIMED;
    uint64_t began_ns = monotonic_ns();
    go = go && collector_admit();
    if (go) {
        driver_visit_t visit = driver_visit(twin->site->context->handle);
        memset((void *)stamps_of(twin), 0, was_flying ? 0 : twin->graph.stamps * sizeof(uint64_t));
        is_put_off = needs_upload_first(twin, stream);
        launched = !is_put_off && bring_up_to_date(twin, exec) &&
                   DRIVER(cuGraphLaunch, twin->graph.exec, stream) == CUDA_SUCCESS;
        if (launched && !collector_has_stopped()) {
            DRIVER(cuEventRecord, twin->done, stream); /* if this fails, stamps are found missing */
        }
        driver_leave(visit);
        collector_dismiss();
    }
    bool is_flying = launched || was_flying;
    user_objects_t *unwanted = is_flying ? NULL : twin->user_objects;
    shim_lock();
    twins_in_flight += launched && !was_flying;
    twin->state = is_flying ? FLYING : READY;
    twin->user_objects = is_flying ? twin->user_objects : NULL;
    twin->row = is_flying ? twin->row : NULL;
    twin->last_row = twin->row;
    twin->stream_handle = progress_handle(stream);
    twin->used_at_ns = monotonic_ns();
    twin->launched_ns = launched ? began_ns : twin->launched_ns;
    twin->is_uploaded |= launched;
    twin->is_due = exec->wants_upload = is_put_off;
    if (go && !launched && !is_put_off) {
        execs_retire_twin_locked(exec);
    }
    shim_unlock();
    if (is_put_off) {
        collector_wake();
    }
    user_objects_release(unwanted);
    return launched;
}

twin_t *twins_pin_flying_locked(const exec_t *exec)
{
    twin_t *newest = NULL;
    for (twin_t *twin = twins; twin; twin = twin->next) {
        if (twin->serial == exec->serial && twin->state == FLYING && twin->row &&
            (!newest || twin->used_at_ns > newest->used_at_ns)) {
            newest = twin;
        }
    }
    if (newest) {
        newest->pins++;
    }
    return newest;
}

void twins_make_stream_wait(twin_t *twin, CUstream stream)
{
    if (!twin->site->context->pool.destroyed && collector_admit()) {
        DRIVER(cuStreamWaitEvent, stream, twin->done, 0);
        collector_dismiss();
    }
    shim_lock();
    twin->pins--;
    shim_unlock();
}

void twins_retire_locked(twin_t *twin)
{
    twin->is_retired = true;
    collector_wake();
}

/* What all the samples of one replay share. */
typedef struct {
    const twin_t *twin;
    uint64_t first_stamp;
    uint32_t stream;
} landing_t;

static void add_difference_locked(const landing_t *landing, uint32_t row, uint32_t from,
                                  uint32_t to, float weight, Track__TimingMethod method)
{
    const twin_t *twin = landing->twin;
    uint64_t start = stamps_of(twin)[from];
    uint64_t end = stamps_of(twin)[to];
    if (start == 0 || end < start) {
        problem_count_locked(PROBLEM_SAMPLE_DISCARDED, 1, "a stamp in a graph was not written");
    } else if (row) {
        pending_add_sample_locked(row, end - start, twin->weight * weight, method);
        pending_add_timed_launch_locked((timed_launch_t){row, end - start, method,
                                                         twin->launched_ns, landing->stream,
                                                         start - landing->first_stamp});
    }
}

static void read_stamps_locked(const twin_t *twin)
{
    const stream_t *stream = streams_find(twin->stream_handle, twin->site->context->handle);
    landing_t landing = {twin, UINT64_MAX, stream ? stream->number : 0};
    for (uint32_t i = 0; i < twin->graph.stamps; i++) {
        uint64_t stamp = stamps_of(twin)[i];
        landing.first_stamp =
            stamp > 0 && stamp < landing.first_stamp ? stamp : landing.first_stamp;
    }
    FOR_EACH(timed_node_t, timed, &twin->graph.timed) {
        if (!timed->disabled) {
            add_difference_locked(
                &landing, replays_node_row_locked(twin->replay, twin->row, timed->kernel),
                timed->before, timed->after, timed->weight,
                timed->kernel.function->collective ? TRACK__TIMING_METHOD__STAMPS_WAITING
                                                   : TRACK__TIMING_METHOD__STAMPS);
        }
    }
    add_difference_locked(&landing, twin->row->number, twin->graph.stamps - 2,
                          twin->graph.stamps - 1, 1, TRACK__TIMING_METHOD__STAMPS_ALONE);
}

void twin_land(twin_t *twin, bool abandon)
{
    shim_lock();
    uint32_t launches = twin->launches;
    bool is_ours = twin->state == FLYING;
    shim_unlock();
    CUresult result = CUDA_ERROR_NOT_FOUND;
    if (!abandon) {
        driver_visit_t visit = driver_visit(twin->site->context->handle);
        result = DRIVER(cuEventQuery, twin->done);
        driver_leave(visit);
    }
    if (result == CUDA_ERROR_NOT_READY) {
        return;
    }
    errors_note(result, NULL);
    shim_lock();
    if (!is_ours || twin->launches != launches) {
        shim_unlock();
        return;
    }
    user_objects_t *objects = twin->user_objects;
    if (twin->row && result == CUDA_SUCCESS) {
        read_stamps_locked(twin);
        twin->replays++;
    }
    twins_in_flight -= twin->row != NULL;
    twin->row = NULL;
    twin->user_objects = NULL;
    twin->state = result == CUDA_SUCCESS ? READY : CLAIMED;
    shim_unlock();
    user_objects_release(objects);
}

static bool is_flying(const twin_t *twin)
{
    shim_lock();
    bool flying = twin->state == FLYING || twin->state == RECLAIMED;
    shim_unlock();
    return flying;
}

/* The clock never goes back, so a node whose first stamp is the newer has begun and not ended. */
static const timed_node_t *only_open_node(const twin_t *twin)
{
    const timed_node_t *open = NULL;
    size_t count = 0;
    FOR_EACH(timed_node_t, timed, &twin->graph.timed) {
        if (!timed->disabled && stamps_of(twin)[timed->before] > stamps_of(twin)[timed->after]) {
            open = timed;
            count++;
        }
    }
    debug_log("a twin in state %d has %zu nodes under way", twin->state, count);
    return count == 1 ? open : NULL;
}

/* Its row, or 0. */
static uint32_t open_node_on_locked(const stream_key_t *stream)
{
    for (const twin_t *twin = twins; twin; twin = twin->next) {
        bool is_there = twin->state != CLAIMED && twin->last_row &&
                        twin->stream_handle == stream->handle &&
                        twin->site->context->handle == stream->context;
        const timed_node_t *open = is_there ? only_open_node(twin) : NULL;
        if (open) {
            return replays_node_row_locked(twin->replay, twin->last_row, open->kernel);
        }
    }
    return 0;
}

void twins_note_open_nodes(bool is_final)
{
    shim_lock();
    uint32_t last = open_nodes_are_final ? 0 : streams_count();
    open_nodes_are_final |= is_final;
    for (uint32_t number = 1; number <= last; number++) {
        stream_t *stream = streams_at(number);
        const _Atomic uint32_t *mark = stream->mark;
        if (mark && !stream->is_destroyed) {
            uint64_t reached = *mark;
            stream->open_node = reached << 32 | open_node_on_locked(streams_key(stream));
        }
    }
    shim_unlock();
}

void twins_read_in(const context_t *context)
{
    for (twin_t *twin = twins; twin; twin = twin->next) {
        if (twin->site->context == context && is_flying(twin)) {
            twin_land(twin, false);
        }
    }
}

void twin_destroy(twin_t *twin)
{
    const context_t *context = twin->site ? twin->site->context : NULL;
    bool in_driver = context && !context->pool.destroyed;
    driver_visit_t visit = in_driver ? driver_visit(context->handle) : (driver_visit_t){0};
    twin_graph_free(&twin->graph, in_driver);
    if (in_driver && twin->done) {
        DRIVER(cuEventDestroy, twin->done);
    }
    driver_leave(visit);
    free(twin);
}

void twins_destroy_retired(void)
{
    for (twin_t *twin = twins, *next; twin; twin = next) {
        next = twin->next;
        const context_t *context = twin->site->context;
        shim_lock();
        bool is_unused = twin->is_retired && twin->pins == 0 && context->pool.destroy_calls == 0 &&
                         (twin->state == READY || (twin->state == CLAIMED && !twin->row));
        if (is_unused) {
            LL_DELETE(twins, twin);
        }
        shim_unlock();
        if (is_unused) {
            twin_destroy(twin);
        }
    }
}

bool twins_do_round(twins_task_t task)
{
    bool more = false;
    for (twin_t *twin = twins; twin; twin = twin->next) {
        const context_t *context = twin->site->context;
        bool abandon = task == TWINS_ABANDON || context->pool.destroyed;
        if (is_flying(twin) && (abandon || context->pool.destroy_calls == 0)) {
            twin_land(twin, abandon);
        }
        more |= is_flying(twin);
    }
    if (task != TWINS_READ_AND_BUILD) {
        return more;
    }
    twins_destroy_retired();
    return twin_builds_upload_one() || (twin_builds_are_affordable() && twin_builds_do_one()) ||
           more;
}

void twins_reset_in_child(void)
{
    ABANDON(twins);
    twins = NULL;
    twins_in_flight = 0;
    open_nodes_are_final = false;
    twin_builds_reset_in_child();
}
