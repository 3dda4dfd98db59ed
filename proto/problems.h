/* The kinds of trouble that a recorded process counts. The names are stored and appear in JSON, so
 * they never change; the sentences are what trackctl prints beside the count. */
#ifndef TRACK_PROTO_PROBLEMS_H
#define TRACK_PROTO_PROBLEMS_H

typedef enum {
    PROBLEM_LAUNCHES_DROPPED,
    PROBLEM_EVENTS_DROPPED,
    PROBLEM_COVERAGE_GAP,
    PROBLEM_GRAPH_INCOMPLETE,
    PROBLEM_PROBE_ERROR,
    PROBLEM_BAD_SETTING,
    PROBLEM_BAD_LABEL,
    PROBLEM_LABEL_SPANS_DROPPED,
    PROBLEM_TIMING_UNAVAILABLE,
    PROBLEM_SAMPLE_DISCARDED,
    PROBLEM_UNFINISHED_AT_EXIT,
    PROBLEM_TRITON_LACKS,
    PROBLEM_CAPTURE_SKIPPED,
    PROBLEM_COMPILES_ONLY,
    PROBLEM_ROWS_FOLDED,
    PROBLEM_NOT_TIMED_SAFELY,
    PROBLEM_COUNT_IS_A_BOUND,
    PROBLEM_UNKNOWN_TO_DAEMON,
    PROBLEM_OLDER_DAEMON,
    PROBLEM_SHAPES_DROPPED,
    PROBLEM_PARAMS_DROPPED,
    PROBLEM_NAMES_SHORTENED,
    PROBLEM_KERNELS_MERGED,
    PROBLEM_GRAPHS_MERGED,
    PROBLEM_SPOOL_THINNED,
    PROBLEM_SPOOL_FAILED,
    PROBLEM_OUTPUT_REMOVED,
    PROBLEM_KINDS
} problem_kind_t;

const char *problem_name(problem_kind_t kind);

/* What the problem of that name means. For a name from a later version, the name itself. */
const char *problem_meaning(const char *name);

#endif
