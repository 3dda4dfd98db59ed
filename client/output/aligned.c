/* Tables for people. This file chooses what fits; libsmartcols lines it up. */
#include <libsmartcols/libsmartcols.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <wchar.h>

#include "client/output/cells.h"
#include "client/report.h"
#include "proto/system.h"
#include "proto/text.h"

#define GAP "  "
#define CUT_MARK ".."
enum { WIDEST_CELL = 100, COMFORTABLE_WIDTH = 28, NARROWEST_WIDTH = 10 };

typedef struct {
    const view_column_t *view;
    size_t index;
    buffer_t texts; /* one after another, each with its NUL */
    size_t width;
    size_t printed; /* bytes of `texts` */
    bool hidden;
} column_t;

/* The width of the longest start of `text` that fits in `room`, whose bytes go in `*length`. */
static size_t measure(const char *text, size_t room, size_t *length)
{
    size_t width = 0;
    for (*length = 0; text[*length];) {
        uint32_t code = 0;
        size_t size = utf8_decode(text + *length, &code);
        int cells = wcwidth((wchar_t)code);
        if (width + (size_t)abs(cells) > room) {
            break;
        }
        width += (size_t)abs(cells);
        *length += size ? size : 1;
    }
    return width;
}

static bool is_in_title(const table_t *table, const char *text)
{
    const Track__TableHead *head = table->head;
    return head->n_sessions == 1 && (strcmp(text, head->sessions[0]->label) == 0 ||
                                     strcmp(text, head->sessions[0]->id) == 0);
}

static void render_column(const table_t *table, column_t *column)
{
    const view_column_t *view = column->view;
    bool tells_something = !(view->traits & (UNLESS_EMPTY | UNLESS_IN_TITLE));
    buffer_t raw = {0};
    column->width = strlen(view->heading);
    for (size_t row = 0; row < table_rows(table); row++) {
        const cell_t *cell = table_cell(table, row, column->index);
        buffer_clear(&raw);
        if (cell_is_known(cell)) {
            (view->render ? view->render : render_by_type)(table, row, column->index, &raw);
        }
        const char *text = buffer_text(&raw);
        bool is_zero_count = strcmp(text, "0") == 0 && table->head->columns[column->index]->type ==
                                                           TRACK__COLUMN__TYPE__INTEGER;
        tells_something |=
            view->traits & UNLESS_IN_TITLE ? !is_in_title(table, text) : text[0] && !is_zero_count;
        size_t start = column->texts.length;
        text_append_printable(&column->texts, text[0] ? text : "-");
        buffer_append(&column->texts, "", 1);
        require_memory(!raw.failed && !column->texts.failed);
        size_t length;
        size_t width = measure(buffer_text(&column->texts) + start,
                               view->traits & SHRINKS ? WIDEST_CELL : SIZE_MAX, &length);
        column->width = width > column->width ? width : column->width;
    }
    column->hidden = !tells_something;
    buffer_free(&raw);
}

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
    Track__Column__Type type = table->head->columns[column->index]->type;
    bool is_number = type != TRACK__COLUMN__TYPE__TEXT && type != TRACK__COLUMN__TYPE__JSON &&
                     type != TRACK__COLUMN__TYPE__TIME;
    require_memory(
        scols_table_new_column(grid, column->view->heading, 0, is_number ? SCOLS_FL_RIGHT : 0));
}

static void set_cell(struct libscols_line *line, size_t place, const char *text, size_t width)
{
    size_t length;
    measure(text, width, &length);
    bool is_cut = text[length] != 0;
    if (is_cut) {
        measure(text, width - strlen(CUT_MARK), &length);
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
            const char *text = buffer_text(&column->texts) + column->printed;
            column->printed += strlen(text) + 1;
            if (!column->hidden) {
                set_cell(line, place++, text, column->width);
            }
        }
    }
    scols_print_table(grid);
    scols_unref_table(grid);
}

void print_aligned(FILE *out, const table_t *table, const view_column_t *view)
{
    setlocale(LC_CTYPE, "C.UTF-8"); /* for widths: the text is UTF-8 whatever the user's locale */
    buffer_t columns = {0};
    for (; view->field; view++) {
        column_t column = {.view = view};
        if (table_find_column(table, view->field, &column.index)) {
            render_column(table, &column);
            buffer_append(&columns, &column, sizeof column);
        }
    }
    require_memory(!columns.failed);
    fit(&columns, terminal_width(out));
    print_columns(out, table, &columns);
    FOR_EACH(column_t, column, &columns) {
        buffer_free(&column->texts);
    }
    buffer_free(&columns);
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
