/* Keeps the few names that are most like one that was not found. */
#ifndef TRACK_DAEMON_QUERY_SELECT_SUGGEST_H
#define TRACK_DAEMON_QUERY_SELECT_SUGGEST_H

#include "proto/base/arena.h"

enum { NEAREST_KEPT = 3, NEAREST_NAME_SIZE = 101 };

/* All zeros but for `wanted` is empty. */
typedef struct {
    const char *wanted;
    size_t count;
    struct {
        char name[NEAREST_NAME_SIZE];
        size_t distance;
    } best[NEAREST_KEPT];
} suggestions_t;

/* `name` may be NULL. Of equally near names the earlier wins. */
void suggest_consider(suggestions_t *nearest, const char *name);

/* The names, quoted and separated by commas. */
const char *suggest_list(const suggestions_t *nearest, arena_t *arena);

#endif
