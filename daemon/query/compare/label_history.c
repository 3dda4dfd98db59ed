#include "daemon/query/compare/label_history.h"

#include <math.h>

#include "daemon/query/compare/loops.h"

static const reading_t *latest_of(const reading_t *readings)
{
    while (readings && readings->next) {
        readings = readings->next;
    }
    return readings;
}

/* A kernel of a label, whose readings come in the order of the label's. */
typedef struct {
    const item_t *item;
    const reading_t *next;
    const reading_t *latest; /* NULL unless it is of the label's latest session */
} cursor_t;

static buffer_t open_cursors(const label_t *label, const reading_t *latest)
{
    buffer_t cursors = {0};
    for (const item_t *item = label->items; item; item = item->next_of_label) {
        const reading_t *own = item->sides[0].readings[METRIC_DEVICE];
        const reading_t *last = latest_of(own);
        BUFFER_PUSH(
            &cursors, cursor_t,
            ((cursor_t){item, own, last && last->session == latest->session ? last : NULL}));
    }
    require_memory(!cursors.failed);
    return cursors;
}

/* What makes `reading` stand for the calls of `latest`; NAN if it is no loop. It moves the cursors
 * past its session. */
static double scale_of_loop(const label_t *label, const reading_t *reading, const reading_t *latest,
                            buffer_t *cursors)
{
    static const reading_t NONE;
    loop_t loop = {.label = label,
                   .flushes = {latest->flushes, reading->flushes},
                   .entries_growth = counts_growth(latest->entries, reading->entries)};
    FOR_EACH(cursor_t, cursor, cursors) {
        const reading_t *a = cursor->latest ? cursor->latest : &NONE;
        const reading_t *b = &NONE;
        if (cursor->next && cursor->next->session == reading->session) {
            b = cursor->next;
            cursor->next = b->next;
        }
        if (a != &NONE || b != &NONE) {
            BUFFER_PUSH(&loop.parts, loop_part_t,
                        ((loop_part_t){.item = cursor->item,
                                       .launches = {a->launches, b->launches},
                                       .graph_launches = {a->graph_launches, b->graph_launches},
                                       .ns = {a->own_ns, b->own_ns}}));
        }
    }
    require_memory(!loop.parts.failed);
    double ns = 0;
    double scaled_ns = 0;
    if (loop_is_benchmark(&loop)) {
        loop_scale_parts(&loop);
        FOR_EACH(loop_part_t, part, &loop.parts) {
            ns += part->ns[CANDIDATE];
            scaled_ns += part->ns[CANDIDATE] * part->scale;
        }
    }
    buffer_free(&loop.parts);
    return ns > 0 ? scaled_ns / ns : NAN;
}

static void scale_label(label_t *label, reading_t *total)
{
    const reading_t *latest = latest_of(label->sides[0].readings);
    if (!latest) {
        return;
    }
    buffer_t cursors =
        label->is_point || latest->flushes > 0 ? open_cursors(label, latest) : (buffer_t){0};
    for (reading_t *reading = label->sides[0].readings; reading; reading = reading->next) {
        double of_loop = scale_of_loop(label, reading, latest, &cursors);
        bool is_loop = !isnan(of_loop);
        while (total && total->session != reading->session) {
            total = total->next;
        }
        if (total) {
            double in_total =
                is_loop ? of_loop : counts_growth(reading->outer_entries, latest->outer_entries);
            double value = total->value + reading->value * (in_total - 1);
            total->error *= value / total->value;
            total->value = value;
        }
        double scale = is_loop ? of_loop / fmax(1, latest->entries) : 1 / fmax(1, reading->entries);
        reading->value *= scale;
        reading->error *= scale;
    }
    buffer_free(&cursors);
}

void label_history_scale(comparison_t *history)
{
    for (label_t *label = history->labels; label; label = label->hh.next) {
        scale_label(label, history->total.sides[0].readings);
    }
}
