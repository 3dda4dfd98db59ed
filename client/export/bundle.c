#include <string.h>
#include <unistd.h>

#include "client/daemon/daemon.h"
#include "client/daemon/files.h"
#include "client/export/compression.h"
#include "client/export/destination.h"
#include "client/export/exports.h"
#include "client/output/answer.h"

bool export_bundle(const Track__Selection *selection, const char *output, failure_t *failure)
{
    if (!output && isatty(STDOUT_FILENO)) {
        return FAIL_USAGE(failure,
                          "a bundle is not text; write it to a file with -o, or into a pipe");
    }
    if (output && compression_of(output) != UNCOMPRESSED) {
        return FAIL_USAGE(failure, "a bundle is compressed already; leave %s off its name",
                          strrchr(output, '.'));
    }
    Track__Request request = request_named("bundle");
    request.selection = (Track__Selection *)selection;
    buffer_t frames = {0};
    table_t answer = {0};
    destination_t destination;
    bool written = daemon_ask_for_records(&request, &frames, &answer, failure) &&
                   destination_open(&destination, output, failure);
    if (written) {
        buffer_t file = {0};
        bundle_append(&file, &frames);
        fwrite(file.data, 1, file.length, destination.out);
        buffer_free(&file);
        written = destination_close(&destination, true, failure);
    }
    if (written) {
        print_sessions_shown(stderr, &answer);
    }
    buffer_free(&frames);
    table_free(&answer);
    return written;
}
