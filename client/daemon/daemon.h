/* All that the commands know of the daemon. Each call finds it, and starts a private one if need
 * be. */
#ifndef TRACK_CLIENT_DAEMON_DAEMON_H
#define TRACK_CLIENT_DAEMON_DAEMON_H

#include "client/output/table.h"
#include "proto/env/location.h"

enum { PATIENCE_S = 120, PATIENCE_OF_RUN_S = 5 };

bool daemon_locate(location_t *location, failure_t *failure);

/* A request with nothing else set. */
Track__Request request_named(const char *command);

/* Hands over the spool first. The caller frees `answer`, whatever the result. */
bool daemon_ask(const Track__Request *request, int patience_s, table_t *answer, failure_t *failure);

/* The same, for an answer that begins with hellos and snapshots, whose frames go in `records`. */
bool daemon_ask_for_records(const Track__Request *request, buffer_t *records, table_t *answer,
                            failure_t *failure);

/* Has it running before a workload looks for it. A failure is left for the next call to meet. */
void daemon_prepare(void);

/* Never starts one. Returns when it has gone. */
bool daemon_stop(bool *was_running, failure_t *failure);

/* Sends batch frames on behalf of `process`. With `durably`, it returns when they are stored;
 * without, the connection stays open, as a sign of life. What does not arrive is spooled, and that
 * is a failure. */
bool daemon_deliver(const Track__Process *process, const buffer_t *frames, bool durably,
                    failure_t *failure);

#endif
