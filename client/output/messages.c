#include "client/output/messages.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/base/text.h"

void out_of_memory(void)
{
    fputs("trackctl: out of memory\n", stderr);
    exit(STATUS_FAILED);
}

void report(const char *format, ...)
{
    char *message;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&message, format, arguments);
    va_end(arguments);
    require_memory(length >= 0);
    buffer_t line = {0};
    text_append_printable(&line, message);
    fflush(stdout);
    fprintf(stderr, "trackctl: %s\n", buffer_text(&line));
    buffer_free(&line);
    free(message);
}

int report_failure(const failure_t *failure)
{
    report("%s", failure->text);
    return failure->wrong_usage ? STATUS_USAGE : STATUS_FAILED;
}
