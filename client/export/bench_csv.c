/* The report of build_report.py in Intel's Triton benchmarks: a row for each label that states its
 * flops, and for each point whose benchmark returned a rate. docs/benchmarks.md says where each
 * column comes from. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "client/daemon/daemon.h"
#include "client/export/destination.h"
#include "client/export/exports.h"
#include "client/output/answer.h"
#include "client/output/cells.h"
#include "client/output/messages.h"
#include "client/output/units.h"
#include "proto/base/system.h"

#define HEADER                                                                                     \
    "params,tflops,hbm_gbs,run_uuid,datetime,benchmark,compiler,tag,libigc1_version,"              \
    "level_zero_version,gpu_device,agama_version,torch_version,compiler_version,benchmarking_"     \
    "method"

/* Of the session that a result is from. */
typedef struct {
    const table_t *sessions;
    size_t row;
    json_t *tags;
    json_t *versions;
    json_t *gpus;
} run_t;

static void print_field(FILE *out, const char *text)
{
    putc(',', out);
    print_csv_text(out, text ? text : "");
}

/* Numbers are cut to integers, as Intel's script does: old results match on this text. */
static void print_params(FILE *out, const char *text)
{
    json_t *params = parse_json(text ? text : "{}");
    const char *name;
    json_t *value;
    json_object_foreach(params, name, value) {
        double real = json_real_value(value);
        if (json_is_boolean(value) || (json_is_real(value) && real > -9e18 && real < 9e18)) {
            json_object_set_new(params, name, json_integer((json_int_t)real + json_is_true(value)));
        }
    }
    char *dumped = json_dumps(params, JSON_ENSURE_ASCII);
    print_csv_text(out, dumped ? dumped : "{}");
    free(dumped);
    json_decref(params);
}

static void print_figure(FILE *out, const cell_t *figure)
{
    buffer_t text = {0};
    if (figure->has_real) {
        append_real_exactly(&text, figure->real);
    }
    print_field(out, buffer_text(&text));
    buffer_free(&text);
}

/* The same for each export of a session, so that a second upload can be told from a second run. */
static void print_uuid_and_time(FILE *out, const run_t *run)
{
    const char *id = table_text(run->sessions, run->row, "session");
    int64_t started_ns = table_integer(run->sessions, run->row, "started_at");
    XXH128_hash_t uuid = XXH3_128bits_withSeed(id, strlen(id), (uint64_t)started_ns);
    buffer_t moment = {0};
    append_local_time(&moment, started_ns);
    fprintf(out, ",%016llx%016llx,%s.%06d", (unsigned long long)uuid.high64,
            (unsigned long long)uuid.low64, buffer_text(&moment),
            (int)((uint64_t)started_ns % NS_PER_S / NS_PER_US));
    buffer_free(&moment);
}

static const char *tag_or(const run_t *run, const char *name, const char *otherwise)
{
    const char *tag = json_string_value(json_object_get(run->tags, name));
    return tag ? tag : otherwise;
}

/* The label below the session's, without the levels that are parameters. */
static void print_benchmark(FILE *out, const run_t *run, const char *label)
{
    const char *own = table_text(run->sessions, run->row, "label");
    size_t skipped =
        strncmp(label, own, strlen(own)) == 0 && label[strlen(own)] == '/' ? strlen(own) : 0;
    buffer_t name = {0};
    for (const char *level = label + skipped; *(level += strspn(level, "/"));
         level += strcspn(level, "/")) {
        size_t length = strcspn(level, "/");
        if (!memchr(level, '=', length)) {
            buffer_printf(&name, "%s%.*s", name.length ? "/" : "", (int)length, level);
        }
    }
    print_field(out, tag_or(run, "benchmark", name.length ? buffer_text(&name) : own));
    buffer_free(&name);
}

/* The variable of the column's name, in capitals; else the tag; else what was recorded. */
static const char *hardware(const run_t *run, const char *column, const char *recorded)
{
    char variable[32] = "";
    for (size_t i = 0; column[i] && i + 1 < sizeof variable; i++) {
        variable[i] = (char)toupper(column[i]);
    }
    const char *value = environment_value(variable);
    return value ? value : tag_or(run, column, recorded);
}

static const char *version_of(const run_t *run, const char *name)
{
    return json_string_value(json_object_get(run->versions, name));
}

static bool states_work(const table_t *results, size_t row)
{
    return table_field(results, row, "flops")->has_real && table_text(results, row, "work_label");
}

static bool has_returned_rate(const table_t *results, size_t row)
{
    return table_field(results, row, "result_tflops")->has_real ||
           table_field(results, row, "result_gbps")->has_real;
}

static void print_result(FILE *out, const table_t *results, size_t row, const run_t *run)
{
    bool is_stated = states_work(results, row);
    print_params(out, table_text(results, row, is_stated ? "work_params" : "result_params"));
    print_figure(out, table_field(results, row, is_stated ? "tflops" : "result_tflops"));
    print_figure(out, table_field(results, row, is_stated ? "gbps" : "result_gbps"));
    print_uuid_and_time(out, run);
    if (is_stated) {
        print_benchmark(out, run, table_text(results, row, "work_label"));
        print_field(out, tag_or(run, "compiler", "triton"));
    } else {
        print_field(out, tag_or(run, "benchmark", table_text(results, row, "result_plot")));
        print_field(out, table_text(results, row, "result_line"));
    }
    print_field(out, tag_or(run, "tag", NULL));
    print_field(out, hardware(run, "libigc1_version", NULL));
    print_field(out, hardware(run, "level_zero_version", NULL));
    print_field(out, hardware(run, "gpu_device", json_string_value(json_array_get(run->gpus, 0))));
    print_field(out, hardware(run, "agama_version", NULL));
    print_field(out, hardware(run, "torch_version", version_of(run, "torch")));
    print_field(out, hardware(run, "compiler_version", NULL));
    print_field(out, hardware(run, "benchmarking_method", is_stated ? "trackd" : NULL));
    putc('\n', out);
}

static bool is_result(const table_t *results, size_t row)
{
    return states_work(results, row) || has_returned_rate(results, row);
}

/* What the report lacks. */
typedef struct {
    size_t untimed;
    size_t other_units;
    const char *other_unit; /* one of them */
} lacks_t;

/* The labels below a point, or below one that states work, repeat its result. */
static void print_run(FILE *out, const table_t *results, const table_t *sessions, size_t session,
                      lacks_t *lacks)
{
    run_t run = {sessions, session, parse_json(table_text(sessions, session, "tags")),
                 parse_json(table_text(sessions, session, "versions")),
                 parse_json(table_text(sessions, session, "gpus"))};
    json_t *printed = json_object();
    for (size_t row = 0; row < table_rows(results); row++) {
        const char *label =
            table_text(results, row, states_work(results, row) ? "work_label" : "result_label");
        if (!label || json_object_get(printed, label) ||
            !table_is(results, row, "session", table_text(sessions, session, "session"))) {
            continue;
        }
        json_object_set_new_nocheck(printed, label, json_true());
        if (is_result(results, row)) {
            print_result(out, results, row, &run);
            lacks->untimed +=
                states_work(results, row) && !table_field(results, row, "tflops")->has_real;
        } else {
            lacks->other_units++;
            lacks->other_unit = table_text(results, row, "result_unit");
        }
    }
    json_decref(printed);
    json_decref(run.tags);
    json_decref(run.versions);
    json_decref(run.gpus);
}

static bool has_results(const table_t *results, failure_t *failure)
{
    for (size_t row = 0; row < table_rows(results); row++) {
        if (is_result(results, row)) {
            return true;
        }
    }
    return FAIL(failure,
                "no perf_report in that selection returns TFLOP/s or GB/s, and no label states its "
                "flops and launches a Triton kernel; write "
                "trackd.label(NAME, params=..., flops=...), with kernel= for other kernels");
}

bool export_bench_csv(const Track__Selection *selection, const char *output, failure_t *failure)
{
    Track__Request of_sessions = TRACK__REQUEST__INIT;
    of_sessions.command = "sessions";
    of_sessions.selection = (Track__Selection *)selection;
    Track__Request of_results = of_sessions;
    of_results.command = "query";
    of_results.n_by = 2;
    of_results.by = (char *[]){"session", "label"};
    of_results.sort = "+flops";
    table_t results = {0};
    table_t sessions = {0};
    destination_t destination;
    bool written = daemon_ask(&of_results, PATIENCE_S, &results, failure) &&
                   has_results(&results, failure) &&
                   daemon_ask(&of_sessions, PATIENCE_S, &sessions, failure) &&
                   destination_open(&destination, output, failure);
    if (written) {
        fputs(HEADER "\n", destination.out);
        lacks_t lacks = {0};
        for (size_t session = table_rows(&sessions); session-- > 0;) {
            print_run(destination.out, &results, &sessions, session, &lacks);
        }
        report_notes(&results);
        if (lacks.untimed > 0) {
            report("note: labels with too few timed launches, whose tflops is left empty: %zu",
                   lacks.untimed);
        }
        if (lacks.other_units > 0) {
            report("note: points whose result is no rate of FLOPs or bytes are left out: %zu; one "
                   "has the ylabel '%.60s'",
                   lacks.other_units, lacks.other_unit);
        }
        written = destination_close(&destination, true, failure);
    }
    table_free(&results);
    table_free(&sessions);
    return written;
}
