#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "client/command.h"
#include "client/report.h"
#include "client/when.h"
#include "proto/system.h"

typedef enum {
    OPTION_OUTPUT = 'o',
    OPTION_LABEL = 256,
    OPTION_SESSION,
    OPTION_TAG,
    OPTION_KERNEL,
    OPTION_TIMING,
    OPTION_QUIET,
    OPTION_RANK,
    OPTION_SINCE,
    OPTION_UNTIL,
    OPTION_ALL,
    OPTION_BY,
    OPTION_SORT,
    OPTION_LIMIT,
    OPTION_FORMAT,
    OPTION_CAPTURE,
    OPTION_COLD,
    OPTION_DETAILS,
    OPTION_IR,
    OPTION_EXPORT_FORMAT,
} option_id_t;

typedef struct {
    unsigned group;
    option_id_t id;
    const char *name;
    const char *value; /* NULL if it takes none */
    const char *help;
} option_t;

static const option_t OPTIONS[] = {
    {TAKES_RECORDING, OPTION_LABEL, "label", "LABEL",
     "a name, which may hold / (default: the script's)"},
    {TAKES_RECORDING, OPTION_SESSION, "session", "ID",
     "runs with the same id share a session (default: a new one)"},
    {TAKES_RECORDING, OPTION_TAG, "tag", "KEY=VALUE", "a tag, such as the commit; may be repeated"},
    {TAKES_RECORDING, OPTION_KERNEL, "kernel", "GLOBS",
     "record only these kernels, by Triton's or the driver's name"},
    {TAKES_RECORDING, OPTION_TIMING, "timing", "MODE",
     "auto (which is sampled), off, sampled or all"},
    {TAKES_RECORDING, OPTION_CAPTURE, "capture", "LIST",
     "detail that costs time or space: " CAPTURE_CHOICES},
    {TAKES_RECORDING, OPTION_COLD, "cold", NULL, "run with empty Triton and Inductor caches"},
    {TAKES_RECORDING, OPTION_QUIET, "quiet", NULL, "print no summary"},
    {TAKES_SELECTION, OPTION_LABEL, "label", "REF",
     "LABEL and all below it, LABEL~1 (the run before),\nLABEL@KEY=VALUE, a glob, or a session's "
     "id"},
    {TAKES_SELECTION, OPTION_SESSION, "session", "ID",
     "the session with this id, or this start of an id"},
    {TAKES_SELECTION, OPTION_KERNEL, "kernel", "GLOBS",
     "only these kernels, such as 'matmul*,*gemm*'"},
    {TAKES_SELECTION, OPTION_RANK, "rank", "N", "only this rank"},
    {TAKES_SELECTION, OPTION_TAG, "tag", "KEY=VALUE", "every session with this tag"},
    {TAKES_SELECTION, OPTION_SINCE, "since", "WHEN",
     "every session since 2h, 03:12, 2026-03-01 or the like"},
    {TAKES_SELECTION, OPTION_UNTIL, "until", "WHEN", "every session until then"},
    {TAKES_SELECTION, OPTION_ALL, "all", NULL, "every matching session, not only the latest"},
    {TAKES_GROUPING, OPTION_BY, "by", "KEYS",
     "label, kernel, variant, grid, block, graph, rank, device,\nhost, session, callsite (default: "
     "label,variant,grid)"},
    {TAKES_COMPILE_OPTIONS, OPTION_BY, "by", "KEYS",
     "add up by stage, pass, function, kernel, status, label,\nrank or session"},
    {TAKES_COMPILE_OPTIONS, OPTION_DETAILS, "details", NULL,
     "add each compile's stack and passes to JSON and CSV"},
    {TAKES_STAGE, OPTION_IR, "ir", "STAGE",
     "print one text: python, ttir, ttgir, llir, ptx or the like"},
    {TAKES_EXPORT, OPTION_EXPORT_FORMAT, "format", "FORMAT", "one of those above"},
    {TAKES_EXPORT, OPTION_OUTPUT, "output", "PATH", "where to write, instead of stdout; also -o"},
    {TAKES_ORDER, OPTION_SORT, "sort", "FIELD",
     "a JSON field or a word of one; +FIELD goes up, -FIELD down"},
    {TAKES_ORDER, OPTION_LIMIT, "limit", "N", "at most N rows; 0 for all"},
    {TAKES_FORMAT, OPTION_FORMAT, "format", "FORMAT", "table (the default), json, jsonl or csv"},
};

static void split_keys(char *text, buffer_t *keys)
{
    for (char *key; (key = strsep(&text, ","));) {
        key += strspn(key, " ");
        key[strcspn(key, " ")] = 0;
        BUFFER_PUSH(keys, char *, key);
    }
}

static bool take_moment(const char *name, const char *value, protobuf_c_boolean *has,
                        int64_t *moment, failure_t *failure)
{
    *has = parse_when(value, (int64_t)unix_ns(), moment);
    return *has || FAIL_USAGE(failure,
                              "--%s cannot read '%.100s' as a time; write 15m, 2h, 3d, 03:12, "
                              "2026-03-01 or 2026-03-01T14:30:00Z",
                              name, value);
}

static bool take_number(const char *name, const char *value, uint64_t max, uint64_t *number,
                        failure_t *failure)
{
    return parse_unsigned(value, max, number) ||
           FAIL_USAGE(failure, "--%s takes a whole number from 0 to %llu, not '%.100s'", name,
                      (unsigned long long)max, value);
}

static bool take_value(const option_t *option, char *value, arguments_t *arguments,
                       failure_t *failure)
{
    Track__Selection *selection = &arguments->selection;
    uint64_t rank = 0;
    switch (option->id) {
    case OPTION_LABEL:
        BUFFER_PUSH(&arguments->labels, char *, value);
        return true;
    case OPTION_SESSION:
        BUFFER_PUSH(&arguments->sessions, char *, value);
        return true;
    case OPTION_TAG:
        return pair_list_set_assignment(&arguments->tags, value) ||
               FAIL_USAGE(failure, "--tag takes KEY=VALUE, such as commit=abc123, not '%.100s'",
                          value);
    case OPTION_KERNEL:
        buffer_printf(&arguments->kernels, "%s%s", arguments->kernels.length ? "," : "", value);
        return true;
    case OPTION_TIMING:
        arguments->timing = value;
        return true;
    case OPTION_CAPTURE:
        buffer_printf(&arguments->captures, "%s%s", arguments->captures.length ? "," : "", value);
        return true;
    case OPTION_IR:
        arguments->stage = value;
        return true;
    case OPTION_EXPORT_FORMAT:
        arguments->export_format = value;
        return true;
    case OPTION_OUTPUT:
        arguments->output = value;
        return true;
    case OPTION_RANK:
        selection->has_rank = take_number(option->name, value, INT32_MAX, &rank, failure);
        selection->rank = (uint32_t)rank;
        return selection->has_rank;
    case OPTION_SINCE:
        return take_moment(option->name, value, &selection->has_since_unix_ns,
                           &selection->since_unix_ns, failure);
    case OPTION_UNTIL:
        return take_moment(option->name, value, &selection->has_until_unix_ns,
                           &selection->until_unix_ns, failure);
    case OPTION_BY:
        split_keys(value, &arguments->by);
        return true;
    case OPTION_SORT:
        arguments->sort = value;
        return true;
    case OPTION_LIMIT:
        arguments->has_limit = true;
        return take_number(option->name, value, UINT32_MAX, &arguments->limit, failure);
    default:
        return parse_format(value, &arguments->format, failure);
    }
}

static bool take_option(const option_t *option, char *value, arguments_t *arguments,
                        failure_t *failure)
{
    if (option->id == OPTION_QUIET) {
        arguments->quiet = true;
    } else if (option->id == OPTION_COLD) {
        arguments->cold = true;
    } else if (option->id == OPTION_DETAILS) {
        arguments->details = true;
    } else if (option->id == OPTION_ALL) {
        SET_FIELD(&arguments->selection, all, true);
    } else if (!value[0] || strncmp(value, "--", 2) == 0) {
        return FAIL_USAGE(failure, "--%s has no value; write --%s %s", option->name, option->name,
                          option->value);
    } else {
        return take_value(option, value, arguments, failure);
    }
    return true;
}

/* Whether there is one for each of the names; or more, if those end with dots. */
static bool has_operands(const char *names, char **operands)
{
    for (const char *name = names; name; name = strchr(name + 1, ' '), operands++) {
        if (!*operands || !**operands) {
            return false;
        }
    }
    return !*operands || strstr(names, "...");
}

static bool take_operands(const command_t *command, char **operands, arguments_t *arguments,
                          failure_t *failure)
{
    arguments->operands = operands;
    if (command->takes & TAKES_RECORDING) {
        return operands[0] ||
               FAIL_USAGE(failure, "no command was given; write trackctl %s -- python script.py",
                          command->name);
    }
    if (command->operands) {
        return has_operands(command->operands, operands) ||
               FAIL_USAGE(failure, "%s takes %s; see trackctl %s --help", command->name,
                          command->operands, command->name);
    }
    if (operands[0] && (command->takes & TAKES_SELECTION)) {
        return FAIL_USAGE(failure,
                          "%s takes only options; to select '%.100s', put --label before it",
                          command->name, operands[0]);
    }
    return !operands[0] || FAIL_USAGE(failure, "%s does not take '%.100s'; see trackctl %s --help",
                                      command->name, operands[0], command->name);
}

static const option_t *option_of(const command_t *command, int id)
{
    const option_t *option = OPTIONS;
    while (!(command->takes & option->group) || (int)option->id != id) {
        option++;
    }
    return option;
}

bool arguments_parse(const command_t *command, int argc, char **argv, arguments_t *arguments,
                     failure_t *failure)
{
    *arguments = (arguments_t){.selection = TRACK__SELECTION__INIT};
    struct option known[COUNT_OF(OPTIONS) + 2] = {{"help", no_argument, NULL, 'h'}};
    size_t count = 1;
    for (const option_t *option = OPTIONS; option < OPTIONS + COUNT_OF(OPTIONS); option++) {
        if (command->takes & option->group) {
            known[count++] =
                (struct option){option->name, option->value ? required_argument : no_argument, NULL,
                                (int)option->id};
        }
    }
    /* With the minus, operands come in their turn, as id 1; with the plus, the first ends it. */
    const char *letters = command->operands               ? "-:h"
                          : command->takes & TAKES_EXPORT ? "+:ho:"
                                                          : "+:h";
    int operands = 0;
    int word = optind;
    for (int id; (id = getopt_long(argc, argv, letters, known, NULL)) != -1; word = optind) {
        if (id == 'h') {
            arguments->help = true;
            return true;
        }
        if (id == ':' || id == '?') {
            return FAIL_USAGE(failure, "%.100s %s; see trackctl %s --help", argv[word],
                              id == ':' ? "needs a value" : "is not an option here", command->name);
        }
        if (id == 1) {
            argv[operands++] = optarg;
        } else if (!take_option(option_of(command, id), optarg, arguments, failure)) {
            return false;
        }
    }
    require_memory(!arguments->labels.failed && !arguments->sessions.failed &&
                   !arguments->by.failed && !arguments->kernels.failed &&
                   !arguments->captures.failed);
    memmove(argv + operands, argv + optind, (size_t)(argc - optind + 1) * sizeof *argv);
    return take_operands(command, argv, arguments, failure);
}

void arguments_free(arguments_t *arguments)
{
    buffer_free(&arguments->labels);
    buffer_free(&arguments->sessions);
    buffer_free(&arguments->by);
    buffer_free(&arguments->kernels);
    buffer_free(&arguments->captures);
    pair_list_free(&arguments->tags);
}

static void print_option(const option_t *option)
{
    enum { HELP_COLUMN = 20 };
    int column = printf("  --%s %s", option->name, option->value ? option->value : "");
    for (const char *line = option->help; *line; column = 0) {
        int length = (int)strcspn(line, "\n");
        printf("%*s%.*s\n", HELP_COLUMN - column, "", length, line);
        line += length + (line[length] == '\n');
    }
}

void print_command_help(const command_t *command)
{
    const char *operands =
        command->takes & TAKES_RECORDING ? "-- COMMAND [ARGUMENTS]" : command->operands;
    printf("usage: trackctl %s%s%s%s\n\n%s\n", command->name, command->takes ? " [OPTIONS]" : "",
           operands ? " " : "", operands ? operands : "", command->description);
    fputs(command->takes ? "options:\n" : "", stdout);
    for (size_t i = 0; i < COUNT_OF(OPTIONS); i++) {
        if (command->takes & OPTIONS[i].group) {
            print_option(&OPTIONS[i]);
        }
    }
    printf("%sexamples:\n%s", command->takes ? "\n" : "", command->examples);
}
