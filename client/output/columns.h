/* A view's columns as text that is safe to show, before it is laid out. */
#ifndef TRACK_CLIENT_OUTPUT_COLUMNS_H
#define TRACK_CLIENT_OUTPUT_COLUMNS_H

#include "client/output/output.h"

enum { WIDEST_CELL = 100 };

typedef struct {
    const view_column_t *view;
    size_t index;
    buffer_t texts; /* one after another, each with its NUL */
    size_t width;
    size_t printed; /* bytes of `texts` */
    bool hidden;
} column_t;

/* An array of column_t, which the caller frees with columns_free. */
buffer_t columns_render(const table_t *table, const view_column_t *view);
void columns_free(buffer_t *columns);

/* Gives each row's text in turn. */
const char *column_next_text(column_t *column);
bool column_is_number(const table_t *table, const column_t *column);

/* The width of the longest start of `text` that fits in `room`, whose bytes go in `*length`. */
size_t measure_text(const char *text, size_t room, size_t *length);

#endif
