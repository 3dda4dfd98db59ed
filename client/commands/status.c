#include "client/commands/listing.h"

static void print_status(const table_t *table)
{
    print_fields(stdout, table);
}

static int run_status(arguments_t *arguments)
{
    static const listing_t LISTING = {.request = "status", .print = print_status};
    return run_listing(&LISTING, arguments);
}

const command_t STATUS_COMMAND = {
    .name = "status",
    .summary = "show the daemon's health and losses",
    .description =
        "Shows the daemon's health, where its store is, and what your sessions have lost.\n"
        "Like the other commands, it starts your private daemon if need be.\n",
    .examples = "  trackctl status\n"
                "  trackctl status --format json\n",
    .takes = TAKES_FORMAT,
    .run = run_status,
};
