/* Tables for people. This file chooses what fits; libsmartcols lines it up. */
#include <libsmartcols/libsmartcols.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "client/output/cells.h"
#include "client/output/columns.h"
#include "proto/base/system.h"
#include "proto/base/text.h"

#define GAP "  "
#define CUT_MARK ".."
enum { COMFORTABLE_WIDTH = 28, NARROWEST_WIDTH = 10 };

static size_t terminal_width(FILE *out)
{
    const char *columns = getenv("COLUMNS");
    uint64_t width = 0;
    struct winsize size;
    if (columns && parse_unsigned(columns, UINT16_MAX, &width) && width > 0) {
        return width;
    }
    return ioctl(fileno(out), TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : SIZE_MAX;
}

/* With no shrinking column wider than `limit`. */
static size_t total_width(const buffer_t *columns, size_t limit)
{
    size_t total = 0;
    FOR_EACH(column_t, column, columns) {
        bool is_cut = (column->view->traits & SHRINKS) && column->width > limit;
        total += column->hidden ? 0 : (total ? strlen(GAP) : 0) + (is_cut ? limit : column->width);
    }
    return total;
}

static void fit(buffer_t *columns, size_t room)
{
    for (size_t i = BUFFER_COUNT(columns, column_t);
         i-- > 0 && total_width(columns, COMFORTABLE_WIDTH) > room;) {
        column_t *column = &BUFFER_ITEMS(columns, column_t)[i];
        column->hidden |= (column->view->traits & SPARE) != 0;
    }
    size_t limit = WIDEST_CELL;
    while (limit > NARROWEST_WIDTH && total_width(columns, limit) > room) {
        limit--;
    }
    FOR_EACH(column_t, column, columns) {
        if ((column->view->traits & SHRINKS) && column->width > limit) {
            column->width = limit;
        }
    }
}

static void add_heading(struct libscols_table *grid, const table_t *table, const column_t *column)
{
    require_memory(scols_table_new_column(grid, column->view->heading, 0,
                                          column_is_number(table, column) ? SCOLS_FL_RIGHT : 0));
}

static void set_cell(struct libscols_line *line, size_t place, const char *text, size_t width)
{
    size_t length;
    measure_text(text, width, &length);
    bool is_cut = text[length] != 0;
    if (is_cut) {
        measure_text(text, width - strlen(CUT_MARK), &length);
    }
    char *fitted;
    require_memory(asprintf(&fitted, "%.*s%s", (int)length, text, is_cut ? CUT_MARK : "") >= 0);
    require_memory(scols_line_refer_data(line, place, fitted) == 0);
}

static void print_columns(FILE *out, const table_t *table, buffer_t *columns)
{
    struct libscols_table *grid = scols_new_table();
    require_memory(grid);
    scols_table_set_stream(grid, out);
    scols_table_set_column_separator(grid, GAP);
    scols_table_set_termforce(grid, SCOLS_TERMFORCE_NEVER);
    scols_table_enable_noencoding(grid, true);
    FOR_EACH(column_t, column, columns) {
        if (!column->hidden) {
            add_heading(grid, table, column);
        }
    }
    for (size_t row = 0; row < table_rows(table); row++) {
        struct libscols_line *line = scols_table_new_line(grid, NULL);
        require_memory(line);
        size_t place = 0;
        FOR_EACH(column_t, column, columns) {
            if (!column->hidden) {
                set_cell(line, place++, column_next_text(column), column->width);
            }
        }
    }
    scols_print_table(grid);
    scols_unref_table(grid);
}

void print_aligned_within(FILE *out, const table_t *table, const view_column_t *view, size_t width)
{
    buffer_t columns = columns_render(table, view);
    fit(&columns, width);
    print_columns(out, table, &columns);
    columns_free(&columns);
}

void print_aligned(FILE *out, const table_t *table, const view_column_t *view)
{
    print_aligned_within(out, table, view, terminal_width(out));
}

void print_fields(FILE *out, const table_t *table)
{
    for (size_t i = 0; i < table->head->n_columns && table_rows(table) > 0; i++) {
        const cell_t *cell = table_cell(table, 0, i);
        if (cell_is_known(cell)) {
            buffer_t raw = {0};
            buffer_t safe = {0};
            render_by_type(table, 0, i, &raw);
            text_append_printable(&safe, buffer_text(&raw));
            fprintf(out, "%-21s%s\n", table->head->columns[i]->name, buffer_text(&safe));
            buffer_free(&raw);
            buffer_free(&safe);
        }
    }
}
