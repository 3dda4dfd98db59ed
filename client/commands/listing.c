#include "client/commands/listing.h"

#include "client/daemon/daemon.h"
#include "client/output/messages.h"

/* `table` has the first rows of `whole`. */
static void print_for_people(const listing_t *listing, const table_t *table, const table_t *whole)
{
    size_t rows = table_rows(table);
    print_sessions_shown(stdout, table);
    if (rows == 0) {
        puts(listing->when_empty);
    } else if (listing->print) {
        listing->print(table);
    } else {
        fputs(listing->title ? listing->title : "", stdout);
        print_aligned(stdout, table, listing->view);
    }
    print_left_out((listing->fold ? table_rows(whole) : table->head->total_rows) - rows);
    if (rows > 0 && listing->conclude) {
        listing->conclude(listing->fold ? whole : table);
    }
}

Track__Request request_of(const char *command, arguments_t *arguments)
{
    Track__Selection *selection = &arguments->selection;
    LEND_ARRAY(selection, references, &arguments->labels);
    LEND_ARRAY(selection, sessions, &arguments->sessions);
    selection->has_rank = arguments->rank.given;
    selection->rank = (uint32_t)arguments->rank.value;
    selection->has_since_unix_ns = arguments->since.given;
    selection->since_unix_ns = arguments->since.value;
    selection->has_until_unix_ns = arguments->until.given;
    selection->until_unix_ns = arguments->until.value;
    given_windows_t *windows = &arguments->windows;
    selection->window = windows->count > 0 ? &windows->items[windows->count - 1] : NULL;
    selection->baseline_window = windows->count > 1 ? &windows->items[0] : NULL;
    selection->has_all = selection->all = arguments->all;
    selection->kernels = (char *)arguments->kernels.data;
    selection->n_tags = arguments->tags.count;
    selection->tags = arguments->tags.items;
    Track__Request request = request_named(command);
    request.selection = selection;
    request.sort = arguments->sort;
    LEND_ARRAY(&request, by, &arguments->by);
    request.stage = arguments->stage;
    request.metric = arguments->metric;
    request.backend = arguments->backend;
    request.operators = (char *)arguments->operators.data;
    request.compilers = (char *)arguments->compilers.data;
    request.kinds = (char *)arguments->kinds.data;
    SET_FIELD(&request, details, arguments->details);
    request.operands = arguments->operands;
    while (request.operands && request.operands[request.n_operands]) {
        request.n_operands++;
    }
    return request;
}

int run_listing(const listing_t *listing, arguments_t *arguments)
{
    Track__Request request = request_of(listing->request, arguments);
    format_t format = arguments->format;
    uint64_t usual_limit = format == FORMAT_TABLE ? listing->table_rows : 0;
    uint64_t limit = arguments->limit.given ? (uint64_t)arguments->limit.value : usual_limit;
    bool folds = listing->fold && format == FORMAT_TABLE;
    bool needs_all = listing->judge || folds;
    SET_FIELD(&request, limit, needs_all ? 0 : limit);

    if (format == FORMAT_TABLE) {
        SET_FIELD(&request, layout, TRACK__REQUEST__LAYOUT__TABLE);
    }

    table_t table = {0};
    failure_t failure;
    if (!daemon_ask(&request, PATIENCE_S, &table, &failure)) {
        table_free(&table);
        return report_failure(&failure);
    }
    if (folds) {
        listing->fold(&table);
    }
    bool is_too_long = needs_all && limit > 0 && table_rows(&table) > limit;
    table_t shown = is_too_long ? table_slice(&table, 0, limit) : table;
    if (format == FORMAT_TABLE) {
        print_for_people(listing, &shown, &table);
    } else {
        print_for_programs(&shown, format);
    }
    report_notes(&table);
    int status = listing->judge ? listing->judge(&table) : STATUS_DONE;
    table_free(&table);
    return status;
}
