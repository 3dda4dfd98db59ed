/* What a daemon understands beyond release 0.1, and what a message needs of it. Whoever adds a
 * field to a batch or a request adds a capability here. */
#ifndef TRACK_PROTO_CAPABILITIES_H
#define TRACK_PROTO_CAPABILITIES_H

#include "proto/frame.h"

typedef enum {
    CAN_REPORT_UNKNOWN = 1 << 0, /* it never ignores a field in silence */
    CAN_TIME_QUEUED = 1 << 1,
    CAN_TIME_IN_GRAPHS = 1 << 2,
    CAN_STORE_GEMMS = 1 << 3,
    CAN_STORE_ARGUMENTS = 1 << 4,
    CAN_STORE_BENCHMARKS = 1 << 5,
    CAN_STORE_FUNCTION_NAMES = 1 << 6,
    CAN_STORE_GPU_HISTORIES = 1 << 7,
    CAN_SELECT_WINDOWS = 1 << 8,
    CAN_TAKE_THINNED = 1 << 9,
    CAN_STORE_STALLS = 1 << 10,
    CAN_STORE_LATE_RANKS = 1 << 11,
    CAN_STORE_THREAD_LABELS = 1 << 12,
    CAN_STORE_REPORT_DETAILS = 1 << 13,
    CAN_STORE_CALLS = 1 << 14,
    CAN_STORE_FLIGHTS = 1 << 15,
    CAN_STORE_TIMED_LAUNCHES = 1 << 16,
    CAN_TIME_BY_STREAM_STAMPS = 1 << 17,
    CAN_TELL_GATED_STAMPS = 1 << 18,
    ALL_CAPABILITIES = (1 << 19) - 1,
} capability_t;

/* A set of capability_t. */
typedef unsigned capabilities_t;

void frame_append_welcome(buffer_t *out);
capabilities_t capabilities_of(const Track__Welcome *welcome);

capabilities_t batch_needs(const Track__Batch *batch);

/* Takes out of `batch` all that needs one of `lacking`, and returns how many records lost
 * something. It frees nothing, so the batch must be in an arena or the like. */
size_t batch_leave_out(Track__Batch *batch, capabilities_t lacking);

/* Appends what they stand for, in words for a user. */
void capabilities_describe(capabilities_t capabilities, buffer_t *out);

/* How many fields, at any depth, are of a later version than this one. Unless it is 0, `*where` is
 * the name of the message that has the first. */
size_t count_unknown_fields(const ProtobufCMessage *message, const char **where);

#endif
