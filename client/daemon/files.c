#include "client/daemon/files.h"

#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "proto/base/arena.h"
#include "proto/env/spool.h"
#include "proto/env/spool_frames.h"

enum { UNPACK_STEP = 128 << 10 };

void bundle_append(buffer_t *file, const buffer_t *frames)
{
    buffer_append_text(file, BUNDLE_MAGIC);
    size_t start = file->length;
    size_t room = ZSTD_compressBound(frames->length);
    void *packed = buffer_extend(file, room);
    ZSTD_CCtx *packer = ZSTD_createCCtx();
    require_memory(packed && packer);
    ZSTD_CCtx_setParameter(packer, ZSTD_c_checksumFlag, 1);
    size_t size = ZSTD_compress2(packer, packed, room, frames->data, frames->length);
    require_memory(!ZSTD_isError(size));
    buffer_truncate(file, start + size);
    ZSTD_freeCCtx(packer);
}

static bool has_at(const buffer_t *file, size_t at, const char *text)
{
    return strncmp(buffer_text(file) + at, text, strlen(text)) == 0;
}

static bool starts_with(const buffer_t *file, const char *start)
{
    return has_at(file, 0, start);
}

/* Where one file ends, among several that were joined. */
static bool is_boundary(const buffer_t *file, size_t at)
{
    return at == file->length || has_at(file, at, SPOOL_MAGIC) || has_at(file, at, BUNDLE_MAGIC);
}

bool file_is_of_later_format(const buffer_t *file)
{
    static const char *const STARTS[] = {"trackd bundle ", "trackd spool "};
    for (size_t i = 0; i < COUNT_OF(STARTS); i++) {
        if (starts_with(file, STARTS[i])) {
            return strtoul(buffer_text(file) + strlen(STARTS[i]), NULL, 10) > 1;
        }
    }
    return false;
}

typedef struct {
    frame_taker_t *take; /* NULL only checks */
    void *context;
} taker_t;

/* Moves `*at` past the whole frames. */
static bool take_whole_frames(const buffer_t *bytes, size_t *at, taker_t taker, failure_t *failure)
{
    size_t size;
    for (; frame_measure(bytes->data + *at, bytes->length - *at, &size) == FRAME_COMPLETE;
         *at += size) {
        if (taker.take && !taker.take(taker.context, bytes->data + *at, size, failure)) {
            return false;
        }
    }
    return true;
}

typedef struct {
    const buffer_t *file;
    size_t at;
    taker_t taker;
    size_t damaged; /* bytes that were passed over */
    size_t torn;    /* those of them at the end of the file */
} reading_t;

static void pass_over_damage(reading_t *reading, size_t end)
{
    reading->damaged += end - reading->at;
    reading->torn += end - reading->at;
    reading->at = end;
}

/* Returns the key of the batches that follow a hello. */
static uint64_t key_after(const buffer_t *hello)
{
    Track__Frame *frame = frame_unpack(hello->data, hello->length);
    bool has_process =
        frame && frame->body_case == TRACK__FRAME__BODY_HELLO && frame->hello->process;
    uint64_t key = has_process ? spool_key_of(frame->hello->process) : 0;
    frame_free(frame);
    return key;
}

static bool read_sealed_frames(reading_t *reading, failure_t *failure)
{
    const buffer_t *file = reading->file;
    buffer_t frame = {0};
    uint64_t key = 0;
    bool taken = true;
    while (taken && !is_boundary(file, reading->at)) {
        const uint8_t *bytes = file->data + reading->at;
        size_t left = file->length - reading->at;
        size_t batch_size = key ? spool_frame_verify(bytes, left, key) : 0;
        size_t size = batch_size ? batch_size : spool_frame_verify(bytes, left, 0);
        if (size == 0) {
            pass_over_damage(reading, reading->at + 1);
            continue;
        }
        buffer_clear(&frame);
        spool_frame_unseal(&frame, bytes, size);
        require_memory(!frame.failed);
        key = batch_size ? key : key_after(&frame);
        reading->at += size;
        reading->torn = 0;
        taken = reading->taker.take(reading->taker.context, frame.data, frame.length, failure);
    }
    buffer_free(&frame);
    return taken;
}

/* Release 0.1 wrote no trailers, so its hello is a whole frame with no unknown field. */
static bool lacks_checksums(const reading_t *reading)
{
    const uint8_t *bytes = reading->file->data + reading->at;
    size_t size;
    Track__Frame *frame =
        frame_measure(bytes, reading->file->length - reading->at, &size) == FRAME_COMPLETE
            ? frame_unpack(bytes, size)
            : NULL;
    bool lacks = frame && frame->body_case != TRACK__FRAME__BODY__NOT_SET &&
                 frame->base.n_unknown_fields == 0;
    frame_free(frame);
    return lacks;
}

static bool read_spool(reading_t *reading, failure_t *failure)
{
    reading->at += strlen(SPOOL_MAGIC);
    if (!lacks_checksums(reading)) {
        return read_sealed_frames(reading, failure);
    }
    reading->torn = 0;
    bool taken = take_whole_frames(reading->file, &reading->at, reading->taker, failure);
    while (taken && !is_boundary(reading->file, reading->at)) {
        pass_over_damage(reading, reading->at + 1);
    }
    return taken;
}

/* It never holds more than a frame and a step, however far the file expands. */
static bool unpack_bundle(ZSTD_inBuffer packed, taker_t taker, failure_t *failure)
{
    ZSTD_DCtx *unpacker = ZSTD_createDCtx();
    buffer_t frames = {0};
    size_t wanted = 1;
    bool taken = true;
    for (bool going = true; going && taken;) {
        size_t kept = frames.length;
        ZSTD_outBuffer step = {buffer_extend(&frames, UNPACK_STEP), UNPACK_STEP, 0};
        require_memory(unpacker && step.dst);
        wanted = ZSTD_decompressStream(unpacker, &step, &packed);
        buffer_truncate(&frames, kept + step.pos);
        size_t at = 0;
        taken = take_whole_frames(&frames, &at, taker, failure);
        buffer_drop_front(&frames, at);
        going = wanted != 0 && !ZSTD_isError(wanted) &&
                (packed.pos < packed.size || step.pos > 0) &&
                frames.length <= FRAME_HEADER_SIZE + FRAME_MAX_SIZE;
    }
    bool is_whole = wanted == 0 && packed.pos == packed.size && frames.length == 0;
    buffer_free(&frames);
    ZSTD_freeDCtx(unpacker);
    return taken && is_whole;
}

static bool read_bundle(reading_t *reading, bool is_wanted, failure_t *failure)
{
    const buffer_t *file = reading->file;
    size_t start = reading->at + strlen(BUNDLE_MAGIC);
    size_t size = ZSTD_findFrameCompressedSize(file->data + start, file->length - start);
    ZSTD_inBuffer packed = {file->data + start, size, 0};
    if (ZSTD_isError(size) || !is_boundary(file, start + size) ||
        (is_wanted && !unpack_bundle(packed, (taker_t){0}, failure))) {
        return reading->at == 0
                   ? FAIL_USAGE(failure, "the bundle is damaged or cut short, so none of it was "
                                         "stored; copy or export it again")
                   : FAIL_USAGE(failure,
                                "the bundle at byte %zu is damaged or cut short, so only what is "
                                "before it was stored; copy or export it again",
                                reading->at);
    }
    reading->at = start + size;
    reading->torn = 0;
    return !is_wanted || unpack_bundle(packed, reading->taker, failure);
}

static bool read_parts(const buffer_t *file, taker_t taker, bool with_bundles, failure_t *failure)
{
    reading_t reading = {.file = file, .taker = taker};
    while (reading.at < file->length) {
        if (!(has_at(file, reading.at, SPOOL_MAGIC)
                  ? read_spool(&reading, failure)
                  : read_bundle(&reading, with_bundles, failure))) {
            return false;
        }
    }
    if (reading.damaged > reading.torn) {
        return FAIL_USAGE(failure, "%zu of its bytes are damaged; all the rest was stored",
                          reading.damaged);
    }
    return reading.torn == 0 ||
           FAIL_USAGE(failure,
                      "its last %zu bytes are damaged or cut short; all before them was stored",
                      reading.torn);
}

bool file_check_first_line(const buffer_t *file, failure_t *failure)
{
    if (file->length > 0 && is_boundary(file, 0)) {
        return true;
    }
    if (starts_with(file, "trackd bundle 1\r") || starts_with(file, "trackd spool 1\r")) {
        return FAIL_USAGE(
            failure,
            "its line ends were converted, as if it were text; copy it again as a binary file");
    }
    if (file_is_of_later_format(file)) {
        return FAIL_USAGE(failure, "its format is newer than trackctl " TRACKD_VERSION
                                   " reads; upgrade trackd");
    }
    return FAIL_USAGE(failure,
                      "it is %s; import takes what export --format bundle and run --output write",
                      file->length ? "neither a bundle nor a spool file" : "empty");
}

bool file_may_be_of_trackd(const buffer_t *file)
{
    return starts_with(file, "trackd bundle ") || starts_with(file, "trackd spool ");
}

bool spool_frames_read(const buffer_t *file, frame_taker_t *take, void *context, failure_t *failure)
{
    return file_check_first_line(file, failure) &&
           read_parts(file, (taker_t){take, context}, false, failure);
}

bool spool_file_read(const buffer_t *file, frame_taker_t *take, void *context, failure_t *failure)
{
    return starts_with(file, SPOOL_MAGIC)
               ? spool_frames_read(file, take, context, failure)
               : FAIL_USAGE(failure, "it is not a spool file of a format that this trackctl reads");
}

bool any_file_read(const buffer_t *file, frame_taker_t *take, void *context, failure_t *failure)
{
    return file_check_first_line(file, failure) &&
           read_parts(file, (taker_t){take, context}, true, failure);
}
