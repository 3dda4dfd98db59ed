#include "client/cli/when.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static const int64_t SECOND_NS = 1000000000;
static const int64_t LAST_SECOND = INT64_MAX / 1000000000 - 1;

/* Returns what follows, or NULL. */
static const char *read_duration(const char *text, int64_t *ns)
{
    static const char UNITS[] = "smhdw";
    static const double SECONDS[] = {1, 60, 3600, 86400, 604800};
    size_t digits = strspn(text, "0123456789.");
    char *end;
    double count = strtod(text, &end);
    const char *unit = digits > 0 && end == text + digits && *end ? strchr(UNITS, *end) : NULL;
    if (!unit) {
        return NULL;
    }
    double seconds = count * SECONDS[unit - UNITS];
    *ns = seconds < (double)LAST_SECOND ? (int64_t)(seconds * (double)SECOND_NS)
                                        : LAST_SECOND * SECOND_NS;
    return end + (strncmp(end, "min", strlen("min")) == 0 ? strlen("min") : 1);
}

bool parse_duration(const char *text, int64_t *ns)
{
    const char *rest = read_duration(text, ns);
    return rest && !*rest;
}

static bool parse_ago(const char *text, int64_t now_ns, int64_t *unix_ns)
{
    int64_t ago_ns;
    const char *rest = read_duration(text + (text[0] == '-'), &ago_ns);
    if (!rest || (*rest && strcmp(rest, " ago") != 0)) {
        return false;
    }
    *unix_ns = ago_ns < now_ns ? now_ns - ago_ns : 0;
    return true;
}

/* HH:MM[:SS[.fraction]]. Returns what follows, or NULL. */
static const char *parse_clock(const char *text, struct tm *moment, int64_t *fraction_ns)
{
    text = strptime(text, "%H:%M", moment);
    if (text && *text == ':') {
        text = strptime(text + 1, "%S", moment);
    }
    if (text && *text == '.' && isdigit((unsigned char)text[1])) {
        for (int64_t place = SECOND_NS / 10; isdigit((unsigned char)*++text); place /= 10) {
            *fraction_ns += (*text - '0') * place;
        }
    }
    return text;
}

/* `zone` is what is left of the text. */
static bool to_unix_ns(struct tm moment, const char *zone, int64_t fraction_ns, int64_t *unix_ns)
{
    struct tm offset = {0};
    const char *end = zone && zone[0] ? strptime(zone, "%z", &offset) : zone;
    if (!end || *end) {
        return false;
    }
    moment.tm_isdst = -1;
    int64_t seconds = zone[0] ? timegm(&moment) - offset.tm_gmtoff : mktime(&moment);
    if (seconds > LAST_SECOND || seconds < -LAST_SECOND) {
        return false;
    }
    *unix_ns = seconds * SECOND_NS + fraction_ns;
    return true;
}

static bool parse_date(const char *text, int64_t *unix_ns)
{
    struct tm moment = {0};
    int64_t fraction_ns = 0;
    const char *rest = strptime(text, "%Y-%m-%d", &moment);
    struct tm normalised = moment;
    timegm(&normalised);
    if (rest && (*rest == 'T' || *rest == ' ')) {
        rest = parse_clock(rest + 1, &moment, &fraction_ns);
    }
    bool is_real_day = normalised.tm_mday == moment.tm_mday;
    return is_real_day && to_unix_ns(moment, rest, fraction_ns, unix_ns);
}

bool parse_when(const char *text, int64_t now_unix_ns, int64_t *unix_ns)
{
    time_t now = (time_t)(now_unix_ns / SECOND_NS);
    struct tm day;
    localtime_r(&now, &day);
    day.tm_hour = day.tm_min = day.tm_sec = 0;
    if (strcmp(text, "now") == 0) {
        *unix_ns = now_unix_ns;
        return true;
    }
    if (strcmp(text, "today") == 0 || strcmp(text, "yesterday") == 0) {
        day.tm_mday -= text[0] == 'y';
        return to_unix_ns(day, "", 0, unix_ns);
    }
    int64_t fraction_ns = 0;
    const char *rest = parse_clock(text, &day, &fraction_ns);
    if (rest && !*rest && to_unix_ns(day, rest, fraction_ns, unix_ns)) {
        day.tm_mday -= *unix_ns > now_unix_ns;
        return to_unix_ns(day, rest, fraction_ns, unix_ns);
    }
    return parse_ago(text, now_unix_ns, unix_ns) || parse_date(text, unix_ns);
}

bool parse_end(const char *text, const char *start, int64_t now_unix_ns, int64_t *unix_ns)
{
    static const int64_t DAY_NS = 86400 * INT64_C(1000000000);
    int64_t start_ns;
    const char *rest = parse_clock(text, &(struct tm){0}, &(int64_t){0});
    if (rest && !*rest && start && parse_when(start, now_unix_ns, &start_ns) &&
        start_ns < INT64_MAX - DAY_NS) {
        now_unix_ns = start_ns + DAY_NS - 1;
    }
    return parse_when(text, now_unix_ns, unix_ns);
}
