/* Takes batches into the store. Each is taken once, however often and in whatever order it comes.
 */
#ifndef TRACK_DAEMON_INGEST_INGEST_H
#define TRACK_DAEMON_INGEST_INGEST_H

#include "daemon/store/keys.h"
#include "proto/frame.h"

/* `frames` holds whole batches or snapshots of the hello's process, which validate.h has let
 * through. Returns how many rows its session then has. */
uint64_t ingest_frames(transaction_t *transaction, uid_t owner, const Track__Hello *hello,
                       const buffer_t *frames);

#endif
