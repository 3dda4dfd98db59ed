/* Finds the other parts of trackd from this program's own path, so the tree can be moved. */
#ifndef TRACK_CLIENT_DAEMON_INSTALLATION_H
#define TRACK_CLIENT_DAEMON_INSTALLATION_H

#include "proto/base/buffer.h"
#include "proto/env/location.h"

/* `relative` is from the prefix, such as "bin/trackd". Fails if the file is not there. */
bool installed_path(char path[PATH_MAX], const char *relative, failure_t *failure);

/* Sets, in this process's environment, the variables that make a child load the shim and find the
 * same daemon from any directory. */
bool export_preload_variables(failure_t *failure);

#endif
