#include <getopt.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/options.h"
#include "client/cli/when.h"
#include "client/output/messages.h"
#include "proto/base/system.h"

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

static void add_to_list(buffer_t *list, const char *items)
{
    buffer_printf(list, "%s%s", list->length ? "," : "", items);
    require_memory(!list->failed);
}

/* The unit may follow the number. */
static bool read_decimal(const char *text, const char *unit, double least, double most,
                         double *number)
{
    char *end;
    *number = strtod(text, &end);
    return end > text && (!*end || strcmp(end, unit) == 0) && *number >= least && *number <= most;
}

static bool take_user(const char *name, Track__Selection *selection, failure_t *failure)
{
    const struct passwd *user = getpwnam(name);
    uint64_t uid = user ? user->pw_uid : 0;
    selection->has_owner = user || parse_unsigned(name, UINT32_MAX, &uid);
    selection->owner = (uint32_t)uid;
    SET_FIELD(selection, every_owner, !selection->has_owner);
    return selection->has_owner || strcmp(name, "all") == 0 ||
           FAIL_USAGE(failure, "there is no user '%.100s'; give a name, a uid or all", name);
}

/* Where the value is kept, if it is taken as it is. */
static char **plain_text_of(option_id_t id, arguments_t *arguments)
{
    switch (id) {
    case OPTION_TIMING:
        return &arguments->timing;
    case OPTION_IR:
        return &arguments->stage;
    case OPTION_OWN_FORMAT:
        return &arguments->own_format;
    case OPTION_METRIC:
        return &arguments->metric;
    case OPTION_BACKEND:
        return &arguments->backend;
    case OPTION_OUTPUT:
        return &arguments->output;
    case OPTION_SORT:
        return &arguments->sort;
    case OPTION_CHROME_TRACE:
        return &arguments->chrome_trace;
    case OPTION_CUTRACER_TRACE:
        return &arguments->cutracer_trace;
    case OPTION_CUTRACER_LOG:
        return &arguments->cutracer_log;
    case OPTION_KERNEL_HASH:
        return &arguments->kernel_hash;
    default:
        return NULL;
    }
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
        add_to_list(&arguments->kernels, value);
        return true;
    case OPTION_CAPTURE:
        add_to_list(&arguments->captures, value);
        return true;
    case OPTION_OPERATOR:
        add_to_list(&arguments->operators, value);
        return true;
    case OPTION_FAIL_ABOVE:
        arguments->has_gate = true;
        return read_decimal(value, "%", 0, 1e6, &arguments->fail_above) ||
               FAIL_USAGE(failure,
                          "--fail-above takes a percentage, such as 5 or 2.5, not '%.100s'", value);
    case OPTION_INTERVAL:
        return read_decimal(value, "s", 0.05, 3600, &arguments->interval_s) ||
               FAIL_USAGE(failure, "--interval takes seconds, from 0.05 to 3600, not '%.100s'",
                          value);
    case OPTION_USER:
        return take_user(value, selection, failure);
    case OPTION_FRAMES:
        return take_number(option->name, value, UINT32_MAX, &arguments->frames, failure);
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
    } else if (plain_text_of(option->id, arguments)) {
        *plain_text_of(option->id, arguments) = value;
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
    struct option known[OPTIONS_MAX + 1] = {{"help", no_argument, NULL, 'h'}};
    size_t count = 1;
    for (const option_t *option = OPTIONS; option->name; option++) {
        if (command->takes & option->group) {
            known[count++] =
                (struct option){option->name, option->value ? required_argument : no_argument, NULL,
                                (int)option->id};
        }
    }
    /* With the minus, operands come in their turn, as id 1; with the plus, the first ends it. */
    bool has_short_output = command->takes & (TAKES_EXPORT | TAKES_COMPARISON | TAKES_TRACES);
    const char letters[] = {command->operands ? '-' : '+', ':', 'h',
                            has_short_output ? 'o' : 0,    ':', 0};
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
                   !arguments->by.failed);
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
    buffer_free(&arguments->operators);
    pair_list_free(&arguments->tags);
}
