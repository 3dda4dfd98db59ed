/* The formats of trackctl export, one in each file. */
#ifndef TRACK_CLIENT_EXPORT_EXPORTS_H
#define TRACK_CLIENT_EXPORT_EXPORTS_H

#include "proto/frame.h"

/* `output` is NULL for stdout. */
typedef bool export_t(const Track__Selection *selection, const char *output, failure_t *failure);

export_t export_bench_csv;
export_t export_bundle;
export_t export_clickhouse;
export_t export_clickhouse_compiles;
export_t export_csv;
export_t export_hatchet;
export_t export_html;
export_t export_json_lines;
export_t export_perfetto;
export_t export_triton_track;
export_t export_tritonparse;

typedef struct {
    const char *name;
    export_t *write;
} export_format_t;

/* Ends with a NULL name. */
extern const export_format_t EXPORT_FORMATS[];

/* Writes the reports of each process that asked for them, to where it asked. */
bool write_requested_reports(const Track__Selection *selection, failure_t *failure);

#endif
