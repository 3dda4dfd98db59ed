#include <string.h>

#include "client/commands/listing.h"
#include "client/export/exports.h"
#include "client/report.h"

static const struct {
    const char *name;
    export_t *write;
} FORMATS[] = {
    {"bundle", export_bundle},
    {"bench-csv", export_bench_csv},
    {"triton-track", export_triton_track},
};

static int run_export(arguments_t *arguments)
{
    const char *wanted = arguments->own_format;
    for (size_t i = 0; wanted && i < COUNT_OF(FORMATS); i++) {
        if (strcmp(FORMATS[i].name, wanted) == 0) {
            failure_t failure;
            return FORMATS[i].write(request_of("export", arguments).selection, arguments->output,
                                    &failure)
                       ? STATUS_DONE
                       : report_failure(&failure);
        }
    }
    buffer_t names = {0};
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++) {
        buffer_printf(&names, "%s%s", i ? ", " : "", FORMATS[i].name);
    }
    if (wanted) {
        report("'%.100s' is not a format of export; choose from %s", wanted, buffer_text(&names));
    } else {
        report("export needs a --format; choose from %s", buffer_text(&names));
    }
    buffer_free(&names);
    return STATUS_USAGE;
}

const command_t EXPORT_COMMAND = {
    .name = "export",
    .summary = "write a bundle, or another tool's format",
    .description =
        "Writes the selection, by default your latest session, in one of these formats:\n\n"
        "  bundle        whole sessions, for trackctl import\n"
        "  bench-csv     TFLOP/s by label, in the columns of Intel's build_report.py\n"
        "  triton-track  the reports of TRITON_TRACK_DUMP in Intel's Triton; -o is a directory\n",
    .examples = "  trackctl export --format bundle --label nightly -o nightly.bundle\n"
                "  trackctl export --format bench-csv -o report.csv\n"
                "  trackctl export --format triton-track -o reports\n",
    .takes = TAKES_SELECTION | TAKES_EXPORT,
    .run = run_export,
};
