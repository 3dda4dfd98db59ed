#include "daemon/query/launches/idle.h"

#include <math.h>
#include <stdlib.h>

#include "daemon/model/totals.h"
#include "daemon/query/select/filters.h"

typedef struct {
    const process_t *process;
    double ns;
} device_time_t;

idle_t idle_begin(answer_t *answer)
{
    return (idle_t){.busiest = {.answer = answer, .state_size = sizeof(double)},
                    .devices = {.answer = answer, .state_size = sizeof(device_time_t)},
                    .life = {INT64_MAX, INT64_MIN}};
}

/* A label may cover only a moment of its session, and the rest is not its idle time. */
void idle_add_process(idle_t *idle, const walk_t *walk)
{
    if (label_is_selected(walk->session, walk->process->label)) {
        span_t life = time_window_within(walk->session, walk->span);
        idle->life.start = life.start < idle->life.start ? life.start : idle->life.start;
        idle->life.end = life.end > idle->life.end ? life.end : idle->life.end;
    }
}

const double *idle_add_row(idle_t *idle, const bool by[KEYS], identity_t identity,
                           const launch_row_t *row, const process_t *process)
{
    identity.kind = NULL;
    identity_make_key(by, &identity, &idle->busiest.key);
    double *percent = groups_find(&idle->busiest);
    if (!percent) {
        percent = groups_add(&idle->busiest);
        *percent = NAN;
        BUFFER_PUSH(&idle->windows, span_t, identity.window);
    }
    number_t ns = row_flat_time_ns(row);
    if (!ns.known) {
        return percent;
    }
    buffer_clear(&idle->devices.key);
    BUFFER_PUSH(&idle->devices.key, double *, percent);
    BUFFER_PUSH(&idle->devices.key, uint32_t, row->row->device);
    device_time_t *time = groups_find(&idle->devices);
    time = time ? time : groups_add(&idle->devices);
    *time = (device_time_t){process, (time->process == process ? time->ns : 0) + (double)ns.value};
    double length_ns = (double)(identity.window.end - identity.window.start) * (double)SLOT_NS;
    *percent = fmax(*percent, fmin(100, 100 * time->ns / length_ns));
    return percent;
}

static int by_start(const void *left, const void *right)
{
    const span_t *a = left;
    const span_t *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

buffer_t idle_stretches(idle_t *idle)
{
    buffer_t stretches = {0};
    require_memory(!idle->windows.failed);
    if (idle->windows.length == 0) {
        return stretches;
    }
    qsort(idle->windows.data, BUFFER_COUNT(&idle->windows, span_t), sizeof(span_t), by_start);
    int64_t first = BUFFER_ITEMS(&idle->windows, span_t)->start;
    int64_t reached = idle->life.start < first ? idle->life.start : first;
    FOR_EACH(span_t, window, &idle->windows) {
        if (window->start > reached) {
            BUFFER_PUSH(&stretches, span_t, ((span_t){reached, window->start}));
        }
        reached = window->end > reached ? window->end : reached;
    }
    if (idle->life.end > reached) {
        BUFFER_PUSH(&stretches, span_t, ((span_t){reached, idle->life.end}));
    }
    require_memory(!stretches.failed);
    return stretches;
}

void idle_free(idle_t *idle)
{
    groups_free(&idle->busiest);
    groups_free(&idle->devices);
    buffer_free(&idle->windows);
}
