#include "client/export/compression.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

#include "proto/base/arena.h"

enum { BLOCK_SIZE = 64 << 10, GZIP_LEVEL = 3, GZIP_WINDOW = 15 + 16, GZIP_MEMORY_LEVEL = 8 };

typedef struct {
    FILE *file;
    ZSTD_CCtx *zstd; /* NULL for gzip */
    z_stream gzip;
    uint8_t block[BLOCK_SIZE];
} compressor_t;

compression_t compression_of(const char *path)
{
    static const struct {
        const char *ending;
        compression_t compression;
    } ENDINGS[] = {
        {".gz", GZIP},
        {".zst", ZSTANDARD},
        {".zstd", ZSTANDARD},
        {".xz", UNKNOWN_COMPRESSION},
        {".bz2", UNKNOWN_COMPRESSION},
        {".lz4", UNKNOWN_COMPRESSION},
        {".zip", UNKNOWN_COMPRESSION},
        {".tgz", UNKNOWN_COMPRESSION},
    };
    const char *dot = path ? strrchr(path, '.') : NULL;
    for (size_t i = 0; dot && i < COUNT_OF(ENDINGS); i++) {
        if (strcasecmp(dot, ENDINGS[i].ending) == 0) {
            return ENDINGS[i].compression;
        }
    }
    return UNCOMPRESSED;
}

static void pass_through_zstd(compressor_t *compressor, const char *bytes, size_t size, bool is_end)
{
    ZSTD_inBuffer in = {bytes, size, 0};
    size_t left;
    do {
        ZSTD_outBuffer out = {compressor->block, BLOCK_SIZE, 0};
        left = ZSTD_compressStream2(compressor->zstd, &out, &in,
                                    is_end ? ZSTD_e_end : ZSTD_e_continue);
        require_memory(!ZSTD_isError(left));
        fwrite(compressor->block, 1, out.pos, compressor->file);
    } while (is_end ? left > 0 : in.pos < size);
}

static void pass_through_gzip(compressor_t *compressor, const char *bytes, size_t size, bool is_end)
{
    z_stream *gzip = &compressor->gzip;
    gzip->next_in = (Bytef *)bytes;
    gzip->avail_in = (uInt)size;
    do {
        gzip->next_out = compressor->block;
        gzip->avail_out = BLOCK_SIZE;
        deflate(gzip, is_end ? Z_FINISH : Z_NO_FLUSH);
        fwrite(compressor->block, 1, BLOCK_SIZE - gzip->avail_out, compressor->file);
    } while (gzip->avail_out == 0);
}

static bool pass_through(compressor_t *compressor, const char *bytes, size_t size, bool is_end)
{
    (compressor->zstd ? pass_through_zstd : pass_through_gzip)(compressor, bytes, size, is_end);
    return !ferror(compressor->file);
}

static ssize_t on_write(void *compressor, const char *bytes, size_t size)
{
    return pass_through(compressor, bytes, size, false) ? (ssize_t)size : 0;
}

static int on_close(void *cookie)
{
    compressor_t *compressor = cookie;
    bool written = pass_through(compressor, NULL, 0, true);
    written = fclose(compressor->file) == 0 && written;
    deflateEnd(&compressor->gzip);
    ZSTD_freeCCtx(compressor->zstd);
    free(compressor);
    return written ? 0 : EOF;
}

FILE *compressing(FILE *file, compression_t compression)
{
    if (compression == UNCOMPRESSED) {
        return file;
    }
    compressor_t *compressor = calloc(1, sizeof *compressor);
    require_memory(compressor);
    compressor->file = file;
    if (compression == GZIP) {
        require_memory(deflateInit2(&compressor->gzip, GZIP_LEVEL, Z_DEFLATED, GZIP_WINDOW,
                                    GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK);
    } else {
        compressor->zstd = ZSTD_createCCtx();
        require_memory(compressor->zstd);
        ZSTD_CCtx_setParameter(compressor->zstd, ZSTD_c_checksumFlag, 1);
    }
    FILE *stream =
        fopencookie(compressor, "w", (cookie_io_functions_t){.write = on_write, .close = on_close});
    require_memory(stream);
    return stream;
}
