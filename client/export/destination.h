/* Where an export goes: stdout, or a file that appears whole or not at all. */
#ifndef TRACK_CLIENT_EXPORT_DESTINATION_H
#define TRACK_CLIENT_EXPORT_DESTINATION_H

#include <limits.h>
#include <stdio.h>

#include "proto/base/failure.h"

typedef struct {
    FILE *out;
    char path[PATH_MAX];
    char unfinished[PATH_MAX + sizeof ".XXXXXX"]; /* empty if it writes in place, as to a pipe */
} destination_t;

/* `path` is NULL or - for stdout, and its ending may ask for compression. If it succeeds, the
 * caller must close it before it opens another. */
bool destination_open(destination_t *destination, const char *path, failure_t *failure);

/* Fails unless `is_whole` and every write succeeded, and then leaves what was at the path before.
 * If it is not whole, `failure` is taken to say why already. */
bool destination_close(destination_t *destination, bool is_whole, failure_t *failure);

#endif
