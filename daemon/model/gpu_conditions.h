/* Whether a session had its GPUs to itself, and at full speed, by what `trackctl run` saw. */
#ifndef TRACK_DAEMON_MODEL_GPU_CONDITIONS_H
#define TRACK_DAEMON_MODEL_GPU_CONDITIONS_H

#include "daemon/model/session.h"

/* Each count is of the worst GPU that the session used. All zeros if none was watched. */
typedef struct {
    bool is_known;
    uint64_t shared_seconds;
    uint64_t throttled_seconds;
    bool was_shared; /* these two: for long enough to matter */
    bool was_throttled;
    const Track__GpuHistory *most_shared;
    const Track__GpuHistory *most_throttled;
} gpu_conditions_t;

/* The session's processes must be loaded. What these return is in the reader's arena. */
gpu_conditions_t gpu_conditions_of(const reader_t *reader, const session_t *session);

/* Such as "shared its GPU"; NULL if all was well. */
const char *gpu_conditions_in_a_word(const reader_t *reader, const session_t *session);

/* Such as "power, heat". */
const char *throttle_reasons_text(uint64_t reasons, arena_t *arena);

/* Of its first device. NULL if it has none. */
const char *session_gpu_name(const reader_t *reader, const session_t *session);

#endif
