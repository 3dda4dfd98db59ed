/* What a session records without end, and gives up the oldest first. */
#ifndef TRACK_DAEMON_STORE_TRIMMING_H
#define TRACK_DAEMON_STORE_TRIMMING_H

#include "daemon/store/store.h"

typedef enum { STREAM_LAUNCHES, STREAM_LABEL_CHANGES, STREAM_LAUNCHER_CALLS, STREAMS } stream_t;

uint64_t stream_bytes(const Track__StoredSession *session, stream_t stream);

/* Counts a record with a value of `size` bytes in the session's sizes, with `sign` 1 or -1. It
 * ignores other kinds than those of the streams and windows. */
void session_count_record(Track__StoredSession *session, fact_kind_t kind, size_t size, int sign);

/* Removes the oldest records of the stream, whichever process has them, until it takes `target`
 * bytes. It counts the loss in each process's progress. The caller stores `session`. */
void stream_trim(transaction_t *transaction, uint64_t number, Track__StoredSession *session,
                 stream_t stream, uint64_t target);

#endif
