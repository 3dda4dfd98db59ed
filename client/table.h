/* A table as the daemon sent it: the one row model behind every output format. */
#ifndef TRACK_CLIENT_TABLE_H
#define TRACK_CLIENT_TABLE_H

#include "proto/frame.h"

/* All zeros is empty. It owns its frames. */
typedef struct {
    const Track__TableHead *head;
    buffer_t cells;  /* Track__Cell *, row after row */
    buffer_t frames; /* Track__Frame * */
    bool complete;
} table_t;

/* Takes a frame of the answer, whatever the result. False if it is out of place. */
bool table_take(table_t *table, Track__Frame *frame);
void table_free(table_t *table);

size_t table_rows(const table_t *table);
const Track__Cell *table_cell(const table_t *table, size_t row, size_t column);

/* False if it has no such column. */
bool table_find_column(const table_t *table, const char *name, size_t *column);

/* By a column's name. NULL, or 0, if the column is missing or the cell unknown. */
const char *table_text(const table_t *table, size_t row, const char *name);
int64_t table_integer(const table_t *table, size_t row, const char *name);

#endif
