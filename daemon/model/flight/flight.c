#include "daemon/model/flight/flight.h"

#include <string.h>

#include "proto/base/system.h"

/* All that a shim lists. A record with more must not make a query quadratic. */
enum { BLOCKED_READ = 64 };

enum { PRESENT_RECORD = 1, LAST_WAIT_RECORD = 2 };

static const Track__Flight EMPTY = TRACK__FLIGHT__INIT;

static const uint64_t STUCK_AFTER_NS = NS_PER_S;

/* A launcher kills the other ranks about a second after the first has died. */
static const uint64_t HELD_UP_AFTER_NS = 200 * NS_PER_MS;

static uint64_t elapsed_ns(uint64_t from_ns, uint64_t to_ns)
{
    return to_ns > from_ns ? to_ns - from_ns : 0;
}

static bool is_connected(const reader_t *reader, const process_t *process)
{
    fact_key_t key = {WHOLE_STORE, FACT_SESSION, 0, process->session};
    const Track__StoredSession *session = store_read(reader->transaction, key, reader->arena);
    if (!session) {
        return false;
    }
    const buffer_t *connected = &reader->state->connected;
    connected_t own = {.owner = session->owner};
    memcpy(own.id, process->facts->id.data, PROCESS_ID_SIZE);
    size_t at = connected_position(connected, &own);
    return at < BUFFER_COUNT(connected, connected_t) &&
           memcmp(&BUFFER_ITEMS(connected, connected_t)[at], &own, sizeof own) == 0;
}

static const Track__Flight *read_record(const reader_t *reader, const process_t *process,
                                        arena_t *arena)
{
    fact_key_t key = {process->session, FACT_FLIGHT, process->number, PRESENT_RECORD};
    return store_read(reader->transaction, key, arena);
}

flight_t flight_read(const reader_t *reader, const process_t *process)
{
    const Track__Flight *record = read_record(reader, process, reader->arena);
    flight_t flight = {.process = process,
                       .record = record ? record : &EMPTY,
                       .has_record = record != NULL,
                       .is_connected = process->alive && is_connected(reader, process)};
    const Track__ClockAnchor *last = process->progress->last_clock;
    last = last ? last : process->facts->clock;
    flight.now_ns =
        last->monotonic_ns + (flight.is_connected ? elapsed_ns(last->unix_ns, unix_ns()) : 0);
    /* The error names the calling thread's device, which need not be the stream's. */
    const Track__DriverError *error = flight.record->error;
    for (size_t i = 0; error && error->has_device && i < flight.record->n_streams; i++) {
        const Track__StreamState *stream = flight.record->streams[i];
        flight.knows_failed_device |= stream->device == error->device && stream->suspects > 0;
    }
    return flight;
}

flight_t flight_read_last_wait(const reader_t *reader, const process_t *process)
{
    fact_key_t key = {process->session, FACT_FLIGHT, process->number, LAST_WAIT_RECORD};
    const Track__Flight *record = store_read(reader->transaction, key, reader->arena);
    return (flight_t){.process = process,
                      .record = record ? record : &EMPTY,
                      .has_record = record != NULL,
                      .now_ns = record ? record->at_ns : 0};
}

int64_t flight_age_ns(const flight_t *flight, uint64_t then_ns)
{
    return (int64_t)(elapsed_ns(then_ns, flight->now_ns) & INT64_MAX);
}

bool stream_has_failed(const flight_t *flight, const Track__StreamState *stream)
{
    const Track__DriverError *error = flight->record->error;
    return error && (!flight->knows_failed_device || stream->device == error->device);
}

/* Nobody else can ask about a thread's own stream. But that thread must be waiting for something.
 */
static bool is_awaited_alone(const Track__Flight *record, const Track__StreamState *stream)
{
    bool is_awaited = false;
    for (size_t i = 0; stream->has_thread && i < record->n_blocked && i < BLOCKED_READ; i++) {
        is_awaited |= record->blocked[i]->thread == stream->thread &&
                      elapsed_ns(record->blocked[i]->since_ns, record->at_ns) >= STUCK_AFTER_NS;
    }
    /* The busy ones are listed first. */
    return is_awaited && !record->streams[0]->is_busy;
}

static bool has_stood_for(const flight_t *flight, const Track__StreamState *stream, uint64_t ns)
{
    const Track__Flight *record = flight->record;
    return !record->error && stream->suspects > 0 &&
           elapsed_ns(stream->progress_ns, record->at_ns) >= ns &&
           (stream->is_busy || is_awaited_alone(record, stream));
}

bool stream_is_stuck(const flight_t *flight, const Track__StreamState *stream)
{
    return has_stood_for(flight, stream, STUCK_AFTER_NS);
}

bool stream_is_held_up(const flight_t *flight, const Track__StreamState *stream)
{
    const process_t *process = flight->process;
    bool was_killed = !process->alive && !process->progress->ending;
    return has_stood_for(flight, stream,
                         was_killed && stream->has_collective_row ? HELD_UP_AFTER_NS
                                                                  : STUCK_AFTER_NS);
}

const Track__StreamState *flight_held_up_stream(const flight_t *flight)
{
    const Track__StreamState *best = NULL;
    for (size_t i = 0; i < flight->record->n_streams; i++) {
        const Track__StreamState *stream = flight->record->streams[i];
        if (stream_is_held_up(flight, stream) &&
            (!best || (stream->has_collective_row != best->has_collective_row
                           ? stream->has_collective_row
                           : stream->progress_ns < best->progress_ns))) {
            best = stream;
        }
    }
    return best;
}

launch_row_t flight_row(definitions_t *definitions, uint32_t number)
{
    static const Track__StoredRow NOT_ARRIVED = TRACK__STORED_ROW__INIT;
    const process_t *process = definitions->process;
    fact_key_t key = {process->session, FACT_ROW, process->number, number};
    const Track__StoredRow *stored =
        store_read(definitions->reader->transaction, key, &definitions->arena);
    launch_row_t row = {.stored = stored ? stored : &NOT_ARRIVED, .number = number};
    launch_row_resolve(definitions, &row);
    return row;
}

const char *session_error_name(const reader_t *reader, const session_t *session, arena_t *arena)
{
    const char *name = NULL;
    int64_t first_unix_ns = INT64_MAX;
    arena_t scratch;
    arena_init(&scratch);
    for (size_t i = 0; i < session->process_count; i++, arena_clear(&scratch)) {
        const process_t *process = &session->processes[i];
        const Track__Flight *record = read_record(reader, process, &scratch);
        if (record && record->error &&
            process_unix_ns(process, record->error->at_ns) < first_unix_ns) {
            first_unix_ns = process_unix_ns(process, record->error->at_ns);
            name = arena_text(arena, record->error->name);
        }
    }
    arena_free(&scratch);
    return name;
}
