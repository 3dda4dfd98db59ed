/* The three files of trackctl ipc, with a NUL between them. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "client/cycles/merge.h"
#include "tests/fuzz/fuzz.h"

enum { LOG, HISTOGRAM, TRACE, FILES };

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    arena_t arena;
    arena_init(&arena);
    int fds[FILES];
    const char *paths[FILES];
    for (int file = 0; file < FILES; file++) {
        size_t length = file == TRACE ? size : strnlen((const char *)bytes, size);
        fds[file] = memfd_create("input", 0);
        MUST_HOLD(write(fds[file], bytes, length) == (ssize_t)length);
        paths[file] = arena_printf(&arena, "/proc/self/fd/%d", fds[file]);
        bytes += length + (length < size);
        size -= length + (length < size);
    }
    traced_launch_t launch;
    buffer_t regions = {0};
    buffer_t scopes = {0};
    buffer_t pairs = {0};
    failure_t failure;
    if (read_cutracer_log(paths[LOG], NULL, "h.csv", &launch, &arena, &failure) &&
        read_histogram(paths[HISTOGRAM], &regions, &arena, &failure) &&
        read_proton_trace(paths[TRACE], launch.kernel, &scopes, &arena, &failure) &&
        merge_scopes_and_regions(&launch, &scopes, &regions, &pairs, &(size_t){0}, &failure)) {
        MUST_HOLD(BUFFER_COUNT(&pairs, pairing_t) == BUFFER_COUNT(&scopes, scope_t));
    }
    for (int file = 0; file < FILES; file++) {
        close(fds[file]);
    }
    buffer_free(&regions);
    buffer_free(&scopes);
    buffer_free(&pairs);
    arena_free(&arena);
    return 0;
}
