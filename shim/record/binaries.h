/* The binary behind each module, which ties its functions to the compile that made it when the
 * probe does not see the load. */
#ifndef TRACK_SHIM_RECORD_BINARIES_H
#define TRACK_SHIM_RECORD_BINARIES_H

#include <limits.h>
#include <stddef.h>

#include "shim/host/compiler.h"

enum { DIGEST_SIZE = 33 };

/* Empty strings are unknown. */
typedef struct {
    char digest[DIGEST_SIZE];
    char path[PATH_MAX];
} binary_t;

void digest_of_bytes(const void *bytes, size_t size, char digest[DIGEST_SIZE]);

/* For a module that the driver has accepted. Both pass over anything but ELF and PTX. */
void binaries_note_image(const void *module, const void *image);
void binaries_note_file(const void *module, const char *path);

bool binaries_has(const void *module);
void binaries_find(const void *module, binary_t *binary);
void binaries_forget(const void *module);

#endif
