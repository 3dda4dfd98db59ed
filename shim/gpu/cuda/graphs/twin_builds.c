/* Which graph gets a twin next, within the memory and the time that twins may take. */
#include "proto/base/system.h"
#include "shim/gpu/cuda/graphs/twin.h"
#include "shim/host/debug.h"
#include "shim/host/lock.h"
#include "shim/host/settings.h"
#include "shim/record/sampling/budget.h"

enum {
    STAMPS_PER_CONTEXT = 1 << 15,
    MOST_ALIKE = 64,
    FEWEST_ALIKE = 4,
    REPLAYS_FOR_A_MEDIAN = 3,
    BUILD_NS_PER_NODE = 2500, /* measured: how long it holds up the host's launches */
};

static const uint64_t IDLE_NS = 10 * NS_PER_S;

const char OUT_OF_GRAPH_MEMORY[] = "its copy does not fit in TRACK_GRAPH_MEMORY; raise that";
_Atomic bool twins_building;

static site_t *sites;
static budget_t build_budget = {.capacity_ns = 40 * NS_PER_MS, .wall_ns_per_ns = 2000};

bool twin_builds_are_affordable(void)
{
    return settings.timing == TIMING_ALL || settings.captures & CAPTURE_PROGRESS ||
           budget_balance_ns(&build_budget, monotonic_ns()) > 0;
}

static size_t room_locked(void)
{
    size_t used = execs_params_size_locked();
    for (const twin_t *twin = twins; twin; twin = twin->next) {
        used += twin->is_retired ? 0 : twin->graph.size;
    }
    return used < settings.graph_memory ? settings.graph_memory - used : 0;
}

/* The graphs with the most device time keep their twins. Every other gets a turn, for a median. */
static bool gives_way(const exec_t *holder, const exec_t *asker, uint64_t now)
{
    const twin_t *twin = holder->twin;
    return twin && (now - twin->used_at_ns > IDLE_NS ||
                    (twin->replays >= REPLAYS_FOR_A_MEDIAN &&
                     (!asker->has_been_timed || holder->device_ns < asker->device_ns / 2)));
}

static bool make_room_locked(const exec_t *asker, size_t size)
{
    uint64_t now = monotonic_ns();
    size_t within_reach = room_locked();
    for (const exec_t *exec = execs_first_locked(); exec; exec = exec->hh.next) {
        within_reach += gives_way(exec, asker, now) ? exec->twin->graph.size : 0;
    }
    while (within_reach >= size && room_locked() < size) {
        exec_t *least = NULL;
        for (exec_t *exec = execs_first_locked(); exec; exec = exec->hh.next) {
            if (gives_way(exec, asker, now) && (!least || exec->device_ns < least->device_ns)) {
                least = exec;
            }
        }
        if (!least) {
            return false;
        }
        execs_retire_twin_locked(least);
    }
    return within_reach >= size;
}

/* NULL on a failure. */
static site_t *site_of(context_t *context)
{
    site_t *site;
    LL_SEARCH_SCALAR(sites, site, context, context);
    if (!site && (site = calloc(1, sizeof *site))) {
        site->context = context;
        if (DRIVER(cuStreamCreate, &site->uploads, CU_STREAM_NON_BLOCKING) == CUDA_SUCCESS) {
            site->stamps = setup_map_memory(context->setup, STAMPS_PER_CONTEXT * sizeof(uint64_t));
        }
        LL_PREPEND(sites, site);
    }
    return site && site->stamps.host ? site : NULL;
}

/* The first gap among the site's stamps that is large enough. */
static bool place_stamps(twin_t *twin)
{
    twin->first_stamp = 0;
    for (const twin_t *other = twins; other; other = other->next) {
        if (other->site == twin->site &&
            other->first_stamp < twin->first_stamp + twin->graph.stamps) {
            twin->first_stamp = other->first_stamp + other->graph.stamps;
        }
    }
    return twin->first_stamp + twin->graph.stamps <= STAMPS_PER_CONTEXT;
}

static int by_first_stamp(const twin_t *a, const twin_t *b)
{
    return (a->first_stamp > b->first_stamp) - (a->first_stamp < b->first_stamp);
}

/* A copy of what a build needs, so that the host may change or destroy its graph meanwhile. */
typedef struct {
    CUgraphExec handle;
    uint64_t structure;
    unsigned long long flags;
    context_t *context;
    contents_t contents;
} order_t;

static exec_t *exec_of_locked(const order_t *order)
{
    exec_t *exec = execs_find_locked(order->handle);
    return exec && exec->structure == order->structure ? exec : NULL;
}

static bool is_usable(const context_t *context)
{
    return !context->pool.destroyed && context->pool.destroy_calls == 0 && context->gate;
}

static bool take_order(order_t *order, twin_t *twin)
{
    exec_t *best = NULL;
    shim_lock();
    for (exec_t *exec = execs_first_locked(); exec; exec = exec->hh.next) {
        if (exec->wants_twin && exec->context &&
            (!best || (!exec->has_been_timed && best->has_been_timed) ||
             (exec->has_been_timed == best->has_been_timed && exec->device_ns > best->device_ns))) {
            best = exec;
        }
    }
    bool taken = best && is_usable(best->context);
    if (taken) {
        *order = (order_t){best->handle, best->structure, best->flags, best->context,
                           contents_copy(&best->contents)};
        twin->serial = best->serial;
        twin->version = best->version;
        twins_building = true;
    }
    if (best) {
        best->wants_twin = false;
    }
    shim_unlock();
    return taken;
}

static const char *obstacle_of(const order_t *order)
{
    /* A node that was made anew could lose its place in a green context. */
    if (order->context->handle != order->context->setup->context) {
        return "it runs in a green context";
    }
    FOR_EACH(node_t, node, &order->contents.nodes) {
        CUcontext own = node->params ? node_params_context(node->params) : NULL;
        if (own && own != order->context->handle) {
            return "its kernels run in another context than it is launched in";
        }
    }
    return NULL;
}

/* False if it cannot be built now. If it never can, `*obstacle` says why. */
static bool plan(const order_t *order, twin_t *twin, const char **obstacle)
{
    shim_lock();
    size_t most = settings.graph_memory - execs_params_size_locked();
    shim_unlock();
    if (!order->contents.has_params ||
        !twin_graph_plan(&twin->graph, &order->contents,
                         settings.captures & CAPTURE_PROGRESS ? SIZE_MAX : MOST_ALIKE) ||
        (twin->graph.size > most &&
         !twin_graph_plan(&twin->graph, &order->contents, FEWEST_ALIKE))) {
        return false;
    }
    *obstacle = twin->graph.timed.length == 0 ? NOT_TIMING
                : twin->graph.size > most     ? OUT_OF_GRAPH_MEMORY
                                              : obstacle_of(order);
    shim_lock();
    const exec_t *exec = *obstacle ? NULL : exec_of_locked(order);
    bool has_room = exec && make_room_locked(exec, twin->graph.size);
    shim_unlock();
    twins_destroy_retired();
    return has_room;
}

static bool build(const order_t *order, twin_t *twin, const char **obstacle)
{
    driver_visit_t visit = driver_visit(order->context->handle);
    twin->site = site_of(order->context);
    bool has_place = twin->site && place_stamps(twin);
    bool built =
        has_place &&
        twin_graph_build(&twin->graph, &order->contents, order->flags, order->context->setup,
                         twin->site->stamps.device + twin->first_stamp * sizeof(uint64_t)) &&
        DRIVER(cuEventCreate, &twin->done, CU_EVENT_DISABLE_TIMING) == CUDA_SUCCESS;
    driver_leave(visit);
    size_t nodes = contents_count(&order->contents) + twin->graph.stamps;
    budget_spend(&build_budget, has_place ? BUILD_NS_PER_NODE * nodes : 0, monotonic_ns());
    if (!built && (has_place || !twin->site)) {
        *obstacle = "the driver refused its twin";
    }
    debug_log("a twin of %zu nodes, %u of them stamps: %s", nodes, twin->graph.stamps,
              built ? "built" : "not built");
    return built;
}

bool twin_builds_do_one(void)
{
    order_t order;
    twin_t *twin = calloc(1, sizeof *twin);
    if (!twin || !take_order(&order, twin)) {
        free(twin);
        return false;
    }
    const char *obstacle = NULL;
    bool built = plan(&order, twin, &obstacle) && build(&order, twin, &obstacle);
    shim_lock();
    exec_t *exec = exec_of_locked(&order);
    if (exec && obstacle) {
        execs_give_up_twin_locked(exec, obstacle);
    }
    if (built) {
        twin->state = READY;
        twin->is_retired = !exec;
        twin->used_at_ns = monotonic_ns();
        LL_INSERT_INORDER(twins, twin, by_first_stamp);
    }
    if (built && exec) {
        exec->twin = twin;
        exec->wants_twin = false;
        exec->has_been_timed = true;
    }
    shim_unlock();
    if (!built) {
        twin_destroy(twin);
    }
    contents_free(&order.contents);
    twins_building = false;
    return true;
}

static twin_t *take_upload(void)
{
    twin_t *taken = NULL;
    shim_lock();
    for (exec_t *exec = execs_first_locked(); exec && !taken; exec = exec->hh.next) {
        twin_t *twin = exec->wants_upload ? exec->twin : NULL;
        exec->wants_upload = false;
        if (twin && twin->state == READY && !twin->is_uploaded && is_usable(twin->site->context)) {
            taken = twin;
            twin->state = CLAIMED;
            twins_building = true;
        }
    }
    shim_unlock();
    return taken;
}

bool twin_builds_upload_one(void)
{
    twin_t *twin = take_upload();
    if (!twin) {
        return false;
    }
    driver_visit_t visit = driver_visit(twin->site->context->handle);
    bool is_queued = DRIVER(cuGraphUpload, twin->graph.exec, twin->site->uploads) == CUDA_SUCCESS &&
                     DRIVER(cuEventRecord, twin->done, twin->site->uploads) == CUDA_SUCCESS;
    driver_leave(visit);
    shim_lock();
    twin->is_uploaded = true; /* after a failure, its launch finds out whether it can run */
    twin->state = is_queued ? FLYING : READY;
    shim_unlock();
    twins_building = false;
    return true;
}

void twin_builds_reset_in_child(void)
{
    ABANDON(sites);
    sites = NULL;
    twins_building = false;
}
