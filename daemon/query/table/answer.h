/* The table that answers a request. A command names each cell as it adds it, so a column's name,
 * type and value are written in one place. */
#ifndef TRACK_DAEMON_QUERY_TABLE_ANSWER_H
#define TRACK_DAEMON_QUERY_TABLE_ANSWER_H

#include "daemon/model/number.h"
#include "proto/base/arena.h"
#include "proto/base/failure.h"
#include "proto/frame.h"

/* All zeros but for the arena is empty. */
typedef struct {
    arena_t *arena;
    buffer_t columns;  /* Track__Column * */
    buffer_t row;      /* the cells of the row that is being added */
    buffer_t rows;     /* each a pointer to its cells */
    buffer_t sessions; /* Track__ShownSession * */
    buffer_t notes;    /* char * */
    size_t cells_kept; /* of `row`: how many have their text in the arena */
    bool has_columns;
    size_t size;        /* about how many bytes its rows take */
    size_t budget_size; /* of the whole request */
    Track__Page *next;  /* where a long answer goes on */
} answer_t;

/* A command first adds a row of any values and ends it with answer_end_columns, so that a table
 * without rows has its columns too. Every later row adds the same cells in the same order.
 * `column` is borrowed for good, and text until the row ends or is set aside. NULL is unknown, and
 * so is a real that is not finite. */
void answer_text(answer_t *answer, const char *column, const char *text);
void answer_json(answer_t *answer, const char *column, const char *json);
void answer_integer(answer_t *answer, const char *column, number_t number);
void answer_ordinal(answer_t *answer, const char *column, number_t number);
void answer_duration(answer_t *answer, const char *column, number_t ns);
void answer_time(answer_t *answer, const char *column, number_t unix_ns);
void answer_bytes(answer_t *answer, const char *column, number_t bytes);
void answer_real(answer_t *answer, const char *column, double real);
void answer_percent(answer_t *answer, const char *column, double percent);
void answer_flag(answer_t *answer, const char *column, number_t flag);
void answer_end_columns(answer_t *answer);
void answer_end_row(answer_t *answer);
void answer_drop_row(answer_t *answer);

/* Adds a last column, with this one value in every row. The rows must be complete. */
void answer_add_time_column(answer_t *answer, const char *column, number_t unix_ns);

/* Appends bytes that are equal for rows that begin with equal cells. */
void answer_append_row_key(const answer_t *answer, buffer_t *key);

/* The first cells of a row, kept in the arena while other rows are begun. */
typedef struct {
    const void *cells;
    size_t size;
} partial_row_t;

partial_row_t answer_set_row_aside(answer_t *answer);
void answer_resume_row(answer_t *answer, partial_row_t row);

/* Each page of an export loads the selected processes anew, so it grows with their number. */
bool answer_page_is_full(const answer_t *answer, size_t processes);

/* A feed that must read a whole process again to go on in its middle ends a page there only then.
 * Pages of a fixed size would make its time quadratic. */
bool answer_page_is_longest(const answer_t *answer);

/* `note` is borrowed. */
void answer_note(answer_t *answer, const char *note);

/* Forgets the sessions and notes, for a command that walks them again. */
void answer_forget_sessions(answer_t *answer);

/* A stable sort by a column, or by a word in its name. Quantities go down and the rest up, unless
 * `order` starts with + or -. Unknown values come last. */
bool answer_sort(answer_t *answer, const char *order, failure_t *failure);
bool answer_sort_from(answer_t *answer, size_t first_row, const char *order, failure_t *failure);
size_t answer_row_count(const answer_t *answer);

/* Appends the frames of the first `limit` rows; of all, if it is 0. */
void answer_pack(const answer_t *answer, uint64_t limit, buffer_t *out);

void answer_free(answer_t *answer);

#endif
