#include "daemon/query/compare/change.h"

#include <math.h>

const change_t UNKNOWN_CHANGE = {.sides = {{.value = NAN}, {.value = NAN}},
                                 .noise = NAN,
                                 .share_percent = NAN,
                                 .time_percent = NAN};

static number_t rounded(double value)
{
    return KNOWN_IF(isfinite(value), llround(fmin(value, 9e18)));
}

void change_add_variant_cells(const item_side_t *side, answer_t *answer)
{
    answer_json(answer, "constexprs", side->kernel.constexprs);
    answer_json(answer, "specialized", side->kernel.specialized);
    answer_json(answer, "signature", side->kernel.signature);
    answer_json(answer, "attributes", side->kernel.attributes);
    answer_json(answer, "options", side->kernel.tuning_options);
    answer_json(answer, "grid", side->grid);
}

void change_add_cells(const change_t *change, answer_t *answer)
{
    static const item_t NO_ITEM = {0};
    const item_side_t *sides = (change->item ? change->item : &NO_ITEM)->sides;
    const item_side_t *shown = &sides[sides[CANDIDATE].present ? CANDIDATE : BASELINE];
    double a = change->sides[BASELINE].value;
    double b = change->sides[CANDIDATE].value;
    answer_text(answer, "metric", change->metric);
    answer_text(answer, "scope", change->scope);
    answer_text(answer, "label", change->label);
    answer_text(answer, "kernel", change->item ? shown->kernel.name : change->kernel);
    change_add_variant_cells(shown, answer);
    answer_text(answer, "variant_a", sides[BASELINE].kernel.variant);
    answer_text(answer, "variant_b", sides[CANDIDATE].kernel.variant);
    answer_text(answer, "verdict", change->verdict);
    answer_integer(answer, "a", rounded(a));
    answer_integer(answer, "b", rounded(b));
    answer_percent(answer, "change_percent", a == b ? 0 : 100 * (b - a) / a);
    answer_percent(answer, "noise_percent", 100 * change->noise / a);
    answer_integer(answer, "sessions_a", KNOWN_IF(isfinite(a), change->sides[BASELINE].sessions));
    answer_integer(answer, "sessions_b", KNOWN_IF(isfinite(b), change->sides[CANDIDATE].sessions));
    answer_text(answer, "stage", change->stage);
    answer_text(answer, "detail", change->detail);
    answer_text(answer, "name", change->name);
    answer_text(answer, "text_a", change->texts[BASELINE]);
    answer_text(answer, "text_b", change->texts[CANDIDATE]);
    answer_json(answer, "shape", shown->shape);
    answer_percent(answer, "share_percent", change->share_percent);
    answer_percent(answer, "time_percent", change->time_percent);
    answer_flag(answer, "enough_samples", change->has_enough_samples);
    answer_flag(answer, "new_winner", KNOWN_IF(change->item, change->item->is_new_winner));
    answer_integer(answer, "untimed_launches", change->untimed_launches);
    answer_text(answer, "graph_main_kernel", shown->graph_main_kernel);
    answer_integer(answer, "graph_kernels", shown->graph_kernels);
    answer_duration(answer, "waiting_a_ns", known_duration(change->waiting_ns[BASELINE]));
    answer_duration(answer, "waiting_b_ns", known_duration(change->waiting_ns[CANDIDATE]));
}

void change_judge(change_t *change, metric_t metric, size_t comparisons)
{
    bool is_time = metric <= METRIC_COMPILE;
    double difference = change->sides[CANDIDATE].value - change->sides[BASELINE].value;
    change->noise =
        noise_between(change->sides[BASELINE], change->sides[CANDIDATE], metric, comparisons);
    if (fabs(difference) <= change->noise) {
        change->verdict = is_time || difference != 0 ? "noise" : "same";
        change->urgency = 1;
    } else if (difference > 0) {
        change->verdict = is_time ? "slower" : "larger";
        change->urgency = 4;
    } else {
        change->verdict = is_time ? "faster" : "smaller";
        change->urgency = 3;
    }
}

static double size_of(const change_t *change)
{
    double a = change->sides[BASELINE].value;
    double b = change->sides[CANDIDATE].value;
    if (!isfinite(a) || !isfinite(b)) {
        return isfinite(change->time_percent) ? change->time_percent : fmax(0, fmax(a, b));
    }
    /* By the time that it cost, so that a tiny kernel's large change does not lead. */
    return fabs(b - a) / fmax(a, 1e-9) *
           (change->item && isfinite(change->time_percent) ? change->time_percent : 1);
}

static int most_urgent_first(const void *left, const void *right)
{
    const change_t *a = left;
    const change_t *b = right;
    if (a->urgency != b->urgency) {
        return b->urgency - a->urgency;
    }
    return (size_of(a) < size_of(b)) - (size_of(a) > size_of(b));
}

void changes_add_rows(buffer_t *changes, query_t *query)
{
    size_t count = BUFFER_COUNT(changes, change_t);
    change_t *sorted = arena_adopt(&query->arena, changes);
    qsort(sorted, count, sizeof *sorted, most_urgent_first);
    for (size_t i = 0; i < count; i++) {
        change_add_cells(&sorted[i], &query->answer);
        answer_end_row(&query->answer);
    }
}
