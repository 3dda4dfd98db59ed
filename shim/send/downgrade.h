/* Rewrites a batch for an older daemon, and counts what that leaves out as a problem. */
#ifndef TRACK_SHIM_SEND_DOWNGRADE_H
#define TRACK_SHIM_SEND_DOWNGRADE_H

#include "proto/capabilities.h"

typedef enum { DOWNGRADE_NEEDLESS, DOWNGRADE_DONE, DOWNGRADE_NOT_DONE } downgrade_t;

/* If the frame needs any of `lacking`, appends it without that to `out`. A NULL `out` only asks. */
downgrade_t downgrade_frame(const uint8_t *bytes, size_t size, capabilities_t lacking,
                            buffer_t *out);

#endif
