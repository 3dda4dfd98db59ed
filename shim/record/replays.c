#include "shim/record/replays.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "shim/host/settings.h"
#include "shim/record/pending.h"

/* A graph whose grids change at each update would otherwise add rows for ever. */
enum { GRAPHS_WITH_SHAPES_MAX = 1024 };

struct replay {
    UT_hash_handle hh;
    uint64_t digest;
    uint32_t number;
    bool recorded;
    bool collective;
    size_t count;
    replay_kernel_t kernels[];
};

static replay_t *replays;
static uint32_t numbers_given;

static int compare_kernels(const void *left, const void *right)
{
    const replay_kernel_t *a = left;
    const replay_kernel_t *b = right;
    if (a->function->digest != b->function->digest) {
        return a->function->digest < b->function->digest ? -1 : 1;
    }
    return memcmp(&a->shape, &b->shape, sizeof a->shape);
}

/* Sorts, and merges equal kernels. Returns how many remain. */
static size_t merge_equal(replay_kernel_t *kernels, size_t count)
{
    if (count == 0) {
        return 0;
    }
    qsort(kernels, count, sizeof *kernels, compare_kernels);
    size_t last = 0;
    for (size_t i = 1; i < count; i++) {
        if (compare_kernels(&kernels[last], &kernels[i]) == 0) {
            kernels[last].launches += kernels[i].launches;
        } else {
            kernels[++last] = kernels[i];
        }
    }
    return last + 1;
}

static uint64_t digest_of(const replay_kernel_t *kernels, size_t count, bool incomplete)
{
    uint64_t digest = incomplete;
    for (size_t i = 0; i < count; i++) {
        digest = XXH3_64bits_withSeed(&kernels[i].shape, sizeof kernels[i].shape,
                                      digest * 31 + kernels[i].function->digest) +
                 kernels[i].launches;
    }
    return XXH3_64bits(&digest, sizeof digest);
}

static replay_t *add(const replay_kernel_t *kernels, size_t count, bool incomplete, uint64_t digest)
{
    replay_t *replay = calloc(1, sizeof *replay + count * sizeof *kernels);
    if (!replay) {
        return NULL;
    }
    Track__Graph message = TRACK__GRAPH__INIT;
    message.number = replay->number = ++numbers_given;
    SET_FIELD(&message, digest, digest);
    SET_FIELD(&message, incomplete, incomplete);
    SET_FIELD(&message, kernel_nodes, 0);
    replay->digest = digest;
    replay->recorded = !settings.kernels;
    for (size_t i = 0; i < count; i++) {
        message.kernel_nodes += kernels[i].launches;
        replay->collective |= kernels[i].function->collective;
        if (kernels[i].function->recorded) {
            replay->recorded = true;
            replay->kernels[replay->count++] = kernels[i];
        }
    }
    if (!PENDING_DEFINE(graphs, &message)) {
        free(replay);
        return NULL;
    }
    HASH_ADD(hh, replays, digest, sizeof digest, replay);
    return replay;
}

const replay_t *replays_intern(replay_kernel_t *kernels, size_t count, bool incomplete)
{
    bool keep_shapes = numbers_given < GRAPHS_WITH_SHAPES_MAX && !rows_are_scarce();
    for (bool has_shapes = true;; has_shapes = false) {
        count = merge_equal(kernels, count);
        uint64_t digest = digest_of(kernels, count, incomplete);
        replay_t *replay;
        HASH_FIND(hh, replays, &digest, sizeof digest, replay);
        if (replay || keep_shapes || !has_shapes) {
            return replay ? replay : add(kernels, count, incomplete, digest);
        }
        for (size_t i = 0; i < count; i++) {
            kernels[i].shape = (shape_t){0};
        }
    }
}

bool replays_row(const replay_t *replay, row_key_t key, row_t **row)
{
    *row = NULL;
    if (!replay->recorded) {
        return true;
    }
    key.kind = TRACK__ROW__KIND__GRAPH_REPLAY;
    key.graph = replay->number;
    row_t *found = rows_intern(key);
    if (!found) {
        return false;
    }
    if (replay->collective && !found->collective) {
        found->collective = true;
    }
    for (; found->nodes_added < replay->count; found->nodes_added++) {
        const replay_kernel_t *kernel = &replay->kernels[found->nodes_added];
        if (!rows_add_node(found, kernel->function->number, kernel->shape, kernel->launches)) {
            return false;
        }
    }
    *row = found;
    return true;
}
