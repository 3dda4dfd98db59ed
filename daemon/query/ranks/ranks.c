/* trackctl ranks: how the ranks of a session differ. Each row is in one of four sections. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/model/flight/findings.h"
#include "daemon/model/flight/phrases.h"
#include "daemon/model/json.h"
#include "daemon/model/totals.h"
#include "daemon/query/ranks/requests.h"
#include "daemon/query/ranks/skew.h"
#include "daemon/query/ranks/spread.h"

enum { MISSING_LISTED_MAX = 1024 };

/* All zeros is a row of which nothing is known. */
typedef struct {
    section_t section;
    const subject_t *subject;
    share_t share;
    party_t party;
    size_t ranks;
    skew_t skew;
    lateness_t lateness;
    const char *late_on;
    const char *winners;
    const member_t *member;
    const char *stuck_in;
} finding_t;

static void add_skew_cells(const skew_t *skew, answer_t *answer)
{
    bool is_known = skew->median_ns.known;
    party_t slowest = skew->slowest ? *skew->slowest : (party_t){0};
    int64_t excess_ns = llabs(skew->slowest_ns.value - skew->median_ns.value);
    double percent_per_ns = is_known ? 100 / (double)skew->median_ns.value : NAN;
    answer_ordinal(answer, "slowest_rank", slowest.rank);
    answer_duration(answer, "slowest_ns", skew->slowest_ns);
    answer_duration(answer, "median_ns", skew->median_ns);
    answer_percent(answer, "skew_percent", (double)excess_ns * percent_per_ns);
    answer_duration(answer, "excess_ns", KNOWN_IF(is_known, excess_ns));
    answer_percent(answer, "noise_percent", skew->noise_ns * percent_per_ns);
    answer_flag(answer, "within_noise", KNOWN_IF(is_known, !skew->slowest));
    answer_ordinal(answer, "slowest_pid", slowest.pid);
}

static void add_lateness_cells(const finding_t *finding, answer_t *answer)
{
    const lateness_t *lateness = &finding->lateness;
    answer_text(answer, "late_on", finding->late_on);
    answer_duration(answer, "late_ns", known_duration(lateness->each_ns));
    answer_integer(answer, "late_times", KNOWN_IF(lateness->kernel, lateness->times));
    answer_percent(answer, "late_percent", lateness->kernel ? 100 * lateness->share : NAN);
    answer_text(answer, "late_kernel", lateness->kernel);
}

static void add_hang_cells(const finding_t *finding, answer_t *answer)
{
    const member_t *member = finding->member;
    answer_integer(
        answer, "collectives",
        KNOWN_IF(member && member->flight.has_record, member->flight.record->collectives));
    answer_duration(answer, "no_progress_ns",
                    KNOWN_IF(member && finding->stuck_in,
                             flight_age_ns(&member->stall, member->held_up->progress_ns)));
    answer_text(answer, "stuck_in", finding->stuck_in);
    answer_text(answer, "odd", member ? member->odd_cause : NULL);
    answer_text(answer, "odd_reason", member ? member->odd_reason : NULL);
}

static void add_cells(const finding_t *finding, answer_t *answer)
{
    static const char *const NAMES[SECTIONS] = {"rank", "kernel", "duplicate", "winner"};
    section_t section = finding->section;
    const subject_t *subject = finding->subject;
    const share_t *share = &finding->share;
    bool is_there = section == SECTION_RANK && share->state && strcmp(share->state, "missing") != 0;
    answer_text(answer, "section", NAMES[section]);
    answer_text(answer, "session", subject->job ? subject->job->session->stored->id : NULL);
    answer_ordinal(answer, "rank", finding->party.rank);
    answer_text(answer, "host", share->text);
    answer_text(answer, "state", share->state);
    answer_text(answer, "kernel", subject->kernel);
    answer_text(answer, "variant", subject->variant);
    answer_json(answer, "constexprs", section == SECTION_DUPLICATE ? subject->json : NULL);
    answer_json(answer, "key", section == SECTION_WINNER ? subject->json : NULL);
    answer_json(answer, "winners", finding->winners);
    answer_integer(answer, "ranks", KNOWN_IF(section != SECTION_RANK, finding->ranks));
    answer_integer(answer, "launches",
                   KNOWN_IF(is_there || section == SECTION_KERNEL, share->launches));
    answer_duration(answer, "device_total_ns", share->device_ns);
    answer_duration(answer, "waiting_total_ns", share->waiting_ns);
    answer_integer(answer, "compiles",
                   KNOWN_IF(is_there || section == SECTION_DUPLICATE, share->compiles));
    answer_duration(answer, "compile_ns", share->compile_ns);
    add_skew_cells(&finding->skew, answer);
    answer_ordinal(answer, "pid", finding->party.pid);
    add_lateness_cells(finding, answer);
    add_hang_cells(finding, answer);
}

static void add_row(finding_t finding, answer_t *answer)
{
    add_cells(&finding, answer);
    answer_end_row(answer);
}

/* As the launcher stated it, or as far as the highest rank that was seen. */
static int64_t expected_ranks(const session_t *session)
{
    int64_t ranks = 0;
    for (const process_t *process = session->processes;
         process < session->processes + session->process_count; process++) {
        int64_t stated = process->rank.known ? process->rank.value + 1 : 0;
        stated = process->ranks > stated ? process->ranks : stated;
        ranks = stated > ranks ? stated : ranks;
    }
    return ranks;
}

static void note_processes(query_t *query, const job_t *job)
{
    const char *id = job->session->stored->id;
    const struct {
        size_t count;
        const char *which;
    } kinds[] = {{job->parties.without_rank, "have no rank"},
                 {job->parties.sharing_a_rank, "share a rank"}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (kinds[i].count > 0) {
            answer_note(&query->answer,
                        arena_printf(&query->arena,
                                     "session %s: processes that %s, and are compared by pid: %zu; "
                                     "to number them, set TRACK_RANK in each, at any time",
                                     id, kinds[i].which, kinds[i].count));
        }
    }
}

/* The median party's, or NAN. */
static double usual_device_ns(const subject_t *subject)
{
    buffer_t times = {0};
    FOR_EACH(share_t, share, &subject->shares) {
        if (share->device_ns.known) {
            BUFFER_PUSH(&times, double, (double)share->device_ns.value);
        }
    }
    require_memory(!times.failed);
    size_t count = BUFFER_COUNT(&times, double);
    double usual_ns =
        count > 1 ? nth_value(BUFFER_ITEMS(&times, double), count, (count - 1) / 2) : NAN;
    buffer_free(&times);
    return usual_ns;
}

/* A host that waits for a slow device launches late too. */
static const char *cause_of_lateness(const finding_t *finding, double usual_ns)
{
    const lateness_t *lateness = &finding->lateness;
    if (!lateness->kernel) {
        return NULL;
    }
    if (!finding->share.device_ns.known || isnan(usual_ns)) {
        return "host or device";
    }
    double excess_ns = (double)finding->share.device_ns.value - usual_ns;
    bool is_device = excess_ns > lateness->each_ns * (double)lateness->times / 2 &&
                     excess_ns > usual_ns * lateness->share / 2;
    return is_device ? "device" : "host";
}

/* Notes what has gone wrong, and returns each party's member. A flight record is of the present, so
 * it says nothing of a window. */
static const member_t **examine_hang(query_t *query, const job_t *job)
{
    arena_t *arena = &query->arena;
    const member_t **members = ARENA_ARRAY(arena, const member_t *, job->parties.count);
    if (query->selection->window) {
        return members;
    }
    hang_t hang = hang_examine(&query->reader, job->session);
    for (size_t i = 0; i < job->session->process_count; i++) {
        if (hang.members[i].is_current) {
            members[job->parties.of_process[i] - job->parties.all] = &hang.members[i];
        }
    }
    size_t count;
    const flight_finding_t *findings = flight_findings(&hang, NULL, &count);
    for (size_t i = 0; i < count; i++) {
        answer_note(&query->answer, arena_printf(arena, "session %s: %s", job->session->stored->id,
                                                 findings[i].text));
    }
    return members;
}

static const char *stuck_in(query_t *query, const member_t *member)
{
    return member && member->held_up && stream_is_stuck(&member->stall, member->held_up)
               ? phrase_suspects(&query->reader, &member->stall, member->held_up, &query->arena)
               : NULL;
}

/* Without the note, silence would read as "nobody is late". */
static const lateness_t *find_lateness(query_t *query, const job_t *job)
{
    late_parties_t found = lateness_find(&job->parties, job->times, &query->arena);
    if (found.is_unknown) {
        answer_note(
            &query->answer,
            arena_printf(&query->arena,
                         "session %s: cannot tell whether a rank is late, since the ranks "
                         "launched each kernel a different number of times; put the launches "
                         "that all ranks make under a label, and select it with --label",
                         job->session->stored->id));
    }
    return found.of_party;
}

static void report_ranks(query_t *query, const subject_t *subject)
{
    const job_t *job = subject->job;
    const lateness_t *lateness = find_lateness(query, job);
    double usual_ns = usual_device_ns(subject);
    const member_t **members = examine_hang(query, job);
    int64_t end = query->selection->has_rank ? 0 : expected_ranks(job->session);
    int64_t next = 0;
    int64_t listed = 0;
    int64_t missing = end;
    const share_t *shares = BUFFER_ITEMS(&subject->shares, share_t);
    size_t count = BUFFER_COUNT(&subject->shares, share_t);
    for (size_t i = 0; i <= count; i++) {
        number_t rank = i < count ? shares[i].party->rank : (number_t){0};
        int64_t until = rank.known && rank.value < end ? rank.value : end;
        for (; next < until && listed < MISSING_LISTED_MAX; next++, listed++) {
            add_row((finding_t){.subject = subject,
                                .share.state = "missing",
                                .party.rank = KNOWN(next)},
                    &query->answer);
        }
        if (rank.known && rank.value >= next) {
            next = rank.value + 1;
            missing--;
        }
        if (i < count) {
            finding_t finding = {.subject = subject,
                                 .share = shares[i],
                                 .party = *shares[i].party,
                                 .lateness = lateness[shares[i].party - job->parties.all]};
            finding.member = members[shares[i].party - job->parties.all];
            finding.stuck_in = stuck_in(query, finding.member);
            finding.late_on = cause_of_lateness(&finding, usual_ns);
            add_row(finding, &query->answer);
        }
    }
    if (listed > 0) {
        answer_note(&query->answer,
                    arena_printf(&query->arena,
                                 "session %s: ranks of which nothing was recorded: %lld of %lld",
                                 job->session->stored->id, (long long)missing, (long long)end));
    }
    note_processes(query, job);
}

static finding_t sum_shares(section_t section, const subject_t *subject)
{
    finding_t finding = {
        .section = section, .subject = subject, .ranks = BUFFER_COUNT(&subject->shares, share_t)};
    FOR_EACH(share_t, share, &subject->shares) {
        share_add(&finding.share, share);
    }
    return finding;
}

static void report_kernel(query_t *query, const subject_t *subject)
{
    finding_t finding = sum_shares(SECTION_KERNEL, subject);
    finding.skew = skew_of(subject, finding.share.waiting_ns.known);
    add_row(finding, &query->answer);
}

static void report_duplicate(query_t *query, const subject_t *subject)
{
    finding_t finding = sum_shares(SECTION_DUPLICATE, subject);
    if (finding.ranks > 1) {
        add_row(finding, &query->answer);
    }
}

static const char *name_of(const party_t *party, arena_t *arena)
{
    return party->pid.known ? arena_printf(arena, "pid %lld", (long long)party->pid.value)
                            : arena_printf(arena, "%lld", (long long)party->rank.value);
}

static void report_winners(query_t *query, const subject_t *subject)
{
    finding_t finding = sum_shares(SECTION_WINNER, subject);
    buffer_t winners = {0};
    bool differ = false;
    FOR_EACH(share_t, share, &subject->shares) {
        differ |= strcmp(share->text, BUFFER_ITEMS(&subject->shares, share_t)->text) != 0;
        json_begin_member(&winners, name_of(share->party, &query->arena));
        buffer_append_text(&winners, share->text);
    }
    finding.winners = json_end_object(&winners, &query->arena);
    if (differ) {
        add_row(finding, &query->answer);
    }
}

/* One process without a rank is no job to compare. */
static bool has_ranks(const survey_t *survey)
{
    for (const subject_t *each = survey->subjects[SECTION_RANK]; each; each = each->hh.next) {
        if (each->job->parties.count > 1 || each->job->parties.without_rank == 0) {
            return true;
        }
    }
    return false;
}

static void report_sections(query_t *query, const survey_t *survey)
{
    static void (*const REPORTS[SECTIONS])(query_t *, const subject_t *) = {
        report_ranks, report_kernel, report_duplicate, report_winners};
    answer_t *answer = &query->answer;
    for (section_t section = 0; section < SECTIONS; section++) {
        size_t first_row = answer_row_count(answer);
        for (const subject_t *each = survey->subjects[section]; each; each = each->hh.next) {
            REPORTS[section](query, each);
        }
        if (section == SECTION_KERNEL) {
            answer_sort_from(answer, first_row, "excess_ns", &query->failure);
            answer_sort_from(answer, first_row, "+within_noise", &query->failure);
        } else if (section != SECTION_RANK) {
            answer_sort_from(answer, first_row, "compile_ns", &query->failure);
        }
    }
}

bool answer_ranks(query_t *query)
{
    static const subject_t NO_SUBJECT;
    add_cells(&(finding_t){.subject = &NO_SUBJECT}, &query->answer);
    answer_end_columns(&query->answer);
    survey_t survey = {.query = query};
    bool answered =
        survey_ranks(&survey) &&
        (has_ranks(&survey) ||
         FAIL(&query->failure, "no process in that selection has a rank, and no session has two "
                               "to compare; run the job under torchrun, mpirun or srun, or set "
                               "TRACK_RANK"));
    if (answered) {
        report_sections(query, &survey);
    }
    survey_ranks_free(&survey);
    return answered;
}
