#include "client/output/messages.h"
#include "client/output/output.h"
#include "client/output/units.h"
#include "proto/base/text.h"

void append_json_cell(buffer_t *out, const Track__Column *column, const cell_t *cell)
{
    if (cell->text && column->type == TRACK__COLUMN__TYPE__JSON) {
        buffer_append_text(out, cell->text);
    } else if (cell->text) {
        text_append_json(out, cell->text);
    } else if (cell->has_real) {
        append_real_exactly(out, cell->real);
    } else if (!cell->has_integer) {
        buffer_append_text(out, "null");
    } else if (column->type == TRACK__COLUMN__TYPE__TIME) {
        buffer_append_text(out, "\"");
        append_rfc3339(out, cell->integer);
        buffer_append_text(out, "\"");
    } else {
        buffer_append_integer(out, cell->integer);
    }
}

/* What goes before each column's value. */
static const char **member_openings(const Track__TableHead *head, arena_t *arena)
{
    const char **openings = ARENA_ARRAY(arena, const char *, head->n_columns);
    for (size_t i = 0; i < head->n_columns; i++) {
        buffer_t opening = {0};
        buffer_append_text(&opening, i ? "," : "{");
        text_append_json(&opening, head->columns[i]->name);
        buffer_append_text(&opening, ":");
        openings[i] = arena_adopt(arena, &opening);
    }
    return openings;
}

void print_json(FILE *out, const table_t *table, bool one_per_line)
{
    size_t rows = table_rows(table);
    const char **openings = member_openings(table->head, table->arena);
    buffer_t line = {0};
    fputs(one_per_line ? "" : rows ? "[\n" : "[", out);
    for (size_t row = 0; row < rows; row++) {
        for (size_t i = 0; i < table->head->n_columns; i++) {
            buffer_append_text(&line, openings[i]);
            append_json_cell(&line, table->head->columns[i], table_cell(table, row, i));
        }
        buffer_append_text(&line, one_per_line || row + 1 == rows ? "}\n" : "},\n");
        require_memory(!line.failed);
        fputs(buffer_text(&line), out);
        buffer_clear(&line);
    }
    fputs(one_per_line ? "" : "]\n", out);
    buffer_free(&line);
}
