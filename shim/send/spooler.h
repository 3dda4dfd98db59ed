/* This process's spool files, kept within TRACK_SPOOL_SIZE by thinning the oldest. It belongs to
 * the sender's thread. */
#ifndef TRACK_SHIM_SEND_SPOOLER_H
#define TRACK_SHIM_SEND_SPOOLER_H

#include "proto/env/spool.h"

/* As spool_append. `process` is borrowed for good. */
bool spooler_append(const location_t *location, const Track__Process *process,
                    const buffer_t *frames, failure_t *failure);

/* True once after files have gone from an output directory. */
bool spooler_take_removal(void);

/* Rewrites one or two files, if they all take too much room. That takes some tenths of a second at
 * most. */
void spooler_thin(void);

void spooler_reset_in_child(void);

#endif
