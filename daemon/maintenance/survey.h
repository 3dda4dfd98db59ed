/* Which sessions of a damaged store are whole. */
#ifndef TRACK_DAEMON_MAINTENANCE_SURVEY_H
#define TRACK_DAEMON_MAINTENANCE_SURVEY_H

#include "daemon/store/file/salvage.h"

typedef enum { SESSION_IS_WHOLE, SESSION_IS_LOST, SESSION_WAS_REMOVED } verdict_t;

/* Records borrow from the image. One whose value has no data was not found. */
typedef struct {
    uint64_t number;
    record_t listing; /* its StoredSession */
    record_t ledger;
    record_t process; /* the first, which can name a session that has lost both of those */
    uint64_t digest;
    bool is_being_removed;

    verdict_t verdict;
    ProtobufCBinaryData best_listing;
    Track__StoredSession *stored; /* that one; NULL if there is none */
    uint64_t lost_texts;
} surveyed_t;

typedef struct {
    uint64_t session;
    uint64_t hash;
} text_use_t;

/* Do not copy or move it. */
typedef struct {
    arena_t arena;
    route_t route;
    buffer_t sessions;    /* surveyed_t, by number */
    buffer_t texts;       /* fact_key_t, in order */
    buffer_t text_uses;   /* text_use_t */
    uint64_t last_number; /* that a session has had */
    uint64_t digest;      /* of the records of all sessions */
    uint64_t size;        /* about, of all records */
    size_t whole;
    size_t lost;
    bool lacks_listings; /* so a session may be gone without a trace */
} survey_t;

void survey_take(survey_t *survey, salvage_t *salvage, route_t route);
void survey_free(survey_t *survey);

/* NULL unless it is whole. */
surveyed_t *survey_whole_session(const survey_t *survey, uint64_t number);

#endif
