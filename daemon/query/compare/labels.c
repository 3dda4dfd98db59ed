/* Each label's device time and entries, session by session. */
#include "daemon/query/compare/sides.h"

enum { LABEL_NUMBERS_MAX = (1 << 16) + 1 };
static const double Z_OF_95_PERCENT = 1.96;

typedef struct {
    uint32_t parent;
    bool is_counted;
    uint64_t entries;
} entered_t;

struct entries {
    entered_t *labels; /* by number */
    size_t count;
};

entries_t *labels_count_entries(walk_t *walk)
{
    arena_t *arena = &walk->definitions.arena;
    transaction_t *transaction = walk->query->reader.transaction;
    buffer_t labels = {0};
    arena_t scratch;
    arena_init(&scratch);
    scan_t scan = scan_process(walk->session->number, FACT_LABEL, walk->process->number);
    for (const Track__Label *label; (label = store_read_next(transaction, &scan, &scratch)) &&
                                    label->number < LABEL_NUMBERS_MAX;
         arena_clear(&scratch)) {
        while (BUFFER_COUNT(&labels, entered_t) <= label->number && !labels.failed) {
            BUFFER_PUSH(&labels, entered_t, (entered_t){0});
        }
        require_memory(!labels.failed);
        BUFFER_ITEMS(&labels, entered_t)
        [label->number].parent = label->parent < label->number ? label->parent : 0;
    }
    entries_t *entries = ARENA_ARRAY(arena, entries_t, 1);
    entries->count = BUFFER_COUNT(&labels, entered_t);
    entries->labels = arena_adopt(arena, &labels);
    uint32_t current = 0;
    scan = scan_process(walk->session->number, FACT_LABEL_CHANGES, walk->process->number);
    for (const Track__LabelChanges *changes;
         (changes = store_read_next(transaction, &scan, &scratch)); arena_clear(&scratch)) {
        for (size_t i = 0; i < changes->n_labels; i++) {
            uint32_t from = current;
            current = changes->labels[i] < entries->count ? changes->labels[i] : 0;
            /* Up to what the two have in common. A parent's number is the lower. */
            for (uint32_t to = current; to != from;) {
                uint32_t *higher = to > from ? &to : &from;
                entries->labels[to].entries += to > from;
                *higher = entries->labels[*higher].parent;
            }
        }
    }
    arena_free(&scratch);
    return entries;
}

static void close_session(comparison_t *comparison, label_t *label)
{
    label_side_t *side = &label->sides[comparison->side];
    const time_sum_t *time = &label->totals.times[TIME_DEVICE];
    if (time_total_ns(time).known) {
        reading_t reading = {time->total_ns, (double)time_error_ns(time).value / Z_OF_95_PERCENT,
                             label->session, side->readings};
        if (comparison->is_history && side->entries > label->entries_before) {
            reading.value /= (double)(side->entries - label->entries_before);
            reading.error /= (double)(side->entries - label->entries_before);
        }
        side->readings = arena_copy(&comparison->query->arena, &reading, sizeof reading);
        comparison->readings++;
    }
    side->sessions += label->session != NULL;
    side->samples += time->sketch.samples + label->totals.times[TIME_IN_GRAPH].sketch.samples;
    totals_free(&label->totals);
    label->totals = (totals_t){0};
    label->session = NULL;
    label->entries_before = side->entries;
}

static void add_row(comparison_t *comparison, label_t *label, const walk_t *walk,
                    const launch_row_t *row)
{
    if (label->session != walk->session) {
        close_session(comparison, label);
        label->session = walk->session;
    }
    /* A choice of kernels leaves out the graphs that have their time. */
    (walk->query->selection->kernels ? totals_add_row_flat : totals_add_row)(&label->totals, row);
}

static void add_entries(label_side_t *side, walk_t *walk, entries_t *entries, uint32_t number)
{
    if (number >= entries->count || entries->labels[number].is_counted) {
        return;
    }
    entries->labels[number].is_counted = true;
    side->entries += entries->labels[number].entries;
    for (uint32_t parent;
         (parent = entries->labels[number].parent) &&
         label_is_selected(walk->session, definitions_label(&walk->definitions, parent));) {
        number = parent;
    }
    side->outer_entries += entries->labels[number].entries;
}

void labels_add_row(comparison_t *comparison, walk_t *walk, entries_t *entries,
                    const launch_row_t *row)
{
    const char *path = label_below_reference(walk->session, walk->process, row->label);
    label_t *label;
    HASH_FIND_STR(comparison->labels, path, label);
    if (!label) {
        label = ARENA_ARRAY(&comparison->query->arena, label_t, 1);
        label->path = arena_text(&comparison->query->arena, path);
        HASH_ADD_KEYPTR(hh, comparison->labels, label->path, strlen(path), label);
    }
    label->is_loop |= row->kind == &FLUSH_ROW_KIND || row->label_facts->is_point;
    if (!launch_row_is_overhead(row)) {
        add_row(comparison, label, walk, row);
        add_entries(&label->sides[comparison->side], walk, entries, row->row->label);
        add_row(comparison, &comparison->total, walk, row);
    }
}

void labels_close_sessions(comparison_t *comparison)
{
    for (label_t *label = comparison->labels; label; label = label->hh.next) {
        close_session(comparison, label);
    }
    close_session(comparison, &comparison->total);
}
