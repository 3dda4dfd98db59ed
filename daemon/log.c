#include "daemon/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "proto/arena.h"
#include "proto/text.h"

void log_line(const char *format, ...)
{
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    buffer_t line = {0};
    text_append_printable(&line, message);
    fprintf(stderr, "trackd: %s\n", line.failed ? format : buffer_text(&line));
    buffer_free(&line);
}

/* What was not acknowledged is sent again. */
void out_of_memory(void)
{
    log_line("out of memory");
    _exit(EXIT_FAILURE);
}
