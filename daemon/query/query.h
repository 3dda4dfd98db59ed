/* Answers requests. It joins, corrects and matches at this point; the store holds only raw facts.
 */
#ifndef TRACK_DAEMON_QUERY_QUERY_H
#define TRACK_DAEMON_QUERY_QUERY_H

#include <sys/types.h>

#include "daemon/config/health.h"
#include "daemon/store/store.h"
#include "proto/frame.h"

typedef struct {
    uid_t owner;
    uint8_t id[PROCESS_ID_SIZE];
} connected_t;

/* A request, and what the loop knew when it came. */
typedef struct {
    const Track__Request *request;
    uid_t caller;
    bool may_read_all;
    buffer_t connected; /* connected_t, for each process that has a connection */
    health_t health;
} question_t;

/* Whether it must run on the thread that writes. */
bool query_writes(const Track__Request *request);

/* Appends the frames of a table, or of a refusal. */
void query_answer(store_t *store, const question_t *question, buffer_t *reply);

#endif
