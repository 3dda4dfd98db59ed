/* The process's rows: one for each kernel, label, device and shape, with each thread's count. */
#ifndef TRACK_SHIM_RECORD_ROWS_H
#define TRACK_SHIM_RECORD_ROWS_H

#include "proto/frame.h"
#include "shim/record/time_history.h"

enum { GRIDS_PER_FUNCTION_MAX = 1024, ROWS_MAX = 1 << 18 };

/* All zeros is unknown. */
typedef struct {
    uint32_t grid[3];
    uint32_t block[3];
} shape_t;

/* Numbers as in the Row message. It has no padding, and is hashed as bytes. */
typedef struct {
    uint32_t kind;
    uint32_t function;
    uint32_t graph;
    uint32_t label;
    uint32_t device;
    uint32_t call_site;
    uint32_t gemm; /* as own_gemm has it */
    uint32_t parameter_bytes;
    shape_t shape;
} row_key_t;

typedef struct row row_t;

/* One thread's share of a row. Only that thread writes to it. */
typedef struct tally {
    _Atomic uint64_t launches;
    uint32_t row_number; /* here too, so that a launch need not touch the row */
    uint32_t countdown;  /* launches until the sampler wants a look */
    uint32_t rest_of_stretch;
    uint64_t launches_at_plan;
    float planned_weight;
    float carried_weight;
    uint16_t usual_length; /* the launches of the function's row before this one; 0 until known */
    bool may_gate;         /* the launch that was last chosen */
    row_t *row;
    const void *thread;
    struct tally *next;
} tally_t;

/* Rows and tallies live as long as the process. */
struct row {
    UT_hash_handle hh;
    row_key_t key;
    uint32_t number;
    bool collective;      /* written once, with the row: launches read it without the lock */
    uint32_t nodes_added; /* for a replay, whose nodes' rows are numbered from: */
    uint32_t first_node;
    _Atomic uint32_t samples; /* taken or under way */
    _Atomic float mean_ns;    /* a moving average of its samples */
    uint32_t twin_replays;    /* for a replay; under shim_lock */
    time_history_t *history;  /* its function's; written once, with the row */
    tally_t *_Atomic tallies;
    row_t *_Atomic next_in_order;
    const row_t *replay; /* a graph's node is launched `per_replay` times with each of these */
    uint32_t per_replay;
    uint64_t inherited; /* the parent's launches at the fork */
    uint64_t reported;
};

/* The caller holds shim_lock. Finds or adds the row that counts launches of `key`. Past a limit
 * that is a row with less in its key. NULL when out of memory. */
row_t *rows_intern(row_key_t key, time_history_t *history, bool collective);

/* The caller holds shim_lock. Adds the row of a kernel that each replay launches `per_replay`
 * times. NULL when out of memory. */
const row_t *rows_add_node(const row_t *replay, uint32_t function, shape_t shape, uint32_t gemm,
                           uint32_t per_replay);

/* The caller holds shim_lock. Whether a new graph's rows should do without shapes. */
bool rows_are_scarce(void);

/* As if the process had reached ROWS_MAX. */
void rows_fold_from_now(void);

/* The caller holds shim_lock. Finds or adds the tally of `thread`. NULL when out of memory. */
tally_t *rows_tally(row_t *row, const void *thread);

/* For the sender, which needs no lock. Appends the counts that have changed to `batch`. */
void rows_take_counts(buffer_t *batch);

/* For the sender. Makes every count new again. */
void rows_repeat(void);

/* The caller holds shim_lock. A child counts from 0. */
void rows_reset_in_child(void);

#endif
