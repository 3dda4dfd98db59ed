/* Compression of what is written, chosen by the end of a file's name. */
#ifndef TRACK_CLIENT_EXPORT_COMPRESSION_H
#define TRACK_CLIENT_EXPORT_COMPRESSION_H

#include <stdio.h>

typedef enum { UNCOMPRESSED, GZIP, ZSTANDARD, UNKNOWN_COMPRESSION } compression_t;

/* `path` may be NULL. */
compression_t compression_of(const char *path);

/* A stream that writes to `file`, and closes it when it is closed itself. */
FILE *compressing(FILE *file, compression_t compression);

#endif
