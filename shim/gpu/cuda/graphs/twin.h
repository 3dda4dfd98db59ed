/* What twins.c and twin_builds.c share. No other file includes it. */
#ifndef TRACK_SHIM_GPU_CUDA_GRAPHS_TWIN_H
#define TRACK_SHIM_GPU_CUDA_GRAPHS_TWIN_H

#include "shim/gpu/cuda/graphs/twin_graph.h"
#include "shim/gpu/cuda/graphs/twins.h"

/* What the twins of one context share. Only the collector uses it. */
typedef struct site {
    context_t *context;
    mapped_t stamps;
    CUstream uploads;
    struct site *next;
} site_t;

/* Whoever has moved it from READY under shim_lock has it alone; FLYING is the collector's.
 * RECLAIMED is CLAIMED while it is still flying. */
typedef enum { READY, CLAIMED, FLYING, RECLAIMED } state_t;

struct twin {
    twin_graph_t graph;
    site_t *site;
    uint32_t first_stamp;
    CUevent done;
    uint64_t serial;  /* its graph's */
    uint32_t version; /* of the contents that it has */
    bool is_retired;
    bool is_uploaded; /* by its first launch, or else by the collector */
    bool is_due;      /* it was chosen and had to wait for its upload, so `weight` is still owed */
    state_t state;
    unsigned pins;
    unsigned replays;
    uint64_t used_at_ns;

    /* The replay that is under way. While it is being uploaded, there is no row. */
    row_t *row;
    const replay_t *replay;
    float weight;
    user_objects_t *user_objects;
    const row_t *last_row;     /* stays when it has landed, since a fault can look like an end */
    const void *stream_handle; /* see flight/progress.h */
    uint32_t launches;
    uint64_t launched_ns;

    twin_t *next;
};

/* By first_stamp. Under shim_lock, and only the collector adds or removes. */
extern twin_t *twins;

/* These are the collector's. The first reads a twin's stamps if it has run; with `abandon` it does
 * not ask the driver, and the twin is never used again. */
void twin_land(twin_t *twin, bool abandon);
void twin_destroy(twin_t *twin);
void twins_destroy_retired(void);

bool twin_builds_are_affordable(void);

/* The collector's. Builds the most wanted twin, and returns whether any was wanted. */
bool twin_builds_do_one(void);

/* The collector's. Uploads a twin that waits for that, and returns whether one did. */
bool twin_builds_upload_one(void);
void twin_builds_reset_in_child(void);

#endif
