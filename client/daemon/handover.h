/* Gives the daemon what processes spooled while it was away. */
#ifndef TRACK_CLIENT_DAEMON_HANDOVER_H
#define TRACK_CLIENT_DAEMON_HANDOVER_H

#include <dirent.h>

#include "proto/env/location.h"

/* A filter for scandir. */
int is_spool_file(const struct dirent *entry);

/* A file is removed once the daemon has it. Whatever is left behind is reported. */
void hand_over_spool(const location_t *location, int patience_s);

#endif
