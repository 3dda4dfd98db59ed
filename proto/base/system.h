/* Clocks, randomness and file calls, in forms that every supported glibc can run. */
#ifndef TRACK_PROTO_BASE_SYSTEM_H
#define TRACK_PROTO_BASE_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

uint64_t monotonic_ns(void);
uint64_t unix_ns(void);

/* Never fails: without the kernel's randomness it falls back on clocks and addresses. */
void random_bytes(void *out, size_t size);

/* `out` has room for 2 * size + 1 characters. */
void hex_encode(char *out, const void *bytes, size_t size);

/* Reads a string of decimal digits and nothing else. False if it is not one, or exceeds `max`. */
bool parse_unsigned(const char *text, uint64_t max, uint64_t *value);

/* fstatat, whose glibc symbol exists only from 2.33. */
int stat_at(int directory, const char *path, struct stat *status, int flags);
int stat_fd(int fd, struct stat *status);

/* False, with errno set, unless every byte was written. */
bool write_all(int fd, const void *bytes, size_t size);

#endif
