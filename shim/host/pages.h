/* Zeroed memory for a table that is replaced as it grows. malloc would keep the old ones. */
#ifndef TRACK_SHIM_HOST_PAGES_H
#define TRACK_SHIM_HOST_PAGES_H

#include <stdlib.h>
#include <sys/mman.h>

enum { MAPPED_MIN_SIZE = 64 << 10 };

/* NULL when out of memory. */
static inline void *pages_allocate(size_t size)
{
    if (size < MAPPED_MIN_SIZE) {
        return calloc(1, size);
    }
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

/* `size` is what was asked for. */
static inline void pages_free(void *pages, size_t size)
{
    if (size < MAPPED_MIN_SIZE) {
        free(pages);
    } else {
        munmap(pages, size);
    }
}

#endif
