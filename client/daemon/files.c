#include "client/daemon/files.h"

#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "proto/base/arena.h"
#include "proto/env/spool.h"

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

static bool starts_with(const buffer_t *file, const char *start)
{
    return strncmp(buffer_text(file), start, strlen(start)) == 0;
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

bool spool_file_read(const buffer_t *file, frame_taker_t *take, void *context, failure_t *failure)
{
    if (!starts_with(file, SPOOL_MAGIC)) {
        return FAIL_USAGE(failure, "it is not a spool file of a format that this trackctl reads");
    }
    size_t at = strlen(SPOOL_MAGIC);
    return take_whole_frames(file, &at, (taker_t){take, context}, failure) &&
           (at == file->length ||
            FAIL_USAGE(failure,
                       "its last %zu bytes are not a whole frame; all before them was stored",
                       file->length - at));
}

/* It never holds more than a frame and a step, however far the file expands. */
static bool unpack_bundle(const buffer_t *file, taker_t taker, failure_t *failure)
{
    ZSTD_inBuffer packed = {file->data, file->length, strlen(BUNDLE_MAGIC)};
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
    return taken && (is_whole || FAIL_USAGE(failure, "the bundle is damaged or cut short, so none "
                                                     "of it was stored; copy or export it again"));
}

bool any_file_read(const buffer_t *file, frame_taker_t *take, void *context, failure_t *failure)
{
    if (starts_with(file, BUNDLE_MAGIC)) {
        return unpack_bundle(file, (taker_t){0}, failure) &&
               unpack_bundle(file, (taker_t){take, context}, failure);
    }
    if (starts_with(file, SPOOL_MAGIC)) {
        return spool_file_read(file, take, context, failure);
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
