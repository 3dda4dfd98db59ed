#include "daemon/query/query.h"

#include <string.h>
#include <unistd.h>

#include "daemon/query/compare/requests.h"
#include "daemon/query/compiles/requests.h"
#include "daemon/query/export/requests.h"
#include "daemon/query/launches/requests.h"
#include "daemon/query/ranks/requests.h"
#include "daemon/query/sessions/requests.h"
#include "proto/capabilities.h"

typedef struct {
    const char *name;
    bool (*answer)(query_t *query);
    bool writes;
} command_t;

/* An empty table says that all that came before the request is in the store. */
static bool answer_sync(query_t *query)
{
    (void)query;
    return true;
}

/* The loop does the stopping. */
static bool answer_stop(query_t *query)
{
    return query->context->caller == geteuid() ||
           FAIL(&query->failure, "this daemon is another user's; ask them, or use systemctl");
}

static const command_t COMMANDS[] = {
    {"query", answer_launches, false},
    {"compiles", answer_compiles, false},
    {"sessions", answer_sessions, false},
    {"delete", answer_delete, true},
    {"pin", answer_pin, true},
    {"unpin", answer_unpin, true},
    {"status", answer_status, false},
    {"sync", answer_sync, false},
    {"why", answer_why, false},
    {"autotune", answer_autotune, false},
    {"show", answer_show, false},
    {"launcher-calls", answer_launcher_calls, false},
    {"compare", answer_compare, false},
    {"trend", answer_trend, false},
    {"ranks", answer_ranks, false},
    {"operators", answer_operators, false},
    {"bundle", answer_bundle, false},
    {"processes", answer_processes, false},
    {"rows", answer_rows, false},
    {"attempts", answer_attempts, false},
    {"timeline", answer_timeline, false},
    {"label-changes", answer_label_changes, false},
    {"texts", answer_texts, false},
    {"stop", answer_stop, false},
};

static const command_t *find_command(const Track__Request *request)
{
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++) {
        if (strcmp(COMMANDS[i].name, request->command) == 0) {
            return &COMMANDS[i];
        }
    }
    return NULL;
}

bool query_writes(const Track__Request *request)
{
    const command_t *command = find_command(request);
    return command && command->writes;
}

static bool run(query_t *query)
{
    const Track__Request *request = query->request;
    const command_t *command = find_command(request);
    if (!command) {
        return FAIL(&query->failure,
                    "trackd " TRACKD_VERSION " does not know the request '%s'; restart it from a "
                    "newer trackd (trackctl stop)",
                    request->command);
    }
    /* An unknown filter that was ignored would select too much, even for delete. */
    const char *where;
    if (count_unknown_fields(&request->base, &where) > 0) {
        return FAIL(&query->failure, "trackd " TRACKD_VERSION
                                     " does not know an option of this request, so nothing was "
                                     "done; restart it from a newer trackd (trackctl stop)");
    }
    query->reader.transaction = store_begin(query->store, command->writes);
    const health_t *health = &query->context->state.health;
    if (health->degraded && command->answer != answer_status) {
        answer_note(&query->answer,
                    arena_printf(&query->arena,
                                 "the daemon is degraded, so new records may wait in the spool: %s",
                                 health->last_failure.text));
    }
    bool answered = command->answer(query);
    /* An error of the store comes first: it is why the command found nothing. */
    return store_finish(query->reader.transaction, &query->failure) && answered &&
           (!request->sort || answer_sort(&query->answer, request->sort, &query->failure));
}

void query_answer(store_t *store, const request_context_t *context, buffer_t *reply)
{
    static const Track__Selection NO_SELECTION = TRACK__SELECTION__INIT;
    const Track__Request *request = context->request;
    query_t query = {.context = context,
                     .request = request,
                     .selection = request->selection ? request->selection : &NO_SELECTION,
                     .store = store,
                     .reply = reply};
    arena_init(&query.arena);
    query.reader = (reader_t){.arena = &query.arena, .state = &context->state};
    query.answer.arena = &query.arena;
    if (run(&query)) {
        answer_pack(&query.answer, request->limit, reply);
    } else {
        frame_append_refusal(reply, &query.failure);
    }
    answer_free(&query.answer);
    arena_free(&query.arena);
}
