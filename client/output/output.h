/* Prints a table in one of the formats. */
#ifndef TRACK_CLIENT_OUTPUT_OUTPUT_H
#define TRACK_CLIENT_OUTPUT_OUTPUT_H

#include <stdio.h>

#include "client/output/table.h"

typedef enum { FORMAT_TABLE, FORMAT_JSON, FORMAT_JSONL, FORMAT_CSV } format_t;

bool parse_format(const char *name, format_t *format, failure_t *failure);

/* How a table for people treats a column. */
enum {
    SHRINKS = 1 << 0,         /* its text is cut to fit the terminal */
    SPARE = 1 << 1,           /* it is left out of a narrow terminal, the last such first */
    UNLESS_EMPTY = 1 << 2,    /* it is left out if it has nothing in any row */
    UNLESS_IN_TITLE = 1 << 3, /* ...or if every row has the id or label of the one session shown */
    MINOR = 1 << 4,           /* as SPARE, but only when names would be cut very short */
    IDENTIFIES = 1 << 5,      /* it says what the row is: no two rows read alike in all such */
    IF_NEEDED = 1 << 6,       /* such a column is shown only if it tells some rows apart */
    IS_NAME = 1 << 7,         /* the row's name, which may run on into empty cells */
    LABELS = 1 << 8,          /* paths, whose common start may go above the table */
    GROUPS = 1 << 9,          /* its texts may become headings between the rows */
    GATHERS = 1 << 10,        /* ...and the rows of one heading are then brought together */
    MEMBERS = 1 << 11,        /* JSON objects; what a kernel's rows share may go above the table */
    CONSTEXPRS = 1 << 12,     /* the same, with all else that tells the kernel's variants apart */
    VERDICTS = 1 << 13,       /* coloured on a terminal */
    UNLESS_ZERO = 1 << 14,    /* it is left out if no row has a number but 0 */
    USEFUL = 1 << 15,         /* as MINOR, but it goes after all those */
    MAJOR = 1 << 16,          /* as MINOR, but the last to go: names are cut shorter still for it */

    /* The usual sets. */
    AS_KEY = IDENTIFIES | SHRINKS,
    AS_NAME = AS_KEY | IS_NAME,
    AS_LABEL = AS_KEY | LABELS | GROUPS,
    AS_TIE_BREAKER = IDENTIFIES | IF_NEEDED,
};

/* Appends the text of a cell that is known. */
typedef void render_t(const table_t *table, size_t row, size_t column, buffer_t *out);

/* A view is an array of these that ends with a NULL field. Fields that the table lacks are skipped.
 */
typedef struct {
    const char *field;
    const char *heading;
    unsigned traits;
    render_t *render; /* NULL: by the column's type */
} view_column_t;

/* For people: scaled units, and only the columns of `view`. */
void print_aligned(FILE *out, const table_t *table, const view_column_t *view);

/* The same with one line for the headings and one for each row, and no other. */
void print_aligned_within(FILE *out, const table_t *table, const view_column_t *view, size_t width);

/* The same in GitHub's Markdown, with users' text in code spans. `text` must be printable. */
void print_markdown(FILE *out, const table_t *table, const view_column_t *view);
void print_markdown_code(FILE *out, const char *text, bool in_table);

/* The first row as one line for each field. */
void print_fields(FILE *out, const table_t *table);

/* For programs: every field, whole. */
void print_json(FILE *out, const table_t *table, bool one_per_line);
void print_csv(FILE *out, const table_t *table);
void print_csv_rows(FILE *out, const table_t *table); /* without the heading */
void append_json_cell(buffer_t *out, const Track__Column *column, const cell_t *cell);
void print_csv_text(FILE *out, const char *text);

#endif
