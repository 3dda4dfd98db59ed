/* Launches are asynchronous: the host of a rank whose kernel hangs still queues the next
 * collective, on a stream of its own, and so seems to wait like the others. */
#ifndef TRACK_DAEMON_MODEL_FLIGHT_WORK_AHEAD_H
#define TRACK_DAEMON_MODEL_FLIGHT_WORK_AHEAD_H

#include "daemon/model/flight/flight.h"

/* A process's held-up streams that have no collective among their suspects. */
typedef struct {
    bool has_any;
    const Track__StreamState *stream; /* one with suspects from before the collective, or NULL */

    /* It has not reached a mark that was queued before the collective. Without that, its launches
     * may have finished, and it may only be waiting for the collective's event. */
    bool is_certain;
} work_ahead_t;

work_ahead_t work_ahead_of_collective(const flight_t *flight);

#endif
