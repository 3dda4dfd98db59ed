/* The files that carry records between stores: spool files, and bundles. A bundle is BUNDLE_MAGIC
 * and then, under zstd with a checksum, a hello and a snapshot for each process. */
#ifndef TRACK_CLIENT_DAEMON_FILES_H
#define TRACK_CLIENT_DAEMON_FILES_H

#include "proto/frame.h"

#define BUNDLE_MAGIC "trackd bundle 1\n"

void bundle_append(buffer_t *file, const buffer_t *frames);

/* Gets one whole frame, and returns whether to go on. */
typedef bool frame_taker_t(void *context, const uint8_t *frame, size_t size, failure_t *failure);

/* Each gives `take` the frames of a file, which may be several that were joined. A failure of wrong
 * usage is the file's fault. A damaged bundle gives none; a spool file gives all that are whole.
 * The second passes over bundles, and the third also refuses a file that starts with one. */
bool any_file_read(const buffer_t *file, frame_taker_t *take, void *context, failure_t *failure);
bool spool_frames_read(const buffer_t *file, frame_taker_t *take, void *context,
                       failure_t *failure);
bool spool_file_read(const buffer_t *file, frame_taker_t *take, void *context, failure_t *failure);

/* These look only at its first FIRST_LINE_SIZE bytes. */
enum { FIRST_LINE_SIZE = 64 };
bool file_check_first_line(const buffer_t *file, failure_t *failure);
bool file_may_be_of_trackd(const buffer_t *file);
bool file_is_of_later_format(const buffer_t *file);

#endif
