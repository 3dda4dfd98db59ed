#include "daemon/model/session.h"

#include <stdlib.h>
#include <string.h>
#include <uthash.h>

#include "daemon/model/compile_workers.h"
#include "daemon/model/variant_match.h"
#include "proto/base/system.h"
#include "proto/env/launchers.h"
#include "proto/env/option_lists.h"
#include "proto/problems.h"

enum { SHARING_PROCESSES_MIN = 4 };

static int latest_first(const void *left, const void *right)
{
    const session_t *a = left;
    const session_t *b = right;
    if (a->stored->started_unix_ns != b->stored->started_unix_ns) {
        return a->stored->started_unix_ns > b->stored->started_unix_ns ? -1 : 1;
    }
    return a->number > b->number ? -1 : 1;
}

session_t *sessions_list(const reader_t *reader, number_t owner, number_t newest, size_t *count)
{
    buffer_t found = {0};
    variant_cache_t *variants = variant_cache_new(reader->arena);
    scan_t scan = scan_kind(WHOLE_STORE, FACT_SESSION);
    const Track__StoredSession *stored;
    while ((stored = store_read_next(reader->transaction, &scan, reader->arena)) &&
           (!newest.known || scan.key.number <= (uint64_t)newest.value)) {
        session_t session = {.number = scan.key.number, .stored = stored, .variants = variants};
        if ((!owner.known || stored->owner == owner.value) && stored->n_labels > 0) {
            buffer_append(&found, &session, sizeof session);
        }
    }
    *count = BUFFER_COUNT(&found, session_t);
    session_t *sessions = arena_adopt(reader->arena, &found);
    qsort(sessions, *count, sizeof *sessions, latest_first);
    return sessions;
}

static bool has_ended_as(const process_t *process, Track__Ending__How how)
{
    return process->progress->ending && process->progress->ending->how == how;
}

static bool has_exited(const process_t *process)
{
    return has_ended_as(process, TRACK__ENDING__HOW__EXITED) ||
           has_ended_as(process, TRACK__ENDING__HOW__SIGNALLED);
}

size_t connected_position(const buffer_t *connected, const connected_t *wanted)
{
    size_t at = 0;
    for (size_t end = BUFFER_COUNT(connected, connected_t); at < end;) {
        size_t middle = (at + end) / 2;
        if (memcmp(&BUFFER_ITEMS(connected, connected_t)[middle], wanted, sizeof *wanted) < 0) {
            at = middle + 1;
        } else {
            end = middle;
        }
    }
    return at;
}

/* A process in a container is known by its connection, and one that has none by its pid. */
static bool is_alive(const reader_t *reader, uid_t owner, const process_t *process)
{
    if (has_exited(process)) {
        return false;
    }
    const buffer_t *connected = &reader->state->connected;
    connected_t own = {.owner = owner};
    memcpy(own.id, process->facts->id.data, PROCESS_ID_SIZE);
    size_t at = connected_position(connected, &own);
    if (at < BUFFER_COUNT(connected, connected_t) &&
        memcmp(&BUFFER_ITEMS(connected, connected_t)[at], &own, sizeof own) == 0) {
        return true;
    }
    char incarnation[INCARNATION_SIZE];
    return process->facts->incarnation &&
           process_incarnation((pid_t)process->facts->pid, incarnation) &&
           strcmp(incarnation, process->facts->incarnation) == 0;
}

static int by_number(const void *left, const void *right)
{
    return ((const process_t *)left)->number < ((const process_t *)right)->number ? -1 : 1;
}

static session_state_t state_of_process(const process_t *process)
{
    if (process->alive) {
        return SESSION_RUNNING;
    }
    return process->progress->launches > 0 && !has_exited(process) &&
                   !has_ended_as(process, TRACK__ENDING__HOW__EXEC)
               ? SESSION_CUT
               : SESSION_ENDED;
}

static session_state_t state_of(const session_t *session)
{
    session_state_t state = SESSION_ENDED;
    for (size_t i = 0; i < session->process_count && state != SESSION_RUNNING; i++) {
        session_state_t own = state_of_process(&session->processes[i]);
        state = own == SESSION_ENDED ? state : own;
    }
    return state;
}

bool session_has_member(const reader_t *reader, const session_t *session, const char *id)
{
    member_id_t parts;
    if (!member_id_parse(id, &parts) ||
        strncmp(session->stored->id, parts.rendezvous, strlen(parts.rendezvous)) != 0) {
        return false;
    }
    scan_t scan = scan_kind(session->number, FACT_PROCESS);
    while (store_next(reader->transaction, &scan)) {
        if (memmem(scan.value.data, scan.value.len, id, strlen(id))) {
            return true;
        }
    }
    return false;
}

/* Both the records and the processes are in the order of numbers. */
static void apply_late_ranks(const reader_t *reader, session_t *session)
{
    process_t *process = session->processes;
    const process_t *end = process + session->process_count;
    scan_t scan = scan_kind(session->number, FACT_LATE_RANK);
    const Track__LateRank *late;
    while ((late = store_read_next(reader->transaction, &scan, reader->arena))) {
        while (process < end && process->number < scan.key.process) {
            process++;
        }
        if (process < end && process->number == scan.key.process) {
            process->rank = KNOWN(late->rank);
            process->ranks = late->ranks;
        }
    }
}

static bool is_runner(const process_t *process)
{
    return process->facts->role == TRACK__PROCESS__ROLE__RUNNER;
}

static void mark_nested_runners(session_t *session, arena_t *arena)
{
    typedef struct {
        UT_hash_handle hh;
        char name[ANCESTOR_SIZE];
    } leader_t;
    leader_t *leaders = NULL;
    process_t *end = session->processes + session->process_count;
    for (const process_t *process = session->processes; process < end; process++) {
        if (is_runner(process) || process->facts->made_session) {
            leader_t *leader = ARENA_ARRAY(arena, leader_t, 1);
            process_name_as_ancestor(process->facts->pid, process->facts->incarnation,
                                     leader->name);
            HASH_ADD_STR(leaders, name, leader);
        }
    }
    for (process_t *process = session->processes; process < end; process++) {
        for (size_t i = 0; is_runner(process) && i < process->facts->n_ancestors; i++) {
            const leader_t *above;
            HASH_FIND_STR(leaders, process->facts->ancestors[i], above);
            process->is_nested_runner |= above != NULL;
        }
    }
    HASH_CLEAR(hh, leaders);
}

static span_t life_of(const session_t *session)
{
    int64_t first = slot_of((int64_t)session->stored->started_unix_ns);
    span_t life = {first, first + 1};
    for (size_t i = 0; i < session->process_count; i++) {
        life = spans_join(
            life, span_of_process(session->processes[i].facts, session->processes[i].progress));
    }
    return life;
}

void session_load_processes(const reader_t *reader, session_t *session)
{
    if (session->processes) {
        return;
    }
    buffer_t found = {0};
    binaries_t **binaries = ARENA_ARRAY(reader->arena, binaries_t *, 1);
    scan_t scan = scan_kind(session->number, FACT_PROGRESS);
    const Track__StoredProgress *progress;
    while ((progress = store_read_next(reader->transaction, &scan, reader->arena))) {
        fact_key_t key = {session->number, FACT_PROCESS, progress->number, 0};
        process_t process = {.session = session->number,
                             .number = progress->number,
                             .facts = store_read(reader->transaction, key, reader->arena),
                             .progress = progress,
                             .binaries = binaries};
        if (process.facts) {
            const char *own_label = process.facts->label;
            process.label = own_label && own_label[0] ? own_label : session->stored->labels[0];
            process.rank = KNOWN_IF(process.facts->has_rank, process.facts->rank);
            process.ranks = process.facts->ranks;
            process.alive = is_alive(reader, session->stored->owner, &process);
            buffer_append(&found, &process, sizeof process);
        }
    }
    session->process_count = BUFFER_COUNT(&found, process_t);
    session->processes = arena_adopt(reader->arena, &found);
    qsort(session->processes, session->process_count, sizeof(process_t), by_number);
    apply_late_ranks(reader, session);
    mark_nested_runners(session, reader->arena);
    workers_assign(session);
    for (size_t i = 0;
         session->process_count >= SHARING_PROCESSES_MIN && i < session->process_count; i++) {
        session->processes[i].variants = session->variants;
    }
    session->state = state_of(session);
    session->life = life_of(session);
}

static const char *const STATE_NAMES[] = {"running", "ended", "cut"};

const char *session_state_name(const session_t *session)
{
    return STATE_NAMES[session->state];
}

const char *process_state_name(const process_t *process)
{
    return STATE_NAMES[state_of_process(process)];
}

static int restarts_before(const process_t *runner)
{
    const Track__Process *facts = runner->facts;
    const char *text = pairs_find(facts->environment, facts->n_environment, RESTARTS_VARIABLE);
    uint64_t restarts = 0;
    return text && parse_unsigned(text, INT16_MAX, &restarts) ? (int)restarts : 0;
}

/* How well a process's exit status stands for the session's; 0 is not at all. */
static int authority_of(const process_t *process)
{
    if (is_runner(process)) {
        return process->is_nested_runner ? 0 : 3 + restarts_before(process);
    }
    if (process->facts->made_session) {
        return 2;
    }
    return process->has_recorded_parent ? 0 : 1;
}

number_t session_exit_status(const session_t *session)
{
    number_t status = {0};
    int best = 0;
    for (size_t i = 0; i < session->process_count && session->state != SESSION_RUNNING; i++) {
        const process_t *process = &session->processes[i];
        const Track__Ending *ending = process->progress->ending;
        int authority = authority_of(process);
        if (authority == 0 || authority < best || has_ended_as(process, TRACK__ENDING__HOW__EXEC)) {
            continue;
        }
        /* Among equals a failure wins, and then not knowing. */
        number_t own = KNOWN_IF(has_exited(process) && ending->has_status, ending->status);
        if (authority > best || (status.value == 0 && (!own.known || own.value != 0))) {
            status = own;
        }
        best = authority;
    }
    return status;
}

bool session_ended_well(const session_t *session)
{
    return session->state == SESSION_ENDED && session_exit_status(session).value == 0;
}

bool session_is_filtered(const reader_t *reader, const session_t *session)
{
    bool is_filtered = false;
    arena_t scratch;
    arena_init(&scratch);
    for (size_t i = 0; i < session->process_count && !is_filtered; i++, arena_clear(&scratch)) {
        fact_key_t key = {session->number, FACT_FLIGHT, session->processes[i].number, 1};
        const Track__Flight *flight = store_read(reader->transaction, key, &scratch);
        is_filtered = flight && flight->is_filtered;
    }
    arena_free(&scratch);
    return is_filtered;
}

Track__StoredProgress session_problems(const session_t *session, arena_t *arena)
{
    Track__StoredProgress sum = TRACK__STORED_PROGRESS__INIT;
    for (size_t i = 0; i < session->process_count; i++) {
        const Track__StoredProgress *progress = session->processes[i].progress;
        for (size_t j = 0; j < progress->n_problems; j++) {
            const Track__Problem *problem = progress->problems[j];
            size_t at = 0;
            while (at < sum.n_problems && strcmp(sum.problems[at]->kind, problem->kind) != 0) {
                at++;
            }
            if (at < sum.n_problems) {
                sum.problems[at]->count += problem->count;
            } else {
                ARENA_APPEND(arena, &sum, problems, arena_copy(arena, problem, sizeof *problem));
            }
        }
    }
    return sum;
}

uint64_t session_dropped(const session_t *session)
{
    uint64_t dropped = 0;
    for (size_t i = 0; i < session->process_count; i++) {
        const Track__StoredProgress *progress = session->processes[i].progress;
        for (size_t j = 0; j < progress->n_problems; j++) {
            const Track__Problem *problem = progress->problems[j];
            if (strcmp(problem->kind, problem_name(PROBLEM_LAUNCHES_DROPPED)) == 0 ||
                strcmp(problem->kind, problem_name(PROBLEM_EVENTS_DROPPED)) == 0) {
                dropped += problem->count;
            }
        }
    }
    return dropped;
}

uint64_t session_missing_batches(const session_t *session)
{
    uint64_t missing = 0;
    for (size_t i = 0; i < session->process_count; i++) {
        const Track__StoredProgress *progress = session->processes[i].progress;
        for (size_t at = 0; at + 1 < progress->n_batch_ranges; at += 2) {
            missing += progress->batch_ranges[at] - (at ? progress->batch_ranges[at - 1] : 0) - 1;
        }
    }
    return missing;
}

const char *process_id_text(const process_t *process, arena_t *arena)
{
    char *text = arena_alloc(arena, 2 * PROCESS_ID_SIZE + 1);
    hex_encode(text, process->facts->id.data, PROCESS_ID_SIZE);
    return text;
}

int64_t process_unix_ns(const process_t *process, uint64_t monotonic_ns)
{
    const Track__ClockAnchor *anchor = process->facts->clock;
    return (int64_t)(anchor->unix_ns + (monotonic_ns - anchor->monotonic_ns));
}
