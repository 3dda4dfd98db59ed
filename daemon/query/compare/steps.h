/* Finds where a series of measurements changed its level. As in Airspeed Velocity, it fits a
 * piecewise constant function to weighted points, and each piece must earn a penalty. Steps
 * that a ramp fits better are one drift. */
#ifndef TRACK_DAEMON_QUERY_COMPARE_STEPS_H
#define TRACK_DAEMON_QUERY_COMPARE_STEPS_H

#include "proto/base/buffer.h"

/* A longer series is too slow to fit, since the time goes with its square. */
enum { POINTS_MAX = 500, POINTS_MIN = 5 };

typedef struct {
    double value; /* above 0 */
    double error; /* the least that its standard error can be */
} point_t;

typedef struct {
    size_t at; /* the first point after it; for a drift, the last point before it */
    double before;
    double after;
    bool is_drift;
    size_t last; /* the point at which a drift has reached `after` */
} step_t;

typedef struct {
    buffer_t steps;   /* step_t, which the caller frees */
    bool last_is_odd; /* the last point stands apart, and one point is not yet a step */
} steps_t;

/* The chance of any false step is about 1% over `series` such calls. A change of less than
 * `resolution`, as a share of the level, is no step. */
steps_t steps_find(const point_t *points, size_t count, double resolution, size_t series);

#endif
