/* Opens a store's file: creates or migrates it if need be, and finds out whether it can be trusted.
 */
#ifndef TRACK_DAEMON_STORE_OPENING_H
#define TRACK_DAEMON_STORE_OPENING_H

#include "daemon/store/file/audit.h"

/* All that belongs to one open file. */
typedef struct {
    image_t image;
    sums_t sums;
    bool is_readable; /* the sums are known */
    seal_t seal;      /* of the newest version */

    /* Only a store that was whole has these. Then `map` is LMDB's, and else the image's. */
    MDB_env *environment;
    MDB_dbi facts;
    const uint8_t *map;
    bool is_abandoned; /* the environment must not be closed */
} open_file_t;

typedef struct {
    progress_t progress;
    _Atomic(const char *) activity; /* such as "checked" */
} opening_t;

/* The trouble is a whole message, or for STORE_DAMAGED only what was found. `directory` is the
 * descriptor of the store's. The file must be closed whatever the result. */
store_condition_t open_file(open_file_t *file, const store_paths_t *paths, int directory,
                            const store_options_t *options, opening_t *opening, failure_t *trouble);
void close_file(open_file_t *file);

/* Verifies about `size` bytes of the pages in use, from page `*next` on and around. */
bool scrub_pages(pages_t *pages, const sums_t *sums, uint64_t *next, size_t size);

#endif
