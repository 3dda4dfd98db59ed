/* What each copy and fill moves, and between which kinds of memory. */
#include "shim/gpu/cuda/calls/addresses.h"
#include "shim/gpu/cuda/calls/transfer.h"

enum {
    ON_DEVICE = TRACK__ROW__MEMORY__DEVICE_MEMORY,
    ON_PEER = TRACK__ROW__MEMORY__PEER,
};

static const residence_t SOME_DEVICE = {ON_DEVICE, -1};

static call_kind_t copy_between(residence_t from, residence_t to)
{
    bool is_peer = from.ordinal >= 0 && to.ordinal >= 0 && from.ordinal != to.ordinal;
    return (call_kind_t){{TRACK__ROW__KIND__COPY, from.memory, is_peer ? ON_PEER : to.memory, 0}};
}

static const call_kind_t PEER_COPY = {{TRACK__ROW__KIND__COPY, ON_DEVICE, ON_PEER, 0}};
static const call_kind_t DEVICE_FILL = {{TRACK__ROW__KIND__FILL, 0, ON_DEVICE, 0}};

#define BOTH_FORMS(handler, what, size)                                                            \
    HANDLER(handler)                                                                               \
    {                                                                                              \
        RECORD_TRANSFER(handler, .kind = (what), .bytes = (size));                                 \
    }                                                                                              \
    HANDLER(handler##_async)                                                                       \
    {                                                                                              \
        RECORD_TRANSFER(handler##_async, .kind = (what), .bytes = (size), .is_async = true,        \
                        .stream = stream);                                                         \
    }

BOTH_FORMS(copy, copy_between(residence_of(from), residence_of(to)), bytes)
BOTH_FORMS(copy_in, copy_between(residence_of(from), SOME_DEVICE), bytes)
BOTH_FORMS(copy_out, copy_between(SOME_DEVICE, residence_of(to)), bytes)
BOTH_FORMS(copy_within, copy_between(residence_of(from), residence_of(to)), bytes)
BOTH_FORMS(copy_peer, PEER_COPY, bytes)

static residence_t side_of_box(int type, const void *host, CUdeviceptr device)
{
    return type == CU_MEMORYTYPE_ARRAY
               ? SOME_DEVICE
               : residence_of(type == CU_MEMORYTYPE_HOST ? (uintptr_t)host : device);
}

#define COPY_OF_BOX                                                                                \
    (box ? copy_between(side_of_box(box->srcMemoryType, box->srcHost, box->srcDevice),             \
                        side_of_box(box->dstMemoryType, box->dstHost, box->dstDevice))             \
         : (call_kind_t){.code = 0})
BOTH_FORMS(copy_2d, COPY_OF_BOX, box ? box->WidthInBytes * box->Height : 0)
BOTH_FORMS(copy_3d, COPY_OF_BOX, box ? box->WidthInBytes * box->Height * box->Depth : 0)
BOTH_FORMS(copy_3d_peer, PEER_COPY, box ? box->WidthInBytes * box->Height * box->Depth : 0)

BOTH_FORMS(fill_8, DEVICE_FILL, width)
BOTH_FORMS(fill_16, DEVICE_FILL, 2 * width)
BOTH_FORMS(fill_32, DEVICE_FILL, 4 * width)
BOTH_FORMS(fill_2d_8, DEVICE_FILL, width *height)
BOTH_FORMS(fill_2d_16, DEVICE_FILL, 2 * width * height)
BOTH_FORMS(fill_2d_32, DEVICE_FILL, 4 * width * height)

/* They share the call's time, and are not timed themselves. */
static void count_batch(const call_t *call, const CUdeviceptr *to, const CUdeviceptr *from,
                        const size_t *sizes, size_t count, CUstream stream, uint64_t entered)
{
    uint64_t ticks = timeline_ticks() - entered;
    for (size_t i = 0; i < count; i++) {
        transfer_t transfer = {.kind = copy_between(residence_of(from[i]), residence_of(to[i])),
                               .bytes = sizes[i],
                               .stream = stream};
        transfer_identify(&transfer, call);
        if (transfer.known.tally) {
            calls_count(transfer.known, sizes[i], ticks / count);
        }
    }
}

#define BATCH_HANDLER(handler)                                                                     \
    HANDLER(handler)                                                                               \
    {                                                                                              \
        uint64_t entered = timeline_ticks();                                                       \
        CUresult result = FORWARD(handler);                                                        \
        if (result == CUDA_SUCCESS) {                                                              \
            count_batch(call, to, from, sizes, count, stream, entered);                            \
        }                                                                                          \
        return result;                                                                             \
    }

BATCH_HANDLER(copy_batch)
BATCH_HANDLER(copy_batch_v2)
