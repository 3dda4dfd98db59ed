/* Spool files hold the frames that no daemon took. A file is SPOOL_MAGIC, a hello, then batches.
 * Whoever reads or writes one holds its flock, and trackctl unlinks it once the daemon has it. */
#ifndef TRACK_PROTO_ENV_SPOOL_H
#define TRACK_PROTO_ENV_SPOOL_H

#include "proto/env/location.h"
#include "proto/frame.h"

#define SPOOL_DIRECTORY_NAME "spool"
#define SPOOL_MAGIC "trackd spool 1\n"
#define SPOOL_SUFFIX ".spool"

/* Appends whole frames to a spool file of `process`: all of them, or none. Never waits for a lock.
 * `*serial` starts at 0, and remembers which of the process's files is in use. */
bool spool_append(const location_t *location, const Track__Process *process, unsigned *serial,
                  const buffer_t *frames, failure_t *failure);

#endif
