#include "daemon/query/ranks/lateness.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/query/ranks/spread.h"

enum { LAUNCHES_IN_ALL = 1 << 21, LAUNCHES_EACH_MIN = 1 << 11, LAUNCHES_EACH_MAX = 1 << 17 };
enum { TIMES_MIN = 5, TIMES_THE_OTHERS = 4 };

static const double DELAY_MIN_NS = 1e6;
static const double DELAY_MIN_ACROSS_HOSTS_NS = 1e7; /* their clocks differ */
static const double WAIT_PER_PAUSE = 1.5;
static const double SHARE_MIN = 0.05;

/* One party's launches of the kernel at hand. */
typedef struct {
    size_t party;
    const series_t *series;
    double behind_ns; /* the median, at the last launch */
    double lost_ns;
    uint64_t delays;
    double delays_ns;
    double longest_ns; /* left out, since a start or a checkpoint is no pattern */
} lane_t;

typedef struct {
    const parties_t *parties;
    double delay_min_ns;
    double wait_max_ns; /* nobody has waited longer than the ranks pause */
    lane_t *lanes;
    size_t count;
    double *values; /* room for one of each lane */
    lateness_t *found;
    size_t *votes; /* kernels at which each party is late */
    bool has_compared;
    bool has_unequal_counts;
} search_t;

static int64_t time_of(const lane_t *lane, uint64_t launch)
{
    return lane->series->at_unix_ns[launch - lane->series->first];
}

static void add_delay(const search_t *search, lane_t *lane, double delay_ns)
{
    lane->lost_ns += delay_ns;
    if (delay_ns >= search->delay_min_ns) {
        lane->delays++;
        lane->delays_ns += delay_ns;
        lane->longest_ns = fmax(lane->longest_ns, delay_ns);
    }
}

/* A lane loses what it falls further behind. If most others made no launch until it had made its
 * last, they have waited for it, and it starts level again. A later start or another clock alone
 * therefore costs nothing, unless it is shorter than a step. Returns the time from first to last.
 */
static double follow(search_t *search, uint64_t first, uint64_t end, bool counts_agree)
{
    /* Where one has launched once more than the others, it looks a whole step early. */
    double most_of_step = counts_agree ? 1 : 0.9;
    int64_t origin = time_of(search->lanes, first);
    double started_ns = 0;
    double last_median_ns = 0;
    for (uint64_t launch = first; launch < end; launch++) {
        for (size_t i = 0; i < search->count; i++) {
            search->values[i] = (double)(time_of(&search->lanes[i], launch) - origin);
        }
        double median_ns = nth_value(search->values, search->count, (search->count - 1) / 2);
        for (lane_t *lane = search->lanes; lane < search->lanes + search->count; lane++) {
            double behind_ns = fmax(0, (double)(time_of(lane, launch) - origin) - median_ns);
            bool was_awaited = lane->behind_ns <= most_of_step * (median_ns - last_median_ns) &&
                               lane->behind_ns >= search->delay_min_ns &&
                               lane->behind_ns <= search->wait_max_ns;
            if (launch > first) {
                add_delay(search, lane, behind_ns - (was_awaited ? 0 : lane->behind_ns));
            }
            lane->behind_ns = behind_ns;
        }
        started_ns = launch == first ? median_ns : started_ns;
        last_median_ns = median_ns;
    }
    return last_median_ns - started_ns;
}

static double steady_loss_ns(const lane_t *lane)
{
    return fmax(0, lane->lost_ns - lane->longest_ns);
}

static void judge(search_t *search, double span_ns)
{
    for (size_t i = 0; i < search->count; i++) {
        search->values[i] = steady_loss_ns(&search->lanes[i]);
    }
    double usual_ns = nth_value(search->values, search->count, (search->count - 1) / 2);
    double noise_ns = fmax(TIMES_THE_OTHERS * usual_ns,
                           usual_ns + reach_by_chance(search->values, search->count, usual_ns));
    for (const lane_t *lane = search->lanes; lane < search->lanes + search->count; lane++) {
        double lost_ns = steady_loss_ns(lane);
        double share = lost_ns / fmax(1, span_ns + lane->behind_ns - lane->longest_ns);
        if (lane->delays < TIMES_MIN || lost_ns <= noise_ns || share < SHARE_MIN) {
            continue;
        }
        search->votes[lane->party]++;
        lateness_t *found = &search->found[lane->party];
        double each_ns = (lane->delays_ns - lane->longest_ns) / (double)(lane->delays - 1);
        if (each_ns * (double)lane->delays > found->each_ns * (double)found->times) {
            *found = (lateness_t){lane->series->kernel, lane->delays, each_ns, share};
        }
    }
}

static bool has_ended(const party_t *party)
{
    return strcmp(process_state_name(party->latest), "ended") == 0;
}

static void compare_lanes(search_t *search, bool all_have_ended)
{
    uint64_t first = 0;
    uint64_t end = UINT64_MAX;
    bool counts_agree = true;
    for (const lane_t *lane = search->lanes; lane < search->lanes + search->count; lane++) {
        const series_t *series = lane->series;
        first = series->first > first ? series->first : first;
        end = series->first + series->count < end ? series->first + series->count : end;
        counts_agree &= series->launches == search->lanes->series->launches;
    }
    if (end > first && end - first >= SERIES_LAUNCHES_MIN && (counts_agree || !all_have_ended)) {
        judge(search, follow(search, first, end, counts_agree));
        search->has_compared = true;
    }
    search->has_unequal_counts |= !counts_agree && all_have_ended;
}

static int by_kernel_and_party(const void *left, const void *right)
{
    const lane_t *a = left;
    const lane_t *b = right;
    int order = strcmp(a->series->kernel, b->series->kernel);
    return order ? order : (a->party > b->party) - (a->party < b->party);
}

static bool is_on_one_host(const parties_t *parties)
{
    const char *host = NULL;
    for (const party_t *party = parties->all; party < parties->all + parties->count; party++) {
        const char *own = party->latest ? party->latest->facts->host : NULL;
        if (own && host && strcmp(own, host) != 0) {
            return false;
        }
        host = own ? own : host;
    }
    return true;
}

static double usual_pause_ns(const search_t *search, const launch_times_t *times)
{
    size_t count = 0;
    for (size_t party = 0; party < search->parties->count; party++) {
        if (times[party].count > 0) {
            search->values[count++] = times[party].pause_ns;
        }
    }
    return count > 0 ? nth_value(search->values, count, count / 2) : 0;
}

/* A kernel that ranks launch at different points of their step would accuse the wrong one. */
static void drop_outvoted(search_t *search)
{
    size_t most = 0;
    for (size_t i = 0; i < search->parties->count; i++) {
        most = search->votes[i] > most ? search->votes[i] : most;
    }
    for (size_t i = 0; i < search->parties->count; i++) {
        if (2 * search->votes[i] <= most) {
            search->found[i] = (lateness_t){0};
        }
    }
}

size_t lateness_launches_each(size_t parties)
{
    size_t each = LAUNCHES_IN_ALL / parties;
    return each < LAUNCHES_EACH_MIN   ? LAUNCHES_EACH_MIN
           : each > LAUNCHES_EACH_MAX ? LAUNCHES_EACH_MAX
                                      : each;
}

late_parties_t lateness_find(const parties_t *parties, const launch_times_t *times, arena_t *arena)
{
    search_t search = {.parties = parties,
                       .delay_min_ns =
                           is_on_one_host(parties) ? DELAY_MIN_NS : DELAY_MIN_ACROSS_HOSTS_NS,
                       .values = ARENA_ARRAY(arena, double, parties->count),
                       .found = ARENA_ARRAY(arena, lateness_t, parties->count),
                       .votes = ARENA_ARRAY(arena, size_t, parties->count)};
    buffer_t listed = {0};
    bool all_have_ended = true;
    for (size_t party = 0; party < parties->count; party++) {
        for (size_t i = 0; i < times[party].count; i++) {
            lane_t lane = {.party = party, .series = &times[party].series[i]};
            buffer_append(&listed, &lane, sizeof lane);
        }
        all_have_ended &= times[party].count == 0 || has_ended(&parties->all[party]);
    }
    search.wait_max_ns = WAIT_PER_PAUSE * usual_pause_ns(&search, times);
    size_t count = BUFFER_COUNT(&listed, lane_t);
    lane_t *lanes = arena_adopt(arena, &listed);
    qsort(lanes, count, sizeof *lanes, by_kernel_and_party);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && strcmp(lanes[end].series->kernel, lanes[first].series->kernel) == 0) {
            end++;
        }
        search.lanes = lanes + first;
        search.count = end - first;
        if (search.count >= 2) {
            compare_lanes(&search, all_have_ended);
        }
    }
    drop_outvoted(&search);
    return (late_parties_t){search.found, search.has_unequal_counts && !search.has_compared};
}
