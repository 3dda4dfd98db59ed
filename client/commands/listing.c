#include "client/commands/listing.h"

#include "client/daemon/daemon.h"
#include "client/output/lines.h"
#include "client/output/messages.h"
#include "client/output/units.h"

enum { SESSIONS_NAMED_MAX = 5, NOTES_MAX = 20 };

void append_shown_session(buffer_t *line, const Track__ShownSession *session)
{
    buffer_printf(line, "session %s (%s), started ", session->id, session->label);
    append_local_time(line, session->started_unix_ns);
    buffer_printf(line, ", %s", session->state);
    if (session->exit_status != 0) {
        buffer_printf(line, " with status %d", session->exit_status);
    }
}

void print_sessions_shown(FILE *out, const table_t *table)
{
    const Track__TableHead *head = table->head;
    for (size_t i = 0; i < head->n_sessions && i < SESSIONS_NAMED_MAX; i++) {
        buffer_t line = {0};
        append_shown_session(&line, head->sessions[i]);
        print_line(out, &line);
    }
    if (head->n_sessions > SESSIONS_NAMED_MAX) {
        fprintf(out, "and %zu more, which trackctl sessions lists with the same options\n",
                head->n_sessions - SESSIONS_NAMED_MAX);
    }
}

void print_left_out(size_t rows)
{
    if (rows > 0) {
        buffer_t line = {0};
        append_counted(&line, (int64_t)rows, "more row", "more rows");
        buffer_append_text(&line, " left out; --limit 0 shows all");
        print_line(stdout, &line);
    }
}

void print_for_programs(const table_t *table, format_t format)
{
    if (format == FORMAT_CSV) {
        print_csv(stdout, table);
    } else {
        print_json(stdout, table, format == FORMAT_JSONL);
    }
}

static void print_for_people(const listing_t *listing, const table_t *table)
{
    size_t rows = table_rows(table);
    print_sessions_shown(stdout, table);
    if (rows == 0) {
        puts(listing->when_empty);
    } else if (listing->print) {
        listing->print(table);
    } else {
        fputs(listing->title ? listing->title : "", stdout);
        print_aligned(stdout, table, listing->view);
    }
    print_left_out(table->head->total_rows - rows);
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

Track__Request request_named(const char *command)
{
    Track__Request request = TRACK__REQUEST__INIT;
    request.command = (char *)command;
    return request;
}

Track__Request request_of(const char *command, arguments_t *arguments)
{
    Track__Selection *selection = &arguments->selection;
    LEND_ARRAY(selection, references, &arguments->labels);
    LEND_ARRAY(selection, sessions, &arguments->sessions);
    selection->kernels = (char *)arguments->kernels.data;
    selection->n_tags = arguments->tags.count;
    selection->tags = arguments->tags.items;
    Track__Request request = request_named(command);
    request.selection = selection;
    request.sort = arguments->sort;
    LEND_ARRAY(&request, by, &arguments->by);
    request.stage = arguments->stage;
    request.metric = arguments->metric;
    request.backend = arguments->backend;
    request.operators = (char *)arguments->operators.data;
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
    } else {
        print_for_programs(&table, format);
    }
    report_notes(&table);
    table_free(&table);
    return STATUS_DONE;
}
