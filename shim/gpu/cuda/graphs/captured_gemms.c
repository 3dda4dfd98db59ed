#include "shim/gpu/cuda/graphs/captured_gemms.h"

#include "shim/gpu/cuda/driver.h"
#include "shim/gpu/cuda/names.h"
#include "shim/host/lock.h"

enum { ENTRIES_MAX = 1 << 14 };

typedef struct {
    UT_hash_handle hh;
    CUgraphNode node;
    uint64_t function; /* its digest, since the driver uses a dead node's handle again */
    uint32_t gemm;
} entry_t;

static entry_t *entries;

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
    shim_lock();
    entry_t *entry;
    HASH_FIND_PTR(entries, newest, entry);
    entry = !entry && HASH_COUNT(entries) == ENTRIES_MAX ? entries : entry;
    if (entry) {
        HASH_DEL(entries, entry);
    }
    if (entry || (entry = malloc(sizeof *entry))) {
        *entry = (entry_t){.node = *newest, .function = function->digest, .gemm = gemm};
        HASH_ADD_PTR(entries, node, entry);
        if (!entry->hh.tbl) {
            free(entry);
        }
    }
    shim_unlock();
}

uint32_t captured_gemms_find(CUgraphNode node, const function_t *function)
{
    shim_lock();
    entry_t *entry;
    HASH_FIND_PTR(entries, &node, entry);
    uint32_t gemm = entry && entry->function == function->digest ? entry->gemm : 0;
    shim_unlock();
    return gemm;
}
