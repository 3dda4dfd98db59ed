/* trackctl why: what made the program wait for the compiler, by cause. */
#include <string.h>

#include "daemon/query/compiles/attempt_cells.h"
#include "daemon/query/compiles/causes.h"
#include "daemon/query/compiles/requests.h"
#include "daemon/query/table/groups.h"

typedef struct {
    uint64_t compiles;
    number_t blocked_ns;
    number_t trials_ns;
    number_t first_at;
    number_t last_at;
    /* Of the latest: */
    const char *label;
    const char *callsite;
    const char *before;
    const char *after;
} cause_t;

static void add_key_cells(const char *kernel, const difference_t *difference, answer_t *answer)
{
    answer_text(answer, "kernel", kernel);
    answer_text(answer, "argument", difference->argument);
    answer_text(answer, "change", difference->change);
}

static void add_cause_cells(void *state, answer_t *answer, void *unused)
{
    (void)unused;
    const cause_t *cause = state;
    answer_integer(answer, "compiles", KNOWN(cause->compiles));
    answer_duration(answer, "blocked_ns", cause->blocked_ns);
    answer_duration(answer, "trials_ns", cause->trials_ns);
    answer_time(answer, "first_at", cause->first_at);
    answer_time(answer, "last_at", cause->last_at);
    answer_text(answer, "last_before", cause->before);
    answer_text(answer, "last_after", cause->after);
    answer_text(answer, "last_label", cause->label);
    answer_text(answer, "last_callsite", cause->callsite);
}

static const char *keep(arena_t *arena, const char *kept, const char *text)
{
    return kept && text && strcmp(kept, text) == 0 ? kept : arena_text(arena, text);
}

/* Whether `at` is the latest so far. */
static bool note_moment(cause_t *cause, number_t at)
{
    if (!cause->first_at.known || at.value < cause->first_at.value) {
        cause->first_at = at;
    }
    bool is_latest = !cause->last_at.known || at.value >= cause->last_at.value;
    cause->last_at = is_latest ? at : cause->last_at;
    return is_latest;
}

/* A compile with several causes counts for each, and its time is shared out among them. */
static void blame(groups_t *causes, const attempt_t *attempt, const buffer_t *differences,
                  arena_t *scratch)
{
    arena_t *arena = causes->answer->arena;
    number_t left = number_sum(attempt->entry.compile_ns, loads_total_ns(&attempt->entry.loads));
    int64_t sharing = (int64_t)BUFFER_COUNT(differences, difference_t);
    FOR_EACH(difference_t, difference, differences) {
        add_key_cells(attempt->variant ? attempt->variant->kernel : NULL, difference,
                      causes->answer);
        cause_t *cause = groups_take_row(causes);
        number_t share = {left.known, left.value / sharing--};
        left.value -= share.value;
        cause->compiles += attempt->entry.is_compile;
        cause->blocked_ns = number_sum(cause->blocked_ns, share);
        if (note_moment(cause, attempt->started_at)) {
            cause->label = keep(arena, cause->label, attempt->label);
            cause->callsite = keep(arena, cause->callsite, attempt_callsite(attempt, scratch));
            cause->before = keep(arena, cause->before, difference->before);
            cause->after = keep(arena, cause->after, difference->after);
        }
    }
}

static void add_trials(groups_t *causes, history_t *history, const Track__Tuning *tuning)
{
    int64_t ns = (int64_t)tuning->duration_ns;
    for (size_t i = 0; i < tuning->n_trials; i++) {
        const entry_t *compile = history_compile_of(history, tuning, tuning->trials[i]);
        if (compile && compile->started_ns >= tuning->started_ns) {
            ns -= number_sum(compile->compile_ns, loads_total_ns(&compile->loads)).value;
        }
    }
    add_key_cells(tuning->kernel, &(difference_t){.change = "autotune"}, causes->answer);
    cause_t *cause = groups_take_row(causes);
    cause->trials_ns = number_sum(cause->trials_ns, KNOWN_IF(ns > 0, ns));
    note_moment(cause, KNOWN(process_unix_ns(history->walk->process, tuning->started_ns)));
}

static void explain_process(walk_t *walk, void *causes)
{
    history_t history;
    if (!history_open(&history, walk)) {
        return;
    }
    cause_finder_t finder;
    cause_finder_init(&finder);
    FOR_EACH(entry_t, entry, &history.entries) {
        attempt_t attempt = history_read(&history, entry);
        const buffer_t *differences = cause_finder_explain(&finder, &attempt);
        if (attempt.selected) {
            blame(causes, &attempt, differences, &history.scratch);
        }
    }
    FOR_EACH(Track__Tuning *, tuning, &history.tunings) {
        if (history_wants_tuning(&history, *tuning)) {
            add_trials(causes, &history, *tuning);
        }
    }
    cause_finder_free(&finder);
    history_close(&history);
}

bool answer_why(query_t *query)
{
    answer_t *answer = &query->answer;
    add_key_cells(NULL, &(difference_t){0}, answer);
    add_cause_cells(&(cause_t){0}, answer, NULL);
    answer_end_columns(answer);
    groups_t causes = {.answer = answer, .state_size = sizeof(cause_t)};
    bool walked = walk_processes(query, "compiles", explain_process, &causes);
    groups_finish(&causes, add_cause_cells, NULL);
    return walked && answer_sort(answer, "blocked_ns", &query->failure);
}
