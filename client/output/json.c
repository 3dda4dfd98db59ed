#include <inttypes.h>

#include "client/output/output.h"
#include "client/output/units.h"
#include "client/report.h"
#include "proto/text.h"

static void append_value(buffer_t *out, const Track__Column *column, const Track__Cell *cell)
{
    if (cell->text && column->type == TRACK__COLUMN__TYPE__JSON) {
        buffer_append_text(out, cell->text);
    } else if (cell->text) {
        text_append_json(out, cell->text);
    } else if (!cell->has_integer) {
        buffer_append_text(out, "null");
    } else if (column->type == TRACK__COLUMN__TYPE__TIME) {
        buffer_append_text(out, "\"");
        append_rfc3339(out, cell->integer);
        buffer_append_text(out, "\"");
    } else {
        buffer_printf(out, "%" PRId64, cell->integer);
    }
}

void print_json(FILE *out, const table_t *table, bool one_per_line)
{
    size_t rows = table_rows(table);
    buffer_t line = {0};
    fputs(one_per_line ? "" : rows ? "[\n" : "[", out);
    for (size_t row = 0; row < rows; row++) {
        for (size_t i = 0; i < table->head->n_columns; i++) {
            buffer_append_text(&line, i ? "," : "{");
            text_append_json(&line, table->head->columns[i]->name);
            buffer_append_text(&line, ":");
            append_value(&line, table->head->columns[i], table_cell(table, row, i));
        }
        buffer_append_text(&line, one_per_line || row + 1 == rows ? "}\n" : "},\n");
        need_memory(!line.failed);
        fputs(buffer_text(&line), out);
        buffer_clear(&line);
    }
    fputs(one_per_line ? "" : "]\n", out);
    buffer_free(&line);
}
