/* The reason for an expected failure, as one line for a person: the cause, then the remedy. */
#ifndef TRACK_PROTO_BASE_FAILURE_H
#define TRACK_PROTO_BASE_FAILURE_H

#include <stdbool.h>

typedef struct {
    char text[1024];
    bool wrong_usage; /* the request itself is at fault */
} failure_t;

void failure_set(failure_t *failure, bool wrong_usage, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Both are false, so that a function can `return FAIL(...)`. */
#define FAIL(failure, ...) (failure_set((failure), false, __VA_ARGS__), false)
#define FAIL_USAGE(failure, ...) (failure_set((failure), true, __VA_ARGS__), false)

#endif
