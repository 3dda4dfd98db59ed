#include "proto/env/spool_frames.h"

#include <arpa/inet.h>
#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

enum { FIXED_32 = 5, LENGTH_TAG = 14 << 3 | FIXED_32, CHECKSUM_TAG = 15 << 3 | FIXED_32 };

static void append_with_length(buffer_t *out, size_t length, const uint8_t *body, size_t size)
{
    BUFFER_PUSH(out, uint32_t, htonl((uint32_t)length));
    buffer_append(out, body, size);
}

static void write_field(uint8_t *out, uint8_t tag, uint32_t value)
{
    out[0] = tag;
    for (int i = 0; i < 4; i++) {
        out[1 + i] = (uint8_t)(value >> 8 * i);
    }
}

uint64_t spool_key_of(const Track__Process *process)
{
    return XXH64(process->id.data, process->id.len, 0);
}

void spool_frames_seal(buffer_t *file, const buffer_t *frames, uint64_t key)
{
    size_t size;
    for (size_t at = 0; at < frames->length && frame_measure(frames->data + at, frames->length - at,
                                                             &size) == FRAME_COMPLETE;
         at += size) {
        const uint8_t *body = frames->data + at + FRAME_HEADER_SIZE;
        size_t length = size - FRAME_HEADER_SIZE;
        uint8_t trailer[SPOOL_TRAILER_SIZE];
        write_field(trailer, LENGTH_TAG, (uint32_t)length);
        write_field(trailer + sizeof trailer / 2, CHECKSUM_TAG, (uint32_t)XXH64(body, length, key));
        append_with_length(file, length + sizeof trailer, body, length);
        buffer_append(file, trailer, sizeof trailer);
    }
    file->failed |= frames->failed;
}

/* The length is compared first, so that a search through damage computes few checksums. */
size_t spool_frame_verify(const uint8_t *bytes, size_t available, uint64_t key)
{
    size_t size;
    if (frame_measure(bytes, available, &size) != FRAME_COMPLETE ||
        size < FRAME_HEADER_SIZE + SPOOL_TRAILER_SIZE) {
        return 0;
    }
    size_t length = size - FRAME_HEADER_SIZE - SPOOL_TRAILER_SIZE;
    const uint8_t *trailer = bytes + size - SPOOL_TRAILER_SIZE;
    uint8_t field[SPOOL_TRAILER_SIZE / 2];
    write_field(field, LENGTH_TAG, (uint32_t)length);
    if (memcmp(trailer, field, sizeof field) != 0) {
        return 0;
    }
    write_field(field, CHECKSUM_TAG, (uint32_t)XXH64(bytes + FRAME_HEADER_SIZE, length, key));
    return memcmp(trailer + sizeof field, field, sizeof field) == 0 ? size : 0;
}

void spool_frame_unseal(buffer_t *out, const uint8_t *frame, size_t size)
{
    size_t length = size - FRAME_HEADER_SIZE - SPOOL_TRAILER_SIZE;
    append_with_length(out, length, frame + FRAME_HEADER_SIZE, length);
}
