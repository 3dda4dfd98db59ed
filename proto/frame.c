#include "proto/frame.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

enum { WIRE_TYPE_LENGTH_PREFIXED = 2, CHUNK_SIZE = 4096 };

frame_status_t frame_measure(const uint8_t *bytes, size_t available, size_t *size)
{
    uint32_t header;
    if (available < sizeof header) {
        return FRAME_PARTIAL;
    }
    memcpy(&header, bytes, sizeof header);
    if (ntohl(header) > FRAME_MAX_SIZE) {
        return FRAME_TOO_LARGE;
    }
    *size = FRAME_HEADER_SIZE + (size_t)ntohl(header);
    return available < *size ? FRAME_PARTIAL : FRAME_COMPLETE;
}

bool frame_may_unpack_to(size_t size, size_t unpacked, failure_t *failure)
{
    if (unpacked == SIZE_MAX) {
        return FAIL_USAGE(failure, "a frame is not a Frame message");
    }
    return unpacked <= FRAME_GROWTH_MAX * size + FRAME_GROWTH_SLACK_SIZE ||
           FAIL_USAGE(failure,
                      "a frame of %zu bytes would unpack to %zu, which is over %d times its size; "
                      "send its records in smaller frames",
                      size, unpacked, FRAME_GROWTH_MAX);
}

typedef struct chunk {
    struct chunk *next;
    uint64_t room[];
} chunk_t;

/* A frame's many small parts share chunks: malloc would take twice the memory, and more time. */
typedef struct {
    Track__Frame frame;
    chunk_t *chunks;
    uint8_t *free;
    size_t left;
} unpacked_t;

static void *allocate_part(void *context, size_t size)
{
    unpacked_t *unpacked = context;
    size = (size + 7) & ~(size_t)7;
    if (size > unpacked->left || !unpacked->free) {
        bool is_alone = size > CHUNK_SIZE / 8;
        chunk_t *chunk = malloc(sizeof *chunk + (is_alone ? size : CHUNK_SIZE));
        if (!chunk) {
            return NULL;
        }
        chunk->next = unpacked->chunks;
        unpacked->chunks = chunk;
        if (is_alone) {
            return chunk->room;
        }
        unpacked->free = (uint8_t *)chunk->room;
        unpacked->left = CHUNK_SIZE;
    }
    void *part = unpacked->free;
    unpacked->free += size;
    unpacked->left -= size;
    return part;
}

static void keep_part(void *context, void *part)
{
    (void)context;
    (void)part;
}

Track__Frame *frame_unpack(const uint8_t *bytes, size_t size)
{
    unpacked_t *unpacked = calloc(1, sizeof *unpacked);
    if (!unpacked) {
        return NULL;
    }
    const Track__Frame *frame =
        track__frame__unpack(&(ProtobufCAllocator){allocate_part, keep_part, unpacked},
                             size - FRAME_HEADER_SIZE, bytes + FRAME_HEADER_SIZE);
    if (!frame) {
        frame_free(&unpacked->frame);
        return NULL;
    }
    unpacked->frame = *frame;
    return &unpacked->frame;
}

void frame_free(Track__Frame *frame)
{
    unpacked_t *unpacked = (unpacked_t *)frame;
    while (unpacked && unpacked->chunks) {
        chunk_t *chunk = unpacked->chunks;
        unpacked->chunks = chunk->next;
        free(chunk);
    }
    free(unpacked);
}

static size_t begin_frame(buffer_t *out)
{
    size_t start = out->length;
    buffer_extend(out, FRAME_HEADER_SIZE);
    return start;
}

static void end_frame(buffer_t *out, size_t start)
{
    if (!out->failed) {
        uint32_t header = htonl((uint32_t)(out->length - start - FRAME_HEADER_SIZE));
        memcpy(out->data + start, &header, sizeof header);
    }
}

void frame_append(buffer_t *out, const Track__Frame *frame)
{
    size_t start = begin_frame(out);
    buffer_append_message(out, &frame->base);
    end_frame(out, start);
}

void frame_append_hello(buffer_t *out, const Track__Process *process, bool wants_welcome)
{
    Track__Hello hello = TRACK__HELLO__INIT;
    hello.protocol = PROTOCOL_VERSION;
    hello.has_wants_welcome = hello.wants_welcome = wants_welcome;
    hello.process = (Track__Process *)process;
    Track__Frame frame = TRACK__FRAME__INIT;
    frame.body_case = TRACK__FRAME__BODY_HELLO;
    frame.hello = &hello;
    frame_append(out, &frame);
}

void frame_append_sync(buffer_t *out)
{
    Track__Request request = TRACK__REQUEST__INIT;
    request.command = "sync";
    Track__Frame frame = TRACK__FRAME__INIT;
    frame.body_case = TRACK__FRAME__BODY_REQUEST;
    frame.request = &request;
    frame_append(out, &frame);
}

void frame_append_refusal(buffer_t *out, const failure_t *reason)
{
    Track__Refusal refusal = TRACK__REFUSAL__INIT;
    refusal.message = (char *)reason->text;
    SET_FIELD(&refusal, wrong_usage, reason->wrong_usage);
    Track__Frame frame = TRACK__FRAME__INIT;
    frame.body_case = TRACK__FRAME__BODY_REFUSAL;
    frame.refusal = &refusal;
    frame_append(out, &frame);
}

void frame_append_packed_batch(buffer_t *out, const buffer_t *batch)
{
    size_t start = begin_frame(out);
    BUFFER_PUSH(out, uint8_t, TRACK__FRAME__BODY_BATCH << 3 | WIRE_TYPE_LENGTH_PREFIXED);
    size_t varint = batch->length;
    for (; varint >= 0x80; varint >>= 7) {
        BUFFER_PUSH(out, uint8_t, (uint8_t)(varint | 0x80));
    }
    BUFFER_PUSH(out, uint8_t, (uint8_t)varint);
    buffer_append(out, batch->data, batch->length);
    end_frame(out, start);
}
