/* Makes one batch of all those in a window of time. It keeps their definitions and compiles, each
 * row's last count, and a fair choice of the samples. The timeline goes. */
#ifndef TRACK_SHIM_SEND_THINNING_H
#define TRACK_SHIM_SEND_THINNING_H

#include "proto/frame.h"
#include "proto/spans.h"

/* What has been given up. */
typedef struct {
    uint64_t batches; /* that had not been thinned before */
    uint64_t label_changes;
    uint64_t events;
} losses_t;

typedef struct thinning thinning_t;

/* Frames are appended to `out`, and `losses` is added to; both are borrowed. Without `keep_events`,
 * compiles and loads go too. NULL when out of memory. */
thinning_t *thinning_begin(const Track__Process *process, axis_t axis, bool keep_events,
                           buffer_t *out, losses_t *losses);

/* Takes the process's batches, in the order of their numbers. */
void thinning_add(thinning_t *thinning, const Track__Batch *batch);

/* Frees it. If memory ran out, `out` has failed. */
void thinning_end(thinning_t *thinning);

#endif
