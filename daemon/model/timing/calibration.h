/* What a device's events and stamps read beyond a kernel's own time. */
#ifndef TRACK_DAEMON_MODEL_TIMING_CALIBRATION_H
#define TRACK_DAEMON_MODEL_TIMING_CALIBRATION_H

#include <stdbool.h>

#include "record.pb-c.h"

typedef struct {
    bool is_known;
    double ns;
} overhead_t;

/* All zeros is a device that has none. */
typedef struct {
    overhead_t gated;
    overhead_t queued; /* behind a backlog */
    overhead_t stamped;
    double fastest_stamp_pair_ns; /* if `stamped` is known */
    double parameter_byte_ns;     /* what each byte of a kernel's parameters adds with events */
    double deviation_ns;          /* of the overhead's error, from one process to the next */
    bool queued_rounds_vary;
    bool stamped_rounds_vary;
} calibration_t;

/* Sorts the rounds in place. With `by_medians`, a disturbed one is taken as it is. */
calibration_t calibration_of(const Track__Calibration *rounds, bool by_medians);

/* What to take off a node's time in a graph whose twin has `stamp_ns` from stamp to stamp. */
double calibration_in_graph_ns(const calibration_t *calibration, double stamp_ns);

#endif
