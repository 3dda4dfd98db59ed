/* How much of the store one session may take. docs/operations.md has the rules. */
#ifndef TRACK_DAEMON_STORE_SHARES_H
#define TRACK_DAEMON_STORE_SHARES_H

#include "daemon/store/trimming.h"

/* Past it, its shims fold new rows, and it pushes no other session out. */
static inline uint64_t session_share(uint64_t max_size)
{
    return max_size / 3;
}

static inline uint64_t windows_share(uint64_t max_size)
{
    return max_size / 16;
}

static inline uint64_t stream_share(uint64_t max_size, stream_t stream)
{
    static const uint64_t MOST = 64 << 20;
    uint64_t share = max_size / (stream == STREAM_LAUNCHES ? 8 : 32);
    return share < MOST ? share : MOST;
}

#endif
