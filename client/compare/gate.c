#include "client/compare/gate.h"

#include <math.h>
#include <string.h>

#include "client/output/messages.h"
#include "client/output/units.h"

/* Identical runs choose different winners, which then differ a little. */
static const double NEW_WINNER_SHARES = 5;

typedef struct {
    int64_t compared; /* kernels */
    int64_t not_compared;
    int64_t unmatched;
    int64_t too_noisy;
    int64_t excused;     /* slower, with too few samples or too small a share */
    int64_t regressions; /* kernels, labels and the total */
    size_t worst;
    bool has_total;
    double judged_percent;
    double total_noise_percent;
    int64_t untimed_launches;
    int64_t waiting_ns[2];
} tally_t;

/* What an older daemon does not say, or a metric does not have, excuses nothing. */
static bool may_fail(const table_t *changes, size_t row, double least_share)
{
    const cell_t *share = table_field(changes, row, "share_percent");
    return !table_is(changes, row, "enough_samples", "false") &&
           (!share->has_real || share->real >= least_share);
}

static bool is_slight_new_winner(const table_t *changes, size_t row, double least_share)
{
    double change = table_field(changes, row, "change_percent")->real;
    double lost_share = table_field(changes, row, "share_percent")->real * change / (100 + change);
    return table_is(changes, row, "new_winner", "true") &&
           lost_share < NEW_WINNER_SHARES * least_share;
}

static void add_row(tally_t *tally, const table_t *changes, size_t row, gate_t gate)
{
    double change = table_field(changes, row, "change_percent")->real;
    bool is_judged = may_fail(changes, row, gate.least_share);
    bool grew = (table_is(changes, row, "verdict", "slower") ||
                 table_is(changes, row, "verdict", "larger")) &&
                change > gate.most_percent;
    if (grew && is_judged && !is_slight_new_winner(changes, row, gate.least_share)) {
        if (tally->regressions++ == 0 ||
            change > table_field(changes, tally->worst, "change_percent")->real) {
            tally->worst = row;
        }
    } else {
        tally->excused += grew;
    }
    bool is_compared = table_field(changes, row, "noise_percent")->has_real;
    if (table_is(changes, row, "scope", "total")) {
        tally->has_total = is_compared && is_judged;
        tally->total_noise_percent = table_field(changes, row, "noise_percent")->real;
        tally->untimed_launches = table_integer(changes, row, "untimed_launches");
        tally->waiting_ns[0] = table_integer(changes, row, "waiting_a_ns");
        tally->waiting_ns[1] = table_integer(changes, row, "waiting_b_ns");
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
        bool is_noisy = gate.most_percent > 0 && table_is(changes, row, "verdict", "noise") &&
                        table_field(changes, row, "noise_percent")->real > gate.most_percent;
        tally->compared++;
        tally->too_noisy += is_noisy;
        tally->judged_percent +=
            is_judged && !is_noisy ? table_field(changes, row, "time_percent")->real : 0;
    }
}

static tally_t tally_of(const table_t *changes, gate_t gate)
{
    tally_t tally = {0};
    for (size_t row = 0; row < table_rows(changes); row++) {
        if (table_is(changes, row, "metric", gate.metric)) {
            add_row(&tally, changes, row, gate);
        }
    }
    return tally;
}

static void append_waiting(buffer_t *line, const int64_t ns[2])
{
    buffer_append_text(line, "; collectives' waiting is left out: A ");
    append_duration(line, ns[0]);
    buffer_append_text(line, ", B ");
    append_duration(line, ns[1]);
    if (ns[0] > 0) {
        buffer_append_text(line, ns[1] > ns[0] ? ", change +" : ", change ");
        append_percent(line, 100 * (double)(ns[1] - ns[0]) / (double)ns[0]);
    }
}

static void append_judged(buffer_t *line, const tally_t *tally, double most_percent)
{
    append_percent(line, fmin(100, tally->judged_percent));
    buffer_append_text(line, " of the device time was judged kernel by kernel");
    if (tally->has_total && most_percent > 0 && tally->total_noise_percent > most_percent) {
        buffer_append_text(line, ", and the total's noise is ");
        append_percent(line, tally->total_noise_percent);
        buffer_printf(line, ", too much to show %g%%", most_percent);
    } else if (tally->has_total) {
        buffer_append_text(line, ", and all of it in the total");
    }
    if (tally->untimed_launches > 0) {
        buffer_append_text(line, "; ");
        append_counted(line, tally->untimed_launches, "launch has no time, and is",
                       "launches have no time, and are");
        buffer_append_text(line, tally->has_total ? " in neither" : " left out");
    }
    if (tally->waiting_ns[0] > 0 || tally->waiting_ns[1] > 0) {
        append_waiting(line, tally->waiting_ns);
    }
}

void gate_describe_coverage(const table_t *changes, gate_t gate, buffer_t *line)
{
    tally_t tally = tally_of(changes, gate);
    if (table_rows(changes) > 0 && table_is(changes, 0, "scope", "total")) {
        append_judged(line, &tally, gate.most_percent);
    }
}

static void append_worst(buffer_t *reason, const table_t *changes, size_t row)
{
    const char *kernel = table_text(changes, row, "kernel");
    const char *label = table_text(changes, row, "label");
    append_percent(reason, table_field(changes, row, "change_percent")->real);
    buffer_append_text(reason, kernel              ? " in a kernel"
                               : label && label[0] ? " in a label"
                                                   : " in total");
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

static int decide(const table_t *changes, gate_t gate, buffer_t *reason)
{
    tally_t tally = tally_of(changes, gate);
    const char *metric = gate.metric;
    double most_percent = gate.most_percent;
    bool is_size = strcmp(metric, "size") == 0;
    const char *what = is_size                         ? "binary size"
                       : strcmp(metric, "device") == 0 ? "device time"
                                                       : "compile time";
    if (tally.regressions > 0) {
        buffer_printf(reason, "failed: %s grew by more than %g%%, and by up to ", what,
                      most_percent);
        append_worst(reason, changes, tally.worst);
        return STATUS_REGRESSION;
    }
    if (tally.compared == 0 && !tally.has_total) {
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
    if (tally.compared > 0) {
        append_counted(reason, tally.compared, "kernel", "kernels");
    } else {
        buffer_append_text(reason, "total, but no kernel could be compared");
    }
    append_caveat(reason, tally.too_noisy, "with more noise than that");
    append_caveat(reason, tally.excused, "grew, but with too few samples or too small a share");
    append_caveat(reason, tally.not_compared, "not compared");
    append_caveat(reason, tally.unmatched, "added or gone");
    return STATUS_DONE;
}

int gate_judge(const table_t *changes, gate_t gate, buffer_t *reason)
{
    int status = decide(changes, gate, reason);
    buffer_t coverage = {0};
    if (strcmp(gate.metric, "device") == 0 && status != STATUS_FAILED) {
        gate_describe_coverage(changes, gate, &coverage);
        buffer_printf(reason, "%s%s", coverage.length ? ". " : "", buffer_text(&coverage));
    }
    buffer_free(&coverage);
    return status;
}
