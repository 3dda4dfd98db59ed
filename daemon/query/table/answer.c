#include "daemon/query/table/answer.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    FRAME_FULL_SIZE = 256 << 10,
    PAGE_SIZE = 2 << 20,
    PAGE_SIZE_PER_PROCESS = 8 << 10,
    LONGEST_PAGE_SIZE = 256 << 20
};

/* Answers have millions of these. What is unknown is all zeros. */
typedef struct {
    Track__TableRows__Cell kind;
    union {
        int64_t integer;
        const char *text;
        double real;
    };
} cell_t;

#define CELL_UNKNOWN TRACK__TABLE_ROWS__CELL__UNKNOWN
#define CELL_INTEGER TRACK__TABLE_ROWS__CELL__INTEGER
#define CELL_TEXT TRACK__TABLE_ROWS__CELL__TEXT
#define CELL_REAL TRACK__TABLE_ROWS__CELL__REAL

static cell_t text_cell(const char *text)
{
    return text ? (cell_t){CELL_TEXT, .text = text} : (cell_t){0};
}

static cell_t integer_cell(number_t number)
{
    return number.known ? (cell_t){CELL_INTEGER, .integer = number.value} : (cell_t){0};
}

static cell_t real_cell(double real)
{
    return isfinite(real) ? (cell_t){CELL_REAL, .real = real} : (cell_t){0};
}

typedef struct {
    const cell_t *cells;
    size_t place; /* before this sort */
} row_t;

typedef struct {
    size_t column;
    int direction;
} ordering_t;

static void add_cell(answer_t *answer, const char *name, Track__Column__Type type, cell_t cell)
{
    if (!answer->has_columns) {
        Track__Column *column = ARENA_ARRAY(answer->arena, Track__Column, 1);
        track__column__init(column);
        column->name = (char *)name;
        column->type = type;
        BUFFER_PUSH(&answer->columns, Track__Column *, column);
    } else {
        /* A row with other cells than the columns would be read out of bounds, or mislabelled. */
        size_t index = BUFFER_COUNT(&answer->row, cell_t);
        assert(index < BUFFER_COUNT(&answer->columns, Track__Column *));
        const Track__Column *column = BUFFER_ITEMS(&answer->columns, Track__Column *)[index];
        assert(column->type == type && (column->name == name || strcmp(column->name, name) == 0));
    }
    buffer_append(&answer->row, &cell, sizeof cell);
}

void answer_text(answer_t *answer, const char *column, const char *text)
{
    add_cell(answer, column, TRACK__COLUMN__TYPE__TEXT, text_cell(text));
}

void answer_json(answer_t *answer, const char *column, const char *json)
{
    add_cell(answer, column, TRACK__COLUMN__TYPE__JSON, text_cell(json));
}

void answer_integer(answer_t *answer, const char *column, number_t number)
{
    add_cell(answer, column, TRACK__COLUMN__TYPE__INTEGER, integer_cell(number));
}

void answer_ordinal(answer_t *answer, const char *column, number_t number)
{
    add_cell(answer, column, TRACK__COLUMN__TYPE__ORDINAL, integer_cell(number));
}

void answer_duration(answer_t *answer, const char *column, number_t ns)
{
    add_cell(answer, column, TRACK__COLUMN__TYPE__DURATION, integer_cell(ns));
}

void answer_time(answer_t *answer, const char *column, number_t unix_ns)
{
    add_cell(answer, column, TRACK__COLUMN__TYPE__TIME, integer_cell(unix_ns));
}

void answer_bytes(answer_t *answer, const char *column, number_t bytes)
{
    add_cell(answer, column, TRACK__COLUMN__TYPE__BYTES, integer_cell(bytes));
}

void answer_real(answer_t *answer, const char *column, double real)
{
    add_cell(answer, column, TRACK__COLUMN__TYPE__REAL, real_cell(real));
}

void answer_percent(answer_t *answer, const char *column, double percent)
{
    add_cell(answer, column, TRACK__COLUMN__TYPE__PERCENT, real_cell(percent));
}

void answer_flag(answer_t *answer, const char *column, number_t flag)
{
    const char *word = flag.value ? "true" : "false";
    answer_json(answer, column, flag.known ? word : NULL);
}

void answer_append_row_key(const answer_t *answer, buffer_t *key)
{
    FOR_EACH(cell_t, cell, &answer->row) {
        int64_t numbers[] = {cell->kind, cell->kind == CELL_INTEGER ? cell->integer : 0};
        buffer_append(key, numbers, sizeof numbers);
        if (cell->kind == CELL_TEXT) {
            buffer_append(key, cell->text, strlen(cell->text) + 1);
        }
    }
}

void answer_drop_row(answer_t *answer)
{
    buffer_clear(&answer->row);
    answer->cells_kept = 0;
}

void answer_end_columns(answer_t *answer)
{
    require_memory(!answer->columns.failed);
    answer->has_columns = true;
    answer_drop_row(answer);
}

partial_row_t answer_set_row_aside(answer_t *answer)
{
    require_memory(!answer->row.failed);
    cell_t *cells = BUFFER_ITEMS(&answer->row, cell_t);
    for (size_t i = answer->cells_kept; i < BUFFER_COUNT(&answer->row, cell_t); i++) {
        answer->size += sizeof(cell_t);
        if (cells[i].kind == CELL_TEXT) {
            size_t size = strlen(cells[i].text) + 1;
            cells[i].text = arena_copy(answer->arena, cells[i].text, size);
            answer->size += size;
        }
    }
    partial_row_t row = {arena_copy(answer->arena, answer->row.data, answer->row.length),
                         answer->row.length};
    answer_drop_row(answer);
    return row;
}

void answer_resume_row(answer_t *answer, partial_row_t row)
{
    buffer_append(&answer->row, row.cells, row.size);
    answer->cells_kept = row.size / sizeof(cell_t);
}

void answer_end_row(answer_t *answer)
{
    require_memory(!answer->row.failed);
    assert(BUFFER_COUNT(&answer->row, cell_t) == BUFFER_COUNT(&answer->columns, Track__Column *));
    row_t row = {.cells = answer_set_row_aside(answer).cells};
    buffer_append(&answer->rows, &row, sizeof row);
    require_memory(!answer->rows.failed);
}

void answer_add_time_column(answer_t *answer, const char *column, number_t unix_ns)
{
    size_t count = BUFFER_COUNT(&answer->columns, Track__Column *);
    answer->has_columns = false;
    answer_time(answer, column, unix_ns);
    answer_end_columns(answer);
    FOR_EACH(row_t, row, &answer->rows) {
        cell_t *cells = arena_extend(answer->arena, row->cells, count, sizeof *cells);
        cells[count] = integer_cell(unix_ns);
        row->cells = cells;
    }
}

bool answer_page_is_full(const answer_t *answer, size_t processes)
{
    return answer->size >= PAGE_SIZE + processes * PAGE_SIZE_PER_PROCESS ||
           answer_page_is_longest(answer);
}

bool answer_page_is_longest(const answer_t *answer)
{
    /* The rest is for the packed page, which doubles as it grows, and for what it is made from. */
    size_t share = answer->budget_size / 6;
    return answer->size > (share < LONGEST_PAGE_SIZE ? share : LONGEST_PAGE_SIZE);
}

void answer_note(answer_t *answer, const char *note)
{
    BUFFER_PUSH(&answer->notes, const char *, note);
}

void answer_forget_sessions(answer_t *answer)
{
    buffer_clear(&answer->sessions);
    buffer_clear(&answer->notes);
}

static bool is_known(const cell_t *cell)
{
    return cell->kind != CELL_UNKNOWN;
}

static int compare_rows(const void *left, const void *right, void *argument)
{
    const ordering_t *ordering = argument;
    const row_t *rows[] = {left, right};
    const cell_t *a = &rows[0]->cells[ordering->column];
    const cell_t *b = &rows[1]->cells[ordering->column];
    if (is_known(a) != is_known(b)) {
        return is_known(a) ? -1 : 1;
    }
    int order = a->kind == CELL_TEXT   ? strverscmp(a->text, b->text)
                : a->kind == CELL_REAL ? (a->real > b->real) - (a->real < b->real)
                                       : (a->integer > b->integer) - (a->integer < b->integer);
    if (order != 0) {
        return order > 0 ? ordering->direction : -ordering->direction;
    }
    return rows[0]->place < rows[1]->place ? -1 : 1;
}

static bool has_word(const char *name, const char *word)
{
    size_t length = strlen(word);
    for (const char *at = name; length > 0 && (at = strstr(at, word)); at++) {
        if ((at == name || at[-1] == '_') && (!at[length] || at[length] == '_')) {
            return true;
        }
    }
    return false;
}

static bool find_column(const answer_t *answer, const char *name, size_t *index, failure_t *failure)
{
    Track__Column **columns = BUFFER_ITEMS(&answer->columns, Track__Column *);
    size_t count = BUFFER_COUNT(&answer->columns, Track__Column *);
    for (int exact = 1; exact >= 0; exact--) {
        for (*index = 0; *index < count; ++*index) {
            const char *candidate = columns[*index]->name;
            if (exact ? strcmp(candidate, name) == 0 : has_word(candidate, name)) {
                return true;
            }
        }
    }
    buffer_t names = {0};
    for (size_t i = 0; i < count; i++) {
        buffer_printf(&names, "%s%s", i ? ", " : "", columns[i]->name);
    }
    return FAIL_USAGE(failure, "cannot sort by '%.100s'; choose from %s", name,
                      (char *)arena_adopt(answer->arena, &names));
}

static bool holds_reals(const Track__Column *column)
{
    return column->type == TRACK__COLUMN__TYPE__REAL ||
           column->type == TRACK__COLUMN__TYPE__PERCENT;
}

static bool is_quantity(const Track__Column *column)
{
    return holds_reals(column) || column->type == TRACK__COLUMN__TYPE__INTEGER ||
           column->type == TRACK__COLUMN__TYPE__DURATION ||
           column->type == TRACK__COLUMN__TYPE__BYTES;
}

size_t answer_row_count(const answer_t *answer)
{
    return BUFFER_COUNT(&answer->rows, row_t);
}

bool answer_sort(answer_t *answer, const char *order, failure_t *failure)
{
    return answer_sort_from(answer, 0, order, failure);
}

bool answer_sort_from(answer_t *answer, size_t first_row, const char *order, failure_t *failure)
{
    ordering_t ordering = {.direction = (order[0] == '+') - (order[0] == '-')};
    if (!find_column(answer, order + (ordering.direction != 0), &ordering.column, failure)) {
        return false;
    }
    if (ordering.direction == 0) {
        ordering.direction =
            is_quantity(BUFFER_ITEMS(&answer->columns, Track__Column *)[ordering.column]) ? -1 : 1;
    }
    size_t count = 0;
    FOR_EACH(row_t, row, &answer->rows) {
        row->place = count++;
    }
    if (count > first_row) {
        qsort_r(BUFFER_ITEMS(&answer->rows, row_t) + first_row, count - first_row, sizeof(row_t),
                compare_rows, &ordering);
    }
    return true;
}

/* The columns of a TableRows message. */
typedef struct {
    buffer_t cells;
    buffer_t integers;
    buffer_t reals;
    buffer_t texts;
} page_t;

static void add_to_page(page_t *page, const cell_t *cell)
{
    if (cell->kind == CELL_TEXT) {
        buffer_append(&page->texts, cell->text, strlen(cell->text) + 1);
    } else if (cell->kind == CELL_REAL) {
        BUFFER_PUSH(&page->reals, double, cell->real);
    } else if (cell->kind == CELL_INTEGER) {
        BUFFER_PUSH(&page->integers, int64_t, cell->integer);
    }
    BUFFER_PUSH(&page->cells, uint8_t, (uint8_t)cell->kind);
}

/* Appends its frame, and leaves it empty. */
static void pack_page(page_t *page, bool last, buffer_t *out)
{
    require_memory(!page->cells.failed && !page->integers.failed && !page->reals.failed &&
                   !page->texts.failed);
    Track__TableRows rows = TRACK__TABLE_ROWS__INIT;
    rows.cells = (ProtobufCBinaryData){page->cells.length, page->cells.data};
    rows.texts = (ProtobufCBinaryData){page->texts.length, page->texts.data};
    rows.has_cells = page->cells.length > 0;
    rows.has_texts = page->texts.length > 0;
    LEND_ARRAY(&rows, integers, &page->integers);
    LEND_ARRAY(&rows, reals, &page->reals);
    SET_FIELD(&rows, last, last);
    Track__Frame frame = TRACK__FRAME__INIT;
    frame.body_case = TRACK__FRAME__BODY_ROWS;
    frame.rows = &rows;
    frame_append(out, &frame);
    buffer_free(&page->cells);
    buffer_free(&page->integers);
    buffer_free(&page->reals);
    buffer_free(&page->texts);
}

void answer_pack(const answer_t *answer, uint64_t limit, buffer_t *out)
{
    require_memory(!answer->sessions.failed && !answer->notes.failed);
    Track__TableHead head = TRACK__TABLE_HEAD__INIT;
    LEND_ARRAY(&head, columns, &answer->columns);
    LEND_ARRAY(&head, sessions, &answer->sessions);
    LEND_ARRAY(&head, notes, &answer->notes);
    head.next = answer->next;
    head.total_rows = BUFFER_COUNT(&answer->rows, row_t);
    Track__Frame frame = TRACK__FRAME__INIT;
    frame.body_case = TRACK__FRAME__BODY_HEAD;
    frame.head = &head;
    frame_append(out, &frame);

    page_t page = {0};
    for (size_t i = 0; i < head.total_rows && (limit == 0 || i < limit); i++) {
        for (size_t column = 0; column < head.n_columns; column++) {
            add_to_page(&page, &BUFFER_ITEMS(&answer->rows, row_t)[i].cells[column]);
        }
        if (page.cells.length + page.integers.length + page.texts.length >= FRAME_FULL_SIZE) {
            pack_page(&page, false, out);
        }
    }
    pack_page(&page, true, out);
}

void answer_free(answer_t *answer)
{
    buffer_free(&answer->columns);
    buffer_free(&answer->row);
    buffer_free(&answer->rows);
    buffer_free(&answer->sessions);
    buffer_free(&answer->notes);
}
