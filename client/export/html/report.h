/* The HTML report: the files of page/, with the data between them. */
#ifndef TRACK_CLIENT_EXPORT_HTML_REPORT_H
#define TRACK_CLIENT_EXPORT_HTML_REPORT_H

#include "client/output/table.h"

/* The report of the sessions that `changes` compares, which opens on the comparison. `selection`
 * is the comparison's; `verdict` and `output` may be NULL. */
bool export_html_comparison(const table_t *changes, const char *verdict,
                            const Track__Selection *selection, const char *output,
                            failure_t *failure);

/* `steps` is an answer to trend. */
bool export_html_trend(const table_t *steps, const char *label, const char *output,
                       failure_t *failure);

#endif
