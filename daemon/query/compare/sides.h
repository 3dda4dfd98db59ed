/* What the two sides of a comparison measured, matched by the rest of the label path and by the
 * variant. Everything here lives in the query's arena. */
#ifndef TRACK_DAEMON_QUERY_COMPARE_SIDES_H
#define TRACK_DAEMON_QUERY_COMPARE_SIDES_H

#include <uthash.h>

#include "daemon/model/totals.h"
#include "daemon/query/select/context.h"
#include "proto/env/option_lists.h"

enum { BASELINE, CANDIDATE, SIDES };

typedef enum {
    METRIC_DEVICE,
    METRIC_COMPILE,
    METRIC_SIZE,
    METRIC_REGISTERS,
    METRIC_SPILLS,
    METRICS
} metric_t;

/* One session's figure. */
typedef struct reading {
    double value;
    double error; /* as far as that session can tell */
    struct reading *next;
} reading_t;

typedef struct stage_sum {
    const char *name;
    double ns;
    struct stage_sum *next;
} stage_sum_t;

typedef struct {
    bool present;
    kernel_t kernel;
    const char *grid;
    reading_t *readings[METRICS];
    uint64_t sessions;
    uint64_t launches;
    uint64_t cold_compiles;
    stage_sum_t *stages; /* summed over those */
} item_side_t;

/* A variant's launches with one grid; or its compiles. */
typedef struct {
    UT_hash_handle hh;
    const char *label;
    const char *kernel; /* equal for items that may stand for each other */
    const char *variant_key;
    const char *pairing; /* why its sides were put together, if they do not match */
    item_side_t sides[SIDES];

    /* Of the session that is being read: */
    const session_t *session;
    totals_t totals;
    double sums[METRICS];
    uint64_t counts[METRICS];
} item_t;

typedef struct {
    UT_hash_handle hh;
    const char *label;
    const char *kernel;
    const char *key;
    struct {
        const session_t *session;
        const char *config;
        const char *variant;
    } sides[SIDES];
} winner_t;

/* All zeros but for the query is empty. */
typedef struct {
    query_t *query;
    item_t *launches;
    item_t *variants;
    winner_t *winners;
    pair_list_t environment[SIDES];
    int side; /* that is being read */
} comparison_t;

/* Reads the sessions that `reference` means. The baseline comes first. */
bool comparison_read_side(comparison_t *comparison, int side, const char *reference);

/* Puts together launches that only one side has, where one plainly took the other's place. */
void comparison_pair_leftovers(comparison_t *comparison);

void comparison_free(comparison_t *comparison);

static inline bool winner_changed(const winner_t *winner)
{
    return winner->sides[BASELINE].config && winner->sides[CANDIDATE].config &&
           strcmp(winner->sides[BASELINE].config, winner->sides[CANDIDATE].config) != 0;
}

#endif
