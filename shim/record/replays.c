#include "shim/record/replays.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "shim/host/problems.h"
#include "shim/host/settings.h"
#include "shim/record/counts.h"
#include "shim/record/definitions.h"

/* A graph whose grids change at each update would otherwise add rows for ever. */
enum { GRAPHS_WITH_SHAPES_MAX = 1024 };

/* Graphs leave half of the rows to other launches. Once there is no room for labels, a graph that
 * is already known may still get rows without one. */
enum { GRAPHS_MAX = 1 << 14, KERNELS_MAX = ROWS_MAX / 2, FOLDED_ROWS_MAX = ROWS_MAX / 8 };

/* The same in every process. A shared row is never of both kinds, since one is timed as waiting. */
static const uint64_t SHARED_DIGESTS[] = {0, UINT64_C(1) << 16};

/* The graphs that have the same kernels, whatever their shapes. */
typedef struct {
    UT_hash_handle hh;
    uint64_t functions; /* a sum of hashes, so their order does not matter */
    uint32_t first_graph;
    time_history_t history;
} family_t;

struct replay {
    UT_hash_handle hh;
    uint64_t identity; /* unlike the digest, it tells binaries and matrix shapes apart */
    Track__Graph message;
    family_t *family;
    bool recorded;
    bool collective;
    bool ignores_shapes;
    size_t count;
    replay_kernel_t kernels[];
};

static replay_t *replays;
static family_t *families;
static uint32_t numbers_given;
static size_t kernels_kept;
static size_t folded_rows;
static _Atomic uint32_t shared_numbers[2]; /* by `collective` */

static int compare_in_any_process(const replay_kernel_t *a, const replay_kernel_t *b)
{
    if (a->function->digest != b->function->digest) {
        return a->function->digest < b->function->digest ? -1 : 1;
    }
    return memcmp(&a->shape, &b->shape, sizeof a->shape);
}

static uint64_t local_numbers(const replay_kernel_t *kernel)
{
    return (uint64_t)kernel->function->number << 32 | kernel->gemm;
}

int replay_kernels_compare(const void *left, const void *right)
{
    int order = compare_in_any_process(left, right);
    return order ? order
                 : (local_numbers(left) > local_numbers(right)) -
                       (local_numbers(left) < local_numbers(right));
}

/* Sorts, and merges equal kernels. Returns how many remain. */
static size_t merge_equal(replay_kernel_t *kernels, size_t count)
{
    if (count == 0) {
        return 0;
    }
    qsort(kernels, count, sizeof *kernels, replay_kernels_compare);
    size_t last = 0;
    for (size_t i = 1; i < count; i++) {
        if (replay_kernels_compare(&kernels[last], &kernels[i]) == 0) {
            kernels[last].launches += kernels[i].launches;
        } else {
            kernels[++last] = kernels[i];
        }
    }
    return last + 1;
}

/* Equal in every run and on every rank. */
static uint64_t digest_of(const replay_kernel_t *kernels, size_t count, bool incomplete)
{
    uint64_t digest = incomplete;
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || compare_in_any_process(&kernels[i - 1], &kernels[i]) != 0) {
            digest = XXH3_64bits_withSeed(&kernels[i].shape, sizeof kernels[i].shape,
                                          digest * 31 + kernels[i].function->digest);
        }
        digest += kernels[i].launches;
    }
    return XXH3_64bits(&digest, sizeof digest);
}

static uint64_t identity_of(const replay_kernel_t *kernels, size_t count, uint64_t digest)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t numbers[] = {local_numbers(&kernels[i]), kernels[i].launches};
        digest = XXH3_64bits_withSeed(numbers, sizeof numbers, digest);
    }
    return digest;
}

static family_t *family_of(const replay_kernel_t *kernels, size_t count, uint32_t graph)
{
    /* Nothing says that two graphs with no known kernel are alike. */
    uint64_t functions = count == 0 ? graph : 0;
    for (size_t i = 0; i < count; i++) {
        functions +=
            kernels[i].launches * XXH3_64bits(&kernels[i].function->number, sizeof(uint32_t));
    }
    family_t *family;
    HASH_FIND(hh, families, &functions, sizeof functions, family);
    if (!family && (family = calloc(1, sizeof *family))) {
        family->functions = functions;
        family->first_graph = graph;
        HASH_ADD(hh, families, functions, sizeof functions, family);
    }
    return family;
}

static bool define(replay_t *replay)
{
    return definitions_add(DEFINED_GRAPH, replay->message.number, 0,
                           BATCH_OF(graphs, &replay->message));
}

/* `like` has the identity, and the message's digest and flags. */
static replay_t *add(const replay_kernel_t *kernels, size_t count, const replay_t *like)
{
    family_t *family = family_of(kernels, count, ++numbers_given);
    replay_t *replay = family ? malloc(sizeof *replay + count * sizeof *kernels) : NULL;
    if (!replay) {
        return NULL;
    }
    *replay = *like;
    replay->family = family;
    replay->recorded = !settings.kernels;
    Track__Graph *message = &replay->message;
    message->number = numbers_given;
    SET_FIELD(message, family, family->first_graph);
    message->has_kernel_nodes = message->has_blocks = true;
    for (size_t i = 0; i < count; i++) {
        const uint32_t *grid = kernels[i].shape.grid;
        message->kernel_nodes += kernels[i].launches;
        message->blocks += (uint64_t)kernels[i].launches * grid[0] * grid[1] * grid[2];
        replay->collective |= kernels[i].function->collective;
        if (kernels[i].function->recorded) {
            replay->recorded = true;
            replay->kernels[replay->count++] = kernels[i];
        }
    }
    if (!define(replay)) {
        free(replay);
        return NULL;
    }
    HASH_ADD(hh, replays, identity, sizeof replay->identity, replay);
    kernels_kept += count;
    return replay;
}

/* Stands for all the graphs that there is no room for. */
static replay_t *shared_replay(bool collective)
{
    static replay_t *made[2];
    static family_t own_families[2];
    problem_count_locked(PROBLEM_GRAPHS_MERGED, 1,
                         rows_have_room(1)
                             ? "a process keeps 16384 graphs, with 131072 kernels in all"
                             : "there are too many rows");
    replay_t *replay = made[collective];
    if (replay || !(replay = malloc(sizeof *replay))) {
        return replay;
    }
    *replay = (replay_t){.message = TRACK__GRAPH__INIT,
                         .family = &own_families[collective],
                         .recorded = true,
                         .ignores_shapes = true,
                         .collective = collective};
    replay->message.number = ++numbers_given;
    SET_FIELD(&replay->message, digest, SHARED_DIGESTS[collective]);
    replay->message.untimed_because = "it stands for all the graphs that there was no room for";
    if (!define(replay)) {
        free(replay);
        return NULL;
    }
    shared_numbers[collective] = replay->message.number;
    return made[collective] = replay;
}

static replay_t *add_or_share(const replay_kernel_t *kernels, size_t count, const replay_t *like)
{
    static replay_t not_recorded;
    if (numbers_given < GRAPHS_MAX && kernels_kept + count <= KERNELS_MAX &&
        (rows_have_room(1 + count) || folded_rows + 1 + count <= FOLDED_ROWS_MAX)) {
        return add(kernels, count, like);
    }
    bool recorded = !settings.kernels;
    bool collective = false;
    for (size_t i = 0; i < count; i++) {
        recorded |= kernels[i].function->recorded;
        collective |= kernels[i].function->collective;
    }
    return recorded ? shared_replay(collective) : &not_recorded;
}

static void forget_shapes(replay_kernel_t *kernels, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        kernels[i].shape = (shape_t){0};
        kernels[i].gemm = 0;
    }
}

replay_t *replays_intern_locked(replay_kernel_t *kernels, size_t count, replay_traits_t traits)
{
    bool keep_shapes = numbers_given < GRAPHS_WITH_SHAPES_MAX && !rows_are_scarce();
    replay_t like = {.message = TRACK__GRAPH__INIT};
    SET_FIELD(&like.message, incomplete, traits.incomplete);
    SET_FIELD(&like.message, has_branches, traits.has_branches);
    SET_FIELD(&like.message, has_dependent_launches, traits.has_dependent_launches);
    for (bool has_shapes = true;; has_shapes = false) {
        like.ignores_shapes = !has_shapes;
        count = merge_equal(kernels, count);
        SET_FIELD(&like.message, digest, digest_of(kernels, count, traits.incomplete));
        like.identity = identity_of(kernels, count,
                                    like.message.digest + traits.has_branches +
                                        2 * (uint64_t)traits.has_dependent_launches);
        replay_t *replay;
        HASH_FIND(hh, replays, &like.identity, sizeof like.identity, replay);
        if (replay || keep_shapes || !has_shapes) {
            return replay ? replay : add_or_share(kernels, count, &like);
        }
        forget_shapes(kernels, count);
    }
}

bool replays_ignore_shapes(const replay_t *replay)
{
    return replay->ignores_shapes;
}

static bool is_shared(uint32_t graph)
{
    return graph == LOAD_RELAXED(&shared_numbers[0]) || graph == LOAD_RELAXED(&shared_numbers[1]);
}

bool replays_row_is_shared(const row_t *row)
{
    return is_shared(row->key.graph);
}

static row_t *find_or_add_row(const replay_t *replay, row_key_t key)
{
    key.graph = replay->message.number;
    row_t *row = rows_find(&key);
    return row ? row
               : rows_add_replay(&key, &replay->family->history, replay->collective,
                                 replay->kernels, replay->count);
}

bool replays_row_locked(const replay_t *replay, row_key_t key, row_t **row)
{
    *row = NULL;
    if (!replay->recorded) {
        return true;
    }
    key.kind = TRACK__ROW__KIND__GRAPH_REPLAY;
    key.graph = replay->message.number;
    /* A shared row's kernels come later, and may be many. */
    size_t needed = 1 + (is_shared(key.graph) ? FOLDED_ROWS_MAX : replay->count);
    if (!rows_find(&key) && !rows_have_room(needed)) {
        rows_fold(&key);
        if (!is_shared(key.graph) && !rows_find(&key)) {
            bool fits = folded_rows + needed <= FOLDED_ROWS_MAX;
            folded_rows += fits ? needed : 0;
            replay = fits ? replay : shared_replay(replay->collective);
        }
    }
    *row = replay ? find_or_add_row(replay, key) : NULL;
    return *row != NULL;
}

static tally_t *shared_tally(const row_t *replay, const function_t *function)
{
    row_key_t key = {.kind = TRACK__ROW__KIND__GRAPH_NODE,
                     .function = function->number,
                     .graph = replay->key.graph,
                     .label = replay->key.label,
                     .device = replay->key.device,
                     .call_site = replay->key.call_site};
    row_t *row = rows_find(&key);
    if (!row && !rows_have_room(1)) {
        rows_fold(&key);
        row = rows_find(&key);
    }
    row = row ? row : rows_add(&key, NULL, false);
    uint32_t number = row ? rows_tally(row, 0) : 0;
    return number ? rows_tally_at(number) : NULL;
}

bool replays_find_shares_locked(const row_t *row, replay_kernel_t *kernels, size_t count,
                                buffer_t *shares)
{
    forget_shapes(kernels, count);
    count = merge_equal(kernels, count);
    for (size_t i = 0; i < count; i++) {
        if (kernels[i].function->recorded) {
            replay_share_t share = {shared_tally(row, kernels[i].function), kernels[i].launches};
            if (!share.tally) {
                return false;
            }
            buffer_append(shares, &share, sizeof share);
        }
    }
    return !shares->failed;
}

void replays_add_shares_locked(const buffer_t *shares)
{
    FOR_EACH(replay_share_t, share, shares) {
        share->tally->launches += share->launches;
        counts_mark(share->tally->row_number);
    }
}

uint32_t replays_node_row_locked(const replay_t *replay, const row_t *row, replay_kernel_t kernel)
{
    if (replay->message.blocks == 0) {
        kernel = (replay_kernel_t){.function = kernel.function};
    }
    const replay_kernel_t *found =
        bsearch(&kernel, replay->kernels, replay->count, sizeof kernel, replay_kernels_compare);
    return found ? row->number + 1 + (uint32_t)(found - replay->kernels) : 0;
}

void replays_explain_locked(replay_t *replay, const char *untimed_because)
{
    if (replay->message.number && !replay->message.untimed_because) {
        replay->message.untimed_because = (char *)untimed_because;
        define(replay);
    }
}
