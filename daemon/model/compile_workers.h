/* A compile worker is a process that launched nothing, below one that is recorded with the same
 * label and no other rank. It takes that one's rank, and its label at each moment. */
#ifndef TRACK_DAEMON_MODEL_COMPILE_WORKERS_H
#define TRACK_DAEMON_MODEL_COMPILE_WORKERS_H

#include "daemon/model/session.h"

/* Links the session's workers with their parents, and sets their `rank`. Sets each process's
 * `has_recorded_parent` too. */
void workers_assign(session_t *session);

/* When a process's label changed. All zeros is not read yet. */
typedef struct {
    bool read;
    buffer_t changes;
} label_history_t;

/* The number of the label that `process` had then. The caller frees `history->changes`. */
uint32_t label_at(label_history_t *history, transaction_t *transaction, const process_t *process,
                  uint64_t monotonic_ns);

#endif
