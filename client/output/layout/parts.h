/* Splits labels and lists of KEY=VALUE into parts, and finds the parts in which rows differ. */
#ifndef TRACK_CLIENT_OUTPUT_LAYOUT_PARTS_H
#define TRACK_CLIENT_OUTPUT_LAYOUT_PARTS_H

#include "proto/base/arena.h"

#define CUT_MARK ".."

typedef enum {
    PLAIN_TEXTS, /* split at spaces, and not compared: they have what matters first */
    KEY_TEXTS,   /* split at spaces; each has only to tell its row apart */
    LABEL_TEXTS, /* split at /, - and commas too */
} text_kind_t;

/* A text is compared with its peers: those with the same keys and separators. */
typedef enum {
    SHARED,
    VARIES,      /* among its peers */
    TELLS_APART, /* the first in which two peers differ, as M is before N and K
                  */
} worth_t;

typedef struct {
    size_t from; /* bytes, without the separators */
    size_t to;
    worth_t worth;
} part_t;

typedef struct {
    const char *text;
    part_t *items;
    size_t count;
} parts_t;

/* One for each text, in the arena. */
parts_t *split_into_parts(const char *const *texts, size_t count, text_kind_t kind, arena_t *arena);

/* The width of the text with only the parts that it should keep; 0 if it has none. */
size_t parts_width(const parts_t *parts, text_kind_t kind);

#endif
