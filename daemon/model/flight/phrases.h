/* Parts of the sentences about a crash or a hang. Each is in `arena`. */
#ifndef TRACK_DAEMON_MODEL_FLIGHT_PHRASES_H
#define TRACK_DAEMON_MODEL_FLIGHT_PHRASES_H

#include "daemon/model/flight/flight.h"

/* 4.2 s, 12 min, 3.5 h. */
const char *phrase_duration(int64_t ns, arena_t *arena);

/* The short name of a row's kernel, in the definitions' arena. */
const char *phrase_kernel(definitions_t *definitions, uint32_t row);

/* What the stream's suspects are, such as "gemm" or "one of 37 launches of add and gemm". It must
 * have one at least. */
const char *phrase_suspects(const reader_t *reader, const flight_t *flight,
                            const Track__StreamState *stream, arena_t *arena);

/* "default", "default of thread 7" or the handle. */
const char *phrase_stream(const Track__StreamState *stream, arena_t *arena);

#endif
