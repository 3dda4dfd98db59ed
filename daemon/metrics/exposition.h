/* The metrics in Prometheus's text format. docs/fleet.md lists them. */
#ifndef TRACK_DAEMON_METRICS_EXPOSITION_H
#define TRACK_DAEMON_METRICS_EXPOSITION_H

#include "daemon/metrics/tally.h"

/* Brings the tally up to date, and appends the text. It fails if the store cannot be read. */
bool exposition_write(store_t *store, const daemon_state_t *state, tally_t *tally, buffer_t *text,
                      failure_t *failure);

#endif
