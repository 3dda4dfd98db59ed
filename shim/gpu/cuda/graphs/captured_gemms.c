#include "shim/gpu/cuda/graphs/captured_gemms.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "shim/gpu/cuda/graphs/node_params.h"
#include "shim/gpu/cuda/names.h"
#include "shim/host/lock.h"

enum { ENTRIES_MAX = 1 << 15, FUNCTION_SLOTS = 1024 };

typedef struct {
    UT_hash_handle hh;
    uint64_t key;
    uint32_t gemm;
} entry_t;

static entry_t *entries; /* the oldest first */

/* By a function's digest: false spares most nodes the reading of their arguments. */
static _Atomic bool may_be_gemm[FUNCTION_SLOTS];

/* A clone or a child graph has new nodes, which only their arguments tie to the captured ones. The
 * handle alone will not do either, since the driver uses a dead node's again. */
typedef struct {
    uint64_t of_node;
    uint64_t of_copies; /* 0 if the arguments cannot be read */
} keys_t;

static keys_t keys_of(CUgraphNode node, const function_t *function)
{
    uint64_t arguments = node_digest_of_launch(node, function->digest);
    uint64_t words[] = {(uintptr_t)node, function->digest, arguments};
    return (keys_t){XXH3_64bits(words, sizeof words), arguments};
}

static entry_t *find_locked(uint64_t key)
{
    entry_t *entry;
    HASH_FIND(hh, entries, &key, sizeof key, entry);
    return entry;
}

static void put_locked(uint64_t key, uint32_t gemm)
{
    entry_t *entry = find_locked(key);
    entry = !entry && HASH_COUNT(entries) == ENTRIES_MAX ? entries : entry;
    if (entry) {
        HASH_DEL(entries, entry);
    }
    if (entry || (entry = malloc(sizeof *entry))) {
        *entry = (entry_t){.key = key, .gemm = gemm};
        HASH_ADD(hh, entries, key, sizeof key, entry);
        if (!entry->hh.tbl) {
            free(entry);
        }
    }
}

void captured_gemms_note(CUstream stream, CUfunction handle, uint32_t gemm)
{
    int status;
    const CUgraphNode *newest = NULL;
    const CUgraphEdgeData *edges;
    size_t count = 0;
    const function_t *function = cuda_function_of(handle);
    if (!function ||
        DRIVER(cuStreamGetCaptureInfo_v3, stream, &status, NULL, NULL, &newest, &edges, &count) !=
            CUDA_SUCCESS ||
        count != 1) {
        return;
    }
    may_be_gemm[function->digest % FUNCTION_SLOTS] = true;
    keys_t keys = keys_of(*newest, function);
    shim_lock();
    put_locked(keys.of_node, gemm);
    if (keys.of_copies) {
        put_locked(keys.of_copies, gemm);
    }
    shim_unlock();
}

uint32_t captured_gemms_find(CUgraphNode node, const function_t *function)
{
    if (!may_be_gemm[function->digest % FUNCTION_SLOTS]) {
        return 0;
    }
    keys_t keys = keys_of(node, function);
    shim_lock();
    const entry_t *entry = find_locked(keys.of_node);
    entry = entry ? entry : find_locked(keys.of_copies);
    uint32_t gemm = entry ? entry->gemm : 0;
    shim_unlock();
    return gemm;
}
