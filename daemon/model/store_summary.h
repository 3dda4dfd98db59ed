/* The sessions of the store, and the sums of their states and losses. */
#ifndef TRACK_DAEMON_MODEL_STORE_SUMMARY_H
#define TRACK_DAEMON_MODEL_STORE_SUMMARY_H

#include "daemon/model/session.h"

typedef struct {
    session_t *sessions; /* in the query's arena, with their processes loaded */
    size_t count;
    uint64_t running;
    uint64_t cut;
    uint64_t dropped;
    uint64_t missing_batches;
} store_summary_t;

/* Everyone's, if the owner is unknown. */
store_summary_t store_summary_read(const reader_t *reader, number_t owner);

/* The same with no processes loaded, so that it holds those of one session at a time. */
store_summary_t store_summary_count(const reader_t *reader, number_t owner);

#endif
