/* Finds the causes of each attempt of one history. */
#ifndef TRACK_DAEMON_QUERY_COMPILES_CAUSES_H
#define TRACK_DAEMON_QUERY_COMPILES_CAUSES_H

#include "daemon/query/compiles/differences.h"
#include "daemon/query/compiles/history.h"

/* Do not copy it. */
typedef struct {
    lineage_t lineage;
    const Track__Compile *last_build;
    buffer_t causes;
} cause_finder_t;

void cause_finder_init(cause_finder_t *finder);
void cause_finder_free(cause_finder_t *finder);

/* It must see every attempt in order, since one that is not selected still counts as earlier. For
 * one that is, the result holds at least one difference_t, until the next call. */
const buffer_t *cause_finder_explain(cause_finder_t *finder, const attempt_t *attempt);

#endif
