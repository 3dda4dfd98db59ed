#include "client/output/views/query_view.h"

#include <stdlib.h>
#include <string.h>

#include "client/output/cells.h"
#include "client/output/lines.h"
#include "client/output/units.h"

enum { MARKED_FROM_ONE_IN = 10 };

/* Equal for a graph and the kernels under it; 0 for any other row. */
static int64_t graph_row(const table_t *table, size_t row)
{
    return table_optional_field(table, row, "graph_row")->integer;
}

static bool is_graph(const table_t *table, size_t row)
{
    return table_is(table, row, "kind", "graph");
}

static bool is_call(const table_t *table, size_t row)
{
    return table_is(table, row, "kind", "copy") || table_is(table, row, "kind", "fill") ||
           table_is(table, row, "kind", "sync");
}

static bool is_nested(const table_t *table, size_t row)
{
    return graph_row(table, row) > 0 && !is_graph(table, row);
}

/* Its kernels have their time in rows of their own, and the gaps between them are left. */
static bool is_rest_of_graph(const table_t *table, size_t row)
{
    return graph_row(table, row) == 0 && table_integer(table, row, "timed_launches") > 0 &&
           table_integer(table, row, "samples") == 0;
}

void render_kernel_or_graph(const table_t *table, size_t row, size_t column, buffer_t *out)
{
    const char *main_kernel = table_text(table, row, "graph_main_kernel");
    if (!main_kernel) {
        buffer_append_text(out, is_nested(table, row) ? "  " : "");
        render_kernel(table, row, column, out);
        return;
    }
    buffer_append_text(out, is_rest_of_graph(table, row) ? "rest of " : "");
    append_graph_name(out, main_kernel, table_integer(table, row, "graph_kernels"));
}

void render_total(const table_t *table, size_t row, size_t column, buffer_t *out)
{
    bool is_borrowed = table_integer(table, row, "estimated_launches") >
                       table_integer(table, row, "launches") / MARKED_FROM_ONE_IN;
    buffer_append_text(out, is_borrowed ? "~" : "");
    render_by_type(table, row, column, out);
}

/* Without the kernel's column, nothing else tells replays from kernels. */
static void render_kind(const table_t *table, size_t row, size_t column, buffer_t *out)
{
    if (table_is(table, row, "kind", "flush")) {
        buffer_append_text(out, "cache flush");
    } else if (table_is(table, row, "kind", "idle")) {
        buffer_append_text(out, "no launches");
    } else if (is_graph(table, row) && !table_find_column(table, "kernel", &column)) {
        buffer_append_text(out, is_rest_of_graph(table, row) ? "rest of graphs" : "graphs");
    } else if (is_call(table, row) && !table_find_column(table, "kernel", &(size_t){0})) {
        buffer_append_text(out, table_text(table, row, "kind"));
    }
}

static void render_error(const table_t *table, size_t row, size_t column, buffer_t *out)
{
    double total_ns = (double)table_integer(table, row, "device_total_ns");
    if (total_ns > 0) {
        append_percent(out, 100 * (double)table_cell(table, row, column)->integer / total_ns);
    }
}

/* Unless the row's place in the table says so. */
static void render_unless_nested(const table_t *table, size_t row, size_t column, buffer_t *out)
{
    if (graph_row(table, row) == 0) {
        render_by_type(table, row, column, out);
    }
}

static void render_graph(const table_t *table, size_t row, size_t column, buffer_t *out)
{
    const char *main_kernel = table_optional_field(table, row, "its_graph_main_kernel")->text;
    if (main_kernel && graph_row(table, row) == 0) {
        append_graph_name(out, main_kernel, table_integer(table, row, "its_graph_kernels"));
    } else {
        render_unless_nested(table, row, column, out);
    }
}

/* A kernel's are what its label states for one call. */
static void render_bytes_moved(const table_t *table, size_t row, size_t column, buffer_t *out)
{
    if (is_call(table, row)) {
        render_by_type(table, row, column, out);
    }
}

/* What a benchmark returned, unless it has a column of its own. */
static void render_result(const table_t *table, size_t row, size_t column, buffer_t *out)
{
    if (!table_field(table, row, "result_tflops")->has_real &&
        !table_field(table, row, "result_gbps")->has_real) {
        render_by_type(table, row, column, out);
        buffer_printf(out, " %.20s", table_text(table, row, "result_unit"));
    }
}

/* Those of the most samples. */
static void render_arguments(const table_t *table, size_t row, size_t column, buffer_t *out)
{
    json_t *sets = parse_json(table_cell(table, row, column)->text);
    append_members(out, json_incref(json_object_get(json_array_get(sets, 0), "values")));
    buffer_append_text(out, json_array_size(sets) > 1 ? ", and others" : "");
    json_decref(sets);
}

/* Where a kernel has no variant, only this tells its builds apart. */
static void render_binary(const table_t *table, size_t row, size_t column, buffer_t *out)
{
    if (!table_text(table, row, "variant")) {
        render_short_id(table, row, column, out);
    }
}

/* A table of one window has that in its title. */
static bool is_by_time(const table_t *table)
{
    return strcmp(table->head->columns[0]->name, "window_start") == 0;
}

static void render_window_start(const table_t *table, size_t row, size_t column, buffer_t *out)
{
    if (is_by_time(table)) {
        append_local_time(out, table_cell(table, row, column)->integer);
    }
}

static void render_window_length(const table_t *table, size_t row, size_t column, buffer_t *out)
{
    if (is_by_time(table)) {
        append_duration(out, table_cell(table, row, column)->integer -
                                 table_integer(table, row, "window_start"));
    }
}

/* clang-format off */
#define WHEN_AND_WHERE \
    {"window_start", "FROM", IDENTIFIES | UNLESS_EMPTY, render_window_start}, \
    {"window_end", "FOR", IDENTIFIES | UNLESS_EMPTY, render_window_length}, \
    {"session", "SESSION", AS_KEY, NULL}, \
    {"label", "LABEL", AS_LABEL | GATHERS | UNLESS_IN_TITLE, NULL}, \
    {"range", "RANGE", IDENTIFIES | LABELS | GROUPS | GATHERS | SHRINKS, NULL}, \
    {"host", "HOST", AS_KEY, NULL}, \
    {"rank", "RANK", IDENTIFIES, NULL}, \
    {"device", "DEVICE", IDENTIFIES, NULL}
/* clang-format on */

static const view_column_t VIEW[] = {
    WHEN_AND_WHERE,
    {"graph", "GRAPH", AS_KEY | UNLESS_EMPTY, render_graph},
    {"kernel", "KERNEL", AS_NAME, render_kernel_or_graph},
    {"kind", "KIND", IDENTIFIES | UNLESS_EMPTY, render_kind},
    {"constexprs", "CONSTEXPRS", AS_KEY | CONSTEXPRS | UNLESS_EMPTY, NULL},
    {"shape", "MxNxK", IDENTIFIES | MINOR | UNLESS_EMPTY, render_shape},
    {"arguments", "ARGUMENTS", MINOR | SHRINKS | UNLESS_EMPTY, render_arguments},
    {"grid", "GRID", IDENTIFIES | MINOR, render_dimensions},
    {"block", "BLOCK", IDENTIFIES, render_dimensions},
    {"graph", "GRAPH ID", AS_TIE_BREAKER, render_graph_id},
    {"shape_types", "TYPES", AS_TIE_BREAKER | SHRINKS, NULL},
    {"binary_digest", "BINARY", AS_TIE_BREAKER, render_binary},
    {"device_name", "MODEL", AS_TIE_BREAKER | SHRINKS, NULL},
    {"callsite", "CALLSITE", AS_KEY, render_file_and_line},
    {"operator", "OPERATOR", AS_KEY | UNLESS_EMPTY, NULL},
    {"launches", "LAUNCHES", 0, NULL},
    {"graph_launches", "IN GRAPHS", USEFUL | UNLESS_EMPTY, render_unless_nested},
    {"device_total_ns", "TOTAL", 0, render_total},
    {"device_total_error_ns", "+/-", USEFUL | UNLESS_EMPTY, render_error},
    {"share_percent", "SHARE", USEFUL | UNLESS_EMPTY, NULL},
    {"busy_percent", "BUSY", UNLESS_EMPTY, NULL},
    {"device_p50_ns", "P50", MAJOR, NULL},
    {"waiting_total_ns", "WAITING", UNLESS_EMPTY, NULL},
    {"host_total_ns", "HOST BLOCKED", UNLESS_EMPTY, NULL},
    {"bytes", "BYTES", UNLESS_EMPTY, render_bytes_moved},
    {"tflops", "TFLOP/S", SPARE | UNLESS_EMPTY, NULL},
    {"gbps", "GB/S", SPARE | UNLESS_EMPTY, NULL},
    {"result", "RESULT", UNLESS_EMPTY, render_result},
    {"samples", "SAMPLES", SPARE, NULL},
    {"device_p99_ns", "P99", SPARE | UNLESS_EMPTY, NULL},
    {"tie", "NOTE", MINOR | UNLESS_EMPTY, render_missing_tie},
    {"variant", "VARIANT", IDENTIFIES | SPARE | UNLESS_EMPTY, render_short_id},
    {NULL, NULL, 0, NULL},
};

/* For a table that has nothing but copies, fills and waits. */
static const view_column_t CALLS_VIEW[] = {
    WHEN_AND_WHERE,
    {"kernel", "CALL", IDENTIFIES | IS_NAME, NULL},
    {"kind", "KIND", IDENTIFIES | UNLESS_EMPTY, render_kind},
    {"callsite", "CALLSITE", AS_KEY | UNLESS_EMPTY, render_file_and_line},
    {"launches", "CALLS", 0, NULL},
    {"bytes", "BYTES", UNLESS_EMPTY, NULL},
    {"host_total_ns", "HOST BLOCKED", 0, NULL},
    {"device_total_ns", "DEVICE TIME", UNLESS_EMPTY, render_total},
    {"device_total_error_ns", "+/-", SPARE | UNLESS_EMPTY, render_error},
    {"gbps", "GB/S", MINOR | UNLESS_EMPTY, NULL},
    {"samples", "SAMPLES", SPARE | UNLESS_EMPTY, NULL},
    {NULL, NULL, 0, NULL},
};

static bool has_only_calls(const table_t *table)
{
    size_t row = 0;
    while (row < table_rows(table) && is_call(table, row)) {
        row++;
    }
    return row == table_rows(table);
}

/* Labels state the work of its kernels, or it has nothing but GEMMs. */
static bool is_benchmark(const table_t *table)
{
    size_t gemms = 0;
    for (size_t row = 0; row < table_rows(table); row++) {
        if (table_text(table, row, "shape")) {
            gemms++;
        } else if (!is_call(table, row) && (table_field(table, row, "tflops")->has_real ||
                                            table_optional_field(table, row, "gbps")->has_real)) {
            return true;
        }
    }
    return gemms == table_rows(table);
}

/* A benchmark is read for its rates, and a whole model for its shares. */
static void print_launches(FILE *out, const table_t *table)
{
    view_column_t view[COUNT_OF(VIEW)];
    memcpy(view, VIEW, sizeof view);
    for (view_column_t *column = view; column->field; column++) {
        bool is_rate = strcmp(column->field, "tflops") == 0 || strcmp(column->field, "gbps") == 0;
        if (is_rate && is_benchmark(table)) {
            column->traits = MAJOR | UNLESS_EMPTY;
        }
    }
    print_aligned(out, table, view);
}

typedef struct {
    size_t leader; /* the row that it goes with: its graph's, or its own */
    bool is_nested;
    size_t row;
} place_t;

static int by_place(const void *left, const void *right)
{
    const place_t *a = left;
    const place_t *b = right;
    return a->leader != b->leader         ? (a->leader > b->leader) - (a->leader < b->leader)
           : a->is_nested != b->is_nested ? a->is_nested - b->is_nested
                                          : (a->row > b->row) - (a->row < b->row);
}

/* The caller frees them. A kernel whose graph is not in the table keeps its own place. */
static place_t *place_rows(const table_t *table)
{
    size_t rows = table_rows(table);
    place_t *places = calloc(rows + 1, sizeof *places);
    json_t *graphs = json_object();
    require_memory(places && graphs);
    for (int finding = 0; finding < 2; finding++) {
        for (size_t row = 0; row < rows; row++) {
            char key[32];
            snprintf(key, sizeof key, "%lld", (long long)graph_row(table, row));
            if (!finding && is_graph(table, row)) {
                json_object_set_new(graphs, key, json_integer((json_int_t)row));
            }
            const json_t *graph = is_nested(table, row) ? json_object_get(graphs, key) : NULL;
            places[row] =
                (place_t){graph ? (size_t)json_integer_value(graph) : row, graph != NULL, row};
        }
    }
    json_decref(graphs);
    qsort(places, rows, sizeof *places, by_place);
    return places;
}

void put_host_launches_first(table_t *table)
{
    buffer_t cells = {0};
    for (int in_graphs = 0; in_graphs < 2; in_graphs++) {
        for (size_t row = 0; row < table_rows(table); row++) {
            if (is_nested(table, row) == in_graphs) {
                table_t one = table_slice(table, row, 1);
                buffer_append(&cells, one.cells.data, one.cells.length);
            }
        }
    }
    require_memory(!cells.failed);
    buffer_free(&table->cells);
    table->cells = cells;
}

void print_host_launches(FILE *out, const table_t *table)
{
    int64_t launches = 0;
    int64_t replays = 0;
    int64_t in_graphs = 0;
    for (size_t row = 0; row < table_rows(table); row++) {
        if (is_graph(table, row)) {
            replays += table_integer(table, row, "launches");
        } else if (table_is(table, row, "kind", "kernel")) {
            int64_t replayed = table_integer(table, row, "graph_launches");
            in_graphs += replayed;
            launches += table_integer(table, row, "launches") - replayed;
        }
    }
    if (in_graphs == 0) {
        return;
    }
    buffer_t line = {0};
    buffer_append_text(&line, "The host made ");
    append_counted(&line, launches, "launch", "launches");
    if (replays > 0) {
        buffer_append_text(&line, " and ");
        append_counted(&line, replays, "graph replay", "graph replays");
    }
    buffer_append_text(&line, ". Kernels inside graphs cost it no launch, and ran ");
    append_counted(&line, in_graphs, "time.", "times.");
    print_sentence(out, &line, 0, PLAIN);
}

/* The daemon has summed them into one row. */
static void print_trials(FILE *out, const table_t *table, size_t row)
{
    static const char LEAD[] = "Autotuning trials:";
    buffer_t line = {0};
    size_t total;
    buffer_printf(&line, "%s ", LEAD);
    append_counted(&line, table_integer(table, row, "launches"), "launch", "launches");
    if (table_find_column(table, "device_total_ns", &total) &&
        cell_is_known(table_cell(table, row, total))) {
        buffer_append_text(&line, ", ");
        render_total(table, row, total, &line);
    }
    if (append_field(&line, " (", table, row, "share_percent")) {
        buffer_append_text(&line, ")");
    }
    buffer_append_text(&line, "; query --trials lists them");
    print_sentence(out, &line, strlen(LEAD), CYAN);
}

void print_query_table(FILE *out, const table_t *table)
{
    place_t *places = place_rows(table);
    table_t nested = *table;
    nested.cells = (buffer_t){0};
    size_t column;
    bool has_graphs = table_find_column(table, "graph_row", &column);
    size_t trials = SIZE_MAX;
    for (size_t i = 0; i < table_rows(table); i++) {
        size_t row = places[i].row;
        if (table_is(table, row, "kind", "trials")) {
            trials = row;
            continue;
        }
        buffer_append(&nested.cells, table_cell(table, row, 0),
                      table->head->n_columns * sizeof(cell_t));
        require_memory(!nested.cells.failed);
        if (has_graphs && !places[i].is_nested && !is_graph(table, row)) {
            *(cell_t *)table_cell(&nested, table_rows(&nested) - 1, column) = (cell_t){0};
        }
    }
    if (has_only_calls(table)) {
        print_aligned(out, &nested, CALLS_VIEW);
    } else {
        print_launches(out, &nested);
    }
    if (trials != SIZE_MAX) {
        print_trials(out, table, trials);
    }
    buffer_free(&nested.cells);
    free(places);
}
