#include "client/output/units.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "proto/base/system.h"

typedef struct {
    const char *name;
    double size; /* in the unit before it */
} unit_t;

void append_count(buffer_t *out, int64_t count)
{
    char digits[sizeof "-9223372036854775808"];
    int length = snprintf(digits, sizeof digits, "%" PRId64, count);
    for (int i = 0; i < length; i++) {
        if (i > (count < 0) && (length - i) % 3 == 0) {
            buffer_append(out, ",", 1);
        }
        buffer_append(out, &digits[i], 1);
    }
}

void append_counted(buffer_t *out, int64_t count, const char *one, const char *many)
{
    append_count(out, count);
    buffer_printf(out, " %s", count == 1 ? one : many);
}

/* Three significant digits, in the least unit that needs no more. */
static void append_scaled(buffer_t *out, double value, const unit_t *units, size_t count)
{
    size_t unit = 0;
    while (unit + 1 < count && value >= 999.5) {
        value /= units[++unit].size;
    }
    int decimals = unit == 0 ? 0 : (value < 9.995) + (value < 99.95);
    buffer_printf(out, "%.*f %s", decimals, value, units[unit].name);
}

void append_duration(buffer_t *out, int64_t ns)
{
    static const unit_t UNITS[] = {{"ns", 1},   {"us", 1000}, {"ms", 1000}, {"s", 1000},
                                   {"min", 60}, {"h", 60},    {"days", 24}};
    append_scaled(out, (double)ns, UNITS, COUNT_OF(UNITS));
}

void append_bytes(buffer_t *out, int64_t bytes)
{
    static const unit_t UNITS[] = {
        {"B", 1}, {"KB", 1000}, {"MB", 1000}, {"GB", 1000}, {"TB", 1000}};
    append_scaled(out, (double)bytes, UNITS, COUNT_OF(UNITS));
}

void append_real(buffer_t *out, double real)
{
    buffer_printf(out, real >= 99.95 || real <= -99.95 ? "%.0f" : "%#.3g", real);
}

void append_percent(buffer_t *out, double percent)
{
    buffer_printf(out, "%.*f%%", percent < 99.95 && percent > -99.95, percent);
}

void append_real_exactly(buffer_t *out, double real)
{
    size_t start = out->length;
    buffer_printf(out, "%.15g", real);
    buffer_append_text(out, strpbrk(buffer_text(out) + start, ".e") ? "" : ".0");
}

static void append_calendar(buffer_t *out, int64_t unix_ns, const char *pattern,
                            struct tm *(*split)(const time_t *, struct tm *))
{
    time_t seconds = (time_t)(unix_ns / (int64_t)NS_PER_S);
    struct tm moment;
    char text[sizeof "2026-03-01T14:30:05"];
    buffer_append(out, text, strftime(text, sizeof text, pattern, split(&seconds, &moment)));
}

void append_local_time(buffer_t *out, int64_t unix_ns)
{
    append_calendar(out, unix_ns, "%Y-%m-%d %H:%M:%S", localtime_r);
}

void append_rfc3339(buffer_t *out, int64_t unix_ns)
{
    uint64_t since_1970 = unix_ns < 0 ? 0 : (uint64_t)unix_ns;
    append_calendar(out, (int64_t)since_1970, "%Y-%m-%dT%H:%M:%S", gmtime_r);
    buffer_printf(out, ".%06" PRIu64 "Z", since_1970 % NS_PER_S / NS_PER_US);
}
