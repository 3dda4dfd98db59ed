/* trackctl compare: one row for each metric of each kernel and label, and for each other change. */
#include <math.h>

#include "daemon/query/compare/noise.h"
#include "daemon/query/compare/requests.h"

static const char *const METRIC_NAMES[METRICS] = {"device", "compile", "size", "registers",
                                                  "spills"};

/* Members that are NULL or NAN are unknown. */
typedef struct {
    const char *metric;
    const char *scope;
    const char *label;
    const item_t *item;
    const char *kernel;
    estimate_t sides[SIDES];
    double noise;
    const char *verdict;
    int urgency; /* the greatest comes first */
    const char *stage;
    const char *detail;
    const char *name;         /* of a fact of the environment; or a tuning's key, as JSON */
    const char *texts[SIDES]; /* its values; or the winners, as JSON */
} change_t;

/* The kernels of one label that both sides measured. */
typedef struct {
    UT_hash_handle hh;
    const char *label;
    estimate_t sides[SIDES];
    size_t kernels;
    size_t left_out;
} label_sum_t;

static const change_t UNKNOWN = {.sides = {{.value = NAN}, {.value = NAN}}, .noise = NAN};

static number_t rounded(double value)
{
    return KNOWN_IF(isfinite(value), llround(fmin(value, 9e18)));
}

static void add_cells(const change_t *change, answer_t *answer)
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
    answer_json(answer, "constexprs", shown->kernel.constexprs);
    answer_json(answer, "specialized", shown->kernel.specialized);
    answer_json(answer, "signature", shown->kernel.signature);
    answer_json(answer, "attributes", shown->kernel.attributes);
    answer_json(answer, "options", shown->kernel.tuning_options);
    answer_json(answer, "grid", shown->grid);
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
}

static void judge(change_t *change, metric_t metric, size_t comparisons)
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

static double mean_stage_ns(const item_side_t *side, const char *name)
{
    const stage_sum_t *stage = side->stages;
    while (stage && strcmp(stage->name, name) != 0) {
        stage = stage->next;
    }
    return stage ? stage->ns / (double)side->cold_compiles : 0;
}

static const char *stage_that_moved(const item_t *item, bool grew)
{
    const item_side_t *longer = &item->sides[grew ? CANDIDATE : BASELINE];
    const item_side_t *shorter = &item->sides[grew ? BASELINE : CANDIDATE];
    const char *moved = NULL;
    double most_ns = 0;
    for (const stage_sum_t *stage = longer->stages; stage; stage = stage->next) {
        double ns = mean_stage_ns(longer, stage->name) - mean_stage_ns(shorter, stage->name);
        moved = ns > most_ns ? stage->name : moved;
        most_ns = fmax(ns, most_ns);
    }
    return moved;
}

static bool is_measured_twice(const item_t *item, metric_t metric)
{
    return item->sides[BASELINE].present && item->sides[BASELINE].readings[metric] &&
           item->sides[CANDIDATE].readings[metric];
}

static const char *why_not_compared(const item_t *item, metric_t metric)
{
    static const char *const REASONS[][3] = {
        {"no median in A", "no median in B", "no median in either"},
        {"no cold compile in A", "no cold compile in B", "no cold compile in either"},
        {"unknown in A", "unknown in B", "unknown in both"},
    };
    int lacking =
        !item->sides[CANDIDATE].readings[metric] ? 1 + !item->sides[BASELINE].readings[metric] : 0;
    return REASONS[metric < METRIC_SIZE ? metric : METRIC_SIZE][lacking];
}

static change_t change_of(const item_t *item, metric_t metric, size_t comparisons, arena_t *arena)
{
    change_t change = UNKNOWN;
    change.metric = METRIC_NAMES[metric];
    change.scope = "kernel";
    change.label = item->label;
    change.item = item;
    change.detail = item->pairing;
    for (int side = 0; side < SIDES; side++) {
        change.sides[side] = estimate_of(item->sides[side].readings[metric], metric, arena);
    }
    if (is_measured_twice(item, metric)) {
        judge(&change, metric, comparisons);
        if (metric == METRIC_COMPILE && change.urgency > 1) {
            change.stage = stage_that_moved(item, change.sides[CANDIDATE].value >
                                                      change.sides[BASELINE].value);
        }
    } else if (item->sides[BASELINE].present != item->sides[CANDIDATE].present) {
        change.verdict = item->sides[BASELINE].present ? "gone" : "added";
        change.urgency = 2;
    } else {
        change.verdict = "not compared";
        change.detail = why_not_compared(item, metric);
    }
    return change;
}

/* Device time counts each kernel as often as the baseline launched it. Errors add up whole, since
 * what makes one kernel of a run slow makes the others slow too. */
static void add_to_label(label_sum_t **sums, const change_t *change, metric_t metric,
                         arena_t *arena)
{
    label_sum_t *sum;
    HASH_FIND_STR(*sums, change->label, sum);
    if (!sum) {
        sum = ARENA_ARRAY(arena, label_sum_t, 1);
        sum->label = change->label;
        HASH_ADD_KEYPTR(hh, *sums, sum->label, strlen(sum->label), sum);
    }
    const item_side_t *baseline = &change->item->sides[BASELINE];
    if (!is_measured_twice(change->item, metric)) {
        sum->left_out++;
        return;
    }
    double weight =
        metric == METRIC_DEVICE ? (double)baseline->launches / (double)baseline->sessions : 1;
    sum->kernels++;
    for (int side = 0; side < SIDES; side++) {
        sum->sides[side].value += weight * change->sides[side].value;
        sum->sides[side].error += weight * change->sides[side].error;
        sum->sides[side].sessions = change->sides[side].sessions;
    }
}

static double size_of(const change_t *change)
{
    double a = change->sides[BASELINE].value;
    double b = change->sides[CANDIDATE].value;
    return isfinite(a) && isfinite(b) ? fabs(b - a) / fmax(a, 1e-9) : fmax(0, fmax(a, b));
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

/* Empties `changes`. */
static void add_rows(buffer_t *changes, query_t *query)
{
    size_t count = BUFFER_COUNT(changes, change_t);
    change_t *sorted = arena_adopt(&query->arena, changes);
    qsort(sorted, count, sizeof *sorted, most_urgent_first);
    for (size_t i = 0; i < count; i++) {
        add_cells(&sorted[i], &query->answer);
        answer_end_row(&query->answer);
    }
}

static void add_labels(label_sum_t *sums, metric_t metric, query_t *query)
{
    buffer_t changes = {0};
    for (const label_sum_t *sum = sums; sum; sum = sum->hh.next) {
        change_t change = {.metric = METRIC_NAMES[metric],
                           .scope = "label",
                           .label = sum->label,
                           .sides = {sum->sides[BASELINE], sum->sides[CANDIDATE]}};
        if (sum->left_out > 0) {
            change.detail = arena_printf(&query->arena, "%zu of %zu kernels", sum->kernels,
                                         sum->kernels + sum->left_out);
        }
        judge(&change, metric, HASH_COUNT(sums));
        if (sum->kernels > 0) {
            buffer_append(&changes, &change, sizeof change);
        }
    }
    add_rows(&changes, query);
}

static void add_metric(const comparison_t *comparison, metric_t metric)
{
    query_t *query = comparison->query;
    const item_t *items = metric == METRIC_DEVICE ? comparison->launches : comparison->variants;
    size_t comparisons = 0;
    for (const item_t *item = items; item; item = item->hh.next) {
        comparisons += is_measured_twice(item, metric);
    }
    buffer_t changes = {0};
    label_sum_t *sums = NULL;
    for (const item_t *item = items; item; item = item->hh.next) {
        bool is_present = item->sides[BASELINE].present || item->sides[CANDIDATE].present;
        /* The size already says which variants came and went. */
        if (is_present && (metric <= METRIC_SIZE || is_measured_twice(item, metric))) {
            change_t change = change_of(item, metric, comparisons, &query->arena);
            buffer_append(&changes, &change, sizeof change);
            add_to_label(&sums, &change, metric, &query->arena);
        }
    }
    add_rows(&changes, query);
    add_labels(metric <= METRIC_SIZE ? sums : NULL, metric, query);
    HASH_CLEAR(hh, sums);
}

static void add_other_change(change_t other, answer_t *answer)
{
    other.sides[BASELINE].value = other.sides[CANDIDATE].value = other.noise = NAN;
    other.verdict = "changed";
    add_cells(&other, answer);
    answer_end_row(answer);
}

static void add_winners_and_environment(const comparison_t *comparison, answer_t *answer)
{
    for (const winner_t *winner = comparison->winners; winner; winner = winner->hh.next) {
        if (winner_changed(winner)) {
            add_other_change((change_t){.metric = "autotune",
                                        .scope = "kernel",
                                        .label = winner->label,
                                        .kernel = winner->kernel,
                                        .name = winner->key,
                                        .texts = {winner->sides[BASELINE].config,
                                                  winner->sides[CANDIDATE].config}},
                             answer);
        }
    }
    for (int side = 0; side < SIDES; side++) {
        const pair_list_t *own = &comparison->environment[side];
        const pair_list_t *other = &comparison->environment[!side];
        for (size_t i = 0; i < own->count; i++) {
            change_t fact = {
                .metric = "environment", .scope = "session", .name = own->items[i]->key};
            fact.texts[side] = own->items[i]->value;
            fact.texts[!side] = pairs_find(other->items, other->count, fact.name);
            if (!fact.texts[!side] ||
                (side == BASELINE && strcmp(fact.texts[0], fact.texts[1]) != 0)) {
                add_other_change(fact, answer);
            }
        }
    }
}

static bool check_request(query_t *query)
{
    const Track__Request *request = query->request;
    const char *metric = request->metric;
    if (metric && strcmp(metric, "device") != 0 && strcmp(metric, "compile") != 0 &&
        strcmp(metric, "size") != 0) {
        return FAIL_USAGE(&query->failure,
                          "'%.100s' is not a metric; choose from device, compile, size", metric);
    }
    return (request->n_operands == 2 &&
            query->selection->n_references + query->selection->n_sessions == 0) ||
           FAIL_USAGE(&query->failure,
                      "compare takes its two references as A and B, without --label or --session");
}

/* Two labels of one session may be compared, but nothing with itself. */
static bool check_sides_differ(query_t *query, size_t baseline_sessions)
{
    char **operands = query->request->operands;
    Track__ShownSession **shown = BUFFER_ITEMS(&query->answer.sessions, Track__ShownSession *);
    size_t count = BUFFER_COUNT(&query->answer.sessions, Track__ShownSession *);
    bool are_parts = strcmp(operands[0], operands[1]) != 0 && strchr(operands[0], '/') &&
                     strchr(operands[1], '/') &&
                     strcspn(operands[0], "~@") + strcspn(operands[1], "~@") ==
                         strlen(operands[0]) + strlen(operands[1]);
    for (size_t a = 0; a < baseline_sessions && !are_parts; a++) {
        for (size_t b = baseline_sessions; b < count; b++) {
            if (strcmp(shown[a]->id, shown[b]->id) == 0) {
                return FAIL(&query->failure,
                            "both sides have session %s; for the run before, write LABEL~1",
                            shown[a]->id);
            }
        }
    }
    return true;
}

bool answer_compare(query_t *query)
{
    const Track__Request *request = query->request;
    add_cells(&UNKNOWN, &query->answer);
    answer_end_columns(&query->answer);
    comparison_t comparison = {.query = query};
    bool read =
        check_request(query) && comparison_read_side(&comparison, BASELINE, request->operands[0]);
    size_t baseline_sessions = BUFFER_COUNT(&query->answer.sessions, Track__ShownSession *);
    read = read && comparison_read_side(&comparison, CANDIDATE, request->operands[1]) &&
           check_sides_differ(query, baseline_sessions);
    if (read) {
        comparison_pair_leftovers(&comparison);
        for (metric_t metric = 0; metric < METRICS; metric++) {
            if (!request->metric ||
                strcmp(request->metric,
                       METRIC_NAMES[metric < METRIC_SIZE ? metric : METRIC_SIZE]) == 0) {
                add_metric(&comparison, metric);
            }
        }
        add_winners_and_environment(&comparison, &query->answer);
    }
    comparison_free(&comparison);
    return read;
}
