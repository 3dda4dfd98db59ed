/* The host's time in each call of Triton's launcher, which only TRITON_TRACK_RUN records. */
#include <stdlib.h>

#include "daemon/model/json.h"
#include "daemon/query/compiles/history.h"
#include "daemon/query/compiles/requests.h"

static void add_cells(const attempt_t *attempt, const Track__LauncherCall *call, arena_t *arena,
                      answer_t *answer)
{
    const process_t *process = attempt->entry.process;
    answer_text(answer, "session", attempt->session);
    answer_ordinal(answer, "pid", KNOWN_IF(process, process->facts->pid));
    answer_text(answer, "variant", attempt->entry.variant);
    answer_json(answer, "grid", json_of_dimensions(call->grid, call->n_grid, arena));
    answer_duration(answer, "host_ns", KNOWN(call->duration_ns));
}

static int by_compile(const void *left, const void *right)
{
    uint32_t a = ((const attempt_t *)left)->entry.number;
    uint32_t b = ((const attempt_t *)right)->entry.number;
    return (a > b) - (a < b);
}

static void list_calls(walk_t *walk, void *unused)
{
    (void)unused;
    history_t history;
    if (!history_open(&history, walk)) {
        return;
    }
    buffer_t selected = {0};
    FOR_EACH(entry_t, entry, &history.entries) {
        attempt_t attempt = history_read(&history, entry);
        bool wanted = attempt.selected && entry->is_compile && entry->process == walk->process;
        if (wanted) {
            buffer_append(&selected, &attempt, sizeof attempt);
        }
    }
    size_t count = BUFFER_COUNT(&selected, attempt_t);
    attempt_t *attempts = arena_adopt(&walk->definitions.arena, &selected);
    qsort(attempts, count, sizeof *attempts, by_compile);

    scan_t scan = scan_process(walk->session->number, FACT_LAUNCHER_CALLS, walk->process->number);
    const Track__StoredLauncherCalls *stored;
    while ((stored = store_read_next(walk->query->reader.transaction, &scan, &history.scratch))) {
        for (size_t i = 0; i < stored->n_calls; i++) {
            attempt_t wanted = {.entry.number = stored->calls[i]->compile};
            const attempt_t *attempt = bsearch(&wanted, attempts, count, sizeof wanted, by_compile);
            if (attempt) {
                add_cells(attempt, stored->calls[i], &history.scratch, &walk->query->answer);
                answer_end_row(&walk->query->answer);
            }
        }
        arena_clear(&history.scratch);
    }
    history_close(&history);
}

bool answer_launcher_calls(query_t *query)
{
    add_cells(&(attempt_t){0}, &(Track__LauncherCall)TRACK__LAUNCHER_CALL__INIT, &query->arena,
              &query->answer);
    answer_end_columns(&query->answer);
    return walk_processes(query, "compiles", list_calls, NULL);
}
