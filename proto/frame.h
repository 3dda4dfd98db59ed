/* Framing, the same on the socket and in spool files: a 4-byte big-endian length, then a Frame. */
#ifndef TRACK_PROTO_FRAME_H
#define TRACK_PROTO_FRAME_H

#include "proto/base/buffer.h"
#include "proto/base/failure.h"
#include "wire.pb-c.h"

enum {
    PROTOCOL_VERSION = 1,
    FRAME_HEADER_SIZE = 4,
    FRAME_MAX_SIZE = 32 << 20,
    PROCESS_ID_SIZE = 16,

    /* A frame unpacks to this many times its size at most, and the slack. The densest that a shim
     * sends, of labels or call sites alone, takes 14 times. */
    FRAME_GROWTH_MAX = 16,
    FRAME_GROWTH_SLACK_SIZE = 1 << 20,
};

/* Sets an optional scalar field of a protobuf-c message. */
#define SET_FIELD(message, field, value) ((message)->has_##field = 1, (message)->field = (value))

typedef enum { FRAME_COMPLETE, FRAME_PARTIAL, FRAME_TOO_LARGE } frame_status_t;

/* Looks at the frame that starts at `bytes`. Unless it is too large or its header is cut short,
 * `*size` gets its size, header included. */
frame_status_t frame_measure(const uint8_t *bytes, size_t available, size_t *size);

/* Whether a frame of `size` bytes may take that much memory: see unpacked_size.h. */
bool frame_may_unpack_to(size_t size, size_t unpacked, failure_t *failure);

/* Decodes a complete frame. NULL if it is malformed; else the caller frees it with frame_free. */
Track__Frame *frame_unpack(const uint8_t *bytes, size_t size);
void frame_free(Track__Frame *frame);

void frame_append(buffer_t *out, const Track__Frame *frame);

/* `process` is NULL for a connection that only asks. A hello in a file wants no welcome. */
void frame_append_hello(buffer_t *out, const Track__Process *process, bool wants_welcome);

/* A request for an empty table, which any daemon answers once it has stored all that came before.
 */
void frame_append_sync(buffer_t *out);

void frame_append_refusal(buffer_t *out, const failure_t *reason);

/* Frames a Batch that is already packed. */
void frame_append_packed_batch(buffer_t *out, const buffer_t *batch);

#endif
