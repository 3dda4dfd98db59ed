/* The table that answers a request. A command names each cell as it adds it, so a column's name,
 * type and value are written in one place. */
#ifndef TRACK_DAEMON_QUERY_ANSWER_H
#define TRACK_DAEMON_QUERY_ANSWER_H

#include "proto/arena.h"
#include "proto/failure.h"
#include "proto/frame.h"

/* All zeros but for the arena is empty. */
typedef struct {
    arena_t *arena;
    buffer_t columns;  /* Track__Column * */
    buffer_t row;      /* the cells of the row that is being added */
    buffer_t rows;     /* each a pointer to its cells */
    buffer_t sessions; /* Track__ShownSession * */
    buffer_t notes;    /* char * */
    bool has_columns;
} answer_t;

/* A number that may be unknown. All zeros is unknown. */
typedef struct {
    bool known;
    int64_t value;
} number_t;

#define KNOWN(value) ((number_t){true, (int64_t)(value)})
#define KNOWN_IF(condition, value) ((condition) ? KNOWN(value) : (number_t){0})

/* A command first adds a row of any values and ends it with answer_end_columns, so that a table
 * without rows has its columns too. Every later row adds the same cells in the same order.
 * `column` is borrowed; text is copied, and NULL is unknown. */
void answer_text(answer_t *answer, const char *column, const char *text);
void answer_json(answer_t *answer, const char *column, const char *json);
void answer_integer(answer_t *answer, const char *column, number_t number);
void answer_ordinal(answer_t *answer, const char *column, number_t number);
void answer_duration(answer_t *answer, const char *column, number_t ns);
void answer_time(answer_t *answer, const char *column, number_t unix_ns);
void answer_bytes(answer_t *answer, const char *column, number_t bytes);
void answer_end_columns(answer_t *answer);
void answer_end_row(answer_t *answer);

/* The first cells of a row, kept in the arena while other rows are begun. */
typedef struct {
    const void *cells;
    size_t size;
} partial_row_t;

partial_row_t answer_set_row_aside(answer_t *answer);
void answer_resume_row(answer_t *answer, partial_row_t row);

/* `note` is borrowed. */
void answer_note(answer_t *answer, const char *note);

/* A stable sort by a column, or by a word in its name. Quantities go down and the rest up, unless
 * `order` starts with + or -. Unknown values come last. */
bool answer_sort(answer_t *answer, const char *order, failure_t *failure);

/* Appends the frames of the first `limit` rows; of all, if it is 0. */
void answer_pack(const answer_t *answer, uint64_t limit, buffer_t *out);

void answer_free(answer_t *answer);

#endif
