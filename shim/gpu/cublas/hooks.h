/* Hooks on cuBLAS's and cuBLASLt's matrix products, which give the launches inside them a shape.
 *
 * A process can hold several versions of cuBLAS, and a handle of one must never reach another. So
 * each hook is exported under the symbol version of each known library, and calls that library. A
 * caller that is linked to any other version never sees the hooks. */
#ifndef TRACK_SHIM_GPU_CUBLAS_HOOKS_H
#define TRACK_SHIM_GPU_CUBLAS_HOOKS_H

#include <stdbool.h>

/* As the members of backend_t. */
bool cublas_hooks(const char *symbol);
void *cublas_find_hooked(void *library, const char *symbol);

#endif
