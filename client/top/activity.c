#include "client/top/activity.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

enum { RATE, BUSY, ADDED_COLUMNS };

static const char *key_of(const table_t *table, size_t row, buffer_t *key)
{
    static const char *const FIELDS[] = {"session", "kind",       "kernel",       "symbol",
                                         "variant", "overridden", "binary_digest"};
    buffer_clear(key);
    for (size_t i = 0; i < COUNT_OF(FIELDS); i++) {
        const char *text = table_text(table, row, FIELDS[i]);
        buffer_printf(key, "%s\n", text ? text : "");
    }
    require_memory(!key->failed);
    return buffer_text(key);
}

static void add_columns(table_t *table)
{
    static Track__Column added[ADDED_COLUMNS] = {
        [RATE] = {.name = "launches_per_s", .type = TRACK__COLUMN__TYPE__INTEGER},
        [BUSY] = {.name = "busy_percent", .type = TRACK__COLUMN__TYPE__PERCENT},
    };
    Track__TableHead *head = arena_copy(table->arena, table->head, sizeof *head);
    head->columns = ARENA_ARRAY(table->arena, Track__Column *, head->n_columns + ADDED_COLUMNS);
    head->n_columns = 0;
    for (size_t i = 0; i < ADDED_COLUMNS + table->head->n_columns; i++) {
        head->columns[head->n_columns++] =
            i < ADDED_COLUMNS ? &added[i] : table->head->columns[i - ADDED_COLUMNS];
    }
    table->head = head;
}

typedef struct {
    cell_t added[ADDED_COLUMNS];
    size_t row;
} activity_t;

static int busiest_first(const void *left, const void *right)
{
    const activity_t *a = left;
    const activity_t *b = right;
    if (a->added[BUSY].real != b->added[BUSY].real) {
        return a->added[BUSY].real > b->added[BUSY].real ? -1 : 1;
    }
    if (a->added[RATE].integer != b->added[RATE].integer) {
        return a->added[RATE].integer > b->added[RATE].integer ? -1 : 1;
    }
    return a->row < b->row ? -1 : 1;
}

static bool has_session(const table_t *table, const char *id)
{
    for (size_t i = 0; table->head && id && i < table->head->n_sessions; i++) {
        if (strcmp(table->head->sessions[i]->id, id) == 0) {
            return true;
        }
    }
    return false;
}

/* New launches times the mean: the difference of two estimated totals could be negative. */
static activity_t activity_of(const table_t *now, size_t row, int64_t launches_before,
                              double seconds)
{
    double rate = (double)(table_integer(now, row, "launches") - launches_before) / seconds;
    const cell_t *mean = table_field(now, row, "device_mean_ns");
    return (activity_t){.added = {[RATE] = {.has_integer = true, .integer = (int64_t)(rate + 0.5)},
                                  [BUSY] = {.has_real = mean->has_integer,
                                            .real = rate * (double)mean->integer / 1e7}},
                        .row = row};
}

static void take_recent_times(table_t *now, const table_t *recent)
{
    static const char *const TIMES[] = {"device_mean_ns", "device_p50_ns"};
    buffer_t key = {0};
    json_t *places = json_object();
    for (size_t row = 0; row < table_rows(recent); row++) {
        json_object_set_new_nocheck(places, key_of(recent, row, &key),
                                    json_integer((json_int_t)row));
    }
    for (size_t row = 0; row < table_rows(now); row++) {
        const json_t *place = json_object_get(places, key_of(now, row, &key));
        for (size_t i = 0; place && i < COUNT_OF(TIMES); i++) {
            *(cell_t *)table_field(now, row, TIMES[i]) =
                *table_field(recent, (size_t)json_integer_value(place), TIMES[i]);
        }
    }
    json_decref(places);
    buffer_free(&key);
}

void activity_add(table_t *now, const table_t *before, const table_t *recent,
                  double seconds_between)
{
    take_recent_times(now, recent);
    buffer_t key = {0};
    json_t *earlier = json_object();
    for (size_t row = 0; row < table_rows(before); row++) {
        json_object_set_new_nocheck(earlier, key_of(before, row, &key),
                                    json_integer(table_integer(before, row, "launches")));
    }
    size_t rows = table_rows(now);
    activity_t *activities = ARENA_ARRAY(now->arena, activity_t, rows);
    for (size_t row = 0; row < rows; row++) {
        json_int_t launches = json_integer_value(json_object_get(earlier, key_of(now, row, &key)));
        activities[row] = has_session(before, table_text(now, row, "session"))
                              ? activity_of(now, row, launches, seconds_between)
                              : (activity_t){.row = row};
    }
    json_decref(earlier);
    buffer_free(&key);
    qsort(activities, rows, sizeof *activities, busiest_first);
    buffer_t cells = {0};
    for (size_t i = 0; i < rows; i++) {
        buffer_append(&cells, activities[i].added, sizeof activities[i].added);
        buffer_append(&cells, table_cell(now, activities[i].row, 0),
                      now->head->n_columns * sizeof(cell_t));
    }
    require_memory(!cells.failed);
    buffer_free(&now->cells);
    now->cells = cells;
    add_columns(now);
}
