#include "client/output/answer.h"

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

void append_shown_window(buffer_t *line, const Track__Window *window)
{
    buffer_append_text(line, "from ");
    append_local_time(line, window->from_unix_ns);
    buffer_append_text(line, " to ");
    append_local_time(line, window->to_unix_ns);
    buffer_append_text(line, " (");
    append_duration(line, window->to_unix_ns - window->from_unix_ns);
    buffer_append_text(line, ")");
}

void print_sessions_shown(FILE *out, const table_t *table)
{
    const Track__TableHead *head = table->head;
    for (size_t i = 0; i < head->n_sessions && i < SESSIONS_NAMED_MAX; i++) {
        buffer_t line = {0};
        append_shown_session(&line, head->sessions[i]);
        print_line(out, &line);
        if (head->sessions[i]->window) {
            append_shown_window(&line, head->sessions[i]->window);
            print_line(out, &line);
        }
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
