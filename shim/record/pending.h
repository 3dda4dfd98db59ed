/* What the process has to say besides its counts and timeline, until the sender takes it. Entries
 * are kept as packed pieces of a Batch, which protobuf merges when they follow each other. */
#ifndef TRACK_SHIM_RECORD_PENDING_H
#define TRACK_SHIM_RECORD_PENDING_H

#include "proto/frame.h"
#include "shim/host/problems.h"

/* Locked. Adds the definition of a number that others refer to. Definitions are kept, so that they
 * can be said again. False when there is no room. */
bool journal_define(const Track__Batch *piece);

/* Defines one message, given the repeated field of Batch that it belongs in. */
#define JOURNAL_DEFINE(field, message)                                                             \
    journal_define(&(Track__Batch){.base = PROTOBUF_C_MESSAGE_INIT(&track__batch__descriptor),     \
                                   .n_##field = 1,                                                 \
                                   .field = (__typeof__(message)[]){message}})

/* Locked. Gives it a number, which it returns. */
uint32_t journal_define_device(Track__Device *device);

/* For a compile, a load or a tuning. */
uint32_t journal_new_event_number(void);

/* Locked. */
void journal_add_label_change(uint32_t label);

/* Adds a packed piece that is said once, such as a compile. Counts it as dropped without room. */
void journal_add_event(const void *piece, size_t size);
void journal_add_message(const Track__Batch *piece);

void journal_add_sample(uint32_t row, uint64_t raw_ns, float weight, Track__TimingMethod method);

/* Locked. Appends all that is new to `batch`, and returns how many events that includes. */
size_t journal_take(buffer_t *batch);

/* Locked. Makes the definitions new again. */
void journal_repeat(void);

/* Locked. A child says its parent's definitions again, and nothing else of its parent's. */
void journal_reset_in_child(void);

#endif
