#include "proto/base/system.h"

#include <errno.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { RANDOM_WITHOUT_WAITING = 1 /* GRND_NONBLOCK */ };

static uint64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

uint64_t monotonic_ns(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

uint64_t unix_ns(void)
{
    return read_clock(CLOCK_REALTIME);
}

void random_bytes(void *out, size_t size)
{
    if (syscall(SYS_getrandom, out, size, RANDOM_WITHOUT_WAITING) == (long)size) {
        return;
    }
    uint64_t state = unix_ns() ^ ((uint64_t)getpid() << 40) ^ (uintptr_t)out;
    for (size_t i = 0; i < size; i++) {
        state = (state ^ monotonic_ns()) * UINT64_C(6364136223846793005) + 1;
        ((uint8_t *)out)[i] = (uint8_t)(state >> 56);
    }
}

void hex_encode(char *out, const void *bytes, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < size; i++) {
        uint8_t byte = ((const uint8_t *)bytes)[i];
        *out++ = digits[byte >> 4];
        *out++ = digits[byte & 0xf];
    }
    *out = 0;
}

bool parse_unsigned(const char *text, uint64_t max, uint64_t *value)
{
    uint64_t number = 0;
    do {
        uint64_t digit = (uint64_t)(*text - '0');
        if (digit > 9 || digit > max || number > (max - digit) / 10) {
            return false;
        }
        number = number * 10 + digit;
    } while (*++text);
    *value = number;
    return true;
}

int stat_at(int directory, const char *path, struct stat *status, int flags)
{
    return (int)syscall(SYS_newfstatat, directory, path, status, flags);
}

int stat_fd(int fd, struct stat *status)
{
    return (int)syscall(SYS_fstat, fd, status);
}

bool write_all(int fd, const void *bytes, size_t size)
{
    const uint8_t *next = bytes;
    while (size > 0) {
        ssize_t written = write(fd, next, size);
        if (written < 0 && errno != EINTR) {
            return false;
        }
        if (written > 0) {
            next += written;
            size -= (size_t)written;
        }
    }
    return true;
}
