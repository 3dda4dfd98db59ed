/* What the code of each command works with. */
#ifndef TRACK_DAEMON_QUERY_SELECT_CONTEXT_H
#define TRACK_DAEMON_QUERY_SELECT_CONTEXT_H

#include "daemon/model/reader.h"
#include "daemon/query/table/answer.h"

/* A request, and who sent it. */
typedef struct {
    const Track__Request *request;
    uid_t caller;
    bool may_read_all;
    daemon_state_t state;
} request_context_t;

typedef struct {
    const request_context_t *context;
    const Track__Request *request;
    const Track__Selection *selection; /* never NULL */
    store_t *store;
    reader_t reader;
    arena_t arena; /* lasts until the answer is packed */
    answer_t answer;
    failure_t failure;
    buffer_t *reply;                  /* frames that go before the table */
    const char *side;                 /* which side of a comparison is being read, or NULL */
    bool is_baseline;                 /* a label then means only sessions that ended well */
    const Track__Window *next_window; /* B's, while A is read */
    bool has_window_columns;
    bool keeps_sessions_apart; /* so each can have windows as short as its own */
    uid_t last_uid;
    const char *last_user_name;
} query_t;

#endif
