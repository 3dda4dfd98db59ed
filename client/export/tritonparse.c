/* TritonParse's raw logs: a file for each process in a directory, or else one stream. */
#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "client/export/compression.h"
#include "client/export/destination.h"
#include "client/export/exports.h"
#include "client/export/feed.h"
#include "client/export/tritonparse_events.h"
#include "client/output/messages.h"
#include "client/output/units.h"

enum { NAME_PART_MAX = 63 };

static bool write_log(feed_t *feed, const char *path, int64_t *left_out)
{
    destination_t destination;
    if (!destination_open(&destination, path, feed->failure)) {
        return false;
    }
    feed->out = destination.out;
    return destination_close(&destination,
                             feed_read(feed, FEED_ATTEMPTS, print_compilation_events, NULL) &&
                                 feed_read(feed, FEED_TIMELINE, print_launch_events, left_out),
                             feed->failure);
}

/* The process's id stands where the user's name would, since pids repeat across containers. */
static void append_log_name(buffer_t *path, const table_t *processes, size_t process)
{
    const cell_t *rank = table_field(processes, process, "rank");
    const char *host = table_text(processes, process, "host");
    buffer_printf(path, "dedicated_log_triton_trace_trackd-%.12s_rank_",
                  table_text(processes, process, "process"));
    buffer_printf(path, rank->has_integer ? "%lld" : "none", (long long)rank->integer);
    buffer_printf(path, "_pid_%lld_host_", (long long)table_integer(processes, process, "pid"));
    host = host && isalnum((unsigned char)host[0]) ? host : "unknown";
    for (size_t i = 0; host[i] && host[i] != '.' && i < NAME_PART_MAX; i++) {
        buffer_append(path, (unsigned char)host[i] < 0x80 && isalnum(host[i]) ? &host[i] : "-", 1);
    }
    buffer_append_text(path, "_.ndjson");
}

static bool write_directory(feed_t *feed, const char *directory, int64_t *left_out)
{
    bool written = mkdir(directory, 0777) == 0 || errno == EEXIST ||
                   FAIL(feed->failure, "cannot make %.800s: %s; choose another directory with -o",
                        directory, strerror(errno));
    for (feed->only = 0; written && feed->only < table_rows(&feed->processes); feed->only++) {
        buffer_t path = {0};
        buffer_printf(&path, "%s/", directory);
        append_log_name(&path, &feed->processes, feed->only);
        require_memory(!path.failed);
        written = write_log(feed, buffer_text(&path), left_out);
        buffer_free(&path);
    }
    return written;
}

static bool means_one_stream(const char *output)
{
    struct stat status;
    if (!output || strcmp(output, "-") == 0) {
        return true;
    }
    const char *dot = strrchr(output, '.');
    return stat(output, &status) == 0
               ? !S_ISDIR(status.st_mode)
               : compression_of(output) != UNCOMPRESSED || (dot && strcmp(dot, ".ndjson") == 0);
}

bool export_tritonparse(const Track__Selection *selection, const char *output, failure_t *failure)
{
    feed_t feed;
    int64_t left_out = 0;
    bool written =
        feed_open(&feed, selection, failure) &&
        (means_one_stream(output) ? write_log : write_directory)(&feed, output, &left_out);
    if (written) {
        feed_report(&feed, true);
    }
    if (written && left_out > 0) {
        buffer_t count = {0};
        append_count(&count, left_out);
        report("note: launches of graphs and of kernels that are not Triton's, which this format "
               "has no place for: %s",
               buffer_text(&count));
        buffer_free(&count);
    }
    feed_close(&feed);
    return written;
}
