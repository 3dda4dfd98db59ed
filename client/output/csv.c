/* RFC 4180, with a line feed after each record. An unknown value is an empty field. */
#include <inttypes.h>
#include <string.h>

#include "client/output/messages.h"
#include "client/output/output.h"
#include "client/output/units.h"
#include "proto/base/text.h"

static void print_text(FILE *out, const char *text, buffer_t *scratch)
{
    /* A spreadsheet would run it as a formula. */
    buffer_append(scratch, "'", text[0] && strchr("=+-@\t\r", text[0]));
    text_append_utf8(scratch, text);
    text = buffer_text(scratch);
    if (!strpbrk(text, ",\"\r\n")) {
        fputs(text, out);
        return;
    }
    putc('"', out);
    for (; *text; text++) {
        if (*text == '"') {
            putc('"', out);
        }
        putc(*text, out);
    }
    putc('"', out);
}

void print_csv_text(FILE *out, const char *text)
{
    buffer_t scratch = {0};
    print_text(out, text, &scratch);
    require_memory(!scratch.failed);
    buffer_free(&scratch);
}

static void print_cell(FILE *out, const Track__Column *column, const cell_t *cell,
                       buffer_t *scratch)
{
    if (cell->text) {
        print_text(out, cell->text, scratch);
    } else if (cell->has_integer && column->type == TRACK__COLUMN__TYPE__TIME) {
        append_rfc3339(scratch, cell->integer);
        fputs(buffer_text(scratch), out);
    } else if (cell->has_real) {
        append_real_exactly(scratch, cell->real);
        fputs(buffer_text(scratch), out);
    } else if (cell->has_integer) {
        fprintf(out, "%" PRId64, cell->integer);
    }
    require_memory(!scratch->failed);
    buffer_clear(scratch);
}

void print_csv(FILE *out, const table_t *table)
{
    size_t columns = table->head->n_columns;
    for (size_t i = 0; i < columns; i++) {
        fprintf(out, "%s%c", table->head->columns[i]->name, i + 1 < columns ? ',' : '\n');
    }
    print_csv_rows(out, table);
}

void print_csv_rows(FILE *out, const table_t *table)
{
    size_t columns = table->head->n_columns;
    buffer_t scratch = {0};
    for (size_t row = 0; row < table_rows(table); row++) {
        for (size_t i = 0; i < columns; i++) {
            print_cell(out, table->head->columns[i], table_cell(table, row, i), &scratch);
            putc(i + 1 < columns ? ',' : '\n', out);
        }
    }
    buffer_free(&scratch);
}
