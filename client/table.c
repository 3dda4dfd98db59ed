#include "client/table.h"

#include <string.h>

#include "client/report.h"

bool table_take(table_t *table, Track__Frame *frame)
{
    BUFFER_PUSH(&table->frames, Track__Frame *, frame);
    need_memory(!table->frames.failed);
    if (frame->body_case == TRACK__FRAME__BODY_HEAD && !table->head) {
        table->head = frame->head;
        return true;
    }
    if (frame->body_case != TRACK__FRAME__BODY_ROWS || !table->head) {
        return false;
    }
    buffer_append(&table->cells, frame->rows->cells, frame->rows->n_cells * sizeof(Track__Cell *));
    need_memory(!table->cells.failed);
    table->complete = frame->rows->last;
    return true;
}

void table_free(table_t *table)
{
    FOR_EACH(Track__Frame *, frame, &table->frames) {
        frame_free(*frame);
    }
    buffer_free(&table->frames);
    buffer_free(&table->cells);
    *table = (table_t){0};
}

size_t table_rows(const table_t *table)
{
    size_t columns = table->head ? table->head->n_columns : 0;
    return columns ? BUFFER_COUNT(&table->cells, Track__Cell *) / columns : 0;
}

const Track__Cell *table_cell(const table_t *table, size_t row, size_t column)
{
    return BUFFER_ITEMS(&table->cells, Track__Cell *)[row * table->head->n_columns + column];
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

const char *table_text(const table_t *table, size_t row, const char *name)
{
    size_t column;
    return table_find_column(table, name, &column) ? table_cell(table, row, column)->text : NULL;
}

int64_t table_integer(const table_t *table, size_t row, const char *name)
{
    size_t column;
    return table_find_column(table, name, &column) ? table_cell(table, row, column)->integer : 0;
}
