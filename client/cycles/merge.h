/* Pairs each warp's k-th scope with its region k. */
#ifndef TRACK_CLIENT_CYCLES_MERGE_H
#define TRACK_CLIENT_CYCLES_MERGE_H

#include <stdio.h>

#include "client/cycles/inputs.h"

typedef struct {
    const scope_t *scope;
    const region_t *region;
} pairing_t;

/* Fills an array of pairing_t that borrows from the two others. `*unsampled` counts the warps that
 * Proton left out, in blocks where it has others. */
bool merge_scopes_and_regions(const traced_launch_t *launch, const buffer_t *scopes,
                              const buffer_t *regions, buffer_t *pairs, size_t *unsampled,
                              failure_t *failure);

/* In the columns of CUTracer's script. */
void print_pairs(FILE *out, const buffer_t *pairs);

#endif
