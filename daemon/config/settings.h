/* The daemon's settings: from flags, which win, and from a file. Each has both forms. */
#ifndef TRACK_DAEMON_CONFIG_SETTINGS_H
#define TRACK_DAEMON_CONFIG_SETTINGS_H

#include <stdio.h>

#include "proto/base/arena.h"
#include "proto/base/failure.h"

#define SYSTEM_SETTINGS "/etc/trackd.conf"

/* A text that is NULL is not set. */
typedef struct {
    const char *directory;
    const char *socket;
    const char *socket_group;
    const char *readers_group;
    const char *metrics; /* an address */
    uint64_t socket_mode;
    uint64_t max_size;
    uint64_t max_age_s; /* 0 is none, as for the next */
    uint64_t idle_exit_s;
    uint64_t max_connections; /* of one user */
    uint64_t max_rows;        /* of one session */
    uint64_t max_query_memory;
} settings_t;

settings_t settings_by_default(bool of_system);

/* Texts are copied into `arena`. `name` is for messages. */
bool settings_parse_file(settings_t *settings, const char *name, const buffer_t *contents,
                         arena_t *arena, failure_t *failure);

/* `key` is a flag without its dashes. */
bool settings_set_flag(settings_t *settings, const char *key, const char *value,
                       failure_t *failure);

/* The flags' names, and then NULL. */
const char *settings_key(size_t index);
void settings_print_help(FILE *out);

#endif
