/* Events, samples and label changes, which are said once, until the sender takes it. Entries
 * are kept as packed pieces of a Batch, which protobuf merges when they follow each other. */
#ifndef TRACK_SHIM_RECORD_PENDING_H
#define TRACK_SHIM_RECORD_PENDING_H

#include "proto/capabilities.h"
#include "shim/host/problems.h"

/* What the daemon lacks, as far as is known. It is not worth recording. */
extern _Atomic capabilities_t pending_unwanted;

/* Tells the user that so many details were left out for that reason. */
void pending_count_left_out(size_t count);

/* For a compile, a load or a tuning. */
uint32_t pending_new_event_number(void);

/* The caller holds shim_lock. */
void pending_add_label_change(uint32_t label);

/* Adds a packed piece that is said once, such as a compile. Counts it as dropped without room. */
void pending_add_event(const void *piece, size_t size);
void pending_add_message(const Track__Batch *piece);

void pending_add_sample_locked(uint32_t row, uint64_t raw_ns, float weight,
                               Track__TimingMethod method);

/* A sample once more, for the timeline: see TimedLaunches in record.proto. */
typedef struct {
    uint32_t row;
    uint64_t raw_ns;
    Track__TimingMethod method;
    uint64_t launched_ns; /* from before the driver was called */
    uint32_t stream;
    uint64_t offset_ns;
} timed_launch_t;

void pending_add_timed_launch_locked(timed_launch_t launch);

/* The caller holds shim_lock. Appends all that is new to `batch`, and returns how many events that
 * includes. */
size_t pending_take(buffer_t *batch);

/* The caller holds shim_lock. Whether so much waits that it should be taken soon. */
bool pending_is_filling(void);

/* The caller holds shim_lock. Counts all that waits as lost, and neither reads nor frees it: a
 * thread may have died while it added to that. */
void pending_abandon(const char *why);

/* The caller holds shim_lock. */
void pending_reset_in_child(void);

#endif
