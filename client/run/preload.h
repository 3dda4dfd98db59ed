/* The environment of a workload. */
#ifndef TRACK_CLIENT_RUN_PRELOAD_H
#define TRACK_CLIENT_RUN_PRELOAD_H

#include "proto/base/failure.h"

/* Sets, in this process's environment, the variables that make a child load the shim and find the
 * same daemon from any directory. */
bool export_preload_variables(failure_t *failure);

#endif
