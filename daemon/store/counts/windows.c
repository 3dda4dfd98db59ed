#include "daemon/store/counts/windows.h"

#include <stdlib.h>

#include "daemon/store/compressed.h"

struct window_piece {
    span_t span;
    const Track__StoredLog__Entry *entry; /* NULL for a stored window */
    uint64_t number;                      /* of a stored window */
};

/* The launches of a row of the log, from the process's start to where the walk is. */
typedef struct {
    uint64_t stored; /* as the stored windows have it */
    uint64_t placed; /* with the log */
    bool is_in_log;
} count_t;

static int by_start(const void *left, const void *right)
{
    const window_piece_t *a = left;
    const window_piece_t *b = right;
    return a->span.start != b->span.start ? (a->span.start < b->span.start ? -1 : 1)
                                          : (a->entry != NULL) - (b->entry != NULL);
}

void windows_open(windows_t *windows, ledger_t *ledger, axis_t axis)
{
    *windows = (windows_t){.ledger = ledger,
                           .axis = axis,
                           .counts = {.arena = &windows->arena, .item_size = sizeof(count_t)}};
    arena_init(&windows->arena);
    scan_t scan = scan_process(ledger->session, FACT_WINDOW, ledger->process);
    while (store_next(ledger->transaction, &scan)) {
        window_piece_t piece = {.span = span_of_number(scan.key.number), .number = scan.key.number};
        buffer_append(&windows->pieces, &piece, sizeof piece);
    }
    FOR_EACH(Track__StoredLog__Entry *, entry, &ledger->log) {
        int64_t slot = (int64_t)(*entry)->slot;
        window_piece_t piece = {.span = {slot, slot + 1}, .entry = *entry};
        buffer_append(&windows->pieces, &piece, sizeof piece);
    }
    require_memory(!windows->pieces.failed);
    if (ledger->log.length > 0) {
        qsort(windows->pieces.data, BUFFER_COUNT(&windows->pieces, window_piece_t),
              sizeof(window_piece_t), by_start);
    }
}

void windows_close(windows_t *windows)
{
    row_table_clear(&windows->counts);
    buffer_free(&windows->pieces);
    arena_free(&windows->arena);
}

static fact_key_t window_key(const windows_t *windows, uint64_t number)
{
    return (fact_key_t){windows->ledger->session, FACT_WINDOW, windows->ledger->process, number};
}

/* Never NULL. A malformed one was refused when it was imported. */
static const Track__StoredWindow *read_stored(const windows_t *windows, const window_piece_t *piece,
                                              arena_t *arena)
{
    static const Track__StoredWindow EMPTY = TRACK__STORED_WINDOW__INIT;
    ProtobufCBinaryData value;
    const Track__StoredWindow *stored =
        store_get(windows->ledger->transaction, window_key(windows, piece->number), &value)
            ? record_unpack(FACT_WINDOW, value, arena)
            : NULL;
    return stored ? stored : &EMPTY;
}

/* A row's count where the log begins is its total, less the windows from there on. Unless a batch
 * came late, those are one or none. */
static void count_back_to_log(windows_t *windows)
{
    FOR_EACH_ROW(cursor, &windows->ledger->rows)
    {
        const ledger_row_t *row = cursor.item;
        if (row->is_in_log) {
            *(count_t *)row_table_at(&windows->counts, cursor.number) =
                (count_t){row->before_log, row->before_log, true};
        }
    }
    arena_t scratch;
    arena_init(&scratch);
    const window_piece_t *end = BUFFER_ITEMS(&windows->pieces, window_piece_t) +
                                BUFFER_COUNT(&windows->pieces, window_piece_t);
    for (const window_piece_t *piece = windows->group.pieces; piece < end; piece++) {
        if (piece->entry) {
            continue;
        }
        const Track__StoredWindow *stored = read_stored(windows, piece, &scratch);
        uint32_t number = 0;
        for (size_t i = 0; i < stored->n_row_steps; i++) {
            number += stored->row_steps[i];
            count_t *count = row_table_find(&windows->counts, number);
            if (count && count->is_in_log) {
                count->placed = count->stored -= stored->launches[i];
            }
        }
        arena_clear(&scratch);
    }
    arena_free(&scratch);
}

bool windows_next(windows_t *windows)
{
    size_t count = BUFFER_COUNT(&windows->pieces, window_piece_t);
    if (windows->next == count) {
        return false;
    }
    const window_piece_t *pieces = BUFFER_ITEMS(&windows->pieces, window_piece_t);
    window_group_t *group = &windows->group;
    *group = (window_group_t){.span = pieces[windows->next].span, .pieces = pieces + windows->next};
    int64_t reach = axis_widen(windows->axis, group->span).end;
    for (; windows->next < count && pieces[windows->next].span.start < reach; windows->next++) {
        const window_piece_t *piece = &pieces[windows->next];
        if (piece->span.end > group->span.end) {
            group->span.end = piece->span.end;
            reach = axis_widen(windows->axis, group->span).end;
        }
        group->piece_count++;
        group->is_changed |= piece->entry != NULL;
    }
    if (group->is_changed && !windows->has_reached_log) {
        windows->has_reached_log = true;
        count_back_to_log(windows);
    }
    return true;
}

bool windows_must_read(const windows_t *windows)
{
    return windows->has_reached_log;
}

/* Returns how many launches that adds. */
static uint64_t raise_to(count_t *count, uint64_t launches, uint32_t number, window_t *sum)
{
    uint64_t gain = launches > count->placed ? launches - count->placed : 0;
    if (gain > 0) {
        count->placed = launches;
        window_add_launches(sum, number, gain);
    }
    return gain;
}

static void add_stored(windows_t *windows, const Track__StoredWindow *stored, window_t *sum)
{
    uint32_t number = 0;
    for (size_t i = 0; i < stored->n_row_steps; i++) {
        number += stored->row_steps[i];
        count_t *count = row_table_find(&windows->counts, number);
        if (count && count->is_in_log) {
            count->stored += stored->launches[i];
            windows->group.is_changed |=
                raise_to(count, count->stored, number, sum) != stored->launches[i];
        } else {
            window_add_launches(sum, number, stored->launches[i]);
        }
    }
    window_add_stored_samples(sum, stored);
}

static void add_entry(windows_t *windows, const Track__StoredLog__Entry *entry, window_t *sum)
{
    uint32_t number = 0;
    for (size_t i = 0; i < entry->n_row_steps; i++) {
        number += (uint32_t)entry->row_steps[i];
        raise_to(row_table_at(&windows->counts, number), entry->launches[i], number, sum);
    }
    const Track__Samples *samples = entry->samples;
    for (size_t i = 0; samples && i < samples->n_rows; i++) {
        const ledger_row_t *row = row_table_at(&windows->ledger->rows, samples->rows[i]);
        window_add_sample(sum, series_of(samples->rows[i], row->stored->row), samples->methods[i],
                          (double)samples->raw_ns[i], samples->weights[i]);
    }
}

void windows_read(windows_t *windows, window_t *sum)
{
    arena_t scratch;
    arena_init(&scratch);
    const window_group_t *group = &windows->group;
    for (const window_piece_t *piece = group->pieces; piece < group->pieces + group->piece_count;
         piece++) {
        if (piece->entry) {
            add_entry(windows, piece->entry, sum);
        } else {
            add_stored(windows, read_stored(windows, piece, &scratch), sum);
            arena_clear(&scratch);
        }
    }
    arena_free(&scratch);
}

int64_t windows_replace(windows_t *windows, window_t *sum)
{
    transaction_t *transaction = windows->ledger->transaction;
    const window_group_t *group = &windows->group;
    int64_t added = 0;
    for (const window_piece_t *piece = group->pieces; piece < group->pieces + group->piece_count;
         piece++) {
        ProtobufCBinaryData value;
        if (!piece->entry && store_get(transaction, window_key(windows, piece->number), &value)) {
            added -= (int64_t)value.len;
            store_delete(transaction, window_key(windows, piece->number));
        }
    }
    Track__StoredWindow stored = window_as_stored(sum);
    if (stored.n_launches + stored.n_series > 0) {
        added += (int64_t)compressed_put_message(
            transaction, window_key(windows, span_as_number(group->span)), &stored.base);
    }
    return added;
}
