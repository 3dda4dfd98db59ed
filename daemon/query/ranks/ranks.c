/* trackctl ranks: how the ranks of a session differ. Each row is in one of four sections. */
#include <math.h>
#include <stdlib.h>
#include <uthash.h>

#include "daemon/model/json.h"
#include "daemon/model/totals.h"
#include "daemon/query/compiles/history.h"
#include "daemon/query/ranks/requests.h"

enum { MISSING_LISTED_MAX = 1024 };

typedef enum {
    SECTION_RANK,
    SECTION_KERNEL,
    SECTION_DUPLICATE,
    SECTION_WINNER,
    SECTIONS
} section_t;

/* What one rank has of one subject. */
typedef struct {
    int64_t rank;
    size_t place; /* among its subject's */
    uint64_t launches;
    uint64_t compiles;
    number_t device_ns;
    number_t waiting_ns;
    number_t compile_ns;
    const char *text; /* its host, or its winning config */
    const char *state;
} share_t;

/* A kernel, a variant, a tuning key, or the session itself. */
typedef struct {
    UT_hash_handle hh;
    const session_t *session;
    const char *kernel;
    const char *json; /* constexprs, or a key */
    const char *variant;
    buffer_t shares; /* a rank with several processes may have several, until merge_shares */
} subject_t;

typedef struct {
    query_t *query;
    subject_t *subjects[SECTIONS];
    buffer_t key;
} survey_t;

/* All zeros is a row of which nothing is known, but for the skew. */
typedef struct {
    section_t section;
    const subject_t *subject;
    share_t share;
    number_t rank;
    size_t ranks;
    number_t slowest_rank;
    number_t slowest_ns;
    number_t median_ns;
    double skew_percent;
    const char *winners;
} finding_t;

static share_t *share_of(survey_t *survey, section_t section, const walk_t *walk, subject_t like)
{
    arena_t *arena = &survey->query->arena;
    buffer_t *key = &survey->key;
    buffer_clear(key);
    buffer_append(key, &walk->session->number, sizeof walk->session->number);
    buffer_append_text(key, like.kernel ? like.kernel : "");
    buffer_append_text(key, "\n");
    buffer_append_text(key, like.variant ? like.variant : like.json ? like.json : "");
    subject_t *subject;
    HASH_FIND(hh, survey->subjects[section], key->data, key->length, subject);
    if (!subject) {
        subject = ARENA_ARRAY(arena, subject_t, 1);
        *subject = (subject_t){.session = walk->session,
                               .kernel = arena_text(arena, like.kernel),
                               .json = arena_text(arena, like.json),
                               .variant = arena_text(arena, like.variant)};
        const char *kept_key = arena_copy(arena, key->data, key->length);
        HASH_ADD_KEYPTR(hh, survey->subjects[section], kept_key, key->length, subject);
    }
    size_t count = BUFFER_COUNT(&subject->shares, share_t);
    if (count > 0 &&
        BUFFER_ITEMS(&subject->shares, share_t)[count - 1].rank == walk->process->rank.value) {
        return &BUFFER_ITEMS(&subject->shares, share_t)[count - 1];
    }
    share_t *share = buffer_extend(&subject->shares, sizeof *share);
    require_memory(share);
    *share = (share_t){.rank = walk->process->rank.value, .place = count};
    return share;
}

static void add_launches(survey_t *survey, walk_t *walk)
{
    scan_t scan = walk_scan_rows(walk);
    launch_row_t row;
    while (walk_next_row(walk, &scan, &row)) {
        for (section_t section = SECTION_RANK; section <= SECTION_KERNEL; section++) {
            bool by_kernel = section == SECTION_KERNEL;
            if (!by_kernel || !launch_row_is_overhead(&row)) {
                share_t *share =
                    share_of(survey, section, walk,
                             (subject_t){.kernel = by_kernel ? row.kernel->name : NULL});
                share->launches +=
                    by_kernel ? row.stored->launches : row_kernel_launches(row.stored);
                share->device_ns =
                    number_sum(share->device_ns,
                               by_kernel ? row_flat_time_ns(&row) : row_time_ns(&row, TIME_DEVICE));
                share->waiting_ns = number_sum(share->waiting_ns, row_time_ns(&row, TIME_WAITING));
            }
        }
    }
}

static void add_compiles(survey_t *survey, history_t *history)
{
    walk_t *walk = history->walk;
    FOR_EACH(entry_t, entry, &history->entries) {
        const Track__Variant *variant;
        if (!history_wants_entry(history, entry, &variant)) {
            continue;
        }
        share_t *whole = share_of(survey, SECTION_RANK, walk, (subject_t){0});
        whole->compiles += entry->is_compile;
        whole->compile_ns = number_sum(
            whole->compile_ns, number_sum(entry->compile_ns, loads_total_ns(&entry->loads)));
        if (variant && entry->is_compile && !entry->is_build &&
            strcmp(entry->status, "compiled") == 0) {
            share_t *share = share_of(
                survey, SECTION_DUPLICATE, walk,
                (subject_t){.kernel = variant->kernel,
                            .json = json_of_values(variant->constexprs, variant->n_constexprs,
                                                   &history->scratch),
                            .variant = variant->id});
            share->compiles++;
            share->compile_ns = number_sum(share->compile_ns, entry->compile_ns);
        }
    }
}

static void add_winners(survey_t *survey, history_t *history)
{
    FOR_EACH(Track__Tuning *, item, &history->tunings) {
        const Track__Tuning *tuning = *item;
        const Track__Trial *winner = tuning_winner(tuning);
        if (winner && history_wants_tuning(history, tuning)) {
            subject_t search = {.kernel = tuning->kernel,
                                .json =
                                    json_of_values(tuning->key, tuning->n_key, &history->scratch)};
            share_of(survey, SECTION_WINNER, history->walk, search)->text =
                json_of_values(winner->config, winner->n_config, &survey->query->arena);
        }
    }
}

static const char *worse_state(const char *earlier, const char *later)
{
    return !earlier || (later && strcmp(later, "ended") != 0) ? later : earlier;
}

static void add_process(walk_t *walk, void *context)
{
    survey_t *survey = context;
    history_t history;
    if (!walk->process->rank.known || !history_open(&history, walk)) {
        return;
    }
    share_t *whole = share_of(survey, SECTION_RANK, walk, (subject_t){0});
    whole->text = walk->process->facts->host;
    whole->state = worse_state(whole->state, process_state_name(walk->process));
    add_launches(survey, walk);
    add_compiles(survey, &history);
    add_winners(survey, &history);
    history_close(&history);
}

static void add_cells(const finding_t *finding, answer_t *answer)
{
    static const char *const NAMES[SECTIONS] = {"rank", "kernel", "duplicate", "winner"};
    section_t section = finding->section;
    const subject_t *subject = finding->subject;
    const share_t *share = &finding->share;
    bool is_there = section == SECTION_RANK && share->state && strcmp(share->state, "missing") != 0;
    answer_text(answer, "section", NAMES[section]);
    answer_text(answer, "session", subject->session ? subject->session->stored->id : NULL);
    answer_ordinal(answer, "rank", finding->rank);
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
    answer_ordinal(answer, "slowest_rank", finding->slowest_rank);
    answer_duration(answer, "slowest_ns", finding->slowest_ns);
    answer_duration(answer, "median_ns", finding->median_ns);
    answer_percent(answer, "skew_percent", finding->skew_percent);
    answer_duration(answer, "excess_ns",
                    KNOWN_IF(finding->median_ns.known,
                             llabs(finding->slowest_ns.value - finding->median_ns.value)));
}

static void add_row(finding_t finding, answer_t *answer)
{
    add_cells(&finding, answer);
    answer_end_row(answer);
}

static int by_rank(const void *left, const void *right)
{
    const share_t *a = left;
    const share_t *b = right;
    if (a->rank != b->rank) {
        return a->rank < b->rank ? -1 : 1;
    }
    return a->place < b->place ? -1 : 1;
}

static void add_share(share_t *sum, const share_t *share)
{
    sum->launches += share->launches;
    sum->compiles += share->compiles;
    sum->device_ns = number_sum(sum->device_ns, share->device_ns);
    sum->waiting_ns = number_sum(sum->waiting_ns, share->waiting_ns);
    sum->compile_ns = number_sum(sum->compile_ns, share->compile_ns);
}

/* Leaves one share for each rank, in the order of ranks. */
static void merge_shares(subject_t *subject)
{
    share_t *shares = BUFFER_ITEMS(&subject->shares, share_t);
    size_t count = BUFFER_COUNT(&subject->shares, share_t);
    qsort(shares, count, sizeof *shares, by_rank);
    share_t *last = shares;
    for (const share_t *share = shares + 1; share < shares + count; share++) {
        if (share->rank != last->rank) {
            *++last = *share;
            continue;
        }
        add_share(last, share);
        last->text = share->text;
        last->state = worse_state(last->state, share->state);
    }
    buffer_truncate(&subject->shares, (size_t)(last + 1 - shares) * sizeof *shares);
}

/* As the launcher stated it, or as far as the highest rank that was seen. */
static int64_t expected_ranks(const session_t *session)
{
    int64_t ranks = 0;
    for (const process_t *process = session->processes;
         process < session->processes + session->process_count; process++) {
        int64_t stated = process->rank.known ? process->rank.value + 1 : 0;
        stated = process->facts->ranks > stated ? process->facts->ranks : stated;
        ranks = stated > ranks ? stated : ranks;
    }
    return ranks;
}

static void report_ranks(query_t *query, subject_t *subject)
{
    int64_t end = query->selection->has_rank ? 0 : expected_ranks(subject->session);
    int64_t next = 0;
    int64_t missing = 0;
    const share_t *shares = BUFFER_ITEMS(&subject->shares, share_t);
    size_t count = BUFFER_COUNT(&subject->shares, share_t);
    for (size_t i = 0; i <= count; i++) {
        int64_t until = i < count && shares[i].rank < end ? shares[i].rank : end;
        for (; next < until && missing < MISSING_LISTED_MAX; next++, missing++) {
            add_row((finding_t){.subject = subject,
                                .share.state = "missing",
                                .rank = KNOWN(next),
                                .skew_percent = NAN},
                    &query->answer);
        }
        if (i < count) {
            add_row((finding_t){.subject = subject,
                                .share = shares[i],
                                .rank = KNOWN(shares[i].rank),
                                .skew_percent = NAN},
                    &query->answer);
            next = shares[i].rank + 1;
        }
    }
    if (missing > 0) {
        answer_note(&query->answer,
                    arena_printf(&query->arena,
                                 "session %s: ranks of which nothing was recorded: %lld of %lld",
                                 subject->session->stored->id, (long long)end - (long long)count,
                                 (long long)end));
    }
}

static int64_t time_of(const share_t *share)
{
    return share->waiting_ns.known ? share->waiting_ns.value : share->device_ns.value;
}

static int by_time(const void *a, const void *b)
{
    return (time_of(a) > time_of(b)) - (time_of(a) < time_of(b));
}

static finding_t sum_shares(section_t section, const subject_t *subject)
{
    finding_t finding = {.section = section,
                         .subject = subject,
                         .ranks = BUFFER_COUNT(&subject->shares, share_t),
                         .skew_percent = NAN};
    FOR_EACH(share_t, share, &subject->shares) {
        add_share(&finding.share, share);
    }
    return finding;
}

/* In a collective the late rank waits least. It is held against the median of the others. */
static void report_kernel(query_t *query, subject_t *subject)
{
    finding_t finding = sum_shares(SECTION_KERNEL, subject);
    share_t *shares = BUFFER_ITEMS(&subject->shares, share_t);
    size_t count = finding.ranks;
    qsort(shares, count, sizeof *shares, by_time);
    for (; count > 0 && time_of(shares) == 0; count--) {
        shares++; /* untimed */
    }
    if (count >= 2) {
        bool waits = finding.share.waiting_ns.known;
        const share_t *slowest = waits ? shares : shares + count - 1;
        const share_t *others = shares + waits;
        double median_ns = ((double)time_of(others + (count - 2) / 2) +
                            (double)time_of(others + (count - 1) / 2)) /
                           2;
        finding.slowest_rank = KNOWN(slowest->rank);
        finding.slowest_ns = KNOWN(time_of(slowest));
        finding.median_ns = KNOWN(median_ns);
        finding.skew_percent = 100 * fabs((double)time_of(slowest) / median_ns - 1);
    }
    add_row(finding, &query->answer);
}

static void report_duplicate(query_t *query, subject_t *subject)
{
    finding_t finding = sum_shares(SECTION_DUPLICATE, subject);
    if (finding.ranks > 1) {
        add_row(finding, &query->answer);
    }
}

static void report_winners(query_t *query, subject_t *subject)
{
    finding_t finding = sum_shares(SECTION_WINNER, subject);
    buffer_t winners = {0};
    bool differ = false;
    FOR_EACH(share_t, share, &subject->shares) {
        differ |= strcmp(share->text, BUFFER_ITEMS(&subject->shares, share_t)->text) != 0;
        json_begin_member(&winners, arena_printf(&query->arena, "%lld", (long long)share->rank));
        buffer_append_text(&winners, share->text);
    }
    finding.winners = json_end_object(&winners, &query->arena);
    if (differ) {
        add_row(finding, &query->answer);
    }
}

bool answer_ranks(query_t *query)
{
    static void (*const REPORTS[SECTIONS])(query_t *, subject_t *) = {
        report_ranks, report_kernel, report_duplicate, report_winners};
    answer_t *answer = &query->answer;
    static const subject_t NO_SUBJECT;
    add_cells(&(finding_t){.subject = &NO_SUBJECT}, answer);
    answer_end_columns(answer);
    survey_t survey = {.query = query};
    bool walked = walk_processes(query, "launches or compiles", add_process, &survey);
    buffer_free(&survey.key);
    bool has_ranks = survey.subjects[SECTION_RANK] != NULL;
    for (section_t section = 0; section < SECTIONS; section++) {
        size_t first_row = answer_row_count(answer);
        for (subject_t *subject = survey.subjects[section]; subject; subject = subject->hh.next) {
            merge_shares(subject);
            REPORTS[section](query, subject);
            buffer_free(&subject->shares);
        }
        HASH_CLEAR(hh, survey.subjects[section]);
        if (section != SECTION_RANK) {
            answer_sort_from(answer, first_row,
                             section == SECTION_KERNEL ? "excess_ns" : "compile_ns",
                             &query->failure);
        }
    }
    return walked && (has_ranks ||
                      FAIL(&query->failure, "no process in that selection has a rank; run the job "
                                            "under torchrun, mpirun or srun, or set TRACK_RANK"));
}
