/* One connection to the daemon. */
#ifndef TRACK_CLIENT_DAEMON_LINK_H
#define TRACK_CLIENT_DAEMON_LINK_H

#include "client/output/table.h"
#include "proto/capabilities.h"
#include "proto/env/location.h"

typedef struct {
    int fd;
    const char *path;
    int patience_s; /* how long the daemon may be silent */
    bool hung_up;   /* a call failed because the daemon closed the connection */
    /* What the daemon has said of itself. Release 0.1 says nothing. */
    uint32_t protocol;
    capabilities_t capabilities;
    buffer_t input;
    buffer_t *records; /* NULL, or takes an answer's hellos, snapshots, and rows but the last */
} link_t;

typedef enum { LINK_OPEN, LINK_NO_DAEMON, LINK_FAILED } link_result_t;

/* `path` is borrowed. Sets the failure unless the link is open; only then need it be closed. */
link_result_t link_open(link_t *link, const char *path, int patience_s, failure_t *failure);
void link_close(link_t *link);

/* `process` is NULL for a connection that only asks. */
bool link_say_hello(link_t *link, const Track__Process *process, failure_t *failure);

bool link_send(link_t *link, const void *frames, size_t size, failure_t *failure);

/* Sends the request and reads the answer, which the caller frees whatever the result. A refusal,
 * also of something that was sent before, is a failure. */
bool link_ask(link_t *link, const Track__Request *request, table_t *answer, failure_t *failure);

/* Returns when all that was sent is in the store. */
bool link_sync(link_t *link, failure_t *failure);

bool link_await_hang_up(link_t *link, failure_t *failure);

#endif
