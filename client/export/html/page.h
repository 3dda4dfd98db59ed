/* The files of page/, which are built in, as one document. */
#ifndef TRACK_CLIENT_EXPORT_HTML_PAGE_H
#define TRACK_CLIENT_EXPORT_HTML_PAGE_H

#include <stdbool.h>
#include <stdio.h>

/* All before the data, and all after it. The second is always true. */
void page_begin(FILE *out);
bool page_end(FILE *out);

#endif
