/* What the two sides of a comparison measured, matched by the rest of the label path and by the
 * variant. Everything here lives in the query's arena. */
#ifndef TRACK_DAEMON_QUERY_COMPARE_SIDES_H
#define TRACK_DAEMON_QUERY_COMPARE_SIDES_H

#include <uthash.h>

#include "daemon/model/totals.h"
#include "daemon/query/select/visit.h"
#include "proto/env/option_lists.h"

enum { BASELINE, CANDIDATE, SIDES };
enum { HISTORY_READINGS_MAX = 1000000 };

typedef enum {
    METRIC_DEVICE,
    METRIC_COMPILE,
    METRIC_SIZE,
    METRIC_REGISTERS,
    METRIC_SPILLS,
    METRICS
} metric_t;

extern const char *const METRIC_NAMES[METRICS];

/* One session's figure. */
typedef struct reading {
    double value;
    double error;     /* as far as that session can tell */
    bool is_in_graph; /* a device time whose samples are all between a twin's stamps */
    /* For a history of device time. They are floats, since it may have a million readings. */
    float own_ns;   /* the session's whole time in it */
    float launches; /* these two are a kernel's */
    float graph_launches;
    float flushes; /* and these a label's */
    float entries;
    float outer_entries;
    const session_t *session;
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
    const char *shape;
    const char *graph_main_kernel;
    number_t graph_kernels;
    reading_t *readings[METRICS];
    uint64_t sessions;
    uint64_t launches;
    uint64_t graph_launches; /* those of them inside graphs */
    uint64_t timed_launches; /* those that total_ns covers */
    uint64_t samples;
    double total_ns; /* these two are summed over its sessions */
    double own_ns;   /* the same; but for a graph, less its kernels' time */
    uint64_t cold_compiles;
    stage_sum_t *stages; /* summed over those */
} item_side_t;

/* A variant's launches with one grid; or its compiles. */
typedef struct item {
    UT_hash_handle hh;
    const char *label;
    struct label *owner; /* of launches: the label with that path */
    struct item *next_of_label;
    const char *kernel; /* its family: equal for items that may stand for each other */
    const char *variant_key;
    const char *pairing; /* why its sides were put together, if they do not match */
    bool is_new_winner;
    bool is_replay;
    item_side_t sides[SIDES];

    /* Of the session that is being read: */
    const session_t *session;
    totals_t totals;
    double own_ns;
    double sums[METRICS];
    uint64_t counts[METRICS];
} item_t;

typedef struct {
    reading_t *readings; /* the device time of each session that has any */
    uint64_t sessions;
    uint64_t samples;
    uint64_t untimed_launches; /* which its readings lack */
    double waiting_ns;         /* in collectives, which is no device time */
    uint64_t flushes;
    uint64_t entries;       /* summed over the sessions, like all these; 0 if it is never entered */
    uint64_t outer_entries; /* of the outermost selected label around it */
} label_side_t;

/* The launches directly under one label. */
typedef struct label {
    UT_hash_handle hh;
    const char *path;
    bool has_clocked_graph; /* a graph here is as long as the clock allows; set with the sums */
    bool is_point;          /* a benchmark's, whose count of calls depends on the clock */
    bool lacks_entries;     /* their count is unknown */
    item_t *items;
    label_side_t sides[SIDES];

    /* Of the session that is being read: */
    const session_t *session;
    totals_t totals;
    double overhead_error_ns; /* each timed launch has the same error, so they add up whole */
    uint64_t entries_before;
    uint64_t outer_entries_before;
    uint64_t flushes;
} label_t;

typedef struct namesakes namesakes_t;

typedef struct {
    UT_hash_handle hh;
    const char *label;
    const char *kernel;
    const char *key;
    struct {
        const session_t *session;
        const char *config;
        const char *variant;
        bool is_selected; /* else the search came before the selection, as in a warm-up */
    } sides[SIDES];
} winner_t;

/* All zeros but for the query is empty. */
typedef struct {
    query_t *query;
    item_t *launches;
    item_t *variants;
    label_t *labels;
    label_t total;
    namesakes_t *namesakes;
    size_t readings;
    bool is_history;   /* it has one side, and reads no more sessions after HISTORY_READINGS_MAX */
    buffer_t sessions; /* session_t *, in the order of reading */
    const session_t *last_session;
    winner_t *winners;
    pair_list_t environment[SIDES];
    int side;                 /* that is being read */
    const char *baseline_gpu; /* unless NULL, the baseline's sessions on others are left out */
} comparison_t;

/* Fails unless the request names no metric, or one that can be chosen. */
bool metric_check(query_t *query);
bool metric_is_wanted(const query_t *query, metric_t metric);

/* Before the sides are read: keeps the baseline to B's kind of GPU if it can, with a note. */
bool comparison_choose_gpus(comparison_t *comparison, char *const references[SIDES]);
void gpus_choose(comparison_t *comparison, const selected_t sides[SIDES]);
bool gpus_leave_out(const comparison_t *comparison, const session_t *session);

/* Reads the sessions that `reference` means. The baseline comes first. */
bool comparison_read_side(comparison_t *comparison, int side, const char *reference);

/* For the launches of one process in turn: adds a row to its label's time and the total. */
typedef struct entries entries_t;
entries_t *labels_count_entries(walk_t *walk);
label_t *labels_add_row(comparison_t *comparison, walk_t *walk, entries_t *entries,
                        const launch_row_t *row);
/* After that process's rows. */
void labels_count_flushes(comparison_t *comparison, walk_t *walk);
void labels_close_sessions(comparison_t *comparison);

/* 0 for the first variant with `description` in a process, 1 for the next, and so on. One that an
 * earlier process had keeps its place. */
unsigned namesakes_place(comparison_t *comparison, const walk_t *walk, const buffer_t *description,
                         const kernel_t *kernel);
void namesakes_free(comparison_t *comparison);

/* Inductor ends a name with the kernel's place in its graph, which other kernels shift. The stem of
 * an item's family is what comes before that number; for other kernels, all of it. */
size_t item_stem_length(const item_t *item);
int items_by_label_and_stem(const item_t *a, const item_t *b);

/* Whether their constexprs, signature, grid and shape are the same. */
bool sides_are_alike(const item_side_t *a, const item_side_t *b);

/* Puts together launches that only one side has, where one plainly took the other's place. */
void comparison_pair_leftovers(comparison_t *comparison);

void comparison_free(comparison_t *comparison);

/* 1 if either is unknown. */
static inline double counts_growth(double a, double b)
{
    return a > 0 && b > 0 ? b / a : 1;
}

static inline bool winner_changed(const winner_t *winner)
{
    return winner->sides[BASELINE].is_selected && winner->sides[CANDIDATE].is_selected &&
           strcmp(winner->sides[BASELINE].config, winner->sides[CANDIDATE].config) != 0;
}

#endif
