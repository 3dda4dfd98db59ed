#include "daemon/model/flight/hang.h"

#include <inttypes.h>
#include <stdlib.h>

#include "daemon/model/flight/mismatch.h"
#include "daemon/model/flight/past_waits.h"
#include "daemon/model/flight/phrases.h"
#include "daemon/model/flight/waiters.h"
#include "daemon/model/ranks/parties.h"
#include "proto/base/system.h"

enum { ABSENT_LISTED = 1024 };

/* For a report that is late, and for hosts whose clocks differ. */
static const uint64_t SILENCE_MARGIN_NS = 2 * NS_PER_S;

/* A rank that stops launching sends one more report within this time. */
static const uint64_t SETTLING_NS = 500 * NS_PER_MS;

/* What the ranks that wait in a collective have in common. */
typedef struct {
    uint64_t collectives; /* the most usual count */
    size_t with_fewer;
    bool is_any_alive;
    bool is_any_over;
    int64_t since_unix_ns; /* of the first to wait */
    int64_t last_heard_unix_ns;
} waiters_t;

static int by_rank(const void *left, const void *right)
{
    const process_t *a = (*(member_t *const *)left)->flight.process;
    const process_t *b = (*(member_t *const *)right)->flight.process;
    int64_t ranks[] = {a->rank.known ? a->rank.value : INT64_MAX,
                       b->rank.known ? b->rank.value : INT64_MAX};
    return ranks[0] != ranks[1] ? (ranks[0] > ranks[1]) - (ranks[0] < ranks[1]) : (a > b) - (a < b);
}

static bool has_worked(const process_t *process)
{
    return process->progress->launches + process->progress->compiles > 0;
}

static bool stands_better_for_rank(const process_t *process, const process_t *other)
{
    return has_worked(process) != has_worked(other)
               ? has_worked(process)
               : process->facts->clock->unix_ns > other->facts->clock->unix_ns;
}

static void choose_current(hang_t *hang)
{
    arena_t *arena = hang->reader->arena;
    parties_t parties = parties_of(hang->session, arena);
    member_t **chosen = ARENA_ARRAY(arena, member_t *, parties.count);
    for (size_t i = 0; i < hang->session->process_count; i++) {
        member_t *member = &hang->members[i];
        const party_t *party = parties.of_process[i];
        member->is_named_by_pid = !party || party->pid.known;
        if (party && !member->flight.process->works_for) {
            member_t **best = &chosen[party - parties.all];
            if (!*best || stands_better_for_rank(member->flight.process, (*best)->flight.process)) {
                *best = member;
            }
        }
    }
    for (size_t i = 0; i < parties.count; i++) {
        chosen[i]->is_current = true;
        chosen[i]->held_up = flight_held_up_stream(&chosen[i]->flight);
        hang->waiting += member_is_waiting(chosen[i]);
    }
}

static int descending(const void *left, const void *right)
{
    return (*(const uint64_t *)left < *(const uint64_t *)right) -
           (*(const uint64_t *)left > *(const uint64_t *)right);
}

static int64_t last_heard_unix_ns(const flight_t *flight)
{
    return process_unix_ns(flight->process, flight->now_ns);
}

static waiters_t survey_waiters(const hang_t *hang)
{
    waiters_t waiters = {.since_unix_ns = INT64_MAX};
    uint64_t *counts = ARENA_ARRAY(hang->reader->arena, uint64_t, hang->waiting);
    for (size_t i = 0, at = 0; i < hang->session->process_count; i++) {
        const flight_t *flight = &hang->members[i].stall;
        if (member_is_waiting(&hang->members[i])) {
            counts[at++] = flight->record->collectives;
            waiters.is_any_alive |= flight->is_connected;
            waiters.is_any_over |= hang->members[i].is_stall_over;
            int64_t since = process_unix_ns(flight->process, hang->members[i].held_up->progress_ns);
            waiters.since_unix_ns = since < waiters.since_unix_ns ? since : waiters.since_unix_ns;
            if (last_heard_unix_ns(flight) > waiters.last_heard_unix_ns) {
                waiters.last_heard_unix_ns = last_heard_unix_ns(flight);
            }
        }
    }
    qsort(counts, hang->waiting, sizeof *counts, descending);
    for (size_t first = 0, end = 1, longest = 0; first < hang->waiting; end++) {
        if (end == hang->waiting || counts[end] != counts[first]) {
            if (end - first > longest) {
                longest = end - first;
                waiters.collectives = counts[first];
                waiters.with_fewer = hang->waiting - end;
            }
            first = end;
        }
    }
    return waiters;
}

/* In files, and in a job that was killed as a whole, no rank is alive. One that died before the
 * others is known by a report that it owed. */
static bool has_died_first(const flight_t *flight, const waiters_t *waiters)
{
    if (flight->process->alive || flight->process->progress->ending) {
        return false;
    }
    uint64_t owed_unix_ns =
        (uint64_t)last_heard_unix_ns(flight) + flight->record->next_within_ns + SILENCE_MARGIN_NS;
    return waiters->is_any_alive || (flight->record->has_next_within_ns &&
                                     (int64_t)owed_unix_ns < waiters->last_heard_unix_ns);
}

/* A launcher may kill the others before the report that it owes is overdue. */
static bool is_unheard_since_wait(const flight_t *flight, const waiters_t *waiters)
{
    const Track__Flight *record = flight->record;
    return !flight->process->alive && !flight->process->progress->ending &&
           record->has_next_within_ns && record->next_within_ns <= NS_PER_S &&
           last_heard_unix_ns(flight) < (int64_t)((uint64_t)waiters->since_unix_ns + SETTLING_NS);
}

static bool blame_ending(member_t *member, const waiters_t *waiters, arena_t *arena)
{
    const flight_t *flight = &member->flight;
    const Track__Ending *ending = flight->process->progress->ending;
    /* After an abort, every rank's end is an effect of the hang. */
    if (member->is_stall_over || (waiters->is_any_over && !flight->record->error &&
                                  last_heard_unix_ns(flight) > waiters->last_heard_unix_ns)) {
        return false;
    }
    if (flight->record->error) {
        member_blame(member, "failed",
                     arena_printf(arena, "has failed with %s", flight->record->error->name));
    } else if (has_died_first(flight, waiters)) {
        member_blame(member, "killed", "was killed");
    } else if (ending && ending->how == TRACK__ENDING__HOW__EXITED && !member_is_waiting(member)) {
        member_blame(member, "exited",
                     ending->has_status
                         ? arena_printf(arena, "has exited with status %d", ending->status)
                         : "has exited");
    }
    return member->odd_cause != NULL;
}

static bool blame_compile(member_t *member, const reader_t *reader)
{
    size_t count;
    const blocked_t *blocked = flight_blocked(&member->flight, reader, &count);
    for (size_t i = 0; i < count && !member->odd_cause; i++) {
        if (blocked[i].is_compile) {
            int64_t age_ns = flight_age_ns(&member->flight, blocked[i].since_ns);
            member_blame(member, "compiling",
                         arena_printf(reader->arena, "has been %s for %s", blocked[i].activity,
                                      phrase_duration(age_ns, reader->arena)));
        }
    }
    return member->odd_cause != NULL;
}

static void judge(const hang_t *hang, member_t *member, const waiters_t *waiters)
{
    arena_t *arena = hang->reader->arena;
    const flight_t *flight = &member->flight;
    uint64_t collectives = flight->record->collectives;
    if (blame_ending(member, waiters, arena) ||
        (!member_is_waiting(member) && blame_compile(member, hang->reader))) {
        return;
    }
    /* The stages of a pipeline launch different numbers of them. */
    bool is_rare = !member_is_waiting(member) || waiters->with_fewer == 1 ||
                   2 * waiters->with_fewer < hang->waiting;
    bool is_counted = flight->has_record || flight->process->progress->launches == 0;
    if (member->held_up && !member_is_waiting(member)) {
        member_blame(member, "stuck", "is stuck in work that is no collective");
    } else if (!member_is_waiting(member) && is_unheard_since_wait(flight, waiters)) {
        member_blame(member, "killed", "was killed before it joined the others");
    } else if (is_counted && collectives < waiters->collectives && is_rare) {
        member_blame(member, "behind",
                     arena_printf(arena,
                                  "has launched fewer collectives: %" PRIu64 ", not %" PRIu64,
                                  collectives, waiters->collectives));
    }
}

static void find_absent_ranks(hang_t *hang)
{
    size_t count = hang->session->process_count;
    int64_t stated = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t ranks = hang->session->processes[i].ranks;
        stated = ranks > stated ? ranks : stated;
    }
    uint32_t *absent = ARENA_ARRAY(hang->reader->arena, uint32_t, ABSENT_LISTED);
    size_t found = 0;
    int64_t next = 0;
    for (size_t i = 0; i <= count; i++) {
        if (i < count && !hang->by_rank[i]->is_current) {
            continue;
        }
        number_t rank = i < count ? hang->by_rank[i]->flight.process->rank : (number_t){0};
        int64_t until = rank.known && rank.value < stated ? rank.value : stated;
        for (; next < until && found < ABSENT_LISTED; next++) {
            absent[found++] = (uint32_t)next;
        }
        next = rank.known ? rank.value + 1 : next;
    }
    hang->absent_ranks = absent;
    hang->absent_count = found;
}

hang_t hang_examine(const reader_t *reader, const session_t *session)
{
    size_t count = session->process_count;
    hang_t hang = {.reader = reader,
                   .session = session,
                   .members = ARENA_ARRAY(reader->arena, member_t, count),
                   .by_rank = ARENA_ARRAY(reader->arena, member_t *, count)};
    for (size_t i = 0; i < count; i++) {
        hang.members[i].stall = hang.members[i].flight =
            flight_read(reader, &session->processes[i]);
        hang.by_rank[i] = &hang.members[i];
    }
    qsort(hang.by_rank, count, sizeof(member_t *), by_rank);
    choose_current(&hang);
    past_waits_recall(&hang);
    if (hang.waiting > 0) {
        waiters_t waiters = survey_waiters(&hang);
        for (size_t i = 0; i < count; i++) {
            if (member_takes_part(&hang.members[i])) {
                judge(&hang, &hang.members[i], &waiters);
            }
        }
        find_absent_ranks(&hang);
        waiters_blame_work_ahead(&hang);
        mismatch_blame(&hang);
    }
    return hang;
}
