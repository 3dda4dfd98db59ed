/* Which line of the user's Python a thread is on. */
#ifndef TRACK_SHIM_PYTHON_PLACES_H
#define TRACK_SHIM_PYTHON_PLACES_H

#include <stdint.h>

/* `file` lasts as long as the process, and is NULL if the place is unknown. */
typedef struct {
    const char *file;
    uint32_t line;
} python_place_t;

/* The innermost frame outside Triton, PyTorch and the like; for a thread of autograd's, the frame
 * that waits for it. It takes the GIL for a moment, and runs no Python. */
python_place_t python_place(void);

#endif
