/* The hook on dlsym, through which Triton and the CUDA runtime reach the driver. */
#ifndef TRACK_SHIM_DLSYM_DISPATCHER_H
#define TRACK_SHIM_DLSYM_DISPATCHER_H

#include "shim/host/loader.h"

/* For entry.S: the function that this call should jump to. */
dlsym_t *dlsym_dispatch(void *handle, const char *name);

#endif
