/* A row of the answer to compare. */
#ifndef TRACK_DAEMON_QUERY_COMPARE_CHANGE_H
#define TRACK_DAEMON_QUERY_COMPARE_CHANGE_H

#include "daemon/query/compare/noise.h"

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
    double share_percent;     /* of its label's device time; for a label, of the total */
    double time_percent;      /* its own part of all device time */
    number_t has_enough_samples;
    number_t untimed_launches; /* of both sides, which a sum of device time lacks */
    double waiting_ns[SIDES];  /* in collectives, which the total lacks too; 0 for none */
} change_t;

extern const change_t UNKNOWN_CHANGE;

/* On each side, before a kernel or a label may fail a gate. */
enum { ENOUGH_SAMPLES = 8 };

/* Sets the noise and the verdict, for one of `comparisons` that are made at once. */
void change_judge(change_t *change, metric_t metric, size_t comparisons);
void change_add_cells(const change_t *change, answer_t *answer);

/* What tells a kernel's variants and grids apart; trend's rows have it too. */
void change_add_variant_cells(const item_side_t *side, answer_t *answer);

/* The most urgent first. Empties `changes`. */
void changes_add_rows(buffer_t *changes, query_t *query);

/* Both are in sums.c. The labels' changes are the caller's to add. */
buffer_t sums_of_labels(const comparison_t *comparison, change_t *total);
void sums_add_shares(const comparison_t *comparison, change_t *kernel);

#endif
