/* Command lists. A launch on an immediate one counts when it is appended; one on a regular list
 * counts at each execution, until the list is reset. */
#include "shim/gpu/level_zero/entry_points.h"
#include "shim/gpu/level_zero/timing.h"
#include "shim/host/lock.h"
#include "shim/host/problems.h"
#include "shim/host/settings.h"
#include "shim/python/operators.h"
#include "shim/record/labels.h"
#include "shim/record/sampling/sampler.h"
#include "shim/send/sender.h"

static list_t *add_list(ze_handle_t handle, list_t like)
{
    list_t *list = malloc(sizeof *list);
    if (list) {
        *list = like;
    }
    return list && handles_add(&list->object, handle, LIST) ? list : NULL;
}

HANDLER(create_list)
{
    int result = FORWARD(create_list);
    if (result == ZE_SUCCESS) {
        add_list(*list, (list_t){.context = context, .device = device_described(device)});
    }
    return result;
}

HANDLER(create_immediate_list)
{
    int result = FORWARD(create_immediate_list);
    if (result == ZE_SUCCESS) {
        add_list(*list, (list_t){.context = context,
                                 .device = device_described(device),
                                 .is_immediate = true,
                                 .is_in_order = desc->flags & ZE_QUEUE_IN_ORDER});
    }
    return result;
}

HANDLER(clone_list)
{
    int result = FORWARD(clone_list);
    const list_t *source = result == ZE_SUCCESS ? handles_find(list, LIST) : NULL;
    list_t *copy =
        source ? add_list(*clone, (list_t){.context = source->context, .device = source->device})
               : NULL;
    if (copy) {
        buffer_append(&copy->appended, source->appended.data, source->appended.length);
    }
    return result;
}

HANDLER(reset_list)
{
    int result = FORWARD(reset_list);
    list_t *known = result == ZE_SUCCESS ? handles_find(list, LIST) : NULL;
    if (known) {
        buffer_clear(&known->appended);
    }
    return result;
}

RARE static tally_t *resolve(const launch_key_t *key, const function_t *function,
                             const device_t *device)
{
    sender_start();
    const known_launch_t *known = NULL;
    if (launch_cache_prepare()) {
        row_key_t row_key = {.function = function->number,
                             .device = device->number,
                             .call_site = key->call_site,
                             .shape = key->shape};
        shim_lock();
        row_key.label = labels_resolve_locked(key->label);
        row_t *row = function->recorded ? rows_intern(row_key, function->history, false) : NULL;
        known = row || !function->recorded ? launch_cache_remember(key, row, NULL) : NULL;
        shim_unlock();
    }
    if (!known) {
        problem_count(PROBLEM_LAUNCHES_DROPPED, 1, "out of memory");
    }
    return known ? known->tally : NULL;
}

/* NULL if it is not recorded. The key has the function, which outlives the kernel's handle. */
static tally_t *tally_of(const list_t *list, const appended_t *launch)
{
    launch_key_t key =
        launch_key_of(launch->function, list->device, launch->shape, labels_own_key());
    if (UNLIKELY(settings.captures & CAPTURE_CALLSITES) && launch->function->recorded) {
        key.call_site = (uint16_t)operators_call_site(launch->function, key.label);
    }
    const known_launch_t *known = launch_cache_find(&key);
    return LIKELY(known) ? known->tally : resolve(&key, launch->function, list->device);
}

/* One append, from before the driver has it until after. */
typedef struct {
    list_t *list; /* NULL if it or the kernel is not known yet */
    appended_t launch;
    tally_t *tally;
    timed_launch_t timed;
} append_t;

/* A NULL `sizes` means the kernel's own, and a NULL `groups` that only the device knows them. */
HOT shape_t shape_of(const kernel_t *kernel, const ze_dimensions_t *groups,
                     const ze_dimensions_t *sizes)
{
    const _Atomic uint32_t *own = kernel->group_size;
    groups = LIKELY(groups) ? groups : &(ze_dimensions_t){0};
    return (shape_t){{groups->x, groups->y, groups->z},
                     {sizes ? sizes->x : LOAD_RELAXED(&own[0]),
                      sizes ? sizes->y : LOAD_RELAXED(&own[1]),
                      sizes ? sizes->z : LOAD_RELAXED(&own[2])}};
}

/* The tally, if a count is all that this append needs. Nearly all are such, and this way keeps them
 * in registers. */
HOT tally_t *plain_tally(ze_handle_t list_handle, ze_handle_t kernel_handle,
                         const ze_dimensions_t *groups, const ze_dimensions_t *sizes)
{
    const list_t *list = handles_remembered(list_handle, LIST);
    const kernel_t *kernel = handles_remembered(kernel_handle, KERNEL);
    if (UNLIKELY(!list || !kernel || !list->is_immediate || list->is_capturing ||
                 settings.captures & CAPTURE_CALLSITES)) {
        return NULL;
    }
    launch_key_t key = launch_key_of(LOAD_RELAXED(&kernel->function), list->device,
                                     shape_of(kernel, groups, sizes), labels_own_key());
    const known_launch_t *known = launch_cache_find(&key);
    return LIKELY(known && known->tally && sampler_passes_over(known->tally)) ? known->tally : NULL;
}

static void describe(append_t *append, list_t *list, const kernel_t *kernel,
                     const ze_dimensions_t *groups, const ze_dimensions_t *sizes)
{
    append->list = list;
    append->launch = (appended_t){LOAD_RELAXED(&kernel->function), shape_of(kernel, groups, sizes)};
    if (list->is_immediate && !list->is_capturing) {
        append->tally = tally_of(list, &append->launch);
    }
}

/* Handles that are not known may be invalid, so they are resolved only once the driver has taken
 * them.
 */
RARE static void describe_late(append_t *append, ze_handle_t list, ze_handle_t kernel,
                               const ze_dimensions_t *groups, const ze_dimensions_t *sizes)
{
    list_t *known = handles_find(list, LIST);
    const kernel_t *found = kernel_resolve(kernel);
    if (!known) {
        problem_count(PROBLEM_COUNT_IS_A_BOUND, 1,
                      "a command list whose creation was not seen is taken for an immediate one");
        known = add_list(list, (list_t){.device = device_described(NULL), .is_immediate = true});
    }
    if (!known || !found) {
        problem_count(PROBLEM_LAUNCHES_DROPPED, 1, "out of memory");
    }
    if (known && found) {
        describe(append, known, found, groups, sizes);
    }
}

static append_t begin(ze_handle_t list, ze_handle_t kernel, const ze_dimensions_t *groups,
                      const ze_dimensions_t *sizes, ze_handle_t *event)
{
    append_t append = {0};
    list_t *known_list = handles_find(list, LIST);
    const kernel_t *known_kernel = handles_find(kernel, KERNEL);
    if (known_list && known_kernel) {
        describe(&append, known_list, known_kernel, groups, sizes);
    }
    if (append.tally && sampler_is_due(append.tally)) {
        append.timed = timed_launch_begin(append.list, append.tally, event);
    }
    return append;
}

static void count_append(const append_t *append)
{
    if (append->tally) {
        launch_cache_count(append->tally);
    } else if (append->list && !append->list->is_immediate && !append->list->is_capturing) {
        buffer_append(&append->list->appended, &append->launch, sizeof append->launch);
    }
}

/* The body of a handler that has `list`, `kernel` and `event`. */
#define APPEND(handler, groups, sizes)                                                             \
    tally_t *plain = plain_tally(list, kernel, groups, sizes);                                     \
    if (LIKELY(plain)) {                                                                           \
        int result = FORWARD(handler);                                                             \
        if (LIKELY(result == ZE_SUCCESS)) {                                                        \
            launch_cache_count(plain);                                                             \
        }                                                                                          \
        return result;                                                                             \
    }                                                                                              \
    append_t append = begin(list, kernel, groups, sizes, &event);                                  \
    int result = FORWARD(handler);                                                                 \
    int for_host = append.timed.slot ? timed_launch_end(append.timed, result) : result;            \
    if (result == ZE_SUCCESS) {                                                                    \
        if (!append.list) {                                                                        \
            describe_late(&append, list, kernel, groups, sizes);                                   \
        }                                                                                          \
        count_append(&append);                                                                     \
    }                                                                                              \
    return for_host

HANDLER(append)
{
    APPEND(append, groups, NULL);
}

HANDLER(append_with_parameters)
{
    APPEND(append_with_parameters, groups, NULL);
}

HANDLER(append_with_arguments)
{
    APPEND(append_with_arguments, &groups, &sizes);
}

HANDLER(append_indirect)
{
    APPEND(append_indirect, NULL, NULL);
}

HANDLER(append_several)
{
    int result = FORWARD(append_several);
    if (result == ZE_SUCCESS) {
        problem_count(PROBLEM_COUNT_IS_A_BOUND, 1,
                      "zeCommandListAppendLaunchMultipleKernelsIndirect");
    }
    for (uint32_t i = 0; result == ZE_SUCCESS && i < most; i++) {
        append_t append = {0};
        describe_late(&append, list, kernels[i], NULL, NULL);
        count_append(&append);
    }
    return result;
}

static int executed(int result, const ze_handle_t *lists, uint32_t count)
{
    for (uint32_t i = 0; result == ZE_SUCCESS && i < count; i++) {
        const list_t *list = handles_find(lists[i], LIST);
        if (!list) {
            continue;
        }
        if (list->appended.failed) {
            problem_count(PROBLEM_LAUNCHES_DROPPED, 1, "out of memory, for some of a command list");
        }
        FOR_EACH(appended_t, launch, &list->appended) {
            tally_t *tally = tally_of(list, launch);
            if (tally && sampler_is_due(tally)) {
                timed_launch_begin(list, tally,
                                   &(ze_handle_t){0}); /* which only says why it cannot */
            }
            if (tally) {
                launch_cache_count(tally);
            }
        }
    }
    return result;
}

HANDLER(execute)
{
    return executed(FORWARD(execute), lists, count);
}

HANDLER(append_lists)
{
    return executed(FORWARD(append_lists), lists, count);
}

HANDLER(append_lists_with_parameters)
{
    return executed(FORWARD(append_lists_with_parameters), lists, count);
}

static int note_capture(int result, ze_handle_t list, bool is_capturing)
{
    list_t *known = result == ZE_SUCCESS ? handles_find(list, LIST) : NULL;
    if (known) {
        known->is_capturing = is_capturing;
    }
    if (result == ZE_SUCCESS && !known && is_capturing) {
        problem_count(PROBLEM_COUNT_IS_A_BOUND, 1, "launches that were captured into a graph");
    }
    return result;
}

HANDLER(begin_capture)
{
    timing_give_up();
    return note_capture(FORWARD(begin_capture), list, true);
}

HANDLER(end_capture)
{
    return note_capture(FORWARD(end_capture), list, false);
}

HANDLER(append_graph)
{
    wrappers_report_gap("replays of a Level Zero graph");
    return FORWARD(append_graph);
}

HANDLER(mutate_list)
{
    wrappers_report_gap("a mutable command list counts as it was first recorded");
    return FORWARD(mutate_list);
}
