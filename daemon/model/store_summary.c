#include "daemon/model/store_summary.h"

holdings_t holdings_of(const reader_t *reader, number_t owner)
{
    holdings_t holdings = {0};
    holdings.sessions = sessions_list(reader, owner, (number_t){0}, &holdings.count);
    for (size_t i = 0; i < holdings.count; i++) {
        session_t *session = &holdings.sessions[i];
        session_load_processes(reader, session);
        holdings.running += session->state == SESSION_RUNNING;
        holdings.cut += session->state == SESSION_CUT;
        holdings.dropped += session_dropped(session);
        holdings.missing_batches += session_missing_batches(session);
    }
    return holdings;
}
