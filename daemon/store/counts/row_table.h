/* An item for each row of a process, by its number. Rows come in runs of numbers, so it is made
 * of short arrays, and few lookups need the hash table. */
#ifndef TRACK_DAEMON_STORE_COUNTS_ROW_TABLE_H
#define TRACK_DAEMON_STORE_COUNTS_ROW_TABLE_H

#include "proto/base/arena.h"

typedef struct row_page row_page_t;

/* All zeros but for the first two is empty. The items are in the arena, and never move. */
typedef struct {
    arena_t *arena;
    size_t item_size; /* a multiple of 8 */
    row_page_t *pages;
    row_page_t *latest;
} row_table_t;

/* An item starts as all zeros. */
void *row_table_at(row_table_t *table, uint32_t number);

/* NULL, or all zeros, for a number that was never asked for. */
void *row_table_find(row_table_t *table, uint32_t number);

typedef struct {
    row_page_t *page;
    uint32_t number;
    void *item; /* NULL at the end */
} row_cursor_t;

/* By rising number, and also some items that were never asked for. None may be added meanwhile. */
row_cursor_t row_table_first(row_table_t *table);
row_cursor_t row_table_next(const row_table_t *table, row_cursor_t cursor);

#define FOR_EACH_ROW(cursor, table)                                                                \
    for (row_cursor_t cursor = row_table_first(table); (cursor).item;                              \
         (cursor) = row_table_next((table), (cursor)))

/* Call it before the arena is cleared. */
void row_table_clear(row_table_t *table);

#endif
