/* Hears of each PyTorch operator, through the callbacks that its own profiler uses. Unlike a
 * dispatch mode, they change nothing that runs, and autograd's threads have them too. */
#ifndef TRACK_SHIM_PYTHON_TORCH_H
#define TRACK_SHIM_PYTHON_TORCH_H

#include <stdbool.h>

/* Python looks this up when it imports torch._C. */
#define TORCH_ENTRY_NAME "PyInit__C"

/* `library` is the handle of that lookup, which may be another package's. Both change dlerror. */
bool torch_is_in(void *library);
void torch_attach(void *library);

#endif
