#include "client/export/tritonparse_events.h"

#include <stdlib.h>
#include <string.h>

#include "client/output/cells.h"
#include "client/output/object.h"
#include "client/output/units.h"
#include "proto/base/text.h"

static void begin_event(buffer_t *line, const char *type, const feed_t *feed, size_t process,
                        int64_t at_unix_ns)
{
    object_begin(line, NULL);
    object_text(line, "event_type", type);
    object_integer(line, "pid", table_integer(&feed->processes, process, "pid"));
    object_member(line, "timestamp");
    buffer_append_text(line, "\"");
    append_rfc3339(line, at_unix_ns);
    buffer_append_text(line, "\"");
}

static void add_stack(buffer_t *line, const table_t *rows, size_t row)
{
    json_t *stack = parse_json(table_text(rows, row, "stack"));
    size_t index;
    json_t *frame;
    object_member(line, "stack");
    buffer_append_text(line, "[");
    json_array_foreach(stack, index, frame) {
        buffer_append_text(line, index ? ",{" : "{");
        object_integer(line, "line", json_integer_value(json_object_get(frame, "line")));
        object_text(line, "name", json_string_value(json_object_get(frame, "function")));
        object_text(line, "filename", json_string_value(json_object_get(frame, "file")));
        object_end(line);
    }
    buffer_append_text(line, "]");
    json_decref(stack);
}

static void add_times(buffer_t *line, const table_t *rows, size_t row)
{
    json_t *stages = parse_json(table_text(rows, row, "stages"));
    int64_t before_ns = 0;
    int64_t after_ns = 0;
    buffer_t lowering = {0};
    const char *name;
    json_t *ns;
    json_object_foreach(stages, name, ns) {
        if (strcmp(name, "store") == 0) {
            after_ns += json_integer_value(ns);
        } else if (strcmp(name, "lookup") == 0 || strcmp(name, "frontend") == 0 ||
                   strcmp(name, "cache_read") == 0) {
            before_ns += json_integer_value(ns);
        } else {
            buffer_append_text(&lowering, lowering.length ? ",[" : "[");
            text_append_json(&lowering, name);
            buffer_printf(&lowering, ",%lld]", json_integer_value(ns) / 1000);
        }
    }
    if (json_object_size(stages) > 0) {
        object_begin(line, "times");
        object_integer(line, "ir_initialization", before_ns / 1000);
        object_integer(line, "store_results", after_ns / 1000);
        object_member(line, "lowering_stages");
        buffer_printf(line, "[%s]}", buffer_text(&lowering));
    }
    buffer_free(&lowering);
    json_decref(stages);
}

static void add_metadata(buffer_t *line, const table_t *rows, size_t row)
{
    static const char *const COUNTS[] = {"num_warps", "num_stages", "num_ctas"};
    object_begin(line, "metadata");
    object_field(line, "hash", rows, row, "variant");
    object_field(line, "name", rows, row, "kernel");
    json_t *options = parse_json(table_text(rows, row, "options"));
    for (size_t i = 0; i < COUNT_OF(COUNTS); i++) {
        if (json_is_integer(json_object_get(options, COUNTS[i]))) {
            object_integer(line, COUNTS[i],
                           json_integer_value(json_object_get(options, COUNTS[i])));
        }
    }
    object_text(line, "backend_name", json_string_value(json_object_get(options, "backend_name")));
    json_decref(options);
    object_member(line, "cache_hit");
    buffer_append_text(line, table_is(rows, row, "status", "compiled") ? "false" : "true");
    object_field(line, "shared", rows, row, "shared_bytes");
    object_fields(line, rows, row, "label constexprs signature options registers spills causes");
    add_times(line, rows, row);
    object_end(line);
}

static void add_source(buffer_t *line, const table_t *rows, size_t row, const char *code)
{
    const cell_t *first = table_field(rows, row, "source_line");
    int64_t start = first->has_integer ? first->integer : 1;
    int64_t end = start;
    for (const char *newline = code; (newline = strchr(newline, '\n')) && *++newline;) {
        end++;
    }
    object_begin(line, "python_source");
    object_field(line, "file_path", rows, row, "source_file");
    object_integer(line, "start_line", start);
    object_integer(line, "end_line", end);
    object_text(line, "code", code);
    object_end(line);
}

/* The parser takes all after the first dot for the stage. */
static void append_file_name(buffer_t *name, const char *kernel, const char *stage)
{
    for (; kernel && *kernel; kernel++) {
        buffer_append(name, strchr("./", *kernel) ? "_" : kernel, 1);
    }
    buffer_printf(name, ".%s", stage);
}

static bool add_texts(buffer_t *line, const feed_t *feed, size_t process, const table_t *rows,
                      size_t row)
{
    json_t *texts = parse_json(table_text(rows, row, "texts"));
    buffer_t text = {0};
    bool read = feed_append_text(feed, process, json_object_get(texts, "python"), &text);
    if (text.length > 0) {
        add_source(line, rows, row, buffer_text(&text));
    }
    json_object_del(texts, "python");
    object_begin(line, "file_content");
    const char *stage;
    json_t *digests;
    json_object_foreach(texts, stage, digests) {
        buffer_t name = {0};
        buffer_clear(&text);
        read = read && feed_append_text(feed, process, digests, &text);
        append_file_name(&name, table_text(rows, row, "kernel"), stage);
        object_text(line, buffer_text(&name), text.length ? buffer_text(&text) : NULL);
        buffer_free(&name);
    }
    object_end(line);
    buffer_free(&text);
    json_decref(texts);
    return read;
}

bool print_compilation_events(const feed_t *feed, size_t process, const table_t *rows,
                              void *context)
{
    (void)context;
    buffer_t line = {0};
    bool read = true;
    for (size_t row = 0; read && row < table_rows(rows); row++) {
        if (table_text(rows, row, "variant") && table_is(rows, row, "kind", "triton")) {
            begin_event(&line, "compilation", feed, process,
                        table_integer(rows, row, "started_at"));
            add_stack(&line, rows, row);
            object_begin(&line, "payload");
            add_metadata(&line, rows, row);
            read = add_texts(&line, feed, process, rows, row);
            print_and_clear(feed->out, &line, read ? "}}\n" : "");
        }
    }
    buffer_free(&line);
    return read;
}

static int by_time(const void *left, const void *right)
{
    const launch_t *a = left;
    const launch_t *b = right;
    return (a->at_unix_ns > b->at_unix_ns) - (a->at_unix_ns < b->at_unix_ns);
}

bool print_launch_events(const feed_t *feed, size_t process, const table_t *rows, void *context)
{
    int64_t *left_out = context;
    buffer_t launches = launches_of(rows);
    if (launches.length > 0) {
        qsort(launches.data, BUFFER_COUNT(&launches, launch_t), sizeof(launch_t), by_time);
    }
    buffer_t line = {0};
    FOR_EACH(launch_t, launch, &launches) {
        if (!table_text(rows, launch->row, "variant")) {
            ++*left_out;
            continue;
        }
        begin_event(&line, "launch", feed, process, launch->at_unix_ns);
        object_field(&line, "name", rows, launch->row, "kernel");
        object_member(&line, "grid");
        const char *grid = table_text(rows, launch->row, "grid");
        buffer_append_text(&line, grid ? grid : "[]");
        object_field(&line, "label", rows, launch->row, "label");
        object_begin(&line, "compilation_metadata");
        object_field(&line, "hash", rows, launch->row, "variant");
        print_and_clear(feed->out, &line, "}}\n");
    }
    buffer_free(&line);
    buffer_free(&launches);
    return true;
}
