/* trackctl compare: one row for each metric of each kernel and label, and for each other change. */
#include <math.h>

#include "daemon/query/compare/change.h"
#include "daemon/query/compare/requests.h"

/* The kernels of one label that both sides measured. */
typedef struct {
    UT_hash_handle hh;
    const char *label;
    estimate_t sides[SIDES];
    size_t kernels;
    size_t left_out;
} label_sum_t;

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
    change_t change = UNKNOWN_CHANGE;
    change.metric = METRIC_NAMES[metric];
    change.scope = "kernel";
    change.label = item->label;
    change.item = item;
    change.detail = item->pairing;
    for (int side = 0; side < SIDES; side++) {
        change.sides[side] = estimate_of(item->sides[side].readings[metric], metric, arena);
    }
    if (item->is_replay && item->pairing && item->owner->has_clocked_graph) {
        change.verdict = "not compared";
        change.detail = "a benchmark's graph is as long as the clock allows";
    } else if (is_measured_twice(item, metric)) {
        change_judge(&change, metric, comparisons);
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

/* Errors add up whole, since what makes one compile of a run slow makes the others slow too. */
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
    if (!is_measured_twice(change->item, metric)) {
        sum->left_out++;
        return;
    }
    sum->kernels++;
    for (int side = 0; side < SIDES; side++) {
        sum->sides[side].value += change->sides[side].value;
        sum->sides[side].error += change->sides[side].error;
        sum->sides[side].sessions = change->sides[side].sessions;
    }
}

static void add_labels(label_sum_t *sums, metric_t metric, query_t *query)
{
    buffer_t changes = {0};
    for (const label_sum_t *sum = sums; sum; sum = sum->hh.next) {
        change_t change = {.metric = METRIC_NAMES[metric],
                           .scope = "label",
                           .label = sum->label,
                           .share_percent = NAN,
                           .time_percent = NAN,
                           .sides = {sum->sides[BASELINE], sum->sides[CANDIDATE]}};
        if (sum->left_out > 0) {
            change.detail = arena_printf(&query->arena, "%zu of %zu kernels", sum->kernels,
                                         sum->kernels + sum->left_out);
        }
        change_judge(&change, metric, HASH_COUNT(sums));
        if (sum->kernels > 0) {
            buffer_append(&changes, &change, sizeof change);
        }
    }
    changes_add_rows(&changes, query);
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
    change_t total;
    buffer_t labels = metric == METRIC_DEVICE ? sums_of_labels(comparison, &total) : (buffer_t){0};
    if (metric == METRIC_DEVICE && items) {
        change_add_cells(&total, &query->answer);
        answer_end_row(&query->answer);
    }
    label_sum_t *sums = NULL;
    for (const item_t *item = items; item; item = item->hh.next) {
        bool is_present = item->sides[BASELINE].present || item->sides[CANDIDATE].present;
        /* The size already says which variants came and went. */
        if (is_present && (metric <= METRIC_SIZE || is_measured_twice(item, metric))) {
            change_t change = change_of(item, metric, comparisons, &query->arena);
            if (metric == METRIC_DEVICE) {
                sums_add_shares(comparison, &change);
            } else {
                add_to_label(&sums, &change, metric, &query->arena);
            }
            buffer_append(&changes, &change, sizeof change);
        }
    }
    changes_add_rows(&changes, query);
    changes_add_rows(&labels, query);
    add_labels(metric <= METRIC_SIZE ? sums : NULL, metric, query);
    HASH_CLEAR(hh, sums);
}

static void add_other_change(change_t other, answer_t *answer)
{
    other.sides[BASELINE].value = other.sides[CANDIDATE].value = other.noise = NAN;
    other.share_percent = other.time_percent = NAN;
    other.verdict = "changed";
    change_add_cells(&other, answer);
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
    return (request->n_operands == 2 &&
            query->selection->n_references + query->selection->n_sessions == 0) ||
           FAIL_USAGE(&query->failure,
                      "compare takes its two references as A and B, without --label or --session");
}

/* Two labels or two windows of one session may be compared, but nothing with itself. */
static bool check_sides_differ(query_t *query, size_t baseline_sessions)
{
    char **operands = query->request->operands;
    Track__ShownSession **shown = BUFFER_ITEMS(&query->answer.sessions, Track__ShownSession *);
    size_t count = BUFFER_COUNT(&query->answer.sessions, Track__ShownSession *);
    bool are_parts = strcmp(operands[0], operands[1]) != 0 && strchr(operands[0], '/') &&
                     strchr(operands[1], '/') &&
                     strcspn(operands[0], "~@") + strcspn(operands[1], "~@") ==
                         strlen(operands[0]) + strlen(operands[1]);
    for (size_t a = 0; a < baseline_sessions && !are_parts && !query->selection->baseline_window;
         a++) {
        for (size_t b = baseline_sessions; b < count; b++) {
            if (strcmp(shown[a]->id, shown[b]->id) == 0) {
                return FAIL(&query->failure,
                            "both sides have session %s; for the run before, write LABEL~1, and "
                            "for the hour before, add --last 1h",
                            shown[a]->id);
            }
        }
    }
    return true;
}

bool answer_compare(query_t *query)
{
    const Track__Request *request = query->request;
    change_add_cells(&UNKNOWN_CHANGE, &query->answer);
    answer_end_columns(&query->answer);
    comparison_t comparison = {.query = query};
    bool read = metric_check(query) && check_request(query) &&
                comparison_choose_gpus(&comparison, request->operands) &&
                comparison_read_side(&comparison, BASELINE, request->operands[0]);
    size_t baseline_sessions = BUFFER_COUNT(&query->answer.sessions, Track__ShownSession *);
    read = read && comparison_read_side(&comparison, CANDIDATE, request->operands[1]) &&
           check_sides_differ(query, baseline_sessions);
    if (read) {
        comparison_pair_leftovers(&comparison);
        for (metric_t metric = 0; metric < METRICS; metric++) {
            if (metric_is_wanted(query, metric)) {
                add_metric(&comparison, metric);
            }
        }
        add_winners_and_environment(&comparison, &query->answer);
    }
    comparison_free(&comparison);
    return read;
}
