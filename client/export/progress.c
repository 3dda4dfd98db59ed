#include "client/export/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "client/output/units.h"

static bool is_allowed;
static int width_shown;

void progress_allow(bool allowed)
{
    is_allowed = allowed && isatty(STDERR_FILENO);
}

void progress_show(const char *things, int64_t done, int64_t total)
{
    if (!is_allowed) {
        return;
    }
    buffer_t line = {0};
    buffer_printf(&line, "trackctl: exporting %s: ", things);
    append_count(&line, done);
    if (total >= done && total > 0) {
        buffer_printf(&line, " (%.0f%%)", 100 * (double)done / (double)total);
    }
    fprintf(stderr, "\r%-*s", width_shown, buffer_text(&line));
    width_shown = (int)line.length;
    buffer_free(&line);
}

void progress_erase(void)
{
    if (width_shown > 0) {
        fprintf(stderr, "\r%*s\r", width_shown, "");
    }
    width_shown = 0;
}
