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
} detective_t;

void detective_init(detective_t *detective);
void detective_free(detective_t *detective);

/* It must see every attempt in order, since one that is not selected still counts as earlier. For
 * one that is, the result holds at least one difference_t, until the next call. */
const buffer_t *detective_explain(detective_t *detective, const attempt_t *attempt);

#endif
