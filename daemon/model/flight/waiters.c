#include "daemon/model/flight/waiters.h"

#include "daemon/model/flight/work_ahead.h"

void waiters_blame_work_ahead(hang_t *hang)
{
    size_t count = hang->session->process_count;
    work_ahead_t *ahead = ARENA_ARRAY(hang->reader->arena, work_ahead_t, count);
    size_t certain = 0;
    size_t clear = 0;
    for (size_t i = 0; i < count; i++) {
        const member_t *member = &hang->members[i];
        if (member_is_waiting(member)) {
            ahead[i] = work_ahead_of_collective(&member->stall);
            certain += ahead[i].is_certain;
            clear += !ahead[i].has_any;
        }
        if (member->odd_cause && !(ahead[i].stream && member_is_blamed_as(member, "behind"))) {
            return; /* That explains the wait, and a kernel beside it may be meant to run on. */
        }
    }
    bool is_everywhere = certain == hang->waiting;
    /* Ranks run the same program: if most have finished all else, so should the rest have. */
    bool are_most_clear = 2 * clear > hang->waiting && hang->absent_count == 0;
    for (size_t i = 0; i < count; i++) {
        member_t *member = &hang->members[i];
        if (ahead[i].is_certain || (ahead[i].stream && are_most_clear && certain == 0)) {
            member->held_up = ahead[i].stream;
            hang->waiting--;
            if (!is_everywhere) {
                member_blame(member, "stuck", "is stuck in work ahead of its collective");
            }
        }
    }
}
