/* Reads the moments that --since, --until and --window take. */
#ifndef TRACK_CLIENT_CLI_WHEN_H
#define TRACK_CLIENT_CLI_WHEN_H

#include <stdbool.h>
#include <stdint.h>

/* Takes 2026-03-01, 2026-03-01 14:30[:05[.25]][Z|+01:00], 14:30[:05] (the last such moment), 90s,
 * 15m, 2h, 3d or 1w (that long ago), now, today and yesterday. Without a zone, time is local. */
bool parse_when(const char *text, int64_t now_unix_ns, int64_t *unix_ns);

/* The same for the end of a window. A time of day is the first after `start`, which may be NULL. */
bool parse_end(const char *text, const char *start, int64_t now_unix_ns, int64_t *unix_ns);

/* Takes 90s, 15m or 15min, 2h, 3d or 1w. */
bool parse_duration(const char *text, int64_t *ns);

#endif
