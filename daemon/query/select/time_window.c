#include "daemon/query/select/time_window.h"

#include <string.h>

#include "proto/base/system.h"

static int64_t earlier(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t later(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static moments_selected_t moments_of(const Track__Window *window)
{
    return (moments_selected_t){
        window && window->has_from_unix_ns ? window->from_unix_ns : INT64_MIN,
        window && window->has_to_unix_ns ? window->to_unix_ns - 1 : INT64_MAX};
}

moments_selected_t selected_moments(const Track__Selection *selection)
{
    moments_selected_t moments = moments_of(selection->window);
    if (selection->has_since_unix_ns) {
        moments.from_unix_ns = later(moments.from_unix_ns, selection->since_unix_ns);
    }
    if (selection->has_until_unix_ns) {
        moments.to_unix_ns = earlier(moments.to_unix_ns, selection->until_unix_ns);
    }
    return moments;
}

static bool is_forwards(const Track__Window *window)
{
    return !window || !window->has_to_unix_ns ||
           (window->to_unix_ns > 0 && window->to_unix_ns > window->from_unix_ns);
}

bool time_window_check(query_t *query)
{
    static const char *const WHOLE[] = {"sessions", "delete", "pin",       "unpin",
                                        "bundle",   "trend",  "operators", "launcher-calls"};
    const Track__Selection *selection = query->selection;
    for (size_t i = 0; (selection->window || selection->baseline_window) && i < COUNT_OF(WHOLE);
         i++) {
        if (strcmp(query->request->command, WHOLE[i]) == 0) {
            return FAIL_USAGE(&query->failure,
                              "%s takes whole sessions; choose them with --since and --until, not "
                              "--last or --window",
                              WHOLE[i]);
        }
    }
    return (is_forwards(selection->window) && is_forwards(selection->baseline_window)) ||
           FAIL_USAGE(&query->failure, "a window must end after it starts");
}

static span_t life_until_now(const session_t *session)
{
    span_t life = session->life;
    life.end = session->state == SESSION_RUNNING ? later(life.end, slot_of((int64_t)unix_ns()) + 1)
                                                 : life.end;
    return life;
}

static span_t slots_of(const Track__Window *window)
{
    moments_selected_t moments = moments_of(window);
    return (span_t){slot_of(moments.from_unix_ns), slot_of(moments.to_unix_ns) + 1};
}

bool time_window_meets(const Track__Window *window, const session_t *session)
{
    return spans_overlap(slots_of(window), life_until_now(session));
}

axis_t time_window_axis(const selected_t *selected)
{
    axis_t axis = {0, WINDOW_RATIO};
    for (const session_t *session = selected->sessions;
         session < selected->sessions + selected->count; session++) {
        axis.latest = later(axis.latest, session->life.end - 1);
        for (size_t i = 0; i < session->process_count; i++) {
            const Track__StoredProgress *progress = session->processes[i].progress;
            if (progress->has_window_ratio && progress->window_ratio < axis.ratio) {
                axis.ratio = progress->window_ratio;
            }
        }
    }
    return axis;
}

span_t time_window_span(const query_t *query, axis_t axis)
{
    const Track__Window *window = query->selection->window;
    span_t span = axis_widen(axis, slots_of(window));
    /* The two sides of a comparison must not share the window in which they meet. */
    const Track__Window *next = query->next_window;
    if (window && window->has_to_unix_ns && next && next->from_unix_ns >= window->to_unix_ns) {
        span.end = earlier(span.end, axis_widen(axis, slots_of(next)).start);
    }
    return span;
}

span_t time_window_within(const session_t *session, span_t span)
{
    span_t life = life_until_now(session);
    return (span_t){later(span.start, life.start), earlier(span.end, life.end)};
}

static void note_lack_of_windows(query_t *query, const session_t *session)
{
    const char *why = NULL;
    for (size_t i = 0; i < session->process_count; i++) {
        const Track__StoredProgress *progress = session->processes[i].progress;
        if (!progress->has_window_ratio && progress->launches > 0) {
            why = "was stored by trackd 0.1, so all that a process launched is one window";
        } else if (progress->has_window_ratio && progress->window_ratio < WINDOW_RATIO) {
            why = "has longer windows than usual, to keep within 1/16 of max-size, or within "
                  "TRACK_SPOOL_SIZE while it wrote files; raise that";
        }
    }
    if (why) {
        answer_note(&query->answer,
                    arena_printf(&query->arena, "session %s %s", session->stored->id, why));
    }
}

void time_window_show(query_t *query, const session_t *session, const span_t *read)
{
    if (read) {
        note_lack_of_windows(query, session);
    }
    const Track__Window *asked = query->selection->window;
    if (!asked) {
        return;
    }
    span_t life = life_until_now(session);
    moments_selected_t moments = moments_of(asked);
    int64_t from = later(read ? read->start * SLOT_NS : moments.from_unix_ns, life.start * SLOT_NS);
    int64_t to =
        earlier(read ? read->end * SLOT_NS - 1 : moments.to_unix_ns, life.end * SLOT_NS - 1) + 1;
    if (from >= to) {
        answer_note(&query->answer,
                    arena_printf(&query->arena, "session %s %s", session->stored->id,
                                 life.end * SLOT_NS <= from
                                     ? "ended before that window; --last counts back from now"
                                     : "had not started by the end of that window"));
        return;
    }
    Track__Window *shown = ARENA_ARRAY(&query->arena, Track__Window, 1);
    track__window__init(shown);
    SET_FIELD(shown, from_unix_ns, from);
    SET_FIELD(shown, to_unix_ns, to);
    Track__ShownSession **sessions = BUFFER_ITEMS(&query->answer.sessions, Track__ShownSession *);
    sessions[BUFFER_COUNT(&query->answer.sessions, Track__ShownSession *) - 1]->window = shown;
}

static void add_bounds(answer_t *answer, const char *side, const char *start_column,
                       const char *end_column)
{
    int64_t start = INT64_MAX;
    int64_t end = 0;
    FOR_EACH(const Track__ShownSession *, shown, &answer->sessions) {
        const Track__Window *window = (*shown)->window;
        if (window && (!side || strcmp((*shown)->side, side) == 0)) {
            start = earlier(start, window->from_unix_ns);
            end = later(end, window->to_unix_ns);
        }
    }
    answer_add_time_column(answer, start_column, KNOWN_IF(end > 0, start));
    answer_add_time_column(answer, end_column, KNOWN_IF(end > 0, end));
}

void time_window_add_columns(query_t *query)
{
    if (!query->selection->window || query->has_window_columns || query->request->page) {
        return;
    }
    if (query->side) {
        add_bounds(&query->answer, "A", "window_start_a", "window_end_a");
        add_bounds(&query->answer, "B", "window_start_b", "window_end_b");
    } else {
        add_bounds(&query->answer, NULL, "window_start", "window_end");
    }
}
