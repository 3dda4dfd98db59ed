/* trackctl trend: the steps in a label's history. */
#include <math.h>

#include "daemon/model/gpu_conditions.h"
#include "daemon/model/json.h"
#include "daemon/query/compare/change.h"
#include "daemon/query/compare/requests.h"
#include "daemon/query/compare/series.h"
#include "daemon/query/compare/steps.h"

enum { STEADY_ROWS_MAX = 100 };

/* Among many kernels some are always a little odd, so one must matter, as in the gate, and must be
 * this far from each of the runs just before. */
enum { ODD_KERNEL_RUNS = 10 };
static const double ODD_KERNEL_SHARE = 0.001;
static const double ODD_KERNEL_FACTOR = 1.25;

typedef struct {
    query_t *query;
    series_set_t set;
    size_t steady_rows;
    size_t odd_sums;        /* labels and the total whose latest session stands apart */
    const char *odd_kernel; /* words on the longest kernel that does */
    double odd_kernel_ns;
} trend_t;

static const char *detail_of(const trend_t *trend, const series_t *series, const step_t *step)
{
    if (!step->is_drift) {
        return series->metric == METRIC_DEVICE
                   ? gpu_conditions_in_a_word(&trend->query->reader, trend->set.sessions[step->at])
                   : NULL;
    }
    return step->last - step->at + 1 < trend->set.count
               ? arena_printf(&trend->query->arena, "over sessions %zu to %zu", step->at + 1,
                              step->last + 1)
               : NULL;
}

/* The step's points are places among the sessions. */
static void add_cells(const trend_t *trend, const series_t *series, const step_t *step)
{
    size_t place = step ? step->at : 0;
    bool is_drift = step && step->is_drift;
    static const item_t NO_ITEM;
    answer_t *answer = &trend->query->answer;
    arena_t *arena = answer->arena;
    const item_side_t *shown = (series->item ? series->item : &NO_ITEM)->sides;
    const session_t *latest = series->readings ? trend->set.sessions[trend->set.count - 1] : NULL;
    const session_t *session = step && !is_drift ? trend->set.sessions[place] : NULL;
    const char *root = !latest            ? ""
                       : latest->named_as ? latest->named_as
                                          : latest->stored->labels[0];
    buffer_t history = {0};
    for (size_t i = 0; latest && i < trend->set.count; i++) {
        json_begin_item(&history);
        buffer_printf(&history, series->readings[i] ? "%.0f" : "null",
                      series->readings[i] ? series->readings[i]->value : 0);
    }
    answer_text(answer, "metric", METRIC_NAMES[series->metric]);
    answer_text(answer, "scope", series->scope);
    answer_text(answer, "label",
                series->label && series->label[0]
                    ? arena_printf(arena, "%s/%s", root, series->label)
                    : root);
    answer_text(answer, "kernel", shown->kernel.name);
    change_add_variant_cells(shown, answer);
    answer_json(answer, "shape", shown->shape);
    answer_text(answer, "kind", !step ? "steady" : is_drift ? "drift" : "step");
    answer_integer(answer, "before", KNOWN_IF(step, llround(fmin(step->before, 9e18))));
    answer_integer(answer, "after", KNOWN_IF(step, llround(fmin(step->after, 9e18))));
    answer_percent(answer, "change_percent", step ? 100 * (step->after / step->before - 1) : NAN);
    answer_text(answer, "session", session ? session->stored->id : NULL);
    answer_time(answer, "started_at", KNOWN_IF(session, session->stored->started_unix_ns));
    answer_json(answer, "tags",
                session ? json_of_pairs(session->stored->tags, session->stored->n_tags, arena)
                        : NULL);
    answer_text(answer, "detail", step ? detail_of(trend, series, step) : NULL);
    answer_json(answer, "history", json_end_array(&history, arena));
    answer_ordinal(answer, "place", KNOWN_IF(session, place));
    answer_ordinal(answer, "drift_from", KNOWN_IF(is_drift, place));
    answer_ordinal(answer, "drift_to", KNOWN_IF(is_drift, step->last));
    answer_text(answer, "graph_main_kernel", shown->graph_main_kernel);
    answer_integer(answer, "graph_kernels", shown->graph_kernels);
}

/* A size has no noise, so each change is a step. */
static steps_t exact_steps(const point_t *points, size_t count)
{
    steps_t found = {0};
    for (size_t i = 1, level = 0; i < count; i++) {
        if (fabs(points[i].value - points[level].value) > noise_resolution(0, METRIC_SIZE)) {
            BUFFER_PUSH(
                &found.steps, step_t,
                ((step_t){.at = i, .before = points[level].value, .after = points[i].value}));
            level = i;
        }
    }
    return found;
}

static double label_ns_in(const label_t *label, const session_t *session)
{
    for (const reading_t *reading = label->sides[0].readings; reading; reading = reading->next) {
        if (reading->session == session) {
            return reading->own_ns;
        }
    }
    return INFINITY;
}

static void consider_odd_kernel(trend_t *trend, const series_t *series, const point_t *points,
                                size_t count)
{
    const reading_t *latest = series->readings[trend->set.count - 1];
    double least = INFINITY;
    double most = 0;
    for (size_t i = count > ODD_KERNEL_RUNS ? count - ODD_KERNEL_RUNS : 0; i + 1 < count; i++) {
        least = fmin(least, points[i].value);
        most = fmax(most, points[i].value);
    }
    double before = points[count - 2].value;
    double ns = latest->own_ns * fmax(1, before / latest->value);
    if ((latest->value > most * ODD_KERNEL_FACTOR || latest->value < least / ODD_KERNEL_FACTOR) &&
        ns >= ODD_KERNEL_SHARE * label_ns_in(series->item->owner, latest->session) &&
        ns > trend->odd_kernel_ns) {
        trend->odd_kernel_ns = ns;
        trend->odd_kernel =
            arena_printf(&trend->query->arena, "%.80s changed by %+.0f%%, and ",
                         series->item->sides[0].kernel.name, 100 * (latest->value / before - 1));
    }
}

static void add_rows(trend_t *trend, const series_t *series)
{
    point_t points[POINTS_MAX];
    size_t places[POINTS_MAX];
    size_t count = 0;
    for (size_t place = 0; place < trend->set.count; place++) {
        if (series->readings[place]) {
            places[count] = place;
            points[count++] = (point_t){series->readings[place]->value,
                                        noise_of_reading(series->readings[place], series->metric)};
        }
    }
    if (count < POINTS_MIN) {
        return;
    }
    double usual = points[count / 2].value;
    steps_t found = series->metric == METRIC_SIZE
                        ? exact_steps(points, count)
                        : steps_find(points, count, noise_resolution(usual, series->metric) / usual,
                                     BUFFER_COUNT(&trend->set.list, series_t));
    if (found.last_is_odd && places[count - 1] == trend->set.count - 1) {
        trend->odd_sums += !series->item;
        if (series->item && series->metric == METRIC_DEVICE) {
            consider_odd_kernel(trend, series, points, count);
        }
    }
    FOR_EACH(step_t, step, &found.steps) {
        step->at = places[step->at];
        step->last = places[step->last];
        add_cells(trend, series, step);
        answer_end_row(&trend->query->answer);
    }
    if (found.steps.length == 0 && trend->query->request->details &&
        trend->steady_rows++ < STEADY_ROWS_MAX) {
        add_cells(trend, series, NULL);
        answer_end_row(&trend->query->answer);
    }
    buffer_free(&found.steps);
}

/* The latest POINTS_MAX of those on the latest one's kind of GPU. */
static void choose_sessions(trend_t *trend, const buffer_t *read)
{
    query_t *query = trend->query;
    const session_t **kept = ARENA_ARRAY(&query->arena, const session_t *, POINTS_MAX);
    const char *gpu = NULL;
    const char *other_gpu = NULL;
    size_t on_others = 0;
    FOR_EACH(const session_t *, session, read) {
        const char *own = session_gpu_name(&query->reader, *session);
        gpu = gpu ? gpu : own;
        if (own && strcmp(own, gpu) != 0) {
            other_gpu = own;
            on_others++;
        } else if (trend->set.count < POINTS_MAX) {
            kept[POINTS_MAX - ++trend->set.count] = *session;
        }
    }
    trend->set.sessions = kept + POINTS_MAX - trend->set.count;
    if (on_others > 0) {
        answer_note(
            &query->answer,
            arena_printf(
                &query->arena,
                "the history is that on %s; sessions on other GPUs, such as %s, are left out: %zu",
                gpu, other_gpu, on_others));
    }
    if (trend->set.count + on_others < BUFFER_COUNT(&query->answer.sessions, void *)) {
        answer_note(&query->answer,
                    arena_printf(&query->arena,
                                 "only the latest %zu sessions are read; choose others with "
                                 "--since and --until, or fewer kernels with --kernel",
                                 trend->set.count));
    }
    if (trend->set.count < POINTS_MIN) {
        answer_note(&query->answer, arena_printf(&query->arena,
                                                 "too few sessions to tell a step from noise: %zu, "
                                                 "where it takes %d; use trackctl compare",
                                                 trend->set.count, POINTS_MIN));
    }
}

static void find_steps(trend_t *trend, comparison_t *history)
{
    query_t *query = trend->query;
    choose_sessions(trend, &history->sessions);
    if (metric_is_wanted(query, METRIC_DEVICE)) {
        series_add_labels(&trend->set, history);
    }
    for (metric_t metric = 0; metric <= METRIC_SIZE; metric++) {
        if (metric_is_wanted(query, metric)) {
            series_add_kernels(&trend->set,
                               metric == METRIC_DEVICE ? &history->launches : &history->variants,
                               metric);
        }
    }
    FOR_EACH(series_t, series, &trend->set.list) {
        add_rows(trend, series);
    }
    if (series_set_is_full(&trend->set)) {
        answer_note(&query->answer,
                    "some kernels are left out, since there are too many; choose with --kernel");
    }
    if (trend->odd_sums > 0 || trend->odd_kernel) {
        answer_note(&query->answer,
                    arena_printf(&query->arena,
                                 "the latest session stands apart from those before it; %sone "
                                 "more like it would make a step",
                                 trend->odd_kernel ? trend->odd_kernel : ""));
    }
    buffer_free(&trend->set.list);
}

bool answer_trend(query_t *query)
{
    const Track__Request *request = query->request;
    trend_t trend = {.query = query, .set.arena = &query->arena};
    add_cells(&trend, &(series_t){0}, NULL);
    answer_end_columns(&query->answer);
    if (request->n_operands != 1 ||
        query->selection->n_references + query->selection->n_sessions > 0) {
        return FAIL_USAGE(&query->failure, "trend takes one label, without --label or --session");
    }
    Track__Selection *every = arena_copy(&query->arena, query->selection, sizeof *every);
    SET_FIELD(every, all, every->all || !strchr(request->operands[0], '~'));
    query->selection = every;
    comparison_t history = {.query = query, .is_history = true};
    bool read =
        metric_check(query) && comparison_read_side(&history, BASELINE, request->operands[0]);
    if (read) {
        find_steps(&trend, &history);
    }
    comparison_free(&history);
    return read;
}
