#include <string.h>

#include "client/output/output.h"

bool parse_format(const char *name, format_t *format, failure_t *failure)
{
    static const char *const NAMES[] = {"table", "json", "jsonl", "csv"};
    for (*format = 0; *format < COUNT_OF(NAMES); ++*format) {
        if (strcmp(name, NAMES[*format]) == 0) {
            return true;
        }
    }
    return FAIL_USAGE(failure, "'%.100s' is not a format; choose from table, json, jsonl, csv",
                      name);
}
