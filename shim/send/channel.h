/* The socket to the daemon. No call blocks, and none touches a descriptor that the host has closed
 * and opened again as its own. */
#ifndef TRACK_SHIM_SEND_CHANNEL_H
#define TRACK_SHIM_SEND_CHANNEL_H

#include <sys/types.h>

#include "proto/capabilities.h"

/* All zeros is closed. */
typedef struct {
    bool open;
    int fd;
    dev_t device;
    ino_t inode;
    buffer_t received;
    bool told_to_fold; /* see Ack.fold */
    bool has_answered; /* on this connection, so `capabilities` is known */
    capabilities_t capabilities;
} channel_t;

bool channel_open(channel_t *channel, const char *path);
void channel_close(channel_t *channel);

/* Returns how many bytes went. Any failure closes the channel. */
size_t channel_send(channel_t *channel, const uint8_t *bytes, size_t size);

/* The latest batch that the daemon has acknowledged since the last call, or 0. A refusal or any
 * failure closes the channel. */
uint64_t channel_read_acks(channel_t *channel);

/* Waits until there is something to read or, if `to_send`, room to write. */
void channel_wait(const channel_t *channel, bool to_send, uint64_t timeout_ns);

#endif
