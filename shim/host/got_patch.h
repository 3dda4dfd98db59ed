/* Changes where some loaded libraries' calls of a function go, and no one else's. */
#ifndef TRACK_SHIM_HOST_GOT_PATCH_H
#define TRACK_SHIM_HOST_GOT_PATCH_H

#include "shim/host/compiler.h"

/* In each library whose file name starts with `prefix`. It may be called again, for libraries that
 * were loaded since. False if none imports `name`, or a table cannot be written. */
bool got_patch(const char *prefix, const char *name, void *replacement);

#endif
