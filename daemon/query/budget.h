/* Runs work that may be stopped at any allocation, without the help of its code. The work must
 * take all its memory through buffers, arenas and hash tables, and hold no lock while it does. */
#ifndef TRACK_DAEMON_QUERY_BUDGET_H
#define TRACK_DAEMON_QUERY_BUDGET_H

#include <stdbool.h>
#include <stddef.h>

typedef enum {
    BUDGET_KEPT,
    BUDGET_EXCEEDED,
    BUDGET_NO_MEMORY, /* the system refused less than the budget */
    BUDGET_INTERRUPTED,
} budget_outcome_t;

typedef struct {
    size_t most_bytes;

    /* Called on the work's thread every few milliseconds, and once before its memory passes
     * `notable_bytes`. False interrupts the work. It may be NULL, and must not allocate. */
    bool (*may_go_on)(void *context, size_t bytes);
    size_t notable_bytes;
    void *context;
} budget_t;

/* If the work is stopped, `clean_up` is called, and then all the memory that the work still holds
 * is freed. If it is not, that memory is its own affair. Calls do not nest. */
budget_outcome_t budget_run(const budget_t *budget, void (*work)(void *argument),
                            void (*clean_up)(void *argument), void *argument);

#endif
