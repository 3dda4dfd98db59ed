#include <string.h>
#include <unistd.h>

#include "client/commands/listing.h"
#include "client/daemon/ir.h"
#include "client/output/cells.h"
#include "client/output/ir_diff.h"
#include "client/output/lines.h"
#include "client/output/messages.h"
#include "client/output/units.h"

enum { VARIANTS_BY_DEFAULT = 5, PASSES_SHOWN = 10 };

#define HEADING "%-13s"

/* A line of fields, each after its lead. The list ends with NULL. */
static void print_facts(const char *heading, const table_t *variant,
                        const char *const *leads_and_fields)
{
    buffer_t facts = {0};
    for (const char *const *pair = leads_and_fields; *pair; pair += 2) {
        append_field(&facts, pair[0] + (facts.length ? 0 : strspn(pair[0], ", ")), variant, 0,
                     pair[1]);
    }
    buffer_t line = {0};
    if (facts.length > 0) {
        buffer_printf(&line, HEADING "%s", heading, buffer_text(&facts));
    }
    print_line(stdout, &line);
    buffer_free(&facts);
}

#define PRINT_FACTS(heading, variant, ...)                                                         \
    print_facts(heading, variant, (const char *[]){__VA_ARGS__, NULL})

static void print_stages(const table_t *variant)
{
    json_t *stages = parse_json(table_text(variant, 0, "stages"));
    buffer_t line = {0};
    const char *name;
    json_t *ns;
    json_object_foreach(stages, name, ns) {
        buffer_printf(&line, line.length ? "%s" : HEADING, line.length ? ", " : "stages");
        buffer_printf(&line, "%s ", name);
        append_duration(&line, json_integer_value(ns));
    }
    print_line(stdout, &line);
    json_decref(stages);
}

static void print_sizes(const table_t *variant)
{
    json_t *sizes = parse_json(table_text(variant, 0, "sizes"));
    json_t *lines = parse_json(table_text(variant, 0, "lines"));
    const char *heading = "sizes";
    const char *name;
    json_t *bytes;
    json_object_foreach(sizes, name, bytes) {
        buffer_t line = {0};
        buffer_printf(&line, HEADING "%-7s ", heading, name);
        append_bytes(&line, json_integer_value(bytes));
        if (json_object_get(lines, name)) {
            buffer_append_text(&line, ", ");
            append_counted(&line, json_integer_value(json_object_get(lines, name)), "line",
                           "lines");
        }
        print_line(stdout, &line);
        heading = "";
    }
    json_decref(sizes);
    json_decref(lines);
}

static const char *text_in(const json_t *object, const char *name)
{
    const char *text = json_string_value(json_object_get(object, name));
    return text ? text : "?";
}

static json_int_t integer_in(const json_t *object, const char *name)
{
    return json_integer_value(json_object_get(object, name));
}

static void append_time_column(buffer_t *line, json_int_t ns)
{
    buffer_t time = {0};
    append_duration(&time, ns);
    buffer_printf(line, "%8s  ", buffer_text(&time));
    buffer_free(&time);
}

static void print_frames(const char *field, const table_t *variant)
{
    json_t *frames = parse_json(table_text(variant, 0, field));
    size_t index;
    json_t *frame;
    json_array_foreach(frames, index, frame) {
        buffer_t line = {0};
        buffer_printf(&line, HEADING, index ? "" : field);
        if (json_object_get(frame, "total_ns")) {
            append_time_column(&line, integer_in(frame, "total_ns"));
        }
        if (integer_in(frame, "line") > 0) {
            buffer_printf(&line, "%s:%lld in ", text_in(frame, "file"), integer_in(frame, "line"));
        }
        buffer_append_text(&line, text_in(frame, "function"));
        print_line(stdout, &line);
    }
    json_decref(frames);
}

static void print_longest_passes(const table_t *variant)
{
    json_t *passes = parse_json(table_text(variant, 0, "passes"));
    for (int shown = 0; shown < PASSES_SHOWN; shown++) {
        json_t *longest = NULL;
        size_t index;
        json_t *pass;
        json_array_foreach(passes, index, pass) {
            if (integer_in(pass, "depth") == 1 &&
                integer_in(pass, "duration_ns") > integer_in(longest, "duration_ns")) {
                longest = pass;
            }
        }
        if (longest) {
            buffer_t line = {0};
            buffer_printf(&line, HEADING, shown ? "" : "top passes");
            append_time_column(&line, integer_in(longest, "duration_ns"));
            buffer_printf(&line, "%s: %s", text_in(longest, "stage"), text_in(longest, "name"));
            print_line(stdout, &line);
            json_object_del(longest, "depth");
        }
    }
    json_decref(passes);
}

static void print_variant(const table_t *variant)
{
    PRINT_FACTS("kernel", variant, "", "kernel", " in ", "source_file");
    PRINT_FACTS("variant", variant, "", "variant");
    PRINT_FACTS("binary", variant, "", "binary_digest", " for ", "target", ", overridden at ",
                "overridden");
    PRINT_FACTS("constexprs", variant, "", "constexprs");
    PRINT_FACTS("specialized", variant, "", "specialized");
    PRINT_FACTS("signature", variant, "", "signature");
    PRINT_FACTS("attributes", variant, "", "attributes");
    PRINT_FACTS("options", variant, "", "options");
    PRINT_FACTS("compile", variant, "", "status", " in ", "compile_ns", ", at ", "started_at",
                " under ", "label", " on rank ", "rank");
    print_stages(variant);
    PRINT_FACTS("load", variant, "launcher ", "launcher_ns", ", module ", "module_ns");
    PRINT_FACTS("resources", variant, "registers ", "registers", ", spills ", "spills",
                ", shared memory ", "shared_bytes");
    PRINT_FACTS("launches", variant, "", "launches", ", device time ", "device_total_ns", ", p50 ",
                "device_p50_ns");
    PRINT_FACTS("in graphs", variant, "device time ", "in_graph_total_ns", ", p50 ",
                "in_graph_p50_ns");
    print_sizes(variant);
    PRINT_FACTS("--ir takes", variant, "", "captured_ir");
    print_longest_passes(variant);
    print_frames("profile", variant);
    print_frames("stack", variant);
}

static void print_variants(const table_t *table)
{
    for (size_t row = 0; row < table_rows(table); row++) {
        table_t variant = table_slice(table, row, 1);
        putchar('\n');
        print_variant(&variant);
    }
}

/* A file gets the very bytes; a terminal gets no commands. */
static void print_text(const char *text)
{
    if (!isatty(STDOUT_FILENO)) {
        fputs(text, stdout);
        return;
    }
    for (const unsigned char *next = (const unsigned char *)text; *next; next++) {
        bool is_c1 = next[0] == 0xc2 && next[1] >= 0x80 && next[1] < 0xa0;
        bool is_control = (*next < ' ' && *next != '\n' && *next != '\t') || *next == 0x7f || is_c1;
        next += is_c1;
        printf(is_control ? "\\x%02x" : "%c", *next);
    }
}

static int print_ir(arguments_t *arguments)
{
    Track__Request request = request_of("show", arguments);
    const char *variants[] = {request.operands[0], arguments->diff};
    buffer_t texts[2] = {0};
    buffer_t hunks = {0};
    failure_t failure;
    bool done = true;
    for (size_t i = 0; done && i < 2 && variants[i]; i++) {
        done =
            daemon_read_ir(request.selection, variants[i], arguments->stage, &texts[i], &failure);
    }
    if (done && !arguments->diff) {
        print_text(buffer_text(&texts[0]));
    } else if (done &&
               (done = ir_diff(buffer_text(&texts[0]), buffer_text(&texts[1]), &hunks, &failure))) {
        print_text(buffer_text(&hunks));
        if (hunks.length == 0) {
            report("the two are the same, apart from locations and the names of values");
        }
    }
    buffer_free(&texts[0]);
    buffer_free(&texts[1]);
    buffer_free(&hunks);
    return done ? STATUS_DONE : report_failure(&failure);
}

static int run_show(arguments_t *arguments)
{
    static const listing_t LISTING = {.request = "show",
                                      .table_rows = VARIANTS_BY_DEFAULT,
                                      .when_empty = "no variants",
                                      .print = print_variants};
    if (arguments->diff && !arguments->stage) {
        report("--diff compares one IR; choose it with --ir, as in --ir ttgir");
        return STATUS_USAGE;
    }
    if (!arguments->stage) {
        return run_listing(&LISTING, arguments);
    }
    if (arguments->format != FORMAT_TABLE || arguments->sort || arguments->limit.given) {
        report("--ir prints the text as it is; leave out --format, --sort and --limit");
        return STATUS_USAGE;
    }
    return print_ir(arguments);
}

const command_t SHOW_COMMAND = {
    .name = "show",
    .summary = "show all about one variant, or its IR",
    .description =
        "Shows a variant's arguments, options, compile, sizes, launches and call stack.\n"
        "VARIANT is the start of an id, or a kernel's name for each of its variants. With no\n"
        "selection, it looks in your latest session that has one.\n",
    .examples = "  trackctl show matmul_kernel\n"
                "  trackctl show 8d5ff983 --ir ttgir        # after run --capture ir\n"
                "  trackctl show 8d5ff983 --diff 41c07e2a --ir ttgir\n",
    .takes = TAKES_SELECTION | TAKES_STAGE | TAKES_ORDER | TAKES_FORMAT,
    .operands = "VARIANT",
    .run = run_show,
};
