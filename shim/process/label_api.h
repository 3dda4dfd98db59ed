/* The exported functions behind track.h and the Python package. */
#ifndef TRACK_SHIM_PROCESS_LABEL_API_H
#define TRACK_SHIM_PROCESS_LABEL_API_H

#include "proto/frame.h"
#include "shim/host/compiler.h"

/* None fails: a bad name or an unbalanced pop is counted as a problem. */
EXPORTED void track_shim_label_push(const char *name);
/* `params` is a JSON object, and `kernels` globs; each may be NULL.
 * An amount of 0 is not stated. */
EXPORTED void track_shim_label_push_work(const char *name, const char *params, double flops,
                                         double bytes, const char *kernels);
EXPORTED void track_shim_label_pop(void);

/* What those share. NULL pops. */
void label_api_change(const Track__Label *pushed);

#endif
