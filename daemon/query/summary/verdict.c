#include "daemon/query/summary/verdict.h"

#include <math.h>

#include "daemon/model/flight/phrases.h"

/* The device holds the job back if it works for the first share of the time, or if the host waits
 * for it for the second. */
static const double BUSY_SHARE = 0.7;
static const double BLOCKED_SHARE = 0.5;

/* Device times that lack a smaller share are taken to be whole. */
static const double UNTIMED_SHARE = 0.1;

/* A host that takes longer for each call is doing something else than launching. */
static const double LAUNCH_GAP_NS = 250000;

/* Gaps that are no longer leave no room for copies that matter. */
static const double GAP_WITHOUT_COPY_NS = 100000;

static const char *slowest_compiler(const causes_t *causes, const compilers_t *compilers)
{
    size_t slowest = 0;
    for (size_t i = 1; i < COMPILERS_MAX; i++) {
        slowest = causes->by_compiler[i] > causes->by_compiler[slowest] ? i : slowest;
    }
    return compilers->names[slowest];
}

static double percent(double ns, double of_ns)
{
    return floor(100 * fmin(1, ns / of_ns) + 0.5);
}

/* The time outside start-up and compiling, and what the device did in it. */
typedef struct {
    double active_ns;
    const char *name; /* for a sentence */
    double kernels_ns;
    double copies_ns;
    double waiting_ns;
    double device_ns; /* all three, within `active_ns` */
    bool lacks_times;
} rest_t;

/* Waits stand in for work that has no device time here. */
static rest_t rest_of(const causes_t *causes)
{
    const double *amounts = causes->amounts;
    rest_t rest = {
        .active_ns = fmax(0, amounts[WALL] - amounts[START_UP] - amounts[COMPILE]),
        .name = amounts[COMPILE] + amounts[START_UP] < amounts[WALL] / 100 ? "the time"
                : amounts[COMPILE] < amounts[WALL] / 100
                    ? "the time after start-up"
                    : "the time outside start-up and compiling",
        .waiting_ns = amounts[GPU_WAITING],
        .lacks_times = amounts[UNTIMED_CALLS] >
                       UNTIMED_SHARE * (amounts[TIMED_CALLS] + amounts[UNTIMED_CALLS]),
    };
    /* A copy that blocks also waits for the kernels ahead of it. Without their times, the wait may
     * be for either. */
    double in_copies_ns = rest.lacks_times ? 0 : amounts[UNTIMED_COPY_HOST] - amounts[GPU_WORK];
    rest.copies_ns = fmax(amounts[GPU_COPY], in_copies_ns);
    double waits_ns = rest.lacks_times ? amounts[SYNC] + amounts[COPY_HOST] : amounts[AWAITED];
    rest.kernels_ns = fmax(amounts[GPU_WORK], waits_ns - rest.copies_ns - rest.waiting_ns);
    rest.device_ns = fmin(rest.active_ns, rest.kernels_ns + rest.copies_ns + rest.waiting_ns);
    return rest;
}

static const char *share_of(const rest_t *rest, const char *words, double ns, arena_t *arena)
{
    return arena_printf(arena, "%s %.0f%% of %s", words, percent(ns, rest->active_ns), rest->name);
}

static verdict_t of_device(const double *amounts, const rest_t *rest, arena_t *arena)
{
    if (rest->waiting_ns > fmax(rest->kernels_ns, rest->copies_ns)) {
        return (verdict_t){.name = "waiting for other ranks",
                           .reason = share_of(rest, "collectives took", rest->waiting_ns, arena),
                           .command = "ranks"};
    }
    if (rest->copies_ns > rest->kernels_ns) {
        const char *words = rest->copies_ns > amounts[GPU_COPY]
                                ? "the host's waits in copies add up to"
                                : "copies took";
        const char *reason = share_of(rest, words, rest->copies_ns, arena);
        return (verdict_t){
            .name = "copy-bound",
            .reason = rest->lacks_times ? reason
                                        : arena_printf(arena, "%s, and kernels %.0f%%", reason,
                                                       percent(amounts[GPU_WORK], rest->active_ns)),
            .command = "query --kind copy,fill"};
    }
    if (amounts[GPU_WORK] < (1 - UNTIMED_SHARE) * rest->kernels_ns) {
        if (rest->lacks_times && amounts[UNTIMED_COPY_HOST] > amounts[SYNC]) {
            return (verdict_t){
                .reason =
                    "the host waited in copies, for them or for kernels that have no device times",
                .command = "query --kind sync,copy"};
        }
        return (verdict_t){.name = "GPU-bound",
                           .reason = share_of(rest, "the host's waits for the GPU add up to",
                                              amounts[SYNC] + amounts[COPY_HOST], arena),
                           .command = "query --kind sync,copy"};
    }
    return (verdict_t){.name = "GPU-bound",
                       .reason =
                           share_of(rest, "the GPU was at work for", amounts[GPU_WORK], arena),
                       .command = "query"};
}

/* Whether launching explains less than half of the GPU's idle time. */
static bool has_pauses(const double *amounts, double idle_ns)
{
    double unpaced = amounts[HOST_CALLS] - amounts[PACED_CALLS];
    return amounts[LAUNCHING] + unpaced * LAUNCH_GAP_NS < idle_ns / 2;
}

static verdict_t of_host(const double *amounts, const rest_t *rest, arena_t *arena)
{
    double host_ns = rest->active_ns - rest->device_ns;
    const char *idle = share_of(rest, "the GPU was idle for", host_ns, arena);
    if (host_ns > amounts[HOST_CALLS] * LAUNCH_GAP_NS) {
        return (verdict_t){.name = "host-bound",
                           .reason = arena_printf(
                               arena, "%s, and the host was neither launching nor compiling", idle),
                           .command = "query --by time"};
    }
    if (has_pauses(amounts, host_ns)) {
        return (verdict_t){
            .name = "host-bound",
            .reason = arena_printf(
                arena,
                "%s, mostly in pauses between bursts of launches, as when a job waits for data",
                idle),
            .command = "query --by time"};
    }
    return (verdict_t){.name = "launch-bound",
                       .reason =
                           arena_printf(arena, "%s, while the host launched work every %.0f us",
                                        idle, ceil(rest->active_ns / amounts[HOST_CALLS] / 1000)),
                       .command = "query --sort launches"};
}

static verdict_t without_calls(const double *amounts, const rest_t *rest, arena_t *arena)
{
    double host_ns = rest->active_ns - rest->device_ns;
    if (host_ns <= amounts[HOST_CALLS] * GAP_WITHOUT_COPY_NS && !has_pauses(amounts, host_ns)) {
        verdict_t verdict = of_host(amounts, rest, arena);
        verdict.reason = arena_printf(arena, "%s; copies were not recorded", verdict.reason);
        return verdict;
    }
    const char *gaps = share_of(rest, "no kernel ran for", host_ns, arena);
    return (verdict_t){.reason = arena_printf(arena,
                                              "%s, but copies and waits were not recorded, so "
                                              "either copies or the host may be the cause",
                                              gaps),
                       .command = "query --by time"};
}

static verdict_t of_compilers(const causes_t *causes, const compilers_t *compilers, arena_t *arena)
{
    const double *amounts = causes->amounts;
    return (verdict_t){
        .name = "compiling",
        .reason = arena_printf(arena, "compilers took %.0f%% of the time%s, and %s the most%s",
                               percent(amounts[COMPILE], amounts[WALL] - amounts[START_UP]),
                               amounts[START_UP] < amounts[WALL] / 100 ? "" : " after start-up",
                               slowest_compiler(causes, compilers),
                               amounts[AUTOTUNING] > amounts[COMPILE] / 2
                                   ? "; most of that was autotuning's benchmarks"
                                   : ""),
        .command = "why"};
}

static verdict_t of_times(const causes_t *causes, const compilers_t *compilers, arena_t *arena)
{
    const double *amounts = causes->amounts;
    if (causes->lacks_wall || amounts[WALL] <= amounts[START_UP]) {
        return (verdict_t){0};
    }
    rest_t rest = rest_of(causes);
    double host_ns = rest.active_ns - rest.device_ns;
    if (causes->is_filtered) {
        return amounts[COMPILE] > rest.active_ns
                   ? of_compilers(causes, compilers, arena)
                   : (verdict_t){.reason = "the job was recorded with --kernel, so what else the "
                                           "GPU did is unknown"};
    }
    double blocked_ns = fmin(amounts[SYNC] + amounts[COPY_HOST], rest.device_ns);
    verdict_t verdict;
    if (amounts[COMPILE] > fmax(rest.device_ns, host_ns)) {
        verdict = of_compilers(causes, compilers, arena);
    } else if (rest.device_ns >= BUSY_SHARE * rest.active_ns ||
               blocked_ns >= BLOCKED_SHARE * rest.active_ns) {
        verdict = of_device(amounts, &rest, arena);
    } else if (amounts[LAUNCHES] > 0 && amounts[GPU_BUSY] + amounts[GPU_WAITING] == 0) {
        return (verdict_t){.reason = "the launches have no device times"};
    } else if (causes->lacks_calls) {
        verdict = without_calls(amounts, &rest, arena);
    } else {
        verdict = of_host(amounts, &rest, arena);
    }
    verdict.unexplained_ns = KNOWN_IF(verdict.name || !rest.lacks_times, fmin(host_ns, 9e18));
    return verdict;
}

verdict_t verdict_of(const causes_t *causes, const compilers_t *compilers, arena_t *arena)
{
    verdict_t verdict = of_times(causes, compilers, arena);
    /* A kernel that has not ended has no time, so the GPU only seems idle. */
    number_t unexplained_ns = causes->stuck_ns > 0 ? (number_t){0} : verdict.unexplained_ns;
    if (causes->error) {
        return (verdict_t){"failed", arena_printf(arena, "the GPU reported %s", causes->error),
                           "last", unexplained_ns};
    }
    if (causes->stuck_ns > 0) {
        const char *duration = phrase_duration((int64_t)fmin(causes->stuck_ns, 9e18), arena);
        return (verdict_t){"stuck",
                           arena_printf(arena, "a stream made no progress for %s", duration),
                           "last", unexplained_ns};
    }
    return verdict;
}
