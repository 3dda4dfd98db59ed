/* What the process has to say besides its counts and timeline, until the sender takes it. Entries
 * are kept as packed pieces of a Batch, which protobuf merges when they follow each other. */
#ifndef TRACK_SHIM_RECORD_PENDING_H
#define TRACK_SHIM_RECORD_PENDING_H

#include "proto/capabilities.h"
#include "shim/host/problems.h"

/* What the daemon lacks, as far as is known. It is not worth recording. */
extern _Atomic capabilities_t pending_unwanted;

/* Tells the user that so many details were left out for that reason. */
void pending_count_left_out(size_t count);

/* The caller holds shim_lock. Adds the definition of a number that others refer to. Definitions are
 * kept, so that they can be said again. False when there is no room. */
bool pending_define(const Track__Batch *piece);

/* Defines one message, given the repeated field of Batch that it belongs in. */
#define PENDING_DEFINE(field, message)                                                             \
    pending_define(&(Track__Batch){.base = PROTOBUF_C_MESSAGE_INIT(&track__batch__descriptor),     \
                                   .n_##field = 1,                                                 \
                                   .field = (__typeof__(message)[]){message}})

/* The caller holds shim_lock. Gives it a number, which it returns. */
uint32_t pending_define_device(Track__Device *device);

/* For a compile, a load or a tuning. */
uint32_t pending_new_event_number(void);

/* The caller holds shim_lock. */
void pending_add_label_change(uint32_t label);

/* Adds a packed piece that is said once, such as a compile. Counts it as dropped without room. */
void pending_add_event(const void *piece, size_t size);
void pending_add_message(const Track__Batch *piece);

void pending_add_sample(uint32_t row, uint64_t raw_ns, float weight, Track__TimingMethod method);
void pending_add_sample_locked(uint32_t row, uint64_t raw_ns, float weight,
                               Track__TimingMethod method);

/* The caller holds shim_lock. Appends all that is new to `batch`, and returns how many events that
 * includes. */
size_t pending_take(buffer_t *batch);

/* The caller holds shim_lock. Makes the definitions new again. */
void pending_repeat(void);

/* The caller holds shim_lock. A child says its parent's definitions again, and nothing else of its
 * parent's. */
void pending_reset_in_child(void);

#endif
