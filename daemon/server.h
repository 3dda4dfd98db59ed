/* The event loop: it accepts clients, and decides when batches are committed and requests answered.
 */
#ifndef TRACK_DAEMON_SERVER_H
#define TRACK_DAEMON_SERVER_H

#include "daemon/endpoint.h"
#include "daemon/store/store.h"

/* Serves until SIGTERM, SIGINT, a stop request, or `idle_exit_s` seconds without a client (0 is
 * never). All that it has read is committed by then. Closes the store and releases the endpoint
 * before it hangs up, so a client that waits for that can start another daemon at once. */
bool server_run(endpoint_t *endpoint, store_t *store, unsigned idle_exit_s, failure_t *failure);

#endif
