/* Reads a thread's line for it, where a library may hold a lock. A thread with the GIL could be
 * waiting for that lock, and a wait for the GIL cannot be given up. So the shim's own thread waits.
 */
#ifndef TRACK_SHIM_PYTHON_LINE_READER_H
#define TRACK_SHIM_PYTHON_LINE_READER_H

#include "shim/record/call_sites.h"

/* As python_place. If the GIL does not come within 100 ms, the line is unknown and a problem is
 * counted. */
source_line_t line_reader_ask(void);

#endif
