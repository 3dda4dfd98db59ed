#include "proto/base/failure.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

void failure_set(failure_t *failure, bool wrong_usage, const char *format, ...)
{
    int cause = errno;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(failure->text, sizeof failure->text, format, arguments);
    va_end(arguments);
    failure->wrong_usage = wrong_usage;
    errno = cause;
}
