#include "client/commands/listing.h"
#include "client/output/cells.h"

static const view_column_t VIEW[] = {
    {"session", "SESSION", SHRINKS | UNLESS_IN_TITLE, NULL},
    {"label", "LABEL", SHRINKS | UNLESS_IN_TITLE, NULL},
    {"rank", "RANK", UNLESS_EMPTY, NULL},
    {"kernel", "KERNEL", SHRINKS, render_kernel},
    {"constexprs", "CONSTEXPRS", SHRINKS, render_constexprs},
    {"status", "STATUS", 0, NULL},
    {"compile_ns", "COMPILE", 0, NULL},
    {"load_ns", "LOAD", 0, NULL},
    {"stages", "LONGEST STAGES", SHRINKS | SPARE, render_stages},
    {"registers", "REGS", SPARE | UNLESS_EMPTY, NULL},
    {"spills", "SPILLS", SPARE | UNLESS_EMPTY, NULL},
    {"variant", "VARIANT", SPARE, render_short_id},
    {"started_at", "STARTED", SPARE, NULL},
    {"error", "ERROR", SHRINKS | UNLESS_EMPTY, render_last_line},
    {NULL, NULL, 0, NULL},
};

static int run_compiles(arguments_t *arguments)
{
    static const listing_t LISTING = {"compiles", VIEW, TABLE_ROWS_BY_DEFAULT, NULL, "no compiles"};
    return run_listing(&LISTING, arguments);
}

const command_t COMPILES_COMMAND = {
    .name = "compiles",
    .summary = "show Triton's compiles, with their stages",
    .description =
        "Shows each compile and cache hit in order. COMPILE is the time in the compiler,\n"
        "and LOAD the time to build the launcher and load the binary. With no selection,\n"
        "it shows your latest session.\n",
    .examples = "  trackctl compiles --sort compile --limit 5\n"
                "  trackctl compiles --since 03:10 --until 03:15\n"
                "  trackctl compiles --label demo --format json\n",
    .takes = TAKES_SELECTION | TAKES_ORDER | TAKES_FORMAT,
    .run = run_compiles,
};
