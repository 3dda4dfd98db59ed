/* The contexts that the host has launched in, and their devices. */
#ifndef TRACK_SHIM_GPU_CUDA_CONTEXTS_H
#define TRACK_SHIM_GPU_CUDA_CONTEXTS_H

#include "shim/gpu/cuda/events.h"
#include "shim/gpu/cuda/gate.h"

enum { CALIBRATION_ROUNDS = 15, REFERENCES_KEPT = 16, REFERENCED_STREAMS_MAX = 32 };

typedef enum {
    SAMPLE_EMPTY_PAIR,
    SAMPLE_EMPTY_KERNEL,
    SAMPLE_WIDE_KERNEL,
    SAMPLE_QUEUED_PAIR,
    SAMPLE_QUEUED_KERNEL,
    SAMPLE_STAMP_PAIR,
    SAMPLE_STAMPED_KERNEL,
    CALIBRATION_KINDS,
    SAMPLE_REFERENCE
} sample_kind_t;

typedef struct device {
    CUdevice ordinal;
    uint32_t number; /* 0 when the driver would not say which device */
    _Atomic bool calibrated;
    _Atomic bool calibrated_for_backlog;
    _Atomic bool calibrated_for_stamps;
    _Atomic uint32_t reference_ns; /* what a reference with no drift takes */
    struct device *next;
} device_t;

/* Under shim_lock. */
typedef struct {
    unsigned under_way;
    unsigned taken[CALIBRATION_KINDS];
    uint64_t raw_ns[CALIBRATION_KINDS][CALIBRATION_ROUNDS];
} calibration_t;

/* One stream's: see stamps/references.h. The claimant has the first five, and the collector the
 * rest. */
typedef struct {
    const void *stream;
    uint32_t changes; /* that are known to move the drift, up to its last sample */
    uint32_t samples;
    uint8_t owed;
    uint8_t generation; /* a new one begins when the earlier references no longer hold */
    uint8_t generation_taken;
    uint32_t taken; /* of that generation */
    uint32_t recent_ns[REFERENCES_KEPT];
    int32_t drift_ns;
} references_t;

/* It is never freed: a thread may still hold it when the host destroys the context. */
typedef struct context {
    sample_pool_t pool; /* first, for context_of */
    CUcontext handle;
    device_t *device;
    const setup_t *setup;         /* NULL if timing is off */
    _Atomic unsigned attachments; /* by cuCtxAttach, each of which outlasts one cuCtxDetach */
    struct context *next;

    _Atomic bool prepared;
    _Atomic(gate_t *) gate; /* NULL if launches here cannot be timed */
    mapped_t stamps;        /* two for each sample: see stamps/stamps.h */
    bool has_stamps;
    references_t references[REFERENCED_STREAMS_MAX];
    unsigned referenced_streams;
    struct {
        CUevent end;
        const _Atomic uint64_t *closing_stamp; /* if it has one, that stands for `end` */
        CUstream stream;
        uint64_t at_ns;
        bool is_behind;
    } watched; /* a recent sample: while it is unfinished, its stream has a backlog */

    _Atomic uint64_t transfers_seen; /* a bit for each pair of kinds of memory */
    mapped_t *_Atomic marks;         /* see flight/progress.c */
    _Atomic bool has_no_marks;

    calibration_t calibration;
} context_t;

static inline context_t *context_of(sample_pool_t *pool)
{
    return (context_t *)pool;
}

/* Finds the live context of that handle, or describes it and sets it up. `stream` is one of its
 * streams. NULL when out of memory. */
context_t *contexts_get(CUcontext handle, CUstream stream);

/* NULL if no launch has been seen in it. */
context_t *contexts_find(CUcontext handle);

void contexts_reset_in_child(void);

#endif
