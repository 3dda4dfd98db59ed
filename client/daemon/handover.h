/* Gives the daemon what processes spooled while it was away. */
#ifndef TRACK_CLIENT_DAEMON_HANDOVER_H
#define TRACK_CLIENT_DAEMON_HANDOVER_H

#include "proto/env/location.h"

/* A file is removed once the daemon has it. Whatever is left behind is reported. */
void hand_over_spool(const location_t *location, int patience_s);

#endif
