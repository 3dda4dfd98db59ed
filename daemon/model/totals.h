/* The launches and times of rows, merged. docs/timing.md says what each figure means. */
#ifndef TRACK_DAEMON_MODEL_TOTALS_H
#define TRACK_DAEMON_MODEL_TOTALS_H

#include "daemon/model/definitions.h"
#include "proto/sketch.h"

/* All zeros is empty. */
typedef struct {
    uint64_t launches;
    uint64_t graph_launches;
    uint64_t timed_launches;
    uint64_t stamped_launches; /* those of them that the device timed itself */
    uint64_t waiting_launches;
    uint64_t uncalibrated_samples;
    sketch_t device; /* corrected, each row scaled to its count */
    sketch_t waiting;
} totals_t;

void totals_add_row(totals_t *totals, const Track__StoredRow *row, const device_t *device);
/* A time below 1 ns is unknown: the calibration constant was larger than the raw time. */
number_t known_duration(double ns);

number_t totals_device_ns(const totals_t *totals);
number_t totals_waiting_ns(const totals_t *totals);
number_t totals_mean_ns(const totals_t *totals);
number_t totals_median_ns(const totals_t *totals);
number_t totals_p99_ns(const totals_t *totals);

/* The standard error of a median that is known. */
double totals_median_error_ns(const totals_t *totals);

void totals_free(totals_t *totals);

#endif
