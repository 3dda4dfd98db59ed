/* What the code of each command works with. */
#ifndef TRACK_DAEMON_QUERY_SELECT_CONTEXT_H
#define TRACK_DAEMON_QUERY_SELECT_CONTEXT_H

#include "daemon/query/query.h"
#include "daemon/query/table/answer.h"
#include "daemon/store/keys.h"

typedef struct {
    const question_t *question;
    const Track__Selection *selection; /* never NULL */
    store_t *store;
    transaction_t *transaction;
    arena_t arena; /* lasts until the answer is packed */
    answer_t answer;
    failure_t failure;
    buffer_t *reply;  /* frames that go before the table */
    const char *side; /* which side of a comparison is being read, or NULL */
    bool is_baseline; /* a label then means only sessions that ended well */
    uid_t last_uid;
    const char *last_user_name;
} query_t;

/* NULL unless the request is for a page of a long answer. */
static inline const Track__Page *query_page(const query_t *query)
{
    return query->question->request ? query->question->request->page : NULL;
}

/* Each fills the answer, or sets the failure and returns false. */
bool answer_launches(query_t *query);
bool answer_compiles(query_t *query);
bool answer_compile_totals(query_t *query);
bool answer_why(query_t *query);
bool answer_autotune(query_t *query);
bool answer_show(query_t *query);
bool answer_launcher_calls(query_t *query);
bool answer_compare(query_t *query);
bool answer_ranks(query_t *query);
bool answer_operators(query_t *query);
bool answer_bundle(query_t *query);
bool answer_sessions(query_t *query);
bool answer_delete(query_t *query);
bool answer_pin(query_t *query);
bool answer_unpin(query_t *query);
bool answer_status(query_t *query);

/* The raw material of exports, in feed/. */
bool answer_processes(query_t *query);
bool answer_rows(query_t *query);
bool answer_attempts(query_t *query);
bool answer_timeline(query_t *query);
bool answer_label_changes(query_t *query);
bool answer_texts(query_t *query);

#endif
