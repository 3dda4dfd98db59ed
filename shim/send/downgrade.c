#include "shim/send/downgrade.h"

#include <stdlib.h>

#include "shim/record/pending.h"

/* The blocks are listed, because batch_leave_out drops its pointers to some of them. */
static void *allocate(void *blocks, size_t size)
{
    void *block = malloc(size);
    BUFFER_PUSH((buffer_t *)blocks, void *, block);
    if (((buffer_t *)blocks)->failed) {
        free(block);
        return NULL;
    }
    return block;
}

static void free_later(void *blocks, void *block)
{
    (void)blocks;
    (void)block;
}

downgrade_t downgrade_frame(const uint8_t *bytes, size_t size, capabilities_t lacking,
                            buffer_t *out)
{
    buffer_t blocks = {0};
    Track__Frame *frame = track__frame__unpack(&(ProtobufCAllocator){allocate, free_later, &blocks},
                                               size - FRAME_HEADER_SIZE, bytes + FRAME_HEADER_SIZE);
    downgrade_t outcome = DOWNGRADE_NOT_DONE;
    if (frame && !(batch_needs(frame->batch) & lacking)) {
        outcome = DOWNGRADE_NEEDLESS;
    } else if (frame && out) {
        pending_count_left_out(batch_leave_out(frame->batch, lacking));
        frame_append(out, frame);
        outcome = DOWNGRADE_DONE;
    }
    FOR_EACH(void *, block, &blocks) {
        free(*block);
    }
    buffer_free(&blocks);
    return outcome;
}
