/* Reads the unit in a benchmark's ylabel, which is free text. */
#ifndef TRACK_DAEMON_QUERY_LAUNCHES_RATES_H
#define TRACK_DAEMON_QUERY_LAUNCHES_RATES_H

typedef enum { RATE_TFLOPS, RATE_GBPS } rate_t;

/* `value` as that rate, or NAN if `unit` does not plainly name one of its kind. */
double rate_convert(double value, const char *unit, rate_t rate);

#endif
