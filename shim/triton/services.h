/* What the probe can ask of the shim. _track_probe/shim.pyi describes each function. */
#ifndef TRACK_SHIM_TRITON_SERVICES_H
#define TRACK_SHIM_TRITON_SERVICES_H

#include "shim/python/api.h"

/* Ends with a NULL name. They need `python` to be filled. */
extern PyMethodDef SERVICES[];

#endif
