#include "client/commands/listing.h"

#include "client/link/daemon.h"
#include "client/output/units.h"
#include "client/report.h"
#include "proto/text.h"

enum { SESSIONS_NAMED_MAX = 5, NOTES_MAX = 20 };

static void print_sessions_shown(const Track__TableHead *head)
{
    buffer_t lines = {0};
    for (size_t i = 0; i < head->n_sessions && i < SESSIONS_NAMED_MAX; i++) {
        const Track__ShownSession *session = head->sessions[i];
        buffer_append_text(&lines, "session ");
        text_append_printable(&lines, session->id);
        buffer_append_text(&lines, " (");
        text_append_printable(&lines, session->label);
        buffer_append_text(&lines, "), started ");
        append_local_time(&lines, session->started_unix_ns);
        buffer_printf(&lines, ", %s\n", session->state);
    }
    if (head->n_sessions > SESSIONS_NAMED_MAX) {
        buffer_printf(&lines, "and %zu more, which trackctl sessions lists with the same options\n",
                      head->n_sessions - SESSIONS_NAMED_MAX);
    }
    fputs(buffer_text(&lines), stdout);
    buffer_free(&lines);
}

static void print_for_people(const listing_t *listing, const table_t *table)
{
    size_t rows = table_rows(table);
    print_sessions_shown(table->head);
    if (rows == 0) {
        puts(listing->when_empty);
    } else if (listing->print) {
        listing->print(table);
    } else {
        fputs(listing->title ? listing->title : "", stdout);
        print_aligned(stdout, table, listing->view);
    }
    if (table->head->total_rows > rows) {
        buffer_t count = {0};
        append_counted(&count, (int64_t)(table->head->total_rows - rows), "more row", "more rows");
        printf("%s left out; --limit 0 shows all\n", buffer_text(&count));
        buffer_free(&count);
    }
}

void report_notes(const table_t *table)
{
    size_t count = table->head->n_notes;
    for (size_t i = 0; i < count && i < NOTES_MAX; i++) {
        report("note: %s", table->head->notes[i]);
    }
    if (count > NOTES_MAX) {
        report("note: and %zu more; trackctl sessions --format json has each session's problems",
               count - NOTES_MAX);
    }
}

Track__Request request_of(const char *command, arguments_t *arguments)
{
    Track__Selection *selection = &arguments->selection;
    LEND_ARRAY(selection, references, &arguments->labels);
    LEND_ARRAY(selection, sessions, &arguments->sessions);
    selection->kernels = (char *)arguments->kernels.data;
    selection->n_tags = arguments->tags.count;
    selection->tags = arguments->tags.items;
    Track__Request request = TRACK__REQUEST__INIT;
    request.command = (char *)command;
    request.selection = selection;
    request.sort = arguments->sort;
    LEND_ARRAY(&request, by, &arguments->by);
    request.stage = arguments->stage;
    SET_FIELD(&request, details, arguments->details);
    request.operands = arguments->operands;
    while (request.operands && request.operands[request.n_operands]) {
        request.n_operands++;
    }
    return request;
}

int run_listing(const listing_t *listing, arguments_t *arguments)
{
    Track__Request request = request_of(listing->request, arguments);
    format_t format = arguments->format;
    uint64_t usual_limit = format == FORMAT_TABLE ? listing->table_rows : 0;
    SET_FIELD(&request, limit, arguments->has_limit ? arguments->limit : usual_limit);

    table_t table = {0};
    failure_t failure;
    if (!daemon_ask(&request, PATIENCE_S, &table, &failure)) {
        table_free(&table);
        return report_failure(&failure);
    }
    if (format == FORMAT_TABLE) {
        print_for_people(listing, &table);
    } else if (format == FORMAT_CSV) {
        print_csv(stdout, &table);
    } else {
        print_json(stdout, &table, format == FORMAT_JSONL);
    }
    report_notes(&table);
    table_free(&table);
    return STATUS_DONE;
}
