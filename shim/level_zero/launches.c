/* Command lists. A launch on an immediate one counts when it is appended; one on a regular list
 * counts at each execution, until the list is reset. */
#include "shim/call_sites.h"
#include "shim/journal.h"
#include "shim/labels.h"
#include "shim/level_zero/entry_points.h"
#include "shim/level_zero/timing.h"
#include "shim/sampler.h"
#include "shim/sender.h"
#include "shim/settings.h"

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
        add_list(
            *list,
            (list_t){.context = context, .device = device_described(device), .is_immediate = true});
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

RARE static tally_t *meet(const launch_key_t *key, const function_t *function,
                          const device_t *device)
{
    sender_start();
    const known_launch_t *known = NULL;
    if (recorder_prepare()) {
        row_key_t row_key = {.function = function->number,
                             .label = key->label,
                             .device = device->number,
                             .call_site = key->call_site,
                             .shape = key->shape};
        shim_lock();
        row_t *row = function->recorded ? rows_intern(row_key) : NULL;
        known = row || !function->recorded ? recorder_remember(key, row, NULL) : NULL;
        shim_unlock();
    }
    problem_count(PROBLEM_LAUNCHES_DROPPED, !known, "out of memory");
    return known ? known->tally : NULL;
}

/* NULL if it is not recorded. The key has the function, which outlives the kernel's handle. */
HOT tally_t *tally_of(const list_t *list, const appended_t *launch)
{
    const uint32_t *grid = launch->shape.grid;
    const uint32_t *block = launch->shape.block;
    /* Member by member, for the reason that recorder_keys_equal gives. */
    launch_key_t key = {launch->function,
                        list->device,
                        {{grid[0], grid[1], grid[2]}, {block[0], block[1], block[2]}},
                        LOAD_RELAXED(&current_label),
                        0};
    if (UNLIKELY(settings.captures & CAPTURE_CALLSITES) && launch->function->recorded) {
        key.call_site = call_sites_of_launch(launch->function, key.label);
    }
    const known_launch_t *known = recorder_find(&key);
    return LIKELY(known) ? known->tally : meet(&key, launch->function, list->device);
}

/* One append, from before the driver has it until after. */
typedef struct {
    list_t *list; /* NULL if it or the kernel is not known yet */
    appended_t launch;
    tally_t *tally;
    loan_t *loan;
} append_t;

/* A NULL `sizes` means the kernel's own, and a NULL `groups` that only the device knows them. */
HOT void describe(append_t *append, list_t *list, const kernel_t *kernel,
                  const ze_dimensions_t *groups, const ze_dimensions_t *sizes)
{
    append->list = list;
    append->launch.function = LOAD_RELAXED(&kernel->function);
    const _Atomic uint32_t *own = kernel->group_size;
    groups = LIKELY(groups) ? groups : &(ze_dimensions_t){0};
    append->launch.shape = (shape_t){{groups->x, groups->y, groups->z},
                                     {sizes ? sizes->x : LOAD_RELAXED(&own[0]),
                                      sizes ? sizes->y : LOAD_RELAXED(&own[1]),
                                      sizes ? sizes->z : LOAD_RELAXED(&own[2])}};
    if (LIKELY(list->is_immediate && !list->is_capturing)) {
        append->tally = tally_of(list, &append->launch);
    }
}

/* Handles that are not known may be invalid, so they are met only once the driver has taken them.
 */
RARE static void describe_late(append_t *append, ze_handle_t list, ze_handle_t kernel,
                               const ze_dimensions_t *groups, const ze_dimensions_t *sizes)
{
    list_t *known = handles_find(list, LIST);
    const kernel_t *met = kernel_met(kernel);
    if (!known) {
        problem_count(PROBLEM_COUNT_IS_A_BOUND, 1,
                      "a command list whose creation was not seen is taken for an immediate one");
        known = add_list(list, (list_t){.device = device_described(NULL), .is_immediate = true});
    }
    problem_count(PROBLEM_LAUNCHES_DROPPED, !known || !met, "out of memory");
    if (known && met) {
        describe(append, known, met, groups, sizes);
    }
}

HOT void begin(append_t *append, ze_handle_t list, ze_handle_t kernel,
               const ze_dimensions_t *groups, const ze_dimensions_t *sizes, ze_handle_t *event)
{
    append->list = NULL;
    append->tally = NULL;
    append->loan = NULL;
    list_t *known_list = handles_find(list, LIST);
    const kernel_t *known_kernel = handles_find(kernel, KERNEL);
    if (LIKELY(known_list && known_kernel)) {
        describe(append, known_list, known_kernel, groups, sizes);
    }
    if (LIKELY(append->tally) && UNLIKELY(sampler_is_due(append->tally))) {
        append->loan = timing_lend(append->list, append->tally, event);
    }
}

HOT void count_append(const append_t *append)
{
    if (LIKELY(append->tally)) {
        recorder_count(append->tally);
    } else if (append->list && !append->list->is_immediate && !append->list->is_capturing) {
        buffer_append(&append->list->appended, &append->launch, sizeof append->launch);
    }
}

/* The body of a handler that has `list`, `kernel` and `event`. */
#define APPEND(handler, groups, sizes)                                                             \
    append_t append;                                                                               \
    begin(&append, list, kernel, groups, sizes, &event);                                           \
    int result = FORWARD(handler);                                                                 \
    if (UNLIKELY(append.loan)) {                                                                   \
        timing_settle(append.loan, result == ZE_SUCCESS);                                          \
    }                                                                                              \
    if (LIKELY(result == ZE_SUCCESS)) {                                                            \
        if (UNLIKELY(!append.list)) {                                                              \
            describe_late(&append, list, kernel, groups, sizes);                                   \
        }                                                                                          \
        count_append(&append);                                                                     \
    }                                                                                              \
    return result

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
    problem_count(PROBLEM_COUNT_IS_A_BOUND, result == ZE_SUCCESS,
                  "zeCommandListAppendLaunchMultipleKernelsIndirect");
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
        problem_count(PROBLEM_LAUNCHES_DROPPED, list->appended.failed,
                      "out of memory, for some of a command list");
        FOR_EACH(appended_t, launch, &list->appended) {
            tally_t *tally = tally_of(list, launch);
            if (tally && sampler_is_due(tally)) {
                timing_lend(list, tally, &(ze_handle_t){0}); /* which only says why it cannot */
            }
            if (tally) {
                recorder_count(tally);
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
    problem_count(PROBLEM_COUNT_IS_A_BOUND, result == ZE_SUCCESS && !known && is_capturing,
                  "launches that were captured into a graph");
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
    routes_report_gap("replays of a Level Zero graph");
    return FORWARD(append_graph);
}

HANDLER(mutate_list)
{
    routes_report_gap("a mutable command list counts as it was first recorded");
    return FORWARD(mutate_list);
}
