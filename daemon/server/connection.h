/* One client: its frames in, and its replies out. It only gathers; server.c decides what is done
 * with what it has gathered, and when. */
#ifndef TRACK_DAEMON_SERVER_CONNECTION_H
#define TRACK_DAEMON_SERVER_CONNECTION_H

#include <event2/event.h>
#include <sys/types.h>

#include "daemon/ingest/ingest.h"
#include "daemon/server/users.h"
#include "proto/frame.h"

typedef struct connection {
    user_t *user;
    bool may_read_all;
    Track__Frame *hello;
    buffer_t batches;      /* valid frames that no commit has taken yet */
    uint64_t last_batch;   /* the last of them */
    bool ending;           /* one of them says that the process waits to exit */
    Track__Frame *request; /* not yet answered */
    bool hung_up;          /* nothing more will be read */
    bool refused;

    /* The server's. */
    unsigned jobs;          /* commits that use it */
    ingest_client_t ingest; /* the writing thread's, while a commit uses it */
    bool request_taken;
    bool is_listed; /* among the connected processes */
    bool is_changed;
    struct connection *prev_changed;
    struct connection *next_changed;
    struct connection *prev;
    struct connection *next;

    int fd;
    users_t *users;
    size_t held_bytes;  /* its part of the user's */
    size_t hello_bytes; /* unpacked, as is the next */
    size_t request_bytes;
    buffer_t input;
    struct evbuffer *output;
    struct event *readable;
    struct event *writable;
    void (*on_change)(struct connection *connection, void *context);
    void *context;
} connection_t;

/* Takes `fd`. `on_change` is called from the loop after each read or write, and may free the
 * connection. NULL if the peer cannot be identified. */
connection_t *connection_new(struct event_base *loop, int fd, users_t *users,
                             void (*on_change)(connection_t *, void *), void *context);
void connection_free(connection_t *connection);

/* The process that it speaks for, or NULL. */
const Track__Process *connection_process(const connection_t *connection);

/* Reads all that the socket holds at this moment, without calling `on_change`. */
void connection_drain(connection_t *connection);

/* Moves the batches to the caller, and goes on reading if they had made it pause. */
buffer_t connection_take_batches(connection_t *connection);

void connection_send(connection_t *connection, const Track__Frame *frame);
void connection_send_frames(connection_t *connection, const buffer_t *frames);

/* Ends its request. Takes `frames`, which may be empty. */
void connection_reply(connection_t *connection, buffer_t *frames);

/* Whether nothing can reach the client any more. One that has only finished writing is still
 * there. Any thread may ask. */
bool connection_peer_is_gone(const connection_t *connection);

void connection_stop_reading(connection_t *connection);

/* Says why, and reads no more. */
void connection_refuse(connection_t *connection, const failure_t *reason);

/* Whether its user's connections hold so much memory that they get no more. */
bool connection_user_is_over_budget(const connection_t *connection, failure_t *failure);

/* Whether nothing is left to read, commit, answer or write. */
bool connection_is_finished(const connection_t *connection);

#endif
