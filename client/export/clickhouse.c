/* JSONEachRow for the tables of docs/clickhouse.sql. What is unknown is left out, and so NULL. */
#include "client/export/exports.h"
#include "client/export/feed.h"
#include "client/output/object.h"
#include "proto/base/system.h"

typedef struct {
    const char *plain;   /* fields that keep their types */
    const char *json[6]; /* those that go in as strings; ends with NULL */
} layout_t;

static const layout_t LAUNCHES = {
    "process row label host rank device device_name kind kernel variant launches graph_launches "
    "timed_launches samples device_total_ns waiting_total_ns bucket_ns bucket_launches",
    {"params", "constexprs", "options", "grid"},
};

static const layout_t COMPILES = {
    "attempt label host rank kernel variant status compile_ns load_ns registers spills error",
    {"constexprs", "options", "stages", "sizes", "causes"},
};

static void add_seconds(buffer_t *line, const char *name, const table_t *table, size_t row)
{
    object_integer(line, name, table_integer(table, row, name) / (int64_t)NS_PER_S);
}

static bool take_rows(const feed_t *feed, size_t process, const table_t *rows, void *context)
{
    const layout_t *layout = context;
    const table_t *processes = &feed->processes;
    buffer_t line = {0};
    for (size_t row = 0; row < table_rows(rows); row++) {
        object_begin(&line, NULL);
        object_fields(&line, processes, process, "session session_label");
        object_text(&line, "tags", table_text(processes, process, "tags"));
        add_seconds(&line, "session_started_at", processes, process);
        object_field(&line, "version", processes, process, "batches");
        object_fields(&line, rows, row, layout->plain);
        for (const char *const *field = layout->json; *field; field++) {
            object_text(&line, *field, table_text(rows, row, *field));
        }
        if (layout == &COMPILES) {
            add_seconds(&line, "started_at", rows, row);
        }
        print_and_clear(feed->out, &line, "}\n");
    }
    buffer_free(&line);
    return true;
}

static bool write_launches(const feed_t *feed)
{
    return feed_read(feed, FEED_ROWS, take_rows, (void *)&LAUNCHES);
}

static bool write_compiles(const feed_t *feed)
{
    return feed_read(feed, FEED_ATTEMPTS, take_rows, (void *)&COMPILES);
}

bool export_clickhouse(const Track__Selection *selection, const char *output, failure_t *failure)
{
    return export_from_feed(selection, output, false, write_launches, failure);
}

bool export_clickhouse_compiles(const Track__Selection *selection, const char *output,
                                failure_t *failure)
{
    return export_from_feed(selection, output, false, write_compiles, failure);
}
