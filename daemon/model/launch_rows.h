/* A process's rows of launches. */
#ifndef TRACK_DAEMON_MODEL_LAUNCH_ROWS_H
#define TRACK_DAEMON_MODEL_LAUNCH_ROWS_H

#include "daemon/model/definitions.h"
#include "daemon/store/row_kinds.h"

/* A stored row, with what its numbers stand for. It lasts as long as the definitions. */
typedef struct {
    const Track__StoredRow *stored;
    const Track__Row *row;
    definitions_t *definitions;
    uint32_t number; /* set by launch_rows_next */
    const char *label;
    const label_facts_t *label_facts;
    const kernel_t *kernel; /* for a replay, the graph */
    const device_t *device;
    const row_kind_t *kind;
} launch_row_t;

/* An autotuner's trial or a benchmark's cache flush: no part of the work that is measured. */
static inline bool launch_row_is_overhead(const launch_row_t *row)
{
    return row->label_facts->is_trial || row->kind == &FLUSH_ROW_KIND;
}

/* Says what the numbers in `row->stored` stand for. */
void launch_row_resolve(definitions_t *definitions, launch_row_t *row);

/* The next of the rows in force (row_sets.h). `scan` only keeps the place. False at the end. */
bool launch_rows_next(definitions_t *definitions, scan_t *scan, launch_row_t *row);

#endif
