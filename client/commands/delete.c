#include "client/commands/listing.h"

static int run_delete(arguments_t *arguments)
{
    static const listing_t LISTING = {.request = "delete",
                                      .view = SESSIONS_VIEW,
                                      .title = "deleted:\n",
                                      .when_empty = "nothing was deleted"};
    return run_listing(&LISTING, arguments);
}

const command_t DELETE_COMMAND = {
    .name = "delete",
    .summary = "remove sessions",
    .description =
        "Removes whole sessions for good, and lists them. It has no default, and refuses\n"
        "if any is pinned or running. Root removes others' by naming them, or with --user.\n",
    .examples = "  trackctl delete --label scratch          # the latest of that label\n"
                "  trackctl delete --label scratch --all\n"
                "  trackctl delete --until 30d\n",
    .takes = TAKES_SELECTION | TAKES_FORMAT,
    .run = run_delete,
};
