#include "daemon/model/flight/findings.h"

#include <inttypes.h>
#include <string.h>

#include "daemon/model/flight/phrases.h"
#include "daemon/model/flight/work_ahead.h"

enum { LINES_PER_TOPIC = 4, RANGES_NAMED = 8 };

/* Ranks or pids, added in order, as "0-3,5". */
typedef struct {
    struct {
        int64_t first;
        int64_t last;
    } ranges[RANGES_NAMED];
    size_t range_count;
    size_t count;
    size_t unnamed;
    int64_t latest;
    bool are_pids;
} names_t;

/* The members of which the same is to be said. */
typedef struct {
    const char *key;
    const member_t *first;
    names_t ranks; /* none if they have no rank */
    names_t pids;  /* none if their ranks name them */
    int64_t longest_ns;
} line_t;

typedef struct {
    line_t lines[LINES_PER_TOPIC];
    size_t count;
    size_t left_out;
} topic_t;

typedef struct {
    const hang_t *hang;
    arena_t *arena;
    topic_t errors;
    topic_t odd;
    topic_t stuck;
    topic_t counts; /* of collectives */
    bool lacks_marks;
    bool lacks_node;
    bool is_filtered;
    bool has_stall_over;
    buffer_t findings;
} report_t;

static void names_add(names_t *names, int64_t number)
{
    if (names->count > 0 && !names->are_pids && names->latest == number) {
        return; /* another process of the same rank */
    }
    size_t count = names->range_count;
    names->count++;
    names->latest = number;
    if (count > 0 && !names->are_pids && names->ranges[count - 1].last + 1 == number) {
        names->ranges[count - 1].last = number;
    } else if (count < RANGES_NAMED) {
        names->ranges[count].first = names->ranges[count].last = number;
        names->range_count++;
    } else {
        names->unnamed++;
    }
}

static const char *names_text(const names_t *names, arena_t *arena)
{
    buffer_t text = {0};
    buffer_printf(&text, "%s%s ", names->are_pids ? "pid" : "rank", names->count > 1 ? "s" : "");
    for (size_t i = 0; i < names->range_count; i++) {
        buffer_printf(&text, "%s%" PRId64, i ? "," : "", names->ranges[i].first);
        if (names->ranges[i].last != names->ranges[i].first) {
            buffer_printf(&text, "-%" PRId64, names->ranges[i].last);
        }
    }
    if (names->unnamed > 0) {
        buffer_printf(&text, " and %zu more", names->unnamed);
    }
    return arena_adopt(arena, &text);
}

/* Such as "ranks 0-3", "pid 71" or "pid 71 of rank 2". */
static const char *subject_of(const line_t *line, arena_t *arena)
{
    if (line->pids.count > 0 && line->ranks.count > 0) {
        return arena_printf(arena, "%s of %s", names_text(&line->pids, arena),
                            names_text(&line->ranks, arena));
    }
    return names_text(line->pids.count > 0 ? &line->pids : &line->ranks, arena);
}

static bool are_named_alike(const member_t *a, const member_t *b)
{
    return a->is_named_by_pid == b->is_named_by_pid &&
           a->flight.process->rank.known == b->flight.process->rank.known;
}

static void add_to_topic(topic_t *topic, const member_t *member, const char *key, int64_t age_ns)
{
    const process_t *process = member->flight.process;
    size_t at = 0;
    while (at < topic->count && (!are_named_alike(topic->lines[at].first, member) ||
                                 strcmp(topic->lines[at].key, key) != 0)) {
        at++;
    }
    if (at == LINES_PER_TOPIC) {
        topic->left_out++;
        return;
    }
    line_t *line = &topic->lines[at];
    if (at == topic->count) {
        *line = (line_t){.key = key, .first = member, .pids.are_pids = true};
        topic->count++;
    }
    if (member->is_named_by_pid) {
        names_add(&line->pids, process->facts->pid);
    }
    if (process->rank.known) {
        names_add(&line->ranks, process->rank.value);
    }
    line->longest_ns = age_ns > line->longest_ns ? age_ns : line->longest_ns;
}

static const char *suspects_of(report_t *report, const flight_t *flight,
                               const Track__StreamState *stream)
{
    const reader_t *reader = report->hang->reader;
    definitions_t definitions;
    definitions_open(&definitions, reader, flight->process);
    bool is_whole_graph = !stream->has_node_row &&
                          flight_row(&definitions, stream->rows[stream->finished]).kind->is_replay;
    definitions_close(&definitions);
    bool is_marked = flight->record->marks_every_launch;
    report->lacks_marks |= !is_marked && (stream->suspects > 1 || is_whole_graph);
    report->lacks_node |= is_marked && is_whole_graph;
    report->is_filtered |= flight->record->is_filtered;
    return phrase_suspects(reader, flight, stream, report->arena);
}

static const char *describe_error(report_t *report, const flight_t *flight)
{
    const Track__DriverError *error = flight->record->error;
    buffer_t text = {0};
    buffer_append_text(&text, error->name);
    if (error->meaning) {
        buffer_printf(&text, " (%s)", error->meaning);
    }
    size_t streams = 0;
    uint64_t launches = 0;
    const char *suspects = NULL;
    for (size_t i = 0; i < flight->record->n_streams; i++) {
        const Track__StreamState *stream = flight->record->streams[i];
        if (stream->suspects > 0 && stream_has_failed(flight, stream)) {
            streams++;
            launches += stream->suspects + stream->suspects_left_out;
            suspects = suspects_of(report, flight, stream);
        }
    }
    if (streams > 1) {
        buffer_printf(&text, " in one of %" PRIu64 " launches on %zu streams", launches, streams);
    } else if (streams == 1) {
        buffer_printf(&text, " in %s", suspects);
    } else {
        report->is_filtered |= flight->record->is_filtered;
        buffer_append_text(&text, ", though every recorded launch had finished");
    }
    if (error->call) {
        buffer_printf(&text, "; %s returned it", error->call);
    }
    return arena_adopt(report->arena, &text);
}

static void add_member(report_t *report, const member_t *member, bool is_wanted, bool has_odd)
{
    const flight_t *flight = &member->flight;
    if (member->odd_reason) {
        add_to_topic(&report->odd, member, member->odd_reason, 0);
    }
    if (member_takes_part(member) && flight->has_record) {
        add_to_topic(&report->counts, member,
                     arena_printf(report->arena, "%" PRIu64, flight->record->collectives), 0);
    }
    if (is_wanted && flight->record->error) {
        add_to_topic(&report->errors, member, describe_error(report, flight), 0);
    }
    const flight_t *stall = &member->stall;
    if (is_wanted && member->held_up && (has_odd || stream_is_stuck(stall, member->held_up))) {
        add_to_topic(&report->stuck, member, suspects_of(report, stall, member->held_up),
                     flight_age_ns(stall, member->held_up->progress_ns));
        report->has_stall_over |= member->is_stall_over;
        report->lacks_marks |= !stall->record->marks_every_launch && member_is_waiting(member) &&
                               work_ahead_of_collective(stall).has_any;
    }
}

static void say(report_t *report, const char *topic, const char *text)
{
    flight_finding_t finding = {topic, text};
    buffer_append(&report->findings, &finding, sizeof finding);
}

static void say_left_out(report_t *report, const topic_t *topic, const char *name,
                         const char *which)
{
    if (topic->left_out > 0) {
        say(report, name, arena_printf(report->arena, "and %zu more %s", topic->left_out, which));
    }
}

static void say_errors(report_t *report)
{
    arena_t *arena = report->arena;
    for (size_t i = 0; i < report->errors.count; i++) {
        const line_t *line = &report->errors.lines[i];
        say(report, "error", arena_printf(arena, "%s: %s", subject_of(line, arena), line->key));
    }
    say_left_out(report, &report->errors, "error", "with an error");
}

static void say_odd(report_t *report)
{
    arena_t *arena = report->arena;
    for (size_t i = 0; i < report->odd.count; i++) {
        const line_t *line = &report->odd.lines[i];
        bool is_one = line->pids.count <= 1 && line->ranks.count <= 1;
        say(report, "odd",
            arena_printf(
                arena, is_one ? "%s is the odd one out: it %s" : "%s are the odd ones out: each %s",
                subject_of(line, arena), line->key));
    }
    say_left_out(report, &report->odd, "odd", "that the others may be waiting for");
    names_t absent = {0};
    for (size_t i = 0; i < report->hang->absent_count; i++) {
        names_add(&absent, report->hang->absent_ranks[i]);
    }
    if (absent.count > 0 && report->stuck.count > 0) {
        say(report, "odd",
            arena_printf(arena, "nothing is recorded here of %s", names_text(&absent, arena)));
    }
}

static void say_stuck(report_t *report)
{
    arena_t *arena = report->arena;
    for (size_t i = 0; i < report->stuck.count; i++) {
        const line_t *line = &report->stuck.lines[i];
        bool is_now = line->first->flight.is_connected;
        say(report, "stuck",
            arena_printf(
                arena, "%s: a stream %s made no progress for %s%s, in %s", subject_of(line, arena),
                is_now ? "has" : "had", phrase_duration(line->longest_ns, arena),
                is_now || line->first->is_stall_over ? "" : " at the last record", line->key));
    }
    say_left_out(report, &report->stuck, "stuck", "with a stream that makes no progress");
}

/* Where no rank stands out, the reader may still know which number is right. */
static void say_counts(report_t *report)
{
    const topic_t *counts = &report->counts;
    bool differ = false;
    for (size_t i = 1; i < counts->count; i++) {
        differ |= strcmp(counts->lines[i].key, counts->lines[0].key) != 0;
    }
    if (!differ) {
        return;
    }
    buffer_t text = {0};
    buffer_append_text(&text, "the numbers of collectives differ:");
    for (size_t i = 0; i < counts->count; i++) {
        buffer_printf(&text, "%s %s in %s", i ? ";" : "", counts->lines[i].key,
                      subject_of(&counts->lines[i], report->arena));
    }
    if (counts->left_out > 0) {
        buffer_printf(&text, "; others in %zu more", counts->left_out);
    }
    say(report, "odd", arena_adopt(report->arena, &text));
}

static void say_advice(report_t *report, bool has_odd)
{
    if (report->has_stall_over) {
        say(report, "advice",
            "hint: that wait ended and no collective followed, as when a watchdog aborts the "
            "communicator");
    }
    if (report->lacks_marks && (report->errors.count > 0 || !has_odd)) {
        say(report, "advice", "hint: to name the kernel, run it again with --capture progress");
    }
    if (report->lacks_node) {
        say(report, "advice",
            "hint: a graph's node is named only where its kernels can be timed, and never in its "
            "first "
            "two replays; run those kernels without the graph");
    }
    if (report->is_filtered) {
        say(report, "advice",
            "hint: the job ran with --kernel, so the cause may be a kernel that was not recorded");
    }
}

flight_finding_t *flight_findings(const hang_t *hang, const bool *is_wanted, size_t *count)
{
    report_t report = {.hang = hang, .arena = hang->reader->arena};
    bool has_odd = false;
    for (size_t i = 0; i < hang->session->process_count; i++) {
        has_odd |= hang->members[i].odd_cause != NULL;
    }
    for (size_t i = 0; i < hang->session->process_count; i++) {
        const member_t *member = hang->by_rank[i];
        add_member(&report, member, !is_wanted || is_wanted[member - hang->members], has_odd);
    }
    say_errors(&report);
    say_odd(&report);
    if (!has_odd && hang->waiting > 0 && report.stuck.count > 0) {
        say_counts(&report);
    }
    say_stuck(&report);
    say_advice(&report, has_odd);
    *count = BUFFER_COUNT(&report.findings, flight_finding_t);
    return arena_adopt(report.arena, &report.findings);
}
