#include "shim/record/replays.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "shim/host/settings.h"
#include "shim/record/pending.h"

/* A graph whose grids change at each update would otherwise add rows for ever. */
enum { GRAPHS_WITH_SHAPES_MAX = 1024 };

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
    size_t count;
    replay_kernel_t kernels[];
};

static replay_t *replays;
static family_t *families;
static uint32_t numbers_given;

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
    if (!PENDING_DEFINE(graphs, message)) {
        free(replay);
        return NULL;
    }
    HASH_ADD(hh, replays, identity, sizeof replay->identity, replay);
    return replay;
}

replay_t *replays_intern_locked(replay_kernel_t *kernels, size_t count, replay_traits_t traits)
{
    bool keep_shapes = numbers_given < GRAPHS_WITH_SHAPES_MAX && !rows_are_scarce();
    replay_t like = {.message = TRACK__GRAPH__INIT};
    SET_FIELD(&like.message, incomplete, traits.incomplete);
    SET_FIELD(&like.message, has_branches, traits.has_branches);
    SET_FIELD(&like.message, has_dependent_launches, traits.has_dependent_launches);
    for (bool has_shapes = true;; has_shapes = false) {
        count = merge_equal(kernels, count);
        SET_FIELD(&like.message, digest, digest_of(kernels, count, traits.incomplete));
        like.identity = identity_of(kernels, count,
                                    like.message.digest + traits.has_branches +
                                        2 * (uint64_t)traits.has_dependent_launches);
        replay_t *replay;
        HASH_FIND(hh, replays, &like.identity, sizeof like.identity, replay);
        if (replay || keep_shapes || !has_shapes) {
            return replay ? replay : add(kernels, count, &like);
        }
        for (size_t i = 0; i < count; i++) {
            kernels[i].shape = (shape_t){0};
            kernels[i].gemm = 0;
        }
    }
}

bool replays_row_locked(const replay_t *replay, row_key_t key, row_t **row)
{
    *row = NULL;
    if (!replay->recorded) {
        return true;
    }
    key.kind = TRACK__ROW__KIND__GRAPH_REPLAY;
    key.graph = replay->message.number;
    row_t *found = rows_intern(key, &replay->family->history, replay->collective);
    if (!found) {
        return false;
    }
    while (found->nodes_added < replay->count) {
        const replay_kernel_t *kernel = &replay->kernels[found->nodes_added];
        const row_t *node = rows_add_node(found, kernel->function->number, kernel->shape,
                                          kernel->gemm, kernel->launches);
        if (!node) {
            return false;
        }
        /* After a failure in between, the numbers have a hole, and no node can be found by them. */
        bool follows =
            found->nodes_added == 0 || node->number == found->first_node + found->nodes_added;
        found->first_node = follows ? node->number - found->nodes_added : 0;
        found->nodes_added++;
    }
    *row = found;
    return true;
}

uint32_t replays_node_row_locked(const replay_t *replay, const row_t *row, replay_kernel_t kernel)
{
    if (replay->message.blocks == 0) {
        kernel = (replay_kernel_t){.function = kernel.function};
    }
    const replay_kernel_t *found =
        bsearch(&kernel, replay->kernels, replay->count, sizeof kernel, replay_kernels_compare);
    return found && row->first_node ? row->first_node + (uint32_t)(found - replay->kernels) : 0;
}

void replays_explain_locked(replay_t *replay, const char *untimed_because)
{
    if (!replay->message.untimed_because) {
        replay->message.untimed_because = (char *)untimed_because;
        PENDING_DEFINE(graphs, &replay->message);
    }
}
