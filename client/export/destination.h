/* Where an export goes: stdout, or a file that appears whole or not at all. */
#ifndef TRACK_CLIENT_EXPORT_DESTINATION_H
#define TRACK_CLIENT_EXPORT_DESTINATION_H

#include <limits.h>
#include <stdio.h>

#include "proto/failure.h"

typedef struct {
    FILE *out;
    char path[PATH_MAX];
    char unfinished[PATH_MAX + sizeof ".XXXXXX"]; /* empty if it writes in place, as to a pipe */
} destination_t;

/* `path` is NULL or - for stdout. If it succeeds, the caller must close it. */
bool destination_open(destination_t *destination, const char *path, failure_t *failure);

/* Fails if any write did, and then leaves what was at the path before. */
bool destination_close(destination_t *destination, failure_t *failure);

#endif
