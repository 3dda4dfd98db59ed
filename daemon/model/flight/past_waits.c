#include "daemon/model/flight/past_waits.h"

/* An error tells more than a wait would. */
static bool has_ended_badly(const flight_t *flight)
{
    const Track__Ending *ending = flight->process->progress->ending;
    bool has_exited_badly =
        ending && ending->how == TRACK__ENDING__HOW__EXITED && ending->status != 0;
    return !flight->process->alive && !flight->record->error && (!ending || has_exited_badly);
}

/* The member as it was in its last long wait, unless it got anywhere afterwards. */
static member_t recall(const reader_t *reader, const member_t *member)
{
    if (!member->is_current || member_is_waiting(member) || !has_ended_badly(&member->flight)) {
        return *member;
    }
    member_t past = *member;
    past.stall = flight_read_last_wait(reader, member->flight.process);
    past.held_up = flight_held_up_stream(&past.stall);
    past.is_stall_over = true;
    bool has_gone_on = past.stall.record->collectives != member->flight.record->collectives ||
                       (member->held_up && member->held_up->progress_ns > past.stall.now_ns);
    return member_is_waiting(&past) && !has_gone_on ? past : *member;
}

void past_waits_recall(hang_t *hang)
{
    size_t count = hang->session->process_count;
    member_t *recalled = ARENA_ARRAY(hang->reader->arena, member_t, count);
    int64_t latest_start_unix_ns = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        recalled[i] = recall(hang->reader, &hang->members[i]);
        if (member_is_waiting(&recalled[i])) {
            int64_t start =
                process_unix_ns(recalled[i].flight.process, recalled[i].held_up->progress_ns);
            latest_start_unix_ns = start > latest_start_unix_ns ? start : latest_start_unix_ns;
        }
    }
    for (size_t i = 0; i < count; i++) {
        const flight_t *stall = &recalled[i].stall;
        /* If another rank's wait began later, this one was no part of that hang. */
        if (recalled[i].is_stall_over &&
            process_unix_ns(stall->process, stall->now_ns) >= latest_start_unix_ns) {
            hang->members[i] = recalled[i];
            hang->waiting++;
        }
    }
}
