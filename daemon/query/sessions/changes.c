/* trackctl delete, pin and unpin. Each changes all the sessions that are named, or none. */
#include "daemon/query/select/selection.h"
#include "daemon/query/sessions/requests.h"
#include "daemon/query/sessions/sessions.h"
#include "daemon/store/removal.h"

typedef enum { DELETE, PIN, UNPIN } change_t;

static bool may_change(query_t *query, const session_t *session, change_t change)
{
    const Track__StoredSession *stored = session->stored;
    const char *command = query->request->command;
    if (stored->owner != query->context->caller && query->context->caller != 0) {
        return FAIL(&query->failure,
                    "session %s is another user's, so nothing was changed; ask them, or root",
                    stored->id);
    }
    if (!session->whole) {
        return FAIL_USAGE(&query->failure,
                          "that label is only a part of session %s, and %s takes whole "
                          "sessions; for all of it, use --session %s",
                          stored->id, command, stored->id);
    }
    if (change == DELETE && stored->pinned) {
        return FAIL(&query->failure,
                    "session %s (%.200s) is pinned, so nothing was deleted; use trackctl unpin "
                    "first, or choose others",
                    stored->id, stored->labels[0]);
    }
    return change != DELETE || session->state != SESSION_RUNNING ||
           FAIL(&query->failure,
                "session %s (%.200s) is still running, so nothing was deleted; let it end, or "
                "choose others",
                stored->id, stored->labels[0]);
}

static void apply(query_t *query, session_t *session, change_t change)
{
    Track__StoredSession *changed = arena_copy(&query->arena, session->stored, sizeof *changed);
    SET_FIELD(changed, pinned, change == PIN);
    session->stored = changed;
    session_add_cells(query, session);
    answer_end_row(&query->answer);
    if (change == DELETE) {
        removal_begin(query->reader.transaction, session->number, changed);
    } else {
        store_put(query->reader.transaction, session_key(session->number), &changed->base);
    }
}

static bool change_sessions(query_t *query, change_t change)
{
    if (query->selection->has_rank || query->selection->kernels) {
        return FAIL_USAGE(&query->failure, "%s takes whole sessions; leave out --kernel and --rank",
                          query->request->command);
    }
    selected_t selected;
    if (!select_sessions(query, DEFAULT_NONE, &selected)) {
        return false;
    }
    for (size_t i = 0; i < selected.count; i++) {
        if (!may_change(query, &selected.sessions[i], change)) {
            return false;
        }
    }
    session_add_columns(query);
    for (size_t i = 0; i < selected.count; i++) {
        apply(query, &selected.sessions[i], change);
    }
    return true;
}

bool answer_delete(query_t *query)
{
    return change_sessions(query, DELETE);
}

bool answer_pin(query_t *query)
{
    return change_sessions(query, PIN);
}

bool answer_unpin(query_t *query)
{
    return change_sessions(query, UNPIN);
}
