#include "client/commands/listing.h"

static int run_pin(arguments_t *arguments)
{
    static const listing_t LISTING = {.request = "pin",
                                      .view = SESSIONS_VIEW,
                                      .title = "pinned:\n",
                                      .when_empty = "nothing was pinned"};
    return run_listing(&LISTING, arguments);
}

static int run_unpin(arguments_t *arguments)
{
    static const listing_t LISTING = {.request = "unpin",
                                      .view = SESSIONS_VIEW,
                                      .title = "unpinned:\n",
                                      .when_empty = "nothing was unpinned"};
    return run_listing(&LISTING, arguments);
}

const command_t PIN_COMMAND = {
    .name = "pin",
    .summary = "keep sessions, such as baselines, for good",
    .description = "Keeps whole sessions from retention and from delete, and lists them. It has "
                   "no\ndefault.\n",
    .examples = "  trackctl pin --label nightly             # the latest of that label\n"
                "  trackctl pin --tag release=3.6\n",
    .takes = TAKES_SELECTION | TAKES_FORMAT,
    .run = run_pin,
};

const command_t UNPIN_COMMAND = {
    .name = "unpin",
    .summary = "let retention and delete have sessions again",
    .description =
        "Undoes pin. A session that is past the daemon's max-age then goes within minutes.\n",
    .examples = "  trackctl unpin --tag release=3.6\n",
    .takes = TAKES_SELECTION | TAKES_FORMAT,
    .run = run_unpin,
};
