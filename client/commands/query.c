#include <string.h>

#include "client/commands/listing.h"
#include "client/output/views/query_view.h"

static void print_table(const table_t *table)
{
    print_query_table(stdout, table);
}

/* Who selects the trials' own label wants to see them. */
static bool wants_trials(const arguments_t *arguments)
{
    bool is_selected = false;
    FOR_EACH(char *, label, &arguments->labels) {
        const char *last = strrchr(*label, '/');
        is_selected |= last && strncmp(last, "/autotune", strlen("/autotune")) == 0;
    }
    return is_selected || arguments->trials;
}

static void conclude_launches(const table_t *table)
{
    print_host_launches(stdout, table);
}

static int run_query(arguments_t *arguments)
{
    listing_t listing = {.request = "query",
                         .print = print_table,
                         .table_rows = TABLE_ROWS_BY_DEFAULT,
                         .when_empty = "no launches"};
    /* That order is for a launch-bound job, which graphs' kernels do not hold back. */
    const char *sort = arguments->sort ? arguments->sort : "";
    if (strcmp(sort + (sort[0] == '-'), "launches") == 0) {
        listing.fold = put_host_launches_first;
        listing.conclude = conclude_launches;
    }
    arguments->details = arguments->format == FORMAT_TABLE && wants_trials(arguments);
    return run_listing(&listing, arguments);
}

const command_t QUERY_COMMAND = {
    .name = "query",
    .summary = "show launches and device times",
    .description =
        "Shows launches, with the most device time first. Counts are exact. TOTAL and P50\n"
        "are device times, estimated from SAMPLES timed launches; - is unknown. +/- is the\n"
        "total's 95% error, and ~ marks a total that borrows from the kernel's other rows.\n"
        "A graph's kernels are listed under it, and are part of its time. Autotuning trials\n"
        "are summed in one line. With --by time, BUSY is the share of each window in which the\n"
        "row's kernels ran. With no selection, it shows your latest session.\n",
    .examples = "  trackctl query\n"
                "  trackctl query --label nightly~1 --kernel 'matmul*'\n"
                "  trackctl query --by kernel,rank --sort launches --limit 10\n"
                "  trackctl query --by kernel,shape\n"
                "  trackctl query --by range,kernel       # after run --capture ranges\n"
                "  trackctl query --kind copy,fill,sync   # and how long the host was blocked\n"
                "  trackctl query --last 5m\n"
                "  trackctl query --by time --kernel 'attention*'\n"
                "  trackctl query --since 7d --by session,kernel --format csv\n",
    .takes =
        TAKES_SELECTION | TAKES_WINDOW | TAKES_GROUPING | TAKES_TRIALS | TAKES_ORDER | TAKES_FORMAT,
    .run = run_query,
};
