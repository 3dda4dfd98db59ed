#include "daemon/model/store_summary.h"

store_summary_t store_summary_read(const reader_t *reader, number_t owner)
{
    store_summary_t summary = {0};
    summary.sessions = sessions_list(reader, owner, (number_t){0}, &summary.count);
    for (size_t i = 0; i < summary.count; i++) {
        session_t *session = &summary.sessions[i];
        session_load_processes(reader, session);
        summary.running += session->state == SESSION_RUNNING;
        summary.cut += session->state == SESSION_CUT;
        summary.dropped += session_dropped(session);
        summary.missing_batches += session_missing_batches(session);
    }
    return summary;
}
