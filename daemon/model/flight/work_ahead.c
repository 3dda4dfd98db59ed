#include "daemon/model/flight/work_ahead.h"

/* All that a shim lists. A record with more must not make a query quadratic. */
enum { STREAMS_READ = 32 };

/* When its first unfinished collective was launched; 0 if that is not listed. */
static uint64_t collective_launched_ns(const Track__StreamState *stream)
{
    size_t end = stream->suspects_left_out > 0 ? 0 : stream->finished + stream->suspects;
    for (size_t i = stream->finished; i < end; i++) {
        if (stream->rows[i] == stream->collective_row) {
            return stream->at_ns[i];
        }
    }
    return 0;
}

static uint64_t first_collective_ns(const flight_t *flight)
{
    uint64_t first_ns = UINT64_MAX;
    for (size_t i = 0; i < flight->record->n_streams && i < STREAMS_READ; i++) {
        const Track__StreamState *stream = flight->record->streams[i];
        if (stream->has_collective_row && stream_is_held_up(flight, stream)) {
            uint64_t own_ns = collective_launched_ns(stream);
            first_ns = own_ns < first_ns ? own_ns : first_ns;
        }
    }
    return first_ns;
}

work_ahead_t work_ahead_of_collective(const flight_t *flight)
{
    work_ahead_t found = {0};
    uint64_t collective_ns = first_collective_ns(flight);
    for (size_t i = 0; i < flight->record->n_streams && i < STREAMS_READ; i++) {
        const Track__StreamState *stream = flight->record->streams[i];
        if (stream->has_collective_row || !stream_is_held_up(flight, stream)) {
            continue;
        }
        size_t end = stream->finished + stream->suspects;
        bool ends_at_mark =
            end < stream->n_rows || (flight->record->marks_every_launch && stream->suspects == 1);
        found.has_any = true;
        if (!found.is_certain && stream->at_ns[stream->finished] < collective_ns) {
            found.stream = stream;
            found.is_certain = ends_at_mark && stream->at_ns[end - 1] < collective_ns;
        }
    }
    return found;
}
