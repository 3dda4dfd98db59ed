/* Finds the few ranks whose collectives do not match those of most. */
#ifndef TRACK_DAEMON_MODEL_FLIGHT_MISMATCH_H
#define TRACK_DAEMON_MODEL_FLIGHT_MISMATCH_H

#include "daemon/model/flight/hang.h"

/* Call it last: it goes by who is blamed so far, and may take that blame back. */
void mismatch_blame(hang_t *hang);

#endif
