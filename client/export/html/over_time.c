#include "client/export/html/over_time.h"

#include <string.h>

#include "client/daemon/daemon.h"
#include "client/export/html/embed.h"

enum { MAIN_KERNELS = 8 };

/* A character that means something in a list of globs is matched by a question mark. */
static void append_glob(buffer_t *globs, const char *name)
{
    buffer_append_text(globs, globs->length > 0 ? "," : "");
    for (; *name; name++) {
        buffer_append(globs, strchr(",*[]\\ ", *name) ? "?" : name, 1);
    }
}

static bool ask_over_time(const feed_t *feed, const table_t *kernels, table_t *answer)
{
    buffer_t globs = {0};
    for (size_t row = 0; row < table_rows(kernels); row++) {
        const char *symbol = table_text(kernels, row, "symbol");
        const char *name = symbol ? symbol : table_text(kernels, row, "kernel");
        if (name && table_field(kernels, row, "device_total_ns")->has_integer) {
            append_glob(&globs, name);
        }
    }
    require_memory(!globs.failed);
    Track__Selection selection = *feed->selection;
    selection.kernels = (char *)globs.data;
    feed_t narrower = *feed;
    narrower.selection = &selection;
    Track__Request request = request_named("query");
    request.by = (char *[]){"time", "session", "kernel"};
    request.n_by = 3;
    SET_FIELD(&request, layout, TRACK__REQUEST__LAYOUT__FLAT);
    bool answered = globs.length == 0 || feed_ask(&narrower, request, answer);
    buffer_free(&globs);
    return answered;
}

bool embed_over_time(const feed_t *feed)
{
    Track__Request request = request_named("query");
    request.by = (char *[]){"kernel"};
    request.n_by = 1;
    SET_FIELD(&request, layout, TRACK__REQUEST__LAYOUT__FLAT);
    SET_FIELD(&request, limit, MAIN_KERNELS);
    table_t kernels = {0};
    table_t over_time = {0};
    bool answered = feed_ask(feed, request, &kernels) &&
                    (kernels.is_from_older_daemon || ask_over_time(feed, &kernels, &over_time));
    if (answered && over_time.head) {
        embed_table(feed->out, "over-time", &over_time,
                    "session kernel window_start window_end launches estimated_launches "
                    "device_total_ns device_total_error_ns device_mean_ns");
    }
    table_free(&kernels);
    table_free(&over_time);
    return answered;
}
