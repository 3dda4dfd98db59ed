/* Has the trackd program check, copy or repair the store, which needs no running daemon. */
#ifndef TRACK_CLIENT_DAEMON_MAINTENANCE_H
#define TRACK_CLIENT_DAEMON_MAINTENANCE_H

#include "proto/base/failure.h"

/* Becomes `trackd FLAG [VALUE]` for the store that the other commands use. Returns only on a
 * failure. */
void become_maintenance(const char *flag, const char *value, failure_t *failure);

#endif
