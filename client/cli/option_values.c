#include "client/cli/option_values.h"

#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/when.h"
#include "proto/base/system.h"

#define UNUSED __attribute__((unused))
#define READER(name)                                                                               \
    bool name(const option_t *option UNUSED, char *value UNUSED, void *member,                     \
              failure_t *failure UNUSED)

static bool read_number(const option_t *option, const char *value, uint64_t max,
                        given_number_t *number, failure_t *failure)
{
    uint64_t parsed = 0;
    number->given = parse_unsigned(value, max, &parsed);
    number->value = (int64_t)parsed;
    return number->given ||
           FAIL_USAGE(failure, "--%s takes a whole number from 0 to %llu, not '%.100s'",
                      option->name, (unsigned long long)max, value);
}

/* The unit may follow the number. */
static bool read_decimal(const char *text, const char *unit, double least, double most,
                         given_real_t *number)
{
    char *end;
    *number = (given_real_t){true, strtod(text, &end)};
    return end > text && (!*end || strcmp(end, unit) == 0) && number->value >= least &&
           number->value <= most;
}

READER(read_text)
{
    *(char **)member = value;
    return true;
}

READER(read_flag)
{
    *(bool *)member = true;
    return true;
}

READER(read_repeated)
{
    BUFFER_PUSH((buffer_t *)member, char *, value);
    require_memory(!((buffer_t *)member)->failed);
    return true;
}

READER(read_keys)
{
    for (char *key; (key = strsep(&value, ","));) {
        key += strspn(key, " ");
        key[strcspn(key, " ")] = 0;
        read_repeated(option, key, member, failure);
    }
    return true;
}

READER(read_list)
{
    buffer_t *list = member;
    buffer_printf(list, "%s%s", list->length ? "," : "", value);
    require_memory(!list->failed);
    return true;
}

READER(read_tag)
{
    return pair_list_set_assignment(member, value) ||
           FAIL_USAGE(failure, "--tag takes KEY=VALUE, such as commit=abc123, not '%.100s'", value);
}

READER(read_count)
{
    return read_number(option, value, UINT32_MAX, member, failure);
}

READER(read_rank)
{
    return read_number(option, value, INT32_MAX, member, failure);
}

READER(read_moment)
{
    given_number_t *moment = member;
    moment->given = parse_when(value, (int64_t)unix_ns(), &moment->value);
    return moment->given ||
           FAIL_USAGE(failure,
                      "--%s cannot read '%.100s' as a time; write 15m, 2h, 3d, 03:12, "
                      "2026-03-01 or 2026-03-01T14:30:00Z",
                      option->name, value);
}

static bool add_window(given_windows_t *windows, Track__Window window, bool is_last,
                       failure_t *failure)
{
    if (windows->count == COUNT_OF(windows->items) ||
        (windows->count > 0 && (is_last || windows->is_last))) {
        return FAIL_USAGE(failure,
                          "give one --last or one --window; only compare takes two --window");
    }
    windows->items[windows->count++] = window;
    windows->is_last = is_last;
    return true;
}

READER(read_last)
{
    int64_t ns;
    if (!parse_duration(value, &ns) || ns <= 0) {
        return FAIL_USAGE(failure,
                          "--last takes a length of time, such as 30s, 5m, 2h or 3d, not '%.100s'",
                          value);
    }
    Track__Window window = TRACK__WINDOW__INIT;
    SET_FIELD(&window, from_unix_ns, (int64_t)unix_ns() - ns);
    return add_window(member, window, true, failure);
}

READER(read_window)
{
    /* The same for each --window, so that two which meet at "1h" meet exactly. */
    static int64_t now;
    now = now ? now : (int64_t)unix_ns();
    char from[128];
    const char *dots = strstr(value, "..");
    Track__Window window = TRACK__WINDOW__INIT;
    window.has_from_unix_ns = dots && dots > value;
    window.has_to_unix_ns = dots && dots[2];
    snprintf(from, sizeof from, "%.*s", dots ? (int)(dots - value) : 0, value);
    if (!dots || (window.has_from_unix_ns && !parse_when(from, now, &window.from_unix_ns)) ||
        (window.has_to_unix_ns &&
         !parse_end(dots + 2, window.has_from_unix_ns ? from : NULL, now, &window.to_unix_ns))) {
        return FAIL_USAGE(failure,
                          "--window takes FROM..TO, such as 2h..1h, 03:10..03:15 or "
                          "2026-03-01T14:30:00Z..now, not '%.100s'",
                          value);
    }
    if (window.has_to_unix_ns && window.to_unix_ns <= window.from_unix_ns) {
        return FAIL_USAGE(failure,
                          "--window %.100s does not end after it starts; put the earlier time "
                          "first, as in 2h..1h",
                          value);
    }
    return add_window(member, window, false, failure);
}

READER(read_percent)
{
    return read_decimal(value, "%", 0, 1e6, member) ||
           FAIL_USAGE(failure, "--%s takes a percentage, such as 5 or 2.5, not '%.100s'",
                      option->name, value);
}

READER(read_seconds)
{
    return read_decimal(value, "s", 0.05, 3600, member) ||
           FAIL_USAGE(failure, "--%s takes seconds, from 0.05 to 3600, not '%.100s'", option->name,
                      value);
}

READER(read_user)
{
    Track__Selection *selection = member;
    const struct passwd *user = getpwnam(value);
    uint64_t uid = user ? user->pw_uid : 0;
    selection->has_owner = user || parse_unsigned(value, UINT32_MAX, &uid);
    selection->owner = (uint32_t)uid;
    SET_FIELD(selection, every_owner, !selection->has_owner);
    return selection->has_owner || strcmp(value, "all") == 0 ||
           FAIL_USAGE(failure, "there is no user '%.100s'; give a name, a uid or all", value);
}

READER(read_format)
{
    return parse_format(value, member, failure);
}
