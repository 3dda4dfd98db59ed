/* All that one process and its workers compiled and loaded, in the order of time. It holds a short
 * entry for each, and reads one whole attempt at a time, since a server can have many thousands. */
#ifndef TRACK_DAEMON_QUERY_COMPILES_HISTORY_H
#define TRACK_DAEMON_QUERY_COMPILES_HISTORY_H

#include "daemon/model/compile_workers.h"
#include "daemon/query/select/visit.h"

/* The loads of one binary: one for each device that it ran on. */
typedef struct {
    number_t launcher_ns;
    number_t module_ns;
    number_t registers;
    number_t spills;
    number_t spill_bytes;
    number_t shared_bytes;
} loads_t;

/* A compile; or the loads of a binary that none of these processes compiled. */
typedef struct {
    const process_t *process;
    uint32_t number; /* of the compile, or of the first load */
    bool is_compile;
    bool is_build;
    bool for_tuning;
    uint32_t label;
    uint64_t started_ns;
    const char *variant; /* NULL if the compile did not finish */
    const char *binary_digest;
    const char *status; /* NULL unless it is a compile */
    number_t compile_ns;
    loads_t loads;
} entry_t;

/* All zeros is one of which nothing is known. */
typedef struct {
    entry_t entry;
    const char *session;
    const char *label;
    number_t started_at;
    const Track__Compile *compile; /* NULL unless it is a compile */
    const Track__Variant *variant; /* NULL if that has not arrived; for a build, see builds.h */
    bool selected;                 /* by label, kernel and time */
} attempt_t;

static inline const Track__Build *attempt_build(const attempt_t *attempt)
{
    return attempt->compile ? attempt->compile->build : NULL;
}

static inline const char *attempt_kind(const attempt_t *attempt)
{
    return attempt_build(attempt) ? "module build" : "triton";
}

typedef struct by_variant by_variant_t;

typedef struct {
    walk_t *walk;
    buffer_t entries; /* entry_t */
    buffer_t tunings; /* Track__Tuning *, of the process itself */
    by_variant_t *by_variant;
    label_history_t labels;
    arena_t scratch; /* holds the last attempt that was read */
} history_t;

/* For the process that the walk is at. False, and nothing to close, if that is a worker: its
 * parent's history has its compiles. */
bool history_open(history_t *history, walk_t *walk);
void history_close(history_t *history);

/* Valid until the next call, as is whatever the caller puts in `scratch`. */
attempt_t history_read(history_t *history, const entry_t *entry);

/* The `selected` and `variant` of history_read, mostly without reading the record again. */
bool history_wants_entry(history_t *history, const entry_t *entry, const Track__Variant **variant);

/* The compile that a trial needed, or NULL. */
const entry_t *history_compile_of(const history_t *history, const Track__Tuning *tuning,
                                  const Track__Trial *trial);

/* Whether a tuning passes the selection of labels, kernels and times. */
bool history_wants_tuning(history_t *history, const Track__Tuning *tuning);

/* NULL if the search did not finish. */
static inline const Track__Trial *tuning_winner(const Track__Tuning *tuning)
{
    return tuning->has_winner && tuning->winner < tuning->n_trials ? tuning->trials[tuning->winner]
                                                                   : NULL;
}

typedef void visit_attempt_t(history_t *history, const attempt_t *attempt, void *context);

/* As walk_processes, for each attempt that is selected. */
bool walk_attempts(query_t *query, visit_attempt_t *visit, void *context);

static inline number_t loads_total_ns(const loads_t *loads)
{
    return number_sum(loads->launcher_ns, loads->module_ns);
}

#endif
