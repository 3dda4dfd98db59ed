/* Spool files hold the frames that no daemon took. A file is SPOOL_MAGIC, a hello, then batches.
 * Whoever reads or writes one holds its flock, and trackctl unlinks it once the daemon has it. */
#ifndef TRACK_PROTO_ENV_SPOOL_H
#define TRACK_PROTO_ENV_SPOOL_H

#include "proto/env/location.h"
#include "proto/frame.h"

#define SPOOL_DIRECTORY_NAME "spool"
#define SPOOL_MAGIC "trackd spool 1\n"
#define SPOOL_SUFFIX ".spool"

/* An empty file, PROCESS.failed-ERRNO, stands in an output directory while that process cannot
 * write there. A full disk seldom refuses an empty file. */
#define SPOOL_FAILED_MARK ".failed-"

/* It has a byte for each process whose files made way for newer ones. */
#define SPOOL_GIVEN_UP_NAME "given-up"

enum { SPOOL_FILE_SIZE = 4 << 20 };

/* One process's writing. All zeros is the start. */
typedef struct {
    size_t full_size; /* at which a file is left for a new one; 0 is SPOOL_FILE_SIZE */
    unsigned serial;  /* of the file in use */
    size_t size;      /* of that file, as it was left */
    int error;        /* the errno of the latest append, or 0 */
    bool was_removed; /* a file has gone from an output directory; the caller may clear it */
    int marked_error;
    char directory[PATH_MAX];
} spool_t;

/* Appends whole frames to a spool file of `process`: all of them, or none. Never waits for a lock.
 */
bool spool_append(spool_t *spool, const location_t *location, const Track__Process *process,
                  const buffer_t *frames, failure_t *failure);

bool spool_file_path(char path[PATH_MAX], const spool_t *spool, const Track__Process *process,
                     unsigned serial);

/* Appends what a file starts with. */
void spool_append_head(buffer_t *file, const Track__Process *process);

#endif
