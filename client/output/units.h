/* Numbers and times as text. Each appends to `out`. */
#ifndef TRACK_CLIENT_OUTPUT_UNITS_H
#define TRACK_CLIENT_OUTPUT_UNITS_H

#include "proto/base/buffer.h"

/* For people: 1,234,567; 3.41 us; 12.0 KB; 2026-03-01 14:30:05 in the local zone. */
void append_count(buffer_t *out, int64_t count);
void append_duration(buffer_t *out, int64_t ns);
void append_bytes(buffer_t *out, int64_t bytes);
void append_local_time(buffer_t *out, int64_t unix_ns);

/* For people: 0.0123, 4.56 and 789; 12.5%. */
void append_real(buffer_t *out, double real);
void append_percent(buffer_t *out, double percent);

/* 1 launch, 2 launches. */
void append_counted(buffer_t *out, int64_t count, const char *one, const char *many);

/* For programs: 2026-03-01T13:30:05.250000Z. */
void append_rfc3339(buffer_t *out, int64_t unix_ns);
void append_real_exactly(buffer_t *out, double real);

#endif
