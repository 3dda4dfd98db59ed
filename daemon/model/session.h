/* A stored session with its processes, and what follows from them. */
#ifndef TRACK_DAEMON_MODEL_SESSION_H
#define TRACK_DAEMON_MODEL_SESSION_H

#include "daemon/model/reader.h"
#include "proto/spans.h"

typedef struct binaries binaries_t;
typedef struct variant_cache variant_cache_t;

typedef struct process {
    uint64_t session;
    uint32_t number;
    const Track__Process *facts;
    const Track__StoredProgress *progress;
    const char *label;
    number_t rank;                   /* the last that it was given */
    uint32_t ranks;                  /* how many there are said to be, or 0 */
    const struct process *works_for; /* NULL unless it is a compile worker: see compile_workers.h */
    const struct process *first_worker; /* of those that work for it, in the order of numbers */
    const struct process *next_worker;
    binaries_t **binaries;     /* the session's, once they are needed: see variant_match.h */
    variant_cache_t *variants; /* NULL unless so many processes share them that it pays */
    bool has_recorded_parent;
    bool is_nested_runner; /* below another runner, or below the process that made the session */
    bool alive;
} process_t;

typedef enum { SESSION_RUNNING, SESSION_ENDED, SESSION_CUT } session_state_t;

/* One way in which a reference picks labels out. */
typedef struct label_filter {
    const char *pattern;
    bool is_glob;
    struct label_filter *next;
} label_filter_t;

typedef struct {
    uint64_t number;
    const Track__StoredSession *stored;
    variant_cache_t *variants; /* one for all the sessions of a list; may be NULL */

    /* Set by session_load_processes. */
    process_t *processes;
    size_t process_count;
    session_state_t state;
    span_t life; /* from its start to its processes' last news */

    /* Set by the selection. */
    bool selected;
    const char *named_as;    /* the label that was given, if it was neither a glob nor an id */
    bool whole;              /* no filter leaves any of it out */
    label_filter_t *filters; /* unless it is whole, a label must pass one of these */
} session_t;

/* One owner's sessions, or everyone's if it is unknown: the latest first, in the reader's arena.
 * If `newest` is known, sessions with a higher number are left out. */
session_t *sessions_list(const reader_t *reader, number_t owner, number_t newest, size_t *count);

/* Where `wanted` is, or belongs, in a state's `connected`. That list is kept in this order. */
size_t connected_position(const buffer_t *connected, const connected_t *wanted);

/* Whether `id` is one that the session's ranks had before they were joined: see launchers.h. */
bool session_has_member(const reader_t *reader, const session_t *session, const char *id);

/* Does nothing the second time. */
void session_load_processes(const reader_t *reader, session_t *session);

/* The rest need the processes loaded. */

const char *session_state_name(const session_t *session);
const char *process_state_name(const process_t *process);
number_t session_exit_status(const session_t *session);

/* Neither running, nor cut, nor known to have failed. */
bool session_ended_well(const session_t *session);

/* Whether it was recorded with --kernel, and so may have made launches that it lacks. */
bool session_is_filtered(const reader_t *reader, const session_t *session);

/* Summed over the processes, each kind once, in `arena`. */
Track__StoredProgress session_problems(const session_t *session, arena_t *arena);

/* Launches and events that are known to be lost. */
uint64_t session_dropped(const session_t *session);

/* Batches that have not come, although later ones have. */
uint64_t session_missing_batches(const session_t *session);

const char *process_id_text(const process_t *process, arena_t *arena);

/* A time on the process's monotonic clock, on the calendar. */
int64_t process_unix_ns(const process_t *process, uint64_t monotonic_ns);

#endif
