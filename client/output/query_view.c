#include "client/output/query_view.h"

#include "client/output/cells.h"

const view_column_t QUERY_VIEW[] = {
    {"session", "SESSION", SHRINKS, NULL},
    {"label", "LABEL", SHRINKS | UNLESS_IN_TITLE, NULL},
    {"host", "HOST", SHRINKS, NULL},
    {"rank", "RANK", 0, NULL},
    {"device", "DEVICE", 0, NULL},
    {"graph", "GRAPH", 0, NULL},
    {"kernel", "KERNEL", SHRINKS, render_kernel},
    {"constexprs", "CONSTEXPRS", SHRINKS | UNLESS_EMPTY, render_constexprs},
    {"grid", "GRID", 0, render_dimensions},
    {"block", "BLOCK", 0, render_dimensions},
    {"callsite", "CALLSITE", SHRINKS, render_file_and_line},
    {"operator", "OPERATOR", SHRINKS | UNLESS_EMPTY, NULL},
    {"launches", "LAUNCHES", 0, NULL},
    {"graph_launches", "IN GRAPHS", UNLESS_EMPTY, NULL},
    {"device_total_ns", "TOTAL", 0, NULL},
    {"device_p50_ns", "P50", 0, NULL},
    {"waiting_total_ns", "WAITING", UNLESS_EMPTY, NULL},
    {"tflops", "TFLOP/S", UNLESS_EMPTY, NULL},
    {"gbps", "GB/S", UNLESS_EMPTY, NULL},
    {"samples", "SAMPLES", SPARE, NULL},
    {"device_p99_ns", "P99", SPARE | UNLESS_EMPTY, NULL},
    {"tie", "NOTE", UNLESS_EMPTY, render_missing_tie},
    {"variant", "VARIANT", SPARE | UNLESS_EMPTY, render_short_id},
    {NULL, NULL, 0, NULL},
};
