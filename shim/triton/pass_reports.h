/* Gets MLIR's and LLVM's timing reports out of an upstream Triton, which offers them only through
 * two variables and on stderr. Setting the variables would change every cache key, and moving
 * stderr would take other threads' output. So libtriton's own calls of getenv and write are
 * redirected, and answer differently only on a thread that has asked. */
#ifndef TRACK_SHIM_TRITON_PASS_REPORTS_H
#define TRACK_SHIM_TRITON_PASS_REPORTS_H

#include "proto/base/buffer.h"

/* From now on, the reports on this thread are switched on and held back. False if they cannot be.
 */
bool pass_reports_begin(void);

/* Ends that, and gives the caller all that was written from the first report on. */
buffer_t pass_reports_end(void);

#endif
