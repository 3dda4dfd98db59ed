#include "proto/frame.h"

#include <arpa/inet.h>
#include <string.h>

enum { WIRE_TYPE_LENGTH_PREFIXED = 2 };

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

Track__Frame *frame_unpack(const uint8_t *bytes, size_t size)
{
    return track__frame__unpack(NULL, size - FRAME_HEADER_SIZE, bytes + FRAME_HEADER_SIZE);
}

void frame_free(Track__Frame *frame)
{
    track__frame__free_unpacked(frame, NULL);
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
