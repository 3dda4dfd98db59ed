#include "client/compare/gate.h"

#include <string.h>

#include "client/output/messages.h"
#include "client/output/units.h"

typedef struct {
    int64_t compared; /* kernels */
    int64_t not_compared;
    int64_t unmatched;
    int64_t too_noisy;
    int64_t regressions; /* kernels and labels */
    double worst_percent;
} tally_t;

static void add_row(tally_t *tally, const table_t *changes, size_t row, double most_percent)
{
    const cell_t *change = table_field(changes, row, "change_percent");
    if ((table_is(changes, row, "verdict", "slower") ||
         table_is(changes, row, "verdict", "larger")) &&
        change->real > most_percent) {
        tally->regressions++;
        tally->worst_percent =
            change->real > tally->worst_percent ? change->real : tally->worst_percent;
    }
    if (!table_is(changes, row, "scope", "kernel")) {
        return;
    }
    if (table_is(changes, row, "verdict", "not compared")) {
        tally->not_compared++;
    } else if (table_is(changes, row, "verdict", "added") ||
               table_is(changes, row, "verdict", "gone")) {
        tally->unmatched++;
    } else {
        tally->compared++;
        tally->too_noisy += table_is(changes, row, "verdict", "noise") &&
                            table_field(changes, row, "noise_percent")->real > most_percent;
    }
}

static bool candidate_ended_well(const Track__TableHead *head)
{
    for (size_t i = 0; i < head->n_sessions; i++) {
        const Track__ShownSession *session = head->sessions[i];
        if (session->side && strcmp(session->side, "B") == 0 &&
            (strcmp(session->state, "ended") != 0 || session->exit_status != 0)) {
            return false;
        }
    }
    return true;
}

static void append_caveat(buffer_t *reason, int64_t count, const char *words)
{
    if (count > 0) {
        buffer_append_text(reason, "; ");
        append_counted(reason, count, words, words);
    }
}

int gate_judge(const table_t *changes, const char *metric, double most_percent, buffer_t *reason)
{
    tally_t tally = {0};
    for (size_t row = 0; row < table_rows(changes); row++) {
        if (table_is(changes, row, "metric", metric)) {
            add_row(&tally, changes, row, most_percent);
        }
    }
    bool is_size = strcmp(metric, "size") == 0;
    const char *what = is_size                         ? "binary size"
                       : strcmp(metric, "device") == 0 ? "device time"
                                                       : "compile time";
    if (tally.regressions > 0) {
        buffer_printf(reason, "failed: %s grew by more than %g%%, and by up to ", what,
                      most_percent);
        append_percent(reason, tally.worst_percent);
        return STATUS_REGRESSION;
    }
    if (tally.compared == 0) {
        buffer_printf(reason, "failed: nothing to compare, as no kernel has a %s on both sides; %s",
                      what,
                      tally.not_compared == 0 ? "check that both have the same kernels and labels"
                      : strcmp(metric, "device") == 0
                          ? "record with timing on, and launch each kernel more often"
                          : "record both with run --cold");
        return STATUS_FAILED;
    }
    if (!candidate_ended_well(changes->head)) {
        buffer_append_text(reason,
                           "failed: B failed, was cut or is still running, so kernels may be "
                           "missing from it; record it again");
        return STATUS_FAILED;
    }
    buffer_printf(reason, "passed: no %s is seen to grow by more than %g%% in ", what,
                  most_percent);
    append_counted(reason, tally.compared, "kernel", "kernels");
    append_caveat(reason, tally.too_noisy, "with more noise than that");
    append_caveat(reason, tally.not_compared, "not compared");
    append_caveat(reason, tally.unmatched, "added or gone");
    return STATUS_DONE;
}
