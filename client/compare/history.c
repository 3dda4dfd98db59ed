#include "client/compare/history.h"

#include <math.h>

#include "client/output/answer.h"
#include "client/output/cells.h"
#include "client/output/lines.h"
#include "client/output/units.h"

enum { SPARKS_MAX = 25 };

/* A steady history fills only part of the height, so that its noise does not look like a change. */
static const double LEAST_RANGE = 0.08;

static void render_sparkline(const table_t *table, size_t row, size_t column, buffer_t *out)
{
    static const char *const BARS[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    json_t *history = parse_json(table_cell(table, row, column)->text);
    size_t count = json_array_size(history);
    size_t sparks = count < SPARKS_MAX ? count : SPARKS_MAX;
    double means[SPARKS_MAX];
    double least = INFINITY;
    double most = 0;
    for (size_t spark = 0; spark < sparks; spark++) {
        double sum = 0;
        double known = 0;
        for (size_t i = spark * count / sparks; i < (spark + 1) * count / sparks; i++) {
            sum += json_number_value(json_array_get(history, i));
            known += json_is_number(json_array_get(history, i));
        }
        means[spark] = known > 0 ? sum / known : NAN;
        least = fmin(least, means[spark]);
        most = fmax(most, means[spark]);
    }
    double range = fmax(fmax(most - least, LEAST_RANGE * most), 1);
    for (size_t spark = 0; spark < sparks; spark++) {
        size_t highest = COUNT_OF(BARS) - 1;
        double height = (means[spark] - least) / range * (double)highest;
        buffer_append_text(out, isfinite(height) ? BARS[lround(height)] : " ");
    }
    json_decref(history);
}

static void render_subject(const table_t *table, size_t row, size_t column, buffer_t *out)
{
    if (table_text(table, row, "kernel") && table_find_column(table, "kernel", &column)) {
        render_launched_name(table, row, column, out);
    } else {
        buffer_append_text(out,
                           table_is(table, row, "scope", "total") ? "(total)" : "(the label's)");
    }
}

static const view_column_t VIEW[] = {
    {"metric", "METRIC", 0, NULL},
    {"label", "LABEL", SHRINKS, NULL},
    {"scope", "KERNEL", SHRINKS, render_subject},
    {"constexprs", "CONSTEXPRS", CONSTEXPRS | SHRINKS | SPARE | UNLESS_EMPTY, NULL},
    {"shape", "MxNxK", SPARE | UNLESS_EMPTY, render_shape},
    {"grid", "GRID", SPARE | UNLESS_EMPTY, render_dimensions},
    {"kernel", "GRAPH ID", SPARE | UNLESS_EMPTY, render_graph_id},
    {"history", "HISTORY", 0, render_sparkline},
    {"kind", "KIND", 0, NULL},
    {"before", "BEFORE", SPARE | UNLESS_EMPTY, render_figure},
    {"after", "AFTER", SPARE | UNLESS_EMPTY, render_figure},
    {"change_percent", "CHANGE", UNLESS_EMPTY, render_change},
    {"session", "SESSION", SHRINKS | UNLESS_EMPTY, NULL},
    {"tags", "TAGS", SHRINKS | UNLESS_EMPTY, NULL},
    {"detail", "NOTE", SHRINKS | UNLESS_EMPTY, NULL},
    {NULL, NULL, 0, NULL},
};

void print_history(const table_t *answer, size_t limit)
{
    const Track__TableHead *head = answer->head;
    buffer_t line = {0};
    append_counted(&line, (int64_t)head->n_sessions, "session", "sessions");
    if (head->n_sessions > 0) {
        buffer_append_text(&line, ", from ");
        append_local_time(&line, head->sessions[head->n_sessions - 1]->started_unix_ns);
        buffer_append_text(&line, " to ");
        append_local_time(&line, head->sessions[0]->started_unix_ns);
    }
    print_line(stdout, &line);
    table_t shown = *answer;
    shown.cells = (buffer_t){0};
    size_t steps = 0;
    for (size_t row = 0; row < table_rows(answer); row++) {
        bool is_step = !table_is(answer, row, "kind", "steady");
        steps += is_step;
        if (is_step ? limit == 0 || steps <= limit : table_is(answer, row, "scope", "total")) {
            buffer_append(&shown.cells, table_cell(answer, row, 0),
                          head->n_columns * sizeof(cell_t));
        }
    }
    require_memory(!shown.cells.failed);
    if (table_rows(&shown) > 0) {
        print_aligned(stdout, &shown, VIEW);
    }
    fputs(steps > 0                ? ""
          : table_rows(answer) > 0 ? "no step or drift\n"
                                   : "no history to judge\n",
          stdout);
    print_left_out(limit > 0 && steps > limit ? steps - limit : 0);
    buffer_free(&shown.cells);
}
