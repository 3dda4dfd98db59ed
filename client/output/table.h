/* A table as the daemon sent it: the one row model behind every output format. */
#ifndef TRACK_CLIENT_OUTPUT_TABLE_H
#define TRACK_CLIENT_OUTPUT_TABLE_H

#include "proto/base/arena.h"
#include "proto/frame.h"

/* With no text and no number, it is unknown. */
typedef struct {
    const char *text;
    int64_t integer;
    double real;
    bool has_integer;
    bool has_real;
} cell_t;

static inline bool cell_is_known(const cell_t *cell)
{
    return cell->text || cell->has_integer || cell->has_real;
}

/* All zeros is empty. It owns its frames. */
typedef struct {
    const Track__TableHead *head;
    buffer_t cells; /* cell_t, row after row */
    arena_t *arena; /* holds the frames */
    bool complete;
    bool is_from_older_daemon; /* so it may lack columns that this trackctl knows */
} table_t;

/* Decodes a complete frame into the table's memory. NULL if it is malformed. */
const Track__Frame *table_unpack(table_t *table, const uint8_t *bytes, size_t size);

/* Takes such a frame as part of the answer. False if it is out of place or malformed. */
bool table_take(table_t *table, const Track__Frame *frame);
void table_free(table_t *table);

size_t table_rows(const table_t *table);
const cell_t *table_cell(const table_t *table, size_t row, size_t column);

/* False if it has no such column. */
bool table_find_column(const table_t *table, const char *name, size_t *column);

/* Some of its rows, which borrow from it and are not freed. */
table_t table_slice(const table_t *table, size_t first, size_t count);

/* The rows from `first` on, for as long as they agree in the text of column `name`. */
table_t table_section(const table_t *table, size_t first, const char *name);

/* For a column that only some answers have: unknown if there is none. */
const cell_t *table_optional_field(const table_t *table, size_t row, const char *name);

/* For a column that the answer always has. If an older daemon's lacks it, the cell is unknown. Any
 * other missing column is a bug, which ends a test build. */
const cell_t *table_field(const table_t *table, size_t row, const char *name);
bool table_is(const table_t *table, size_t row, const char *name, const char *text);

/* By a column's name. NULL, or 0, if the cell is unknown. */
const char *table_text(const table_t *table, size_t row, const char *name);
int64_t table_integer(const table_t *table, size_t row, const char *name);

#endif
