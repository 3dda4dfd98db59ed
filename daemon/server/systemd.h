/* The daemon's side of systemd's protocols. Without systemd, each finds nothing to do. */
#ifndef TRACK_DAEMON_SERVER_SYSTEMD_H
#define TRACK_DAEMON_SERVER_SYSTEMD_H

#include <stdint.h>

#include "proto/base/failure.h"

/* `*listener` is the socket that was passed in, or -1. Fails if that is not one Unix stream socket.
 */
bool systemd_take_listener(int *listener, failure_t *failure);

/* Lines such as READY=1. It never blocks. */
void systemd_notify(const char *state);

/* The longest that the daemon may go without sending WATCHDOG=1; 0 if there is no such limit. */
uint64_t systemd_watchdog_us(void);

#endif
