/* Which line of the user's Python a thread is on. */
#ifndef TRACK_SHIM_PYTHON_PLACES_H
#define TRACK_SHIM_PYTHON_PLACES_H

#include "shim/record/call_sites.h"

/* The innermost frame outside Triton, PyTorch and the like; for a thread of autograd's, the frame
 * that waits for it. It runs no Python, but takes the GIL for a moment. So where a library may hold
 * a lock, use line_reader.h. */
source_line_t python_place(void);

/* The calling thread's PyThreadState, or NULL. */
void *python_own_thread(void);

/* The same frame for that thread, which must stand still. The caller holds the GIL. */
source_line_t python_place_of(void *thread);

#endif
