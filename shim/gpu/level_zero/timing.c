#include "shim/gpu/level_zero/timing.h"

#include "shim/gpu/level_zero/loader.h"
#include "shim/gpu/level_zero/slots.h"
#include "shim/host/problems.h"
#include "shim/host/settings.h"
#include "shim/record/sampling/sampler.h"

static _Atomic bool given_up;

static const char *obstacle_in_list(const list_t *list)
{
    if (!list->is_immediate) {
        return "it is in a regular command list";
    }
    if (given_up) {
        return "the process captures graphs";
    }
    return list->device->timestamp_mask && list->context
               ? NULL
               : "the device has no timestamps that are known";
}

/* An event with timestamps must stay on its launch, so it can only be read. That needs the shim to
 * see when it is used again. */
static const char *obstacle_in_event(const event_t *event, const list_t *list)
{
    if (!event || event->traits.is_unusual ||
        (event->traits.is_counter_based && !list->is_in_order)) {
        return "it signals an event of a kind that trackd does not know";
    }
    if (event->traits.has_timestamps && event->traits.is_counter_based) {
        return "it signals a counter-based profiling event; use a queue without profiling";
    }
    return event->traits.has_timestamps && event->is_reset_by_device
               ? "it signals a profiling event that a command list resets"
               : NULL;
}

timed_launch_t timed_launch_begin(const list_t *list, tally_t *tally, ze_handle_t *event)
{
    timed_launch_t timed = {0};
    if (!settings.timing_was_asked_for) {
        tally->countdown = UINT16_MAX;
        return timed;
    }
    float weight = sampler_choose(tally);
    if (weight <= 0) {
        return timed;
    }
    event_t *theirs = *event ? handles_look_up(*event, EVENT) : NULL;
    const char *obstacle = obstacle_in_list(list);
    obstacle = obstacle || !*event ? obstacle : obstacle_in_event(theirs, list);
    if (obstacle) {
        sampler_charge(tally->row, 0);
    } else if (!(timed.slot = slots_take(list, &obstacle))) {
        sampler_carry(tally, weight);
    }
    if (obstacle) {
        problem_count(PROBLEM_NOT_TIMED_SAFELY, 1, obstacle);
    }
    if (!timed.slot) {
        return timed;
    }
    timed.slot->row = tally->row;
    timed.slot->weight = weight;
    if (theirs && theirs->traits.has_timestamps) {
        slot_borrow(timed.slot, theirs);
    } else {
        timed.displaced = *event;
        *event = timed.slot->own_event;
    }
    return timed;
}

/* The barrier follows all that came before it, the launch included. It does not wait on the shim's
 * event, which the host could otherwise reset before the device has looked. */
int timed_launch_end(timed_launch_t timed, int result)
{
    bool launched = result == ZE_SUCCESS;
    if (launched && timed.displaced) {
        result = LOADER(zeCommandListAppendBarrier, timed.slot->list, timed.displaced, 0, NULL);
    }
    sampler_charge(timed.slot->row, USUAL_SAMPLE_COST_NS);
    slot_settle(timed.slot, launched);
    return result;
}

void timing_give_up(void)
{
    given_up = true;
}
