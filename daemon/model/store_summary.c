#include "daemon/model/store_summary.h"

static void add_session(store_summary_t *summary, const reader_t *reader, session_t *session)
{
    session_load_processes(reader, session);
    summary->running += session->state == SESSION_RUNNING;
    summary->cut += session->state == SESSION_CUT;
    summary->dropped += session_dropped(session);
    summary->missing_batches += session_missing_batches(session);
}

store_summary_t store_summary_read(const reader_t *reader, number_t owner)
{
    store_summary_t summary = {0};
    summary.sessions = sessions_list(reader, owner, (number_t){0}, &summary.count);
    for (size_t i = 0; i < summary.count; i++) {
        add_session(&summary, reader, &summary.sessions[i]);
    }
    return summary;
}

store_summary_t store_summary_count(const reader_t *reader, number_t owner)
{
    store_summary_t summary = {0};
    summary.sessions = sessions_list(reader, owner, (number_t){0}, &summary.count);
    reader_t briefly = *reader;
    arena_t scratch;
    briefly.arena = &scratch;
    for (size_t i = 0; i < summary.count; i++) {
        session_t copy = summary.sessions[i];
        arena_init(&scratch);
        add_session(&summary, &briefly, &copy);
        arena_free(&scratch);
    }
    return summary;
}
