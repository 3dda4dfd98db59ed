#include "client/output/table.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const Track__Frame *table_unpack(table_t *table, const uint8_t *bytes, size_t size)
{
    if (!table->arena) {
        table->arena = malloc(sizeof *table->arena);
        require_memory(table->arena);
        arena_init(table->arena);
    }
    return track__frame__unpack(&table->arena->allocator, size - FRAME_HEADER_SIZE,
                                bytes + FRAME_HEADER_SIZE);
}

/* False if the message has fewer values than its cells need. */
static bool add_cells(table_t *table, const Track__TableRows *rows)
{
    cell_t *cells = buffer_extend(&table->cells, rows->cells.len * sizeof *cells);
    require_memory(cells);
    size_t integers_used = 0;
    size_t reals_used = 0;
    size_t text_used = 0;
    for (size_t i = 0; i < rows->cells.len; i++) {
        cells[i] = (cell_t){0};
        if (rows->cells.data[i] == TRACK__TABLE_ROWS__CELL__INTEGER) {
            if (integers_used == rows->n_integers) {
                return false;
            }
            cells[i] = (cell_t){.has_integer = true, .integer = rows->integers[integers_used++]};
        } else if (rows->cells.data[i] == TRACK__TABLE_ROWS__CELL__REAL) {
            if (reals_used == rows->n_reals) {
                return false;
            }
            cells[i] = (cell_t){.has_real = true, .real = rows->reals[reals_used++]};
        } else if (rows->cells.data[i] == TRACK__TABLE_ROWS__CELL__TEXT) {
            if (text_used == rows->texts.len || rows->texts.data[rows->texts.len - 1] != 0) {
                return false;
            }
            cells[i].text = (const char *)rows->texts.data + text_used;
            text_used += strlen(cells[i].text) + 1;
        }
    }
    return true;
}

bool table_take(table_t *table, const Track__Frame *frame)
{
    if (frame->body_case == TRACK__FRAME__BODY_HEAD && !table->head) {
        table->head = frame->head;
        return true;
    }
    if (frame->body_case != TRACK__FRAME__BODY_ROWS || !table->head) {
        return false;
    }
    table->complete = frame->rows->last;
    return add_cells(table, frame->rows);
}

void table_free(table_t *table)
{
    if (table->arena) {
        arena_free(table->arena);
        free(table->arena);
    }
    buffer_free(&table->cells);
    *table = (table_t){0};
}

size_t table_rows(const table_t *table)
{
    size_t columns = table->head ? table->head->n_columns : 0;
    return columns ? BUFFER_COUNT(&table->cells, cell_t) / columns : 0;
}

const cell_t *table_cell(const table_t *table, size_t row, size_t column)
{
    assert(row < table_rows(table) && column < table->head->n_columns);
    return &BUFFER_ITEMS(&table->cells, cell_t)[row * table->head->n_columns + column];
}

bool table_find_column(const table_t *table, const char *name, size_t *column)
{
    for (*column = 0; *column < table->head->n_columns; ++*column) {
        if (strcmp(table->head->columns[*column]->name, name) == 0) {
            return true;
        }
    }
    return false;
}

table_t table_slice(const table_t *table, size_t first, size_t count)
{
    assert(first + count <= table_rows(table));
    size_t row_size = table->head->n_columns * sizeof(cell_t);
    table_t slice = *table;
    slice.cells =
        (buffer_t){.data = table->cells.data + first * row_size, .length = count * row_size};
    return slice;
}

table_t table_section(const table_t *table, size_t first, const char *name)
{
    size_t end = first + 1;
    while (end < table_rows(table) && table_is(table, end, name, table_text(table, first, name))) {
        end++;
    }
    return table_slice(table, first, end - first);
}

const cell_t *table_optional_field(const table_t *table, size_t row, const char *name)
{
    static const cell_t UNKNOWN = {0};
    size_t column;
    return table_find_column(table, name, &column) ? table_cell(table, row, column) : &UNKNOWN;
}

const cell_t *table_field(const table_t *table, size_t row, const char *name)
{
#ifdef TRACKD_TESTS
    if (!table->is_from_older_daemon && !table_find_column(table, name, &(size_t){0})) {
        fprintf(stderr, "trackctl: the answer has no column '%s'\n", name);
        abort();
    }
#endif
    return table_optional_field(table, row, name);
}

bool table_is(const table_t *table, size_t row, const char *name, const char *text)
{
    const char *own = table_text(table, row, name);
    return own && text && strcmp(own, text) == 0;
}

const char *table_text(const table_t *table, size_t row, const char *name)
{
    return table_field(table, row, name)->text;
}

int64_t table_integer(const table_t *table, size_t row, const char *name)
{
    return table_field(table, row, name)->integer;
}
