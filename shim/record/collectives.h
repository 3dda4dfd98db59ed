/* Which kernels wait for other ranks. Their time is not their own, and they are never gated. */
#ifndef TRACK_SHIM_RECORD_COLLECTIVES_H
#define TRACK_SHIM_RECORD_COLLECTIVES_H

#include <stdbool.h>

/* By the name that the driver has, mangled or not. */
bool is_collective(const char *name);

#endif
