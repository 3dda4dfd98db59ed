/* The hook on dlsym, through which Triton and the CUDA runtime reach the driver. */
#ifndef TRACK_SHIM_DLSYM_DISPATCHER_H
#define TRACK_SHIM_DLSYM_DISPATCHER_H

typedef void *dlsym_t(void *handle, const char *name);

/* The loader's own dlsym, called from the shim. It sets dlerror as dlsym does. */
void *symbols_find(void *handle, const char *name);

/* For dlsym_entry.S: the function that this call should jump to. */
dlsym_t *symbols_route(void *handle, const char *name);

#endif
