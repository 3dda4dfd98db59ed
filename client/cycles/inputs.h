/* The three files that trackctl ipc reads. Each reader names the file and the cause of a failure,
 * and keeps its strings in `arena`. */
#ifndef TRACK_CLIENT_CYCLES_INPUTS_H
#define TRACK_CLIENT_CYCLES_INPUTS_H

#include "proto/base/arena.h"
#include "proto/base/failure.h"

/* The whole file as UTF-8, without a byte order mark. NULL on a failure. */
char *read_text_file(const char *path, const char *option, arena_t *arena, failure_t *failure);

/* A launch in CUTracer's log. */
typedef struct {
    uint64_t hash;
    const char *kernel; /* NULL if the log does not say */
    uint64_t blocks;    /* 0 if it does not say */
    uint64_t warps_per_block;
} traced_launch_t;

/* The launch that the histogram is of, by `hash` if it is not NULL, or else by the histogram's
 * name. */
bool read_cutracer_log(const char *path, const char *hash, const char *histogram_path,
                       traced_launch_t *launch, arena_t *arena, failure_t *failure);

/* One execution of an instrumented region by one warp. */
typedef struct {
    uint64_t warp; /* in the grid */
    uint64_t region;
    uint64_t instructions;
} region_t;

/* Fills an array of region_t, in the order of warp and region. */
bool read_histogram(const char *path, buffer_t *regions, arena_t *arena, failure_t *failure);

/* The same execution, as Proton timed it. */
typedef struct {
    uint64_t core;
    uint64_t block;
    uint64_t warp; /* in the block */
    int64_t start; /* in cycles, which Proton writes as nanoseconds */
    int64_t cycles;
    const char *name;
    const char *category;
} scope_t;

/* Fills an array of scope_t with those of `kernel`, in the order of block, warp and time. */
bool read_proton_trace(const char *path, const char *kernel, buffer_t *scopes, arena_t *arena,
                       failure_t *failure);

static inline int order_of(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

#endif
