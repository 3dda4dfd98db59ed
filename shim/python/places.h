/* Which line of the user's Python a thread is on. */
#ifndef TRACK_SHIM_PYTHON_PLACES_H
#define TRACK_SHIM_PYTHON_PLACES_H

#include "shim/record/call_sites.h"

/* The innermost frame outside Triton, PyTorch and the like; for a thread of autograd's, the frame
 * that waits for it. It takes the GIL for a moment, and runs no Python. */
source_line_t python_place(void);

#endif
