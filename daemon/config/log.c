#include "daemon/config/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/base/arena.h"
#include "proto/base/text.h"
#include "proto/env/location.h"

static bool logs_to_journal(void)
{
    const char *journal = environment_value("JOURNAL_STREAM");
    struct stat status;
    if (!journal || fstat(STDERR_FILENO, &status) != 0) {
        return false;
    }
    char own[sizeof "18446744073709551615:18446744073709551615"];
    snprintf(own, sizeof own, "%llu:%llu", (unsigned long long)status.st_dev,
             (unsigned long long)status.st_ino);
    return strcmp(own, journal) == 0;
}

void log_line(int priority, const char *format, ...)
{
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    buffer_t line = {0};
    text_append_printable(&line, message);
    const char *text = line.failed ? format : buffer_text(&line);
    if (logs_to_journal()) {
        fprintf(stderr, "<%d>%s\n", priority, text);
    } else {
        fprintf(stderr, "trackd: %s\n", text);
    }
    buffer_free(&line);
}

/* What was not acknowledged is sent again. */
void out_of_memory(void)
{
    log_line(LOG_ERR, "out of memory");
    _exit(EXIT_FAILURE);
}
