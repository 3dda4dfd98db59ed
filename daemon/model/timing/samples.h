/* What a raw sample means: which kind of time it is, and what to take off it. */
#ifndef TRACK_DAEMON_MODEL_TIMING_SAMPLES_H
#define TRACK_DAEMON_MODEL_TIMING_SAMPLES_H

#include "daemon/model/definitions.h"

typedef enum { TIME_DEVICE, TIME_IN_GRAPH, TIME_WAITING, TIME_KINDS } time_kind_t;

typedef struct {
    bool is_usable; /* false without its calibration, and for what only calibrates */
    time_kind_t kind;
    double offset_ns;
} sample_meaning_t;

/* `stamp_ns` is the constant of the row's graph. */
sample_meaning_t sample_meaning(uint32_t method, const Track__Row *row, const device_t *device,
                                double stamp_ns);

/* The same for all the samples of a sketch, whose own length and spread can matter. */
sample_meaning_t sketch_meaning(const Track__StoredSketch *sketch, const Track__Row *row,
                                const device_t *device, double stamp_ns);

/* What else to take off that sketch for its quantiles, and not for its mean. */
double sketch_quantile_offset_ns(const Track__StoredSketch *sketch, const device_t *device);

#endif
