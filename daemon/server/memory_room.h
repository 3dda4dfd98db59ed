/* How much more memory the daemon can get. */
#ifndef TRACK_DAEMON_SERVER_MEMORY_ROOM_H
#define TRACK_DAEMON_SERVER_MEMORY_ROOM_H

#include <stdint.h>

typedef struct {
    uint64_t bytes;
    const char *limit; /* what sets it, for messages */
} memory_room_t;

/* By the tightest of ulimit -v, ulimit -d, the cgroup's limit and the machine's memory. `stacks`
 * is the address space that threads will still reserve. */
memory_room_t memory_room(uint64_t stacks);

/* A number that changes when ulimit -v or -d does, as by prlimit. */
uint64_t memory_ulimits(void);

/* Call it before any thread starts. */
void memory_prepare_for_threads(void);

#endif
