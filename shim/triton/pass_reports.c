#include "shim/triton/pass_reports.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "shim/host/got_patch.h"

static THREAD_LOCAL bool listening;
static THREAD_LOCAL buffer_t held;

static char *getenv_for_triton(const char *name)
{
    bool wanted = listening && (strcmp(name, "MLIR_ENABLE_TIMING") == 0 ||
                                strcmp(name, "LLVM_ENABLE_TIMING") == 0);
    return wanted ? "1" : getenv(name);
}

/* Until a report's first rule, all goes through at once, in case the compiler is about to abort. */
static ssize_t write_for_triton(int fd, const void *bytes, size_t size)
{
    if (listening && fd == STDERR_FILENO &&
        (held.length > 0 || (size >= 3 && memcmp(bytes, "===", 3) == 0))) {
        buffer_append(&held, bytes, size);
        if (!held.failed) {
            return (ssize_t)size;
        }
    }
    return write(fd, bytes, size);
}

bool pass_reports_begin(void)
{
    /* Each time, because a backend may load a code generator of its own later. */
    listening = got_patch("libtriton", "write", (void *)write_for_triton) &&
                got_patch("libtriton", "getenv", (void *)getenv_for_triton);
    return listening;
}

buffer_t pass_reports_end(void)
{
    buffer_t text = held;
    held = (buffer_t){0};
    listening = false;
    return text;
}
