#include "daemon/query/summary/causes.h"

#include <math.h>
#include <string.h>

#include "daemon/model/calls/call_rows.h"
#include "daemon/model/stalls/stalls.h"
#include "daemon/model/totals.h"
#include "daemon/query/summary/label_spans.h"
#include "daemon/query/summary/pace.h"
#include "daemon/query/summary/unfinished.h"
#include "proto/base/system.h"

/* A device or a stream with less of a process's launches does not count as one that it uses. */
static const double LEAST_SHARE = 0.02;

enum { DEVICES_MAX = 64 };

void causes_add(causes_t *sum, const causes_t *more, double scale, arena_t *arena)
{
    for (amount_t amount = 0; amount < AMOUNTS; amount++) {
        sum->amounts[amount] += scale * more->amounts[amount];
    }
    if (more->by_compiler && !sum->by_compiler) {
        sum->by_compiler = ARENA_ARRAY(arena, double, COMPILERS_MAX);
    }
    for (size_t i = 0; more->by_compiler && i < COMPILERS_MAX; i++) {
        sum->by_compiler[i] += scale * more->by_compiler[i];
    }
    sum->error = sum->error ? sum->error : more->error;
    sum->stuck_ns = fmax(sum->stuck_ns, more->stuck_ns);
    sum->lacks_wall |= more->lacks_wall;
    sum->lacks_start_up |= more->lacks_start_up;
    sum->is_filtered |= more->is_filtered;
    sum->lacks_calls |= more->lacks_calls;
}

/* Returns how many GPUs it uses. */
static double add_launches(walk_t *walk, process_causes_t *process)
{
    double by_device[DEVICES_MAX] = {0};
    double all = 0;
    scan_t scan = walk_scan_rows(walk);
    launch_row_t row;
    while (launch_rows_next(&walk->definitions, &scan, &row)) {
        double *amounts = causes_under(process, row.row->label)->amounts;
        double ns = (double)row_time_ns(&row, TIME_DEVICE).value;
        double waiting_ns = (double)row_time_ns(&row, TIME_WAITING).value;
        bool is_trial = row.label_facts->is_trial;
        double calls = row.kind->is_in_graph || is_trial ? 0 : (double)row.stored->launches;
        amounts[LAUNCHES] += (double)row_kernel_launches(row.stored);
        amounts[HOST_CALLS] += calls;
        amounts[estimate_of_row(&row)->is_known ? TIMED_CALLS : UNTIMED_CALLS] += calls;
        amounts[DEVICE] += row.kind == &FLUSH_ROW_KIND ? 0 : ns;
        amounts[GPU_BUSY] += ns;
        amounts[GPU_WORK] += is_trial ? 0 : ns;
        amounts[WAITING] += waiting_ns;
        amounts[GPU_WAITING] += waiting_ns;
        by_device[row.row->device % DEVICES_MAX] += (double)row.stored->launches;
        all += (double)row.stored->launches;
    }
    size_t devices = 0;
    for (size_t i = 0; i < DEVICES_MAX; i++) {
        devices += by_device[i] > LEAST_SHARE * all;
    }
    return devices ? (double)devices : 1;
}

static void add_calls(walk_t *walk, process_causes_t *process)
{
    call_row_t row;
    for (size_t place = 0; call_rows_next(&walk->definitions, &place, &row);) {
        const launch_row_t *launched = &row.launched;
        double *amounts = causes_under(process, launched->row->label)->amounts;
        if (launched->label_facts->is_trial) {
            continue;
        }
        if (launched->row->kind == TRACK__ROW__KIND__SYNC) {
            amounts[SYNC] += (double)row.host_ns.value;
        } else {
            double ns = (double)row_time_ns(launched, TIME_DEVICE).value;
            amounts[HOST_CALLS] += (double)launched->stored->launches;
            amounts[COPY] += ns;
            amounts[GPU_COPY] += ns;
            amounts[COPY_BYTES] += (double)row.bytes.value;
            amounts[COPY_HOST] += (double)row.host_ns.value;
            amounts[UNTIMED_COPY_HOST] += ns > 0 ? 0 : (double)row.host_ns.value;
        }
    }
}

static size_t place_of_compiler(compilers_t *compilers, const char *name, arena_t *arena)
{
    size_t place = 0;
    while (place < COMPILERS_MAX - 1 && compilers->names[place] &&
           strcmp(compilers->names[place], name) != 0) {
        place++;
    }
    if (!compilers->names[place]) {
        compilers->names[place] = place < COMPILERS_MAX - 1 ? arena_text(arena, name) : "others";
    }
    return place;
}

/* What came before `until_ns` is taken off START_UP, so that it does not count twice. */
static void add_stalls(walk_t *walk, process_causes_t *process, compilers_t *compilers,
                       uint64_t from_ns, uint64_t to_ns, uint64_t until_ns)
{
    stalls_t stalls;
    stalls_open_between(&stalls, &walk->query->reader, walk->process, from_ns, to_ns);
    FOR_EACH(stall_piece_t, piece, &stalls.pieces) {
        causes_t *causes = causes_under(process, piece->label);
        if (!causes->by_compiler) {
            causes->by_compiler = ARENA_ARRAY(&walk->definitions.arena, double, COMPILERS_MAX);
        }
        double ns = (double)(piece->end_ns - piece->start_ns);
        causes->by_compiler[place_of_compiler(compilers, piece->compiler, &walk->query->arena)] +=
            ns;
        causes->amounts[COMPILE] += ns;
        causes->amounts[AUTOTUNING] +=
            piece->step && strcmp(piece->step, "autotuning") == 0 ? ns : 0;
        causes->amounts[START_UP] -=
            piece->start_ns < until_ns ? fmin(ns, (double)(until_ns - piece->start_ns)) : 0;
    }
    stalls_close(&stalls);
}

/* Returns when the first was used, or 0 if that is unknown. */
static uint64_t read_devices(walk_t *walk, process_causes_t *process)
{
    uint64_t first_ns = 0;
    scan_t scan = scan_process(walk->session->number, FACT_DEVICE, walk->process->number);
    for (const Track__Device *device;
         (device =
              store_read_next(walk->query->reader.transaction, &scan, &walk->definitions.arena));) {
        if (device->has_first_used_ns) {
            first_ns =
                first_ns && first_ns < device->first_used_ns ? first_ns : device->first_used_ns;
            process->records_calls |=
                !device->backend || strcmp(device->backend, "level_zero") != 0;
        }
    }
    return first_ns;
}

static uint32_t count_streams(const Track__Flight *flight)
{
    double all = 0;
    for (size_t i = 0; i < flight->n_streams; i++) {
        all += (double)flight->streams[i]->launches;
    }
    uint32_t by_device[DEVICES_MAX] = {0};
    uint32_t most = 0;
    for (size_t i = 0; i < flight->n_streams; i++) {
        uint32_t *count = &by_device[flight->streams[i]->device % DEVICES_MAX];
        *count += (double)flight->streams[i]->launches > LEAST_SHARE * all;
        most = *count > most ? *count : most;
    }
    return most;
}

/* Another thread may leave a label while this one compiles under it. */
static void keep_compiling_within_wall(causes_t *causes)
{
    double *amounts = causes->amounts;
    if (!causes->lacks_wall && amounts[COMPILE] > amounts[WALL]) {
        for (size_t i = 0; i < COMPILERS_MAX; i++) {
            causes->by_compiler[i] *= amounts[WALL] / amounts[COMPILE];
        }
        amounts[COMPILE] = amounts[WALL];
    }
}

static void add_up(process_causes_t *process, const label_spans_t *spans, double devices,
                   arena_t *arena)
{
    for (size_t number = process->count - 1; number > 0; number--) {
        causes_add(&process->labels[spans->parents[number]], &process->labels[number], 1, arena);
    }
    bool has_used_gpu = process->knows_start_up || process->labels[0].amounts[LAUNCHES] > 0;
    bool lacks_calls = has_used_gpu && !process->records_calls;
    for (size_t number = 0; number < process->count; number++) {
        causes_t *causes = &process->labels[number];
        causes->amounts[ENTRIES] = (double)spans->entries[number];
        causes->amounts[WALL] = (double)spans->wall_ns[number];
        causes->lacks_wall = spans->is_unknown[number];
        causes->lacks_calls = lacks_calls;
        for (amount_t amount = GPU_BUSY; amount < AMOUNTS; amount++) {
            causes->amounts[amount] /= devices;
        }
        keep_compiling_within_wall(causes);
    }
}

static double waits_of(const double *amounts)
{
    return amounts[SYNC] + amounts[COPY_HOST] - amounts[UNTIMED_COPY_HOST];
}

/* A label may wait for what another one launched. But waits are summed over threads, which may all
 * wait for one kernel, so together they get no more than the time that the GPU worked. What a
 * thread is still waiting for may have no time yet. */
static void add_awaited(process_causes_t *process, double unfinished_ns)
{
    const double *whole = process->labels[0].amounts;
    double work_ns = whole[GPU_WORK] + whole[GPU_COPY] + whole[GPU_WAITING] + unfinished_ns;
    double share = work_ns > 0 && waits_of(whole) > work_ns ? work_ns / waits_of(whole) : 1;
    for (size_t number = 0; number < process->count; number++) {
        double *amounts = process->labels[number].amounts;
        amounts[AWAITED] = share * waits_of(amounts);
    }
}

static void add_launching(const walk_t *walk, process_causes_t *process)
{
    double each_ns = pace_ns(walk);
    for (size_t number = 0; number < process->count && !isnan(each_ns); number++) {
        double *amounts = process->labels[number].amounts;
        amounts[PACED_CALLS] = amounts[HOST_CALLS];
        amounts[LAUNCHING] = amounts[HOST_CALLS] * each_ns;
    }
}

/* A label may be entered before the first use of a GPU. */
static void add_start_up(walk_t *walk, process_causes_t *process, uint64_t from_ns,
                         uint64_t first_used_ns)
{
    bool has_any = first_used_ns > from_ns;
    label_spans_t early =
        has_any ? label_spans_read(walk, from_ns, first_used_ns) : (label_spans_t){0};
    for (size_t number = 0; number < process->count; number++) {
        causes_t *causes = &process->labels[number];
        double *amounts = causes->amounts;
        causes->lacks_start_up = has_any && early.is_unknown[number];
        double ns = has_any && !causes->lacks_start_up
                        ? amounts[START_UP] + (double)early.wall_ns[number]
                        : 0;
        amounts[START_UP] = fmax(0, fmin(ns, amounts[WALL] - amounts[COMPILE]));
    }
}

static void cover_life(walk_t *walk, process_causes_t *causes)
{
    const process_t *process = walk->process;
    const Track__ClockAnchor *last = process->progress->last_clock;
    int64_t from = (int64_t)process->facts->clock->unix_ns;
    int64_t to = last ? process_unix_ns(process, last->monotonic_ns) : from;
    if (process->alive && (int64_t)unix_ns() > to) {
        to = (int64_t)unix_ns();
    }
    if (walk->query->selection->window) {
        walk_scan_rows(walk); /* which finds how far the stored windows reach */
        from = slot_of(from) < walk->reach.start ? walk->reach.start * SLOT_NS : from;
        to = slot_of(to) >= walk->reach.end ? walk->reach.end * SLOT_NS : to;
    }
    causes->from_unix_ns = from;
    causes->to_unix_ns = to;
}

process_causes_t causes_of_process(walk_t *walk, compilers_t *compilers)
{
    process_causes_t process = {0};
    cover_life(walk, &process);
    if (process.to_unix_ns < process.from_unix_ns) {
        return process;
    }
    const Track__ClockAnchor *start = walk->process->facts->clock;
    uint64_t from_ns = start->monotonic_ns + ((uint64_t)process.from_unix_ns - start->unix_ns);
    uint64_t to_ns = start->monotonic_ns + ((uint64_t)process.to_unix_ns - start->unix_ns);
    arena_t *arena = &walk->definitions.arena;
    label_spans_t spans = label_spans_read(walk, from_ns, to_ns);
    process.count = spans.count;
    process.labels = ARENA_ARRAY(arena, causes_t, spans.count);
    reader_t reader = walk->query->reader;
    reader.arena = arena;
    flight_t flight = flight_read(&reader, walk->process);
    process.streams = count_streams(flight.record);
    uint64_t first_used_ns = read_devices(walk, &process);
    process.knows_start_up = process.has_work = first_used_ns != 0;
    first_used_ns = first_used_ns < to_ns ? first_used_ns : to_ns;

    double devices = add_launches(walk, &process);
    add_calls(walk, &process);
    double unfinished_ns = unfinished_add(walk, &flight, &process, from_ns, to_ns);
    add_stalls(walk, &process, compilers, from_ns, to_ns, first_used_ns);
    add_up(&process, &spans, devices, arena);
    add_awaited(&process, unfinished_ns);
    add_launching(walk, &process);
    add_start_up(walk, &process, from_ns, first_used_ns);
    return process;
}
