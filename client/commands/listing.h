/* What the commands that print one of the daemon's tables have in common. */
#ifndef TRACK_CLIENT_COMMANDS_LISTING_H
#define TRACK_CLIENT_COMMANDS_LISTING_H

#include "client/cli/command.h"
#include "client/daemon/daemon.h"
#include "client/output/answer.h"

enum { TABLE_ROWS_BY_DEFAULT = 40 };

typedef struct {
    const char *request;
    const view_column_t *view;
    uint64_t table_rows; /* the limit of a table for people; 0 is none */
    const char *title;   /* above a table that has rows, or NULL */
    const char *when_empty;
    void (*print)(const table_t *table);    /* in place of `view`, or NULL */
    void (*conclude)(const table_t *table); /* below a table that has rows, or NULL */
    /* For a table for people: removes or moves rows before the limit applies. Or NULL. */
    void (*fold)(table_t *table);
    int (*judge)(
        const table_t *table); /* the exit status, from all rows whatever the limit; or NULL */
} listing_t;

extern const view_column_t SESSIONS_VIEW[];

/* A request that borrows from the arguments. */
Track__Request request_of(const char *command, arguments_t *arguments);

/* Asks, prints, and returns the exit status. */
int run_listing(const listing_t *listing, arguments_t *arguments);

#endif
