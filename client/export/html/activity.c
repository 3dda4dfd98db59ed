#include "client/export/html/activity.h"

#include <math.h>
#include <string.h>

#include "client/export/html/embed.h"
#include "client/output/object.h"
#include "proto/base/text.h"

enum { SLICES = 4000 };

typedef struct {
    size_t process;
    double start_ns; /* on the calendar */
    double slice_ns;
    int64_t launches[SLICES];
    buffer_t labels;    /* JSON: [slice, label], each with a comma before it */
    size_t last_slice;  /* of the last of them */
    size_t last_offset; /* where that begins */
} activity_t;

static void begin_process(activity_t *activity, const feed_t *feed, size_t process)
{
    span_t span = feed_span_of_session(feed, process);
    double start = (double)span.start_unix_ns;
    double end = (double)span.end_unix_ns;
    *activity = (activity_t){.process = process,
                             .start_ns = start,
                             .slice_ns = fmax(end - start, 1e6) / SLICES,
                             .last_slice = SLICES};
}

static size_t slice_at(const activity_t *activity, int64_t unix_ns)
{
    return (size_t)fmin(fmax(((double)unix_ns - activity->start_ns) / activity->slice_ns, 0),
                        SLICES - 1);
}

static void end_process(activity_t *activity, const feed_t *feed)
{
    if (activity->process == EVERY_PROCESS) {
        return;
    }
    buffer_t json = {0};
    object_begin(&json, NULL);
    object_field(&json, "process", &feed->processes, activity->process, "process");
    buffer_printf(&json, ",\"start\":%.3f,\"slice\":%.9g,\"slices\":%d", activity->start_ns / 1e6,
                  activity->slice_ns / 1e6, SLICES);
    buffer_printf(&json, ",\"labels\":[%s],\"launches\":[",
                  buffer_text(&activity->labels) + (activity->labels.length > 0));
    const char *comma = "";
    for (size_t slice = 0; slice < SLICES; slice++) {
        if (activity->launches[slice] > 0) {
            buffer_printf(&json, "%s[%zu,%lld]", comma, slice,
                          (long long)activity->launches[slice]);
            comma = ",";
        }
    }
    buffer_append_text(&json, "]}");
    embed_json(feed->out, "activity", &json);
    buffer_free(&json);
    buffer_free(&activity->labels);
    activity->process = EVERY_PROCESS;
}

static void turn_to(activity_t *activity, const feed_t *feed, size_t process)
{
    if (process != activity->process) {
        end_process(activity, feed);
        begin_process(activity, feed, process);
    }
}

/* Of the changes in one slice, the last stands. */
static bool take_labels(const feed_t *feed, size_t process, const table_t *rows, void *context)
{
    activity_t *activity = context;
    turn_to(activity, feed, process);
    for (size_t row = 0; row < table_rows(rows); row++) {
        const char *label = table_text(rows, row, "label");
        size_t slice = slice_at(activity, table_integer(rows, row, "at"));
        if (slice == activity->last_slice) {
            buffer_truncate(&activity->labels, activity->last_offset);
        }
        activity->last_slice = slice;
        activity->last_offset = activity->labels.length;
        buffer_printf(&activity->labels, ",[%zu,", slice);
        text_append_json(&activity->labels, label ? label : "");
        buffer_append_text(&activity->labels, "]");
    }
    require_memory(!activity->labels.failed);
    return true;
}

static bool take_launches(const feed_t *feed, size_t process, const table_t *rows, void *context)
{
    activity_t *activity = context;
    turn_to(activity, feed, process);
    buffer_t launches = launches_of(rows);
    FOR_EACH(launch_t, launch, &launches) {
        activity->launches[slice_at(activity, launch->at_unix_ns)]++;
    }
    buffer_free(&launches);
    return true;
}

bool embed_activity(const feed_t *feed)
{
    activity_t activity = {.process = EVERY_PROCESS};
    bool read = feed_read(feed, FEED_LABEL_CHANGES, take_labels, &activity);
    end_process(&activity, feed);
    read = read && feed_read(feed, FEED_TIMELINE, take_launches, &activity);
    end_process(&activity, feed);
    return read;
}
