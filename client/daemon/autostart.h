/* Connects, after starting the private daemon if it is not running. */
#ifndef TRACK_CLIENT_DAEMON_AUTOSTART_H
#define TRACK_CLIENT_DAEMON_AUTOSTART_H

#include "client/daemon/link.h"

/* `location` is borrowed by the link. */
bool link_open_or_start(link_t *link, const location_t *location, int patience_s,
                        failure_t *failure);

#endif
