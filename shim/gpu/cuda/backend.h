/* What the rest of the shim knows of its CUDA backend. */
#ifndef TRACK_SHIM_GPU_CUDA_BACKEND_H
#define TRACK_SHIM_GPU_CUDA_BACKEND_H

#include <stdbool.h>

/* Whether `name` is exactly that of a hooked function. */
bool cuda_hooks_name(const char *name);

/* dlsym for such a name: a wrapper around what the loader finds, or NULL if it finds nothing. */
void *cuda_dlsym(void *handle, const char *name);

/* The calling thread's context, or NULL. */
const void *cuda_current_context(void);

/* The module of a valid CUfunction, or NULL. */
const void *cuda_module_of(const void *function);

/* Waits up to 0.12 s for timed launches to finish, and gives up on the rest. Safe in a signal
 * handler. */
void cuda_finish_samples(void);

/* Locked. */
void cuda_reset_in_child(void);

#endif
