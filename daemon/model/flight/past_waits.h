/* A watchdog aborts the communicator, which ends the wait, and only then the process. So the last
 * record of a job that hung may show nothing wrong. */
#ifndef TRACK_DAEMON_MODEL_FLIGHT_PAST_WAITS_H
#define TRACK_DAEMON_MODEL_FLIGHT_PAST_WAITS_H

#include "daemon/model/flight/hang.h"

/* Makes waiters of the current members that came to a bad end after such a wait. */
void past_waits_recall(hang_t *hang);

#endif
