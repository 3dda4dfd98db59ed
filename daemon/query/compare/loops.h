/* A benchmark's loop makes as many calls as the clock allows. This tells a change in their number,
 * which a comparison takes out, from a change in the work, which it keeps. */
#ifndef TRACK_DAEMON_QUERY_COMPARE_LOOPS_H
#define TRACK_DAEMON_QUERY_COMPARE_LOOPS_H

#include "daemon/query/compare/sides.h"

/* A kernel of the label, in one session of each side. */
typedef struct {
    const item_t *item;
    double launches[SIDES];
    double graph_launches[SIDES]; /* those of them inside graphs */
    double ns[SIDES];
    double scale;    /* what B's time is multiplied by, to stand for A's count of calls */
    bool is_changed; /* its launches differ by more than the clock explains */
} loop_part_t;

typedef struct {
    const label_t *label;
    double flushes[SIDES];
    double entries_growth; /* B's count of entries over A's */
    buffer_t parts;        /* loop_part_t */
} loop_t;

/* Both need the parts. The first says whether the launches are those of do_bench_cudagraph. */
bool loop_is_of_graph(const loop_t *loop);
bool loop_is_benchmark(const loop_t *loop);

/* Sets each part's scale and is_changed. */
void loop_scale_parts(loop_t *loop);

#endif
