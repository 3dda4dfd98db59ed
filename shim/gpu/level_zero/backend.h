/* Intel's driver. */
#ifndef TRACK_SHIM_GPU_LEVEL_ZERO_BACKEND_H
#define TRACK_SHIM_GPU_LEVEL_ZERO_BACKEND_H

#include "shim/process/backend.h"

extern const backend_t LEVEL_ZERO_BACKEND;

/* The rest are its members. */

/* Gives `facts` to the newest kernel of that name and binary that this thread made and that is
 * still alive: after a rebuild, the survivor. NULL if there is none. */
const function_t *level_zero_bind_newest(const void *handle, const void *module,
                                         function_facts_t facts);

/* The time that this thread has spent in builds. */
uint64_t level_zero_build_ns(void);

/* Counts the samples that are unread. It never calls the loader, which may have shut down. */
void level_zero_abandon_samples(void);

/* The caller holds shim_lock. */
void level_zero_reset_in_child(void);

#endif
