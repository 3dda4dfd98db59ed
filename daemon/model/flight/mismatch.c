#include "daemon/model/flight/mismatch.h"

#include <inttypes.h>
#include <string.h>

#include "daemon/model/flight/phrases.h"

typedef struct {
    member_t *member;
    uint64_t collectives;
    const char *key; /* what it is compared by; NULL has no vote */
} voter_t;

typedef struct {
    const reader_t *reader;
    voter_t *voters;
    voter_t *end;
    size_t ranks; /* the voters, and those of which nothing is recorded */
} ballot_t;

static bool has_key(const voter_t *voter, const char *key)
{
    return voter->key && strcmp(voter->key, key) == 0;
}

/* One whose key more than half of the ranks have, or NULL. This is Boyer and Moore's vote. */
static const voter_t *find_majority(const ballot_t *ballot)
{
    const voter_t *leader = NULL;
    size_t lead = 0;
    for (const voter_t *voter = ballot->voters; voter < ballot->end; voter++) {
        if (voter->key) {
            leader = lead == 0 ? voter : leader;
            lead = has_key(voter, leader->key) ? lead + 1 : lead - 1;
        }
    }
    size_t votes = 0;
    for (const voter_t *voter = ballot->voters; leader && voter < ballot->end; voter++) {
        votes += has_key(voter, leader->key);
    }
    return 2 * votes > ballot->ranks ? leader : NULL;
}

static const voter_t *vote_on_counts(const ballot_t *ballot, bool (*has_vote)(const member_t *))
{
    for (voter_t *voter = ballot->voters; voter < ballot->end; voter++) {
        voter->key = has_vote(voter->member)
                         ? arena_printf(ballot->reader->arena, "%" PRIu64, voter->collectives)
                         : NULL;
    }
    return find_majority(ballot);
}

/* Returns whether there were any. */
static bool blame_waiters_with_more(const ballot_t *ballot, const voter_t *usual)
{
    bool found = false;
    for (const voter_t *voter = ballot->voters; voter < ballot->end; voter++) {
        if (member_is_waiting(voter->member) && !voter->member->odd_cause &&
            voter->collectives > usual->collectives) {
            member_blame(voter->member, "ahead",
                         arena_printf(ballot->reader->arena,
                                      "has launched more collectives: %" PRIu64 ", not %s",
                                      voter->collectives, usual->key));
            found = true;
        }
    }
    return found;
}

/* Nothing is wrong with it, but that others wait for it. */
static bool has_stayed_out(const member_t *member)
{
    const Track__Ending *ending = member->flight.process->progress->ending;
    return !member_is_waiting(member) &&
           (member_is_blamed_as(member, "behind") ||
            (member_is_blamed_as(member, "exited") && ending->has_status && ending->status == 0));
}

/* As in `if rank == 0: all_reduce(loss)`. */
static void blame_few_that_entered(const ballot_t *ballot)
{
    const voter_t *usual = vote_on_counts(ballot, has_stayed_out);
    if (usual && blame_waiters_with_more(ballot, usual)) {
        for (const voter_t *voter = ballot->voters; voter < ballot->end; voter++) {
            if (has_key(voter, usual->key)) {
                member_blame(voter->member, NULL, NULL);
            }
        }
    }
}

/* The kernel that it is in, or with sparse marks its newest collective; NULL if that is unknown.
 * Its first suspect will not do: that may have finished long ago. */
static const char *kernel_reached(const reader_t *reader, const member_t *member)
{
    const flight_t *flight = &member->stall;
    const Track__StreamState *stream = member->held_up;
    size_t end = stream->finished + stream->suspects;
    if (end < stream->n_rows && !flight->record->marks_every_launch) {
        return NULL;
    }
    uint32_t row = stream->has_node_row ? stream->node_row : stream->rows[end - 1];
    definitions_t definitions;
    definitions_open(&definitions, reader, flight->process);
    launch_row_t launch = flight_row(&definitions, row);
    const char *name = launch.kernel->name;
    bool is_known = name && !launch.kind->is_replay &&
                    (stream->has_node_row || row == stream->collective_row ||
                     strncmp(name, "nccl", strlen("nccl")) == 0);
    name = is_known ? arena_text(reader->arena, phrase_kernel(&definitions, row)) : NULL;
    definitions_close(&definitions);
    return name;
}

static void blame_other_kernels(const ballot_t *ballot, uint64_t usual_collectives)
{
    for (voter_t *voter = ballot->voters; voter < ballot->end; voter++) {
        voter->key = member_is_waiting(voter->member) && voter->collectives == usual_collectives
                         ? kernel_reached(ballot->reader, voter->member)
                         : NULL;
    }
    const voter_t *usual = find_majority(ballot);
    for (const voter_t *voter = ballot->voters; usual && voter < ballot->end; voter++) {
        if (voter->key && !has_key(voter, usual->key)) {
            member_blame(voter->member, "different",
                         arena_printf(ballot->reader->arena, "is at %s, while most are at %s",
                                      voter->key, usual->key));
        }
    }
}

void mismatch_blame(hang_t *hang)
{
    size_t count = hang->session->process_count;
    ballot_t ballot = {.reader = hang->reader};
    ballot.end = ballot.voters = ARENA_ARRAY(hang->reader->arena, voter_t, count);
    bool has_odd = false;
    for (member_t *member = hang->members; member < hang->members + count; member++) {
        if (member_takes_part(member)) {
            *ballot.end++ = (voter_t){member, member->flight.record->collectives, NULL};
            has_odd |= member->odd_cause != NULL;
        }
    }
    ballot.ranks = (size_t)(ballot.end - ballot.voters) + hang->absent_count;
    if (has_odd) {
        blame_few_that_entered(&ballot);
        return;
    }
    /* Ranks may differ by design, so that counts only if nothing else can explain the wait. */
    const voter_t *usual = hang->absent_count ? NULL : vote_on_counts(&ballot, member_is_waiting);
    if (usual && !blame_waiters_with_more(&ballot, usual)) {
        blame_other_kernels(&ballot, usual->collectives);
    }
}
