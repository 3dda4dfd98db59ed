#include "client/export/html/report.h"

#include <string.h>

#include "client/daemon/daemon.h"
#include "client/daemon/ir.h"
#include "client/export/destination.h"
#include "client/export/exports.h"
#include "client/export/html/activity.h"
#include "client/export/html/embed.h"
#include "client/export/html/over_time.h"
#include "client/export/html/page.h"
#include "client/output/cells.h"
#include "client/output/ir_diff.h"
#include "client/output/messages.h"
#include "client/output/object.h"
#include "proto/base/text.h"

enum { TEXTS_MAX_SIZE = 32 << 20, DIFFS_MAX = 20 };

#define ROW_FIELDS                                                                                 \
    "session label rank kind kernel variant constexprs overridden grid launches graph_launches "   \
    "timed_launches samples device_total_ns device_mean_ns device_p50_ns device_p99_ns "           \
    "device_total_error_ns estimated_launches share_percent shape waiting_total_ns tflops gbps "   \
    "bucket_ns bucket_launches autotune"

typedef struct {
    json_t *embedded; /* the names of the texts so far */
    size_t size;
    size_t left_out;
} texts_t;

/* One text is named by the digest of its first piece and of its last. */
static bool embed_text(const feed_t *feed, size_t process, const json_t *digests, texts_t *texts)
{
    const char *first = json_string_value(json_array_get(digests, 0));
    const char *last = json_string_value(json_array_get(digests, json_array_size(digests) - 1));
    char name[160];
    snprintf(name, sizeof name, "text-%.64s-%.64s", first ? first : "", last ? last : "");
    if (name[strspn(name, "text-0123456789abcdef")] || json_object_get(texts->embedded, name)) {
        return true;
    }
    json_object_set_new(texts->embedded, name, json_true());
    if (texts->size >= TEXTS_MAX_SIZE) {
        texts->left_out++;
        return true;
    }
    buffer_t text = {0};
    buffer_t json = {0};
    bool read = feed_append_text(feed, process, digests, &text);
    if (text.length > 0) {
        text_append_json(&json, buffer_text(&text));
        embed_json(feed->out, name, &json);
    }
    texts->size += text.length;
    buffer_free(&text);
    buffer_free(&json);
    return read;
}

static bool take_compiles(const feed_t *feed, size_t process, const table_t *rows, void *texts)
{
    embed_table(feed->out, "compiles", rows,
                "process session label rank in_worker started_at kernel variant constexprs "
                "specialized signature attributes options overridden target kind status compile_ns "
                "load_ns stages sizes registers spills shared_bytes flags callsite error "
                "source_file source_line stack causes texts");
    bool read = true;
    for (size_t row = 0; read && row < table_rows(rows); row++) {
        json_t *stages = parse_json(table_text(rows, row, "texts"));
        const char *stage;
        json_t *digests;
        json_object_foreach(stages, stage, digests) {
            read = read && embed_text(feed, process, digests, texts);
        }
        json_decref(stages);
    }
    return read;
}

static bool embed_compiles(const feed_t *feed)
{
    texts_t texts = {.embedded = json_object()};
    bool read = feed_read(feed, FEED_ATTEMPTS, take_compiles, &texts);
    json_decref(texts.embedded);
    if (texts.left_out > 0) {
        report("note: IRs left out, past the report's %d MiB of them (choose with --kernel): %zu",
               TEXTS_MAX_SIZE >> 20, texts.left_out);
    }
    return read;
}

static void embed_notes(FILE *out, const table_t *table)
{
    buffer_t json = {0};
    for (size_t i = 0; i < table->head->n_notes; i++) {
        text_append_json(&json, table->head->notes[i]);
        embed_json(out, "note", &json);
    }
    buffer_free(&json);
}

static bool embed_answer(const feed_t *feed, const char *name, Track__Request request,
                         const char *fields)
{
    table_t answer = {0};
    bool answered = feed_ask(feed, request, &answer);
    if (answered) {
        embed_table(feed->out, name, &answer, fields);
        embed_notes(feed->out, &answer);
    }
    table_free(&answer);
    return answered;
}

static bool has_several_ranks(const table_t *processes)
{
    const cell_t *first = table_field(processes, 0, "rank");
    for (size_t row = 1; row < table_rows(processes); row++) {
        const cell_t *rank = table_field(processes, row, "rank");
        if (rank->has_integer != first->has_integer || rank->integer != first->integer) {
            return true;
        }
    }
    return false;
}

/* The daemon merges the ranks too, so that the page needs no rules of its own for quantiles. */
static bool embed_rows(const feed_t *feed)
{
    Track__Request merged = request_named("query");
    SET_FIELD(&merged, details, true);
    merged.by = (char *[]){"session", "label", "variant", "grid", "rank"};
    merged.n_by = 4;
    SET_FIELD(&merged, layout, TRACK__REQUEST__LAYOUT__FLAT);
    Track__Request by_rank = merged;
    by_rank.n_by = 5;
    return embed_answer(feed, "rows", merged, ROW_FIELDS) &&
           (!has_several_ranks(&feed->processes) ||
            embed_answer(feed, "rank-rows", by_rank, ROW_FIELDS));
}

/* Names by their ids the sessions that `table` shows, in its memory. `side` may be NULL. */
static Track__Selection selection_of_shown(const table_t *table, const char *side,
                                           const Track__Selection *original)
{
    Track__Selection selection = TRACK__SELECTION__INIT;
    selection.has_owner = original->has_owner;
    selection.owner = original->owner;
    SET_FIELD(&selection, every_owner, original->every_owner);
    selection.sessions = ARENA_ARRAY(table->arena, char *, table->head->n_sessions);
    for (size_t i = 0; i < table->head->n_sessions; i++) {
        const Track__ShownSession *session = table->head->sessions[i];
        if (!side || (session->side && strcmp(session->side, side) == 0)) {
            selection.sessions[selection.n_sessions++] = session->id;
        }
    }
    return selection;
}

static bool embed_sessions(const feed_t *feed)
{
    Track__Selection shown = selection_of_shown(&feed->processes, NULL, feed->selection);
    Track__Request request = request_named("sessions");
    request.selection = &shown;
    embed_table(feed->out, "processes", &feed->processes,
                "session process label host pid rank started_at last_seen_at launches "
                "timeline_missed");
    return embed_answer(feed, "sessions", request,
                        "session label tags started_at duration_ns state exit_status ranks command "
                        "hosts gpus versions environment");
}

/* Of all kernels, whichever the report lists. An older daemon has none. */
static bool embed_summary(const feed_t *feed)
{
    enum { ROWS_MAX = 2000 };
    Track__Selection selection = *feed->selection;
    selection.kernels = NULL;
    feed_t wider = *feed;
    wider.selection = &selection;
    Track__Request request = request_named("summary");
    SET_FIELD(&request, limit, ROWS_MAX);
    return feed->processes.is_from_older_daemon ||
           embed_answer(&wider, "summary", request,
                        "session label range scope launches entries wall_ns entry_ns start_up_ns "
                        "device_ns busy "
                        "streams copy_ns sync_ns waiting_ns compile_ns compilers unexplained_ns "
                        "verdict reason command");
}

/* Its notes would repeat those of the rows. */
static bool embed_quietly(const feed_t *feed, const char *name, Track__Request request,
                          const char *fields)
{
    table_t answer = {0};
    bool answered = feed_ask(feed, request, &answer);
    if (answered) {
        embed_table(feed->out, name, &answer, fields);
    }
    table_free(&answer);
    return answered;
}

static bool embed_graphs_and_calls(const feed_t *feed)
{
    Track__Request graphs = request_named("query");
    graphs.by = (char *[]){"session", "graph", "kernel"};
    graphs.n_by = 3;
    SET_FIELD(&graphs, details, true);
    SET_FIELD(&graphs, layout, TRACK__REQUEST__LAYOUT__TABLE);
    Track__Request calls = request_named("query");
    calls.by = (char *[]){"session", "label", "kernel", "callsite"};
    calls.n_by = 4;
    calls.kinds = "copy,fill,sync";
    SET_FIELD(&calls, details, true);
    return feed->processes.is_from_older_daemon ||
           (embed_quietly(feed, "graphs", graphs, ROW_FIELDS " graph_row graph_note") &&
            embed_quietly(feed, "calls", calls,
                          "session label kind kernel callsite operator launches estimated_launches "
                          "bytes gbps device_total_ns host_total_ns memory autotune"));
}

/* The summary counts them among the launches, and the rows leave them out. */
static bool embed_flushes(const feed_t *feed)
{
    Track__Request request = request_named("query");
    request.by = (char *[]){"session"};
    request.n_by = 1;
    request.kinds = "flush";
    return feed->processes.is_from_older_daemon || feed->selection->kernels ||
           embed_quietly(feed, "flushes", request, "session launches");
}

static bool embed_selection(const feed_t *feed)
{
    Track__Request why = request_named("why");
    SET_FIELD(&why, layout, TRACK__REQUEST__LAYOUT__TABLE); /* a frame is one row */
    if (feed->selection->kernels) {
        buffer_t json = {0};
        text_append_json(&json, feed->selection->kernels);
        embed_json(feed->out, "chosen-kernels", &json);
        buffer_free(&json);
    }
    return embed_sessions(feed) && embed_summary(feed) && embed_rows(feed) && embed_flushes(feed) &&
           embed_graphs_and_calls(feed) && embed_over_time(feed) && embed_compiles(feed) &&
           embed_answer(
               feed, "why", why,
               "kernel argument change compiles blocked_ns trials_ns last_before "
               "last_after last_callsite compiler step frame frame_name source "
               "reason graph_breaks cache_hits cache_misses searches dynamo_ns aot_autograd_ns "
               "inductor_ns triton_ns autotuning_ns graph_recording_ns other_ns") &&
           embed_activity(feed);
}

static bool write_report(const feed_t *feed)
{
    page_begin(feed->out);
    return embed_selection(feed) && page_end(feed->out);
}

bool export_html(const Track__Selection *selection, const char *output, failure_t *failure)
{
    return export_from_feed(selection, output, true, write_report, failure);
}

static void embed_changes(FILE *out, const table_t *changes, const char *verdict)
{
    embed_table(out, "changes", changes,
                "metric scope label kernel constexprs grid shape variant_a variant_b verdict a b "
                "change_percent noise_percent share_percent stage detail name text_a text_b");
    embed_notes(out, changes);
    buffer_t json = {0};
    for (size_t i = 0; i < changes->head->n_sessions; i++) {
        object_begin(&json, NULL);
        object_text(&json, "session", changes->head->sessions[i]->id);
        object_text(&json, "side", changes->head->sessions[i]->side);
        object_end(&json);
        embed_json(out, "side", &json);
    }
    if (verdict) {
        text_append_json(&json, verdict);
        embed_json(out, "verdict", &json);
    }
    buffer_free(&json);
}

/* Nothing, if an IR was not kept. */
static void embed_diff(FILE *out, const table_t *changes, size_t row,
                       const Track__Selection sides[2])
{
    buffer_t texts[2] = {0};
    buffer_t hunks = {0};
    failure_t failure;
    if (daemon_read_ir(&sides[0], table_text(changes, row, "variant_a"), "ttgir", &texts[0],
                       &failure) &&
        daemon_read_ir(&sides[1], table_text(changes, row, "variant_b"), "ttgir", &texts[1],
                       &failure)) {
        bool done = ir_diff(buffer_text(&texts[0]), buffer_text(&texts[1]), &hunks, &failure);
        buffer_t json = {0};
        object_begin(&json, NULL);
        object_fields(&json, changes, row, "kernel variant_a variant_b");
        object_text(&json, done ? "hunks" : "error", done ? buffer_text(&hunks) : failure.text);
        object_end(&json);
        embed_json(out, "diff", &json);
        buffer_free(&json);
    }
    buffer_free(&texts[0]);
    buffer_free(&texts[1]);
    buffer_free(&hunks);
}

/* Of the slower kernels, which come the costliest first. */
static void embed_diffs(FILE *out, const table_t *changes, const Track__Selection *selection)
{
    Track__Selection sides[] = {selection_of_shown(changes, "A", selection),
                                selection_of_shown(changes, "B", selection)};
    json_t *done = json_object();
    for (size_t row = 0; row < table_rows(changes) && json_object_size(done) < DIFFS_MAX; row++) {
        const char *a = table_text(changes, row, "variant_a");
        const char *b = table_text(changes, row, "variant_b");
        const char *pair = a && b && table_is(changes, row, "metric", "device") &&
                                   table_is(changes, row, "verdict", "slower")
                               ? arena_printf(changes->arena, "%s %s", a, b)
                               : NULL;
        if (pair && !json_object_get(done, pair)) {
            json_object_set_new_nocheck(done, pair, json_true());
            embed_diff(out, changes, row, sides);
        }
    }
    json_decref(done);
}

bool export_html_comparison(const table_t *changes, const char *verdict,
                            const Track__Selection *selection, const char *output,
                            failure_t *failure)
{
    Track__Selection both = selection_of_shown(changes, NULL, selection);
    both.kernels = selection->kernels;
    both.has_rank = selection->has_rank;
    both.rank = selection->rank;
    feed_t feed;
    destination_t destination;
    bool written =
        feed_open(&feed, &both, failure) && destination_open(&destination, output, failure);
    if (written) {
        feed.out = destination.out;
        page_begin(feed.out);
        embed_changes(feed.out, changes, verdict);
        embed_diffs(feed.out, changes, selection);
        written =
            destination_close(&destination, embed_selection(&feed) && page_end(feed.out), failure);
    }
    feed_close(&feed);
    return written;
}

bool export_html_trend(const table_t *steps, const char *label, const char *output,
                       failure_t *failure)
{
    destination_t destination;
    if (!destination_open(&destination, output, failure)) {
        return false;
    }
    page_begin(destination.out);
    embed_table(destination.out, "trend", steps,
                "metric scope label kernel constexprs grid shape kind before after change_percent "
                "session tags detail history place drift_from drift_to");
    buffer_t json = {0};
    text_append_json(&json, label);
    embed_json(destination.out, "trend-of", &json);
    buffer_free(&json);
    embed_notes(destination.out, steps);
    return destination_close(&destination, page_end(destination.out), failure);
}
