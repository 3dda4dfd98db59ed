/* Writes the reports of Intel's TRITON_TRACK_DUMP, to a directory or to stdout. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "client/daemon/daemon.h"
#include "client/export/exports.h"
#include "client/export/track_report.h"
#include "client/output/cells.h"
#include "proto/base/system.h"

#define COMPILE_REPORT "JITFunction._do_compile"
#define TO_STDOUT "-"

enum { DUMP_FLAGS = JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9), SUFFIX_BYTES = 4 };

/* With the user's own umask, as Intel's does. */
static bool make_path(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = 0;
        bool made = mkdir(path, 0777) == 0 || errno == EEXIST;
        *slash = '/';
        if (!made) {
            return false;
        }
    }
    return true;
}

/* A name that is taken gets a random suffix. */
static bool write_file(const char *directory, const char *name, const json_t *report,
                       failure_t *failure)
{
    buffer_t path = {0};
    char suffix[2 * SUFFIX_BYTES + 2] = "";
    int fd;
    do {
        buffer_clear(&path);
        buffer_printf(&path, "%s/%s%s.json", directory, name, suffix);
        require_memory(!path.failed);
        fd = make_path((char *)path.data)
                 ? open(buffer_text(&path), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)
                 : -1;
        uint8_t random[SUFFIX_BYTES];
        random_bytes(random, sizeof random);
        suffix[0] = '_';
        hex_encode(suffix + 1, random, sizeof random);
    } while (fd < 0 && errno == EEXIST);
    char *text = json_dumps(report, DUMP_FLAGS);
    require_memory(text);
    bool written = fd >= 0 && write_all(fd, text, strlen(text));
    written = (fd < 0 || close(fd) == 0) && written;
    if (!written) {
        failure_set(failure, false,
                    "cannot write %s: %s; choose another directory, with trackctl export "
                    "--format triton-track -o DIR",
                    buffer_text(&path), strerror(errno));
    }
    if (!written && fd >= 0) {
        unlink(buffer_text(&path));
    }
    free(text);
    buffer_free(&path);
    return written;
}

/* Takes `report`. */
static bool put(const char *destination, const char *name, json_t *report, failure_t *failure)
{
    bool written = true;
    if (strcmp(destination, TO_STDOUT) == 0) {
        json_t *named = json_object();
        json_object_set(named, name,
                        json_object_size(report) == 1 ? json_object_get(report, "time") : report);
        json_dumpf(named, stdout, DUMP_FLAGS);
        json_decref(named);
    } else {
        written = write_file(destination, name, report, failure);
    }
    json_decref(report);
    return written;
}

static bool ask(const char *command, const Track__Selection *selection, table_t *answer,
                failure_t *failure)
{
    Track__Request request = TRACK__REQUEST__INIT;
    request.command = (char *)command;
    request.selection = (Track__Selection *)selection;
    SET_FIELD(&request, details, true);
    return daemon_ask(&request, PATIENCE_S, answer, failure);
}

static void append_owner(buffer_t *key, const table_t *table, size_t row)
{
    buffer_printf(key, "%s %lld %s", table_text(table, row, "session"),
                  (long long)table_integer(table, row, "pid"), table_text(table, row, "variant"));
}

/* `kernels` gets, for each compiled kernel: its name, its destination, and its launches so far. */
static bool put_compile(const table_t *compiles, size_t row, const char *destination,
                        json_t *kernels, failure_t *failure)
{
    buffer_t name = {0};
    if (table_text(compiles, row, "variant")) {
        buffer_t key = {0};
        append_report_name(&name, compiles, row);
        append_owner(&key, compiles, row);
        json_object_set_new_nocheck(kernels, buffer_text(&key),
                                    json_pack("[sii]", buffer_text(&name), (int)row, 0));
        buffer_free(&key);
        buffer_append_text(&name, "/");
    }
    buffer_append_text(&name, COMPILE_REPORT);
    bool written = put(destination, buffer_text(&name), track_report(compiles, row), failure);
    buffer_free(&name);
    return written;
}

/* NULL if there is to be no report. */
static const char *destination_of(const table_t *compiles, size_t row, const char *chosen)
{
    if (!table_field(compiles, row, "compile_ns")->has_integer ||
        !table_is(compiles, row, "kind", "triton")) {
        return NULL;
    }
    return chosen ? chosen : table_text(compiles, row, "reports_to");
}

static bool put_launch(const table_t *calls, size_t row, const table_t *compiles,
                       const char *chosen, json_t *kernels, failure_t *failure)
{
    buffer_t text = {0};
    append_owner(&text, calls, row);
    json_t *kernel = json_object_get(kernels, buffer_text(&text));
    json_t *grid = parse_json(table_text(calls, row, "grid"));
    const char *name;
    int compile;
    json_int_t index;
    json_int_t size[3];
    bool written = true;
    if (json_unpack(kernel, "[siI]", &name, &compile, &index) == 0 &&
        json_unpack(grid, "[III]", &size[0], &size[1], &size[2]) == 0) {
        buffer_clear(&text);
        buffer_printf(&text, "%s/kernel_run_m%lld_n%lld_k%lld_%lld", name, size[0], size[1],
                      size[2], index);
        json_integer_set(json_array_get(kernel, 2), index + 1);
        written = put(destination_of(compiles, (size_t)compile, chosen), buffer_text(&text),
                      json_pack("{so}", "time", json_seconds(table_integer(calls, row, "host_ns"))),
                      failure);
    }
    json_decref(grid);
    buffer_free(&text);
    return written;
}

/* `chosen` is NULL for where each process asked. */
static bool write_reports(const Track__Selection *selection, const char *chosen, failure_t *failure)
{
    table_t compiles = {0};
    table_t calls = {0};
    json_t *kernels = json_object();
    bool going = ask("compiles", selection, &compiles, failure) &&
                 ask("launcher-calls", selection, &calls, failure);
    if (going && chosen && table_rows(&compiles) == 0) {
        going =
            FAIL(failure, "no compile was seen in that selection, so there is no report to write; "
                          "trackctl sessions lists the others");
    }
    for (size_t row = 0; going && row < table_rows(&compiles); row++) {
        const char *destination = destination_of(&compiles, row, chosen);
        going = !destination || put_compile(&compiles, row, destination, kernels, failure);
    }
    for (size_t row = 0; going && row < table_rows(&calls); row++) {
        going = put_launch(&calls, row, &compiles, chosen, kernels, failure);
    }
    json_decref(kernels);
    table_free(&compiles);
    table_free(&calls);
    return going;
}

bool export_triton_track(const Track__Selection *selection, const char *output, failure_t *failure)
{
    return write_reports(selection, output ? output : TO_STDOUT, failure);
}

bool write_requested_reports(const Track__Selection *selection, failure_t *failure)
{
    return write_reports(selection, NULL, failure);
}
