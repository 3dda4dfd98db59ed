#include "daemon/store/counts/row_table.h"

#include <uthash.h>

enum { PAGE_ROWS = 32 };

struct row_page {
    UT_hash_handle hh;
    uint32_t first;
    uint64_t items[];
};

static void *item_of(const row_table_t *table, row_page_t *page, uint32_t number)
{
    return page ? (char *)page->items + number % PAGE_ROWS * table->item_size : NULL;
}

void *row_table_find(row_table_t *table, uint32_t number)
{
    uint32_t first = number - number % PAGE_ROWS;
    if (!table->latest || table->latest->first != first) {
        HASH_FIND(hh, table->pages, &first, sizeof first, table->latest);
    }
    return item_of(table, table->latest, number);
}

void *row_table_at(row_table_t *table, uint32_t number)
{
    void *item = row_table_find(table, number);
    if (item) {
        return item;
    }
    row_page_t *page = arena_alloc(table->arena, sizeof *page + PAGE_ROWS * table->item_size);
    page->first = number - number % PAGE_ROWS;
    HASH_ADD(hh, table->pages, first, sizeof page->first, page);
    table->latest = page;
    return item_of(table, page, number);
}

static int by_first(const row_page_t *a, const row_page_t *b)
{
    return (a->first > b->first) - (a->first < b->first);
}

static row_cursor_t start_of(row_page_t *page)
{
    return page ? (row_cursor_t){page, page->first, page->items} : (row_cursor_t){0};
}

row_cursor_t row_table_first(row_table_t *table)
{
    HASH_SORT(table->pages, by_first);
    return start_of(table->pages);
}

row_cursor_t row_table_next(const row_table_t *table, row_cursor_t cursor)
{
    uint32_t number = cursor.number + 1;
    return number % PAGE_ROWS == 0
               ? start_of(cursor.page->hh.next)
               : (row_cursor_t){cursor.page, number, item_of(table, cursor.page, number)};
}

void row_table_clear(row_table_t *table)
{
    HASH_CLEAR(hh, table->pages);
    table->latest = NULL;
}
