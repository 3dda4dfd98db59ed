/* The process's rows: one for each kernel, label, device and shape, with each thread's count. */
#ifndef TRACK_SHIM_RECORD_ROWS_H
#define TRACK_SHIM_RECORD_ROWS_H

#include "proto/frame.h"
#include "shim/record/sampling/time_history.h"

enum { GRIDS_PER_FUNCTION_MAX = 1024, ROWS_MAX = 1 << 18 };

/* The kind in the key of every copy, fill and wait. Their own is in the shape: see calls.h. */
enum { ROW_OF_CALLS = TRACK__ROW__KIND__COPY };

/* All zeros is unknown. */
typedef struct {
    uint32_t grid[3];
    uint32_t block[3];
} shape_t;

/* Numbers as in the Row message. */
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

/* The same in less room, which each kind's limit allows. It has no padding, and is hashed as bytes.
 */
enum { SHAPE_BITS = 18 };
typedef struct {
    uint64_t function : 20;
    uint64_t graph : 15;
    uint64_t label : 17;
    uint64_t device : 10;
    uint64_t kind : 2;
    uint64_t shape : SHAPE_BITS; /* its number among the process's shapes, or 0 */
    uint64_t call_site : 16;
    uint64_t gemm : 15;
    uint64_t parameter_bytes : 15;
} packed_key_t;

/* Rows and tallies live as long as the process. A job may have a great many, so both are small. */
typedef struct {
    packed_key_t key;
    time_history_t *history; /* its function's; written once, with the row */
    uint32_t number;
    _Atomic uint32_t newest_tally; /* a number, or 0 */
    union {
        _Atomic float mean_ns; /* a moving average of its samples */
        uint32_t per_replay;   /* for a graph's node: see rows_add_replay */
    };
    _Atomic uint16_t samples; /* taken or under way; it stops counting when there are many */
    uint8_t twin_replays;     /* the same, for a replay; under shim_lock */
    bool collective;          /* written once, with the row: launches read it without the lock */
} row_t;

/* One thread's share of a row. Only that thread writes to it, except for `reported`. */
typedef struct {
    _Atomic uint64_t launches;
    _Atomic uint64_t fingerprint; /* of the launch that last led here: see launch_cache.c */
    row_t *row;
    uint32_t row_number : 24; /* here too, so that a launch need not touch the row */
    uint32_t
        usual_length : 8; /* the launches of the function's row before this one; 0 until known */
    uint16_t countdown;   /* launches until the sampler wants a look */
    uint16_t launches_at_plan; /* the low bits */
    uint16_t rest_of_stretch : 14;
    uint16_t is_planned : 1; /* the launch that ends the countdown is to be timed */
    uint16_t may_gate : 1;   /* the launch that was last chosen */
    uint16_t thread;
    float weight;           /* of the next sample: what is planned, and what was carried */
    uint32_t reported;      /* the sender's: the low bits of what it last saw */
    uint32_t earlier_tally; /* of the same row: a number, or 0 */
} tally_t;

_Static_assert(sizeof(row_t) + sizeof(tally_t) == 88, "docs/performance.md has a row's memory");

/* The caller of all that follows holds shim_lock, unless it says otherwise. */

/* Finds or adds the row that counts launches of `key`. Past a limit that is a row with less in its
 * key. NULL when out of memory. */
row_t *rows_intern(row_key_t key, time_history_t *history, bool collective);

/* These two know no limit. NULL if there is no such row, or no memory. */
row_t *rows_find(const row_key_t *key);
row_t *rows_add(const row_key_t *key, time_history_t *history, bool collective);

/* A kernel that each replay of a graph launches `launches` times. */
typedef struct {
    const struct function *function;
    shape_t shape;
    uint32_t gemm;
    uint32_t launches;
} replay_kernel_t;

/* As rows_add. The next numbers go to a row for each of `kernels`, which has no tallies: its count
 * is the replay's times `per_replay`. */
row_t *rows_add_replay(const row_key_t *key, time_history_t *history, bool collective,
                       const replay_kernel_t *kernels, size_t count);

/* Whether that many more rows may have all their detail. */
bool rows_have_room(size_t count);

/* Takes the detail out of `key`, for want of room, and tells the user. */
void rows_fold(row_key_t *key);

/* Whether a new graph's rows should do without shapes. */
bool rows_are_scarce(void);

/* As if the process had reached ROWS_MAX. */
void rows_fold_from_now(void);

/* Finds or adds the tally of `thread`, and returns its number, or 0 when out of memory. Thread 0 is
 * whoever holds shim_lock. */
uint32_t rows_tally(row_t *row, uint16_t thread);

/* These need no lock. Numbers go from 1 to the count. A tally that only keeps two threads' apart is
 * all zeros. */
uint32_t rows_count(void);
uint32_t rows_tally_count(void);
const row_t *rows_at(uint32_t number);
tally_t *rows_tally_at(uint32_t number);

/* For the sender, which needs no lock. Appends the definitions of the rows after `*place`, up to
 * `last`, until `batch` is `limit` bytes long. Returns whether it has reached `last`. */
bool rows_take(uint32_t *place, uint32_t last, buffer_t *batch, size_t limit);

/* A child starts with no rows. */
void rows_reset_in_child(void);

#endif
