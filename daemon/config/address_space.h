/* Shares a limit on address space, as batch systems set with ulimit -v, between the store's map
 * and all else. */
#ifndef TRACK_DAEMON_CONFIG_ADDRESS_SPACE_H
#define TRACK_DAEMON_CONFIG_ADDRESS_SPACE_H

#include "daemon/config/settings.h"

/* Lowers settings->max_size to what the map can hold, and sets `map_size`, to 0 if there is no
 * limit. Fails if the store's `used_bytes` are so many that the lower limit would evict sessions.
 * Call it before any thread starts. */
bool address_space_plan(settings_t *settings, uint64_t used_bytes, size_t *map_size,
                        failure_t *failure);

/* Says that max-size was lowered, and why. NULL if it was not. */
const char *address_space_note(void);

#endif
