/* The event loop: it accepts clients, and decides when batches are committed and requests answered.
 */
#ifndef TRACK_DAEMON_SERVER_SERVER_H
#define TRACK_DAEMON_SERVER_SERVER_H

#include "daemon/server/endpoint.h"
#include "daemon/server/users.h"
#include "daemon/store/store.h"

/* Serves until SIGTERM, SIGINT, a stop request, or the idle time of the settings. All that it has
 * read is committed by then. Closes the store and releases the endpoint before it hangs up, so a
 * client that waits for that can start another daemon at once. */
bool server_run(endpoint_t *endpoint, store_t *store, users_t *users, const settings_t *settings,
                failure_t *failure);

#endif
