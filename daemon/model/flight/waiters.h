/* Finds the odd one out among ranks that all seem to wait in a collective. */
#ifndef TRACK_DAEMON_MODEL_FLIGHT_WAITERS_H
#define TRACK_DAEMON_MODEL_FLIGHT_WAITERS_H

#include "daemon/model/flight/hang.h"

/* Those whose devices have not got as far as the collective. They then count as waiting no more. */
void waiters_blame_work_ahead(hang_t *hang);

#endif
