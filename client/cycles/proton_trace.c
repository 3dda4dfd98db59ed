/* Proton's intra-kernel trace. A scope's pid is "KERNEL CoreN CTAN", and its tid "warp N ...". */
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "client/cycles/inputs.h"

static const double MICROSECONDS_MAX = 4e15;

typedef struct {
    const char *path;
    const char *wanted; /* NULL if any one kernel will do */
    const char *taken;  /* the kernel of the scopes so far */
    const char *other;
    buffer_t *scopes;
    arena_t *arena;
    failure_t *failure;
} trace_reader_t;

/* Finds the last `word` that has a number right after it. NULL if there is none. */
static const char *find_numbered(const char *text, const char *word, uint64_t *number)
{
    const char *found = NULL;
    for (const char *at = text; at && (at = strstr(at, word)); at++) {
        if (strspn(at + strlen(word), "0123456789") > 0) {
            found = at;
            *number = strtoull(at + strlen(word), NULL, 10);
        }
    }
    return found;
}

static const char *text_member(const json_t *event, const char *name)
{
    const char *text = json_string_value(json_object_get(event, name));
    return text ? text : "";
}

static bool read_cycles(const json_t *event, const char *name, int64_t *cycles)
{
    const json_t *microseconds = json_object_get(event, name);
    bool is_valid =
        json_is_number(microseconds) && fabs(json_number_value(microseconds)) < MICROSECONDS_MAX;
    *cycles = is_valid ? llround(json_number_value(microseconds) * 1000) : 0;
    return is_valid;
}

/* The log may have a name mangled, or with its parameters. */
static bool is_wanted(const char *wanted, const char *kernel)
{
    size_t length = strlen(kernel);
    if (!wanted || length == 0 || strncmp(wanted, "_Z", 2) == 0) {
        return !wanted || strstr(wanted, kernel);
    }
    return strncmp(wanted, kernel, length) == 0 && strchr("(< ", wanted[length]);
}

static bool take_event(trace_reader_t *reader, const json_t *event, size_t index)
{
    const char *pid = text_member(event, "pid");
    const char *phase = text_member(event, "ph");
    scope_t scope = {.category = text_member(event, "cat")};
    const char *name_end = find_numbered(pid, "Core", &scope.core);
    if (!find_numbered(name_end, " CTA", &scope.block) || (phase[0] && strcmp(phase, "X") != 0) ||
        strcmp(scope.category, "flow") == 0) {
        return true;
    }
    const char *kernel =
        arena_printf(reader->arena, "%.*s", (int)(name_end - pid) - (name_end > pid), pid);
    if (!is_wanted(reader->wanted, kernel)) {
        reader->other = kernel;
        return true;
    }
    if (reader->taken && strcmp(reader->taken, kernel) != 0) {
        return FAIL(reader->failure,
                    "%.300s has the kernels '%.100s' and '%.100s', and the log does not say which "
                    "was counted; profile one alone",
                    reader->path, reader->taken, kernel);
    }
    reader->taken = kernel;
    if (strcmp(scope.category, "async") == 0) {
        return FAIL(
            reader->failure,
            "%.300s has the async scope '%.100s', which is no region of one warp; remove it",
            reader->path, text_member(event, "name"));
    }
    if (!find_numbered(text_member(event, "tid"), "warp ", &scope.warp) ||
        !read_cycles(event, "ts", &scope.start) || !read_cycles(event, "dur", &scope.cycles)) {
        return FAIL(reader->failure,
                    "%.300s, event %zu lacks a warp in its tid, a ts or a dur; give the trace as "
                    "Proton wrote it",
                    reader->path, index + 1);
    }
    scope.name = arena_text(reader->arena, text_member(event, "name"));
    scope.category = arena_text(reader->arena, scope.category);
    buffer_append(reader->scopes, &scope, sizeof scope);
    return true;
}

static int by_warp_and_time(const void *left, const void *right)
{
    const scope_t *a = left;
    const scope_t *b = right;
    if (a->block != b->block || a->warp != b->warp) {
        return a->block != b->block ? order_of(a->block, b->block) : order_of(a->warp, b->warp);
    }
    int64_t difference = a->start != b->start ? a->start - b->start : a->cycles - b->cycles;
    return (difference > 0) - (difference < 0);
}

bool read_proton_trace(const char *path, const char *kernel, buffer_t *scopes, arena_t *arena,
                       failure_t *failure)
{
    const char *text = read_text_file(path, "chrome-trace", arena, failure);
    if (!text) {
        return false;
    }
    json_error_t error;
    json_t *trace = json_loads(text, JSON_DECODE_INT_AS_REAL, &error);
    const json_t *events = json_is_array(trace) ? trace : json_object_get(trace, "traceEvents");
    trace_reader_t reader = {path, kernel, NULL, NULL, scopes, arena, failure};
    bool read = trace || FAIL(failure,
                              "%.300s, line %d is not JSON (%s); --chrome-trace takes "
                              "Proton's .chrome_trace, whole",
                              path, error.line, error.text);
    for (size_t i = 0; read && i < json_array_size(events); i++) {
        read = take_event(&reader, json_array_get(events, i), i);
    }
    json_decref(trace);
    require_memory(!scopes->failed);
    if (read && scopes->length > 0) {
        qsort(scopes->data, BUFFER_COUNT(scopes, scope_t), sizeof(scope_t), by_warp_and_time);
        return true;
    }
    if (read && reader.other) {
        return FAIL(failure,
                    "%.300s is of the kernel '%.100s', but CUTracer counted '%.100s'; give files "
                    "of one kernel",
                    path, reader.other, kernel);
    }
    return read && FAIL(failure,
                        "%.300s has no event whose pid has a Core and a CTA; record it with "
                        "Proton's instrumentation backend and data=\"trace\"",
                        path);
}
