/* The rounds of a calibration, which the shim and the daemon must read alike. */
#ifndef TRACK_PROTO_ROUNDS_H
#define TRACK_PROTO_ROUNDS_H

#include "record.pb-c.h"

/* Fastest first. */
void rounds_sort(uint64_t *ns, size_t count);

/* What a reader takes off a sample by stamps, or NaN without such rounds. It sorts them. Stored
 * samples were shifted to suit this, so it must never change. */
double rounds_stamps_constant_ns(const Track__Calibration *rounds);

#endif
