/* What has gone wrong in a job: its errors, the streams that stand still, and the ranks that the
 * others are waiting for. docs/hangs.md has the rules. */
#ifndef TRACK_DAEMON_MODEL_FLIGHT_HANG_H
#define TRACK_DAEMON_MODEL_FLIGHT_HANG_H

#include <string.h>

#include "daemon/model/flight/flight.h"

typedef struct {
    flight_t flight;
    flight_t stall;                    /* what `held_up` is of: the same, unless `is_stall_over` */
    bool is_stall_over;                /* see past_waits.h */
    bool is_current;                   /* it stands for its rank: no restart has replaced it */
    bool is_named_by_pid;              /* it has no rank, or shares it */
    const Track__StreamState *held_up; /* NULL unless it is current and has such a stream */
    const char *odd_cause;             /* a word of the table in docs/hangs.md, or NULL */
    const char *odd_reason;            /* follows its name in a sentence */
} member_t;

typedef struct {
    const reader_t *reader;
    const session_t *session;
    member_t *members;            /* one for each of the session's processes, in their order */
    member_t **by_rank;           /* the same, with those that have no rank last */
    size_t waiting;               /* how many are held up in a collective */
    const uint32_t *absent_ranks; /* of which nothing is recorded, if any wait */
    size_t absent_count;
} hang_t;

/* Without a rank of its own, only its collectives show that it is part of the job. */
static inline bool member_takes_part(const member_t *member)
{
    return member->is_current &&
           (!member->is_named_by_pid || member->flight.record->collectives > 0);
}

static inline bool member_is_waiting(const member_t *member)
{
    return member->held_up && member->held_up->has_collective_row;
}

static inline bool member_is_blamed_as(const member_t *member, const char *cause)
{
    return member->odd_cause && strcmp(member->odd_cause, cause) == 0;
}

static inline void member_blame(member_t *member, const char *cause, const char *reason)
{
    member->odd_cause = cause;
    member->odd_reason = reason;
}

/* In the reader's arena. The session's processes must be loaded. */
hang_t hang_examine(const reader_t *reader, const session_t *session);

#endif
