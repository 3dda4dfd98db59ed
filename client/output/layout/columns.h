/* A view's columns as text that is safe to show, and what the steps of laying them out decide. */
#ifndef TRACK_CLIENT_OUTPUT_LAYOUT_COLUMNS_H
#define TRACK_CLIENT_OUTPUT_LAYOUT_COLUMNS_H

#include <jansson.h>

#include "client/output/output.h"

#define EMPTY_CELL "-"
enum { WIDEST_CELL = 100, GAP = 2, GROUP_INDENT = 2 };

typedef struct {
    const view_column_t *view;
    const char **texts;  /* for each row, whole */
    const char **shown;  /* the same, cut to fit */
    json_t *members;     /* with MEMBERS or CONSTEXPRS: an object for each row */
    size_t widest;       /* of the heading and the texts */
    size_t runs_on;      /* how much of that names find in the empty cells after them */
    size_t widest_alone; /* of the names that have no empty cell after them */
    size_t least;        /* it is cut to no less, to keep the parts in which its rows differ */
    size_t width;        /* that it is given */
    bool is_number;
    bool is_empty;
    bool is_needed; /* to tell rows apart */
    bool stays_whole;
    bool hidden;
} column_t;

/* Do not copy or move it. */
typedef struct {
    const table_t *table;
    size_t rows;
    buffer_t columns; /* column_t */
    column_t *groups; /* its texts are headings between the rows; or NULL */
    buffer_t legend;  /* const char *: lines above the table */
    arena_t arena;
} sheet_t;

/* `table` and `view` are borrowed until sheet_free. The sheet has one more column than the view,
 * hidden, for the numbers of rows that read alike. */
void sheet_render(sheet_t *sheet, const table_t *table, const view_column_t *view);
void sheet_free(sheet_t *sheet);

extern const view_column_t NUMBERS_COLUMN;

/* A printable copy, or EMPTY_CELL for no text. It empties `raw`. */
const char *sheet_keep_text(sheet_t *sheet, buffer_t *raw);
void sheet_add_legend(sheet_t *sheet, buffer_t *raw);

/* After its texts have changed. */
void column_measure(const sheet_t *sheet, column_t *column);

static inline bool column_is(const column_t *column, unsigned traits)
{
    return (column->view->traits & traits) != 0;
}

#endif
