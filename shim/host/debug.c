#include "shim/host/debug.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "proto/base/system.h"
#include "shim/host/settings.h"

void debug_log(const char *format, ...)
{
    if (!settings.debug) {
        return;
    }
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    char line[sizeof message + sizeof "libtrack[-2147483648]: \n"];
    int length = snprintf(line, sizeof line, "libtrack[%d]: %s\n", (int)getpid(), message);
    write_all(STDERR_FILENO, line, (size_t)length);
}
