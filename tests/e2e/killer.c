/* Preloaded, it kills its host just before the $KILL_AT-th call that changes a file. */
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

static void count(void)
{
    static _Atomic int calls;
    const char *last = getenv("KILL_AT");
    if (last && ++calls == atoi(last)) {
        raise(SIGKILL);
    }
}

#define COUNTED(type, name, parameters, arguments)                                                 \
    type name parameters                                                                           \
    {                                                                                              \
        count();                                                                                   \
        return ((__typeof__(&name))dlsym(RTLD_NEXT, #name))arguments;                              \
    }

COUNTED(ssize_t, pwrite, (int fd, const void *bytes, size_t size, off_t at), (fd, bytes, size, at))
COUNTED(ssize_t, writev, (int fd, const struct iovec *parts, int number), (fd, parts, number))
COUNTED(int, ftruncate, (int fd, off_t size), (fd, size))
COUNTED(int, fsync, (int fd), (fd))
COUNTED(int, link, (const char *from, const char *to), (from, to))
COUNTED(int, rename, (const char *from, const char *to), (from, to))
COUNTED(int, unlink, (const char *path), (path))
