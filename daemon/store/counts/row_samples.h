/* The samples of one row or series in memory: a sketch for each timing method. */
#ifndef TRACK_DAEMON_STORE_COUNTS_ROW_SAMPLES_H
#define TRACK_DAEMON_STORE_COUNTS_ROW_SAMPLES_H

#include "proto/base/arena.h"
#include "proto/sketch.h"

typedef struct method_samples {
    struct method_samples *next;
    uint32_t method;
    sketch_t sketch;
} method_samples_t;

/* NULL is empty. The list is in the arena that the calls are given. */
typedef method_samples_t *row_samples_t;

void row_samples_add(row_samples_t *samples, uint32_t method, double raw_ns, double weight,
                     arena_t *arena);
void row_samples_merge(row_samples_t *samples, const Track__StoredSketch *sketch, arena_t *arena);

/* Merges them into the row's own sketches, which are then in `arena`, and frees them. */
void row_samples_move_to(row_samples_t *samples, Track__StoredRow *stored, arena_t *arena);

void row_samples_free(row_samples_t *samples);

/* Counts a timed launch under its arguments. The row keeps the most frequent few. */
void row_add_arguments(Track__StoredRow *stored, const Track__Arguments *sample, arena_t *arena);

#endif
