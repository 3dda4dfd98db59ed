/* Each process's own rows, unmerged, as CSV or JSON lines. */
#include "client/export/exports.h"
#include "client/export/feed.h"
#include "client/output/output.h"

static bool take_as_csv(const feed_t *feed, size_t process, const table_t *rows, void *context)
{
    (void)process;
    bool *has_heading = context;
    (*has_heading ? print_csv_rows : print_csv)(feed->out, rows);
    *has_heading = true;
    return true;
}

static bool write_csv(const feed_t *feed)
{
    bool has_heading = false;
    return feed_read(feed, FEED_ROWS, take_as_csv, &has_heading) &&
           (has_heading || FAIL(feed->failure, "that selection has no launches; for its compiles, "
                                               "use trackctl compiles --format csv"));
}

static bool take_as_json(const feed_t *feed, size_t process, const table_t *rows, void *unused)
{
    (void)process;
    (void)unused;
    print_json(feed->out, rows, true);
    return true;
}

static bool write_json_lines(const feed_t *feed)
{
    return feed_read(feed, FEED_ROWS, take_as_json, NULL);
}

bool export_csv(const Track__Selection *selection, const char *output, failure_t *failure)
{
    return export_from_feed(selection, output, false, write_csv, failure);
}

bool export_json_lines(const Track__Selection *selection, const char *output, failure_t *failure)
{
    return export_from_feed(selection, output, false, write_json_lines, failure);
}
