/* Empty caches for run --cold. The user's own are never touched. */
#ifndef TRACK_CLIENT_RUN_COLD_CACHES_H
#define TRACK_CLIENT_RUN_COLD_CACHES_H

#include "proto/env/location.h"

/* Makes a temporary directory, and points this process's environment at it. */
bool cold_caches_make(char directory[PATH_MAX], failure_t *failure);

void cold_caches_remove(const char *directory);

#endif
