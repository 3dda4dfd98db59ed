/* Another preloaded library. It wraps a launch and a lookup in the usual way, with RTLD_NEXT, and
 * can fail the calls that a poor file system fails. */
#include <cuda.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/uio.h>
#include <unistd.h>

static unsigned launches;

static int should_fail(const char *call)
{
    const char *failing = getenv("INTERPOSER_FAILS");
    errno = failing && strcmp(failing, call) == 0 ? ENOLCK : 0;
    return errno;
}

CUresult cuLaunchKernel(CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
                        unsigned by, unsigned bz, unsigned shared, CUstream stream, void **params,
                        void **extra)
{
    launches++;
    __typeof__(&cuLaunchKernel) next = dlsym(RTLD_NEXT, "cuLaunchKernel");
    return next(function, gx, gy, gz, bx, by, bz, shared, stream, params, extra);
}

int flock(int fd, int operation)
{
    __typeof__(&flock) next = dlsym(RTLD_NEXT, "flock");
    return should_fail("flock") ? -1 : next(fd, operation);
}

int fcntl(int fd, int command, ...)
{
    va_list rest;
    va_start(rest, command);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    __typeof__(&fcntl) next = dlsym(RTLD_NEXT, "fcntl");
    return (command == F_SETLK || command == F_SETLKW) && should_fail("fcntl")
               ? -1
               : next(fd, command, argument);
}

/* While the file that INTERPOSER_FULL names exists, writes below the size in it find no space. */
static int disk_is_full(size_t size)
{
    const char *path = getenv("INTERPOSER_FULL");
    char text[32] = "";
    int fd = path ? open(path, O_RDONLY) : -1;
    int is_full = fd >= 0 && read(fd, text, sizeof text - 1) > 0 && size < strtoul(text, NULL, 10);
    if (fd >= 0) {
        close(fd);
    }
    errno = is_full ? ENOSPC : 0;
    return is_full;
}

ssize_t pwrite(int fd, const void *bytes, size_t size, off_t offset)
{
    __typeof__(&pwrite) next = dlsym(RTLD_NEXT, "pwrite");
    return disk_is_full(size) ? -1 : next(fd, bytes, size, offset);
}

ssize_t writev(int fd, const struct iovec *pieces, int count)
{
    __typeof__(&writev) next = dlsym(RTLD_NEXT, "writev");
    return lseek(fd, 0, SEEK_CUR) > 0 && disk_is_full(pieces->iov_len) ? -1
                                                                       : next(fd, pieces, count);
}

__attribute__((destructor)) static void say_count(void)
{
    if (launches > 0) {
        printf("interposer saw %u\n", launches);
    }
}
