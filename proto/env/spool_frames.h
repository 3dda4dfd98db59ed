/* In a spool file, each frame ends with two more fields: its length again, and a checksum. A reader
 * that does not know them ignores them, and files of release 0.1 lack them. */
#ifndef TRACK_PROTO_ENV_SPOOL_FRAMES_H
#define TRACK_PROTO_ENV_SPOOL_FRAMES_H

#include "proto/frame.h"

enum { SPOOL_TRAILER_SIZE = 10 };

/* A batch's checksum covers its process's id, so that damage cannot give it to another. A hello's
 * key is 0. */
uint64_t spool_key_of(const Track__Process *process);

/* Appends each of the whole `frames`, with its trailer. */
void spool_frames_seal(buffer_t *file, const buffer_t *frames, uint64_t key);

/* The size of the frame that starts at `bytes`, if it is whole and matches its trailer. Else 0. */
size_t spool_frame_verify(const uint8_t *bytes, size_t available, uint64_t key);

/* Appends a verified frame without its trailer. */
void spool_frame_unseal(buffer_t *out, const uint8_t *frame, size_t size);

#endif
