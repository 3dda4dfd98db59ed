#include "client/commands/listing.h"

static int run_delete(arguments_t *arguments)
{
    static const listing_t LISTING = {"delete", SESSIONS_VIEW, 0, "deleted:\n",
                                      "nothing was deleted"};
    return run_listing(&LISTING, arguments);
}

const command_t DELETE_COMMAND = {
    .name = "delete",
    .summary = "remove sessions",
    .description =
        "Removes whole sessions for good, and lists them. It has no default. With the same\n"
        "options, trackctl sessions shows what would go.\n",
    .examples = "  trackctl delete --label scratch          # the latest of that label\n"
                "  trackctl delete --label scratch --all\n"
                "  trackctl delete --until 30d\n",
    .takes = TAKES_SELECTION | TAKES_FORMAT,
    .run = run_delete,
};
