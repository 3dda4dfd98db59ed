/* Bundles and spool files; and their frames as answers, which trackctl prints. */
#include <string.h>

#include "client/daemon/files.h"
#include "client/output/output.h"
#include "tests/fuzz/fuzz.h"

static bool collect(void *frames, const uint8_t *frame, size_t size, failure_t *failure)
{
    (void)failure;
    buffer_append(frames, frame, size);
    return ((buffer_t *)frames)->length < 1 << 24;
}

static void print_as_answer(const buffer_t *frames)
{
    static FILE *nowhere;
    nowhere = nowhere ? nowhere : fopen("/dev/null", "we");
    table_t table = {0};
    size_t size = 0;
    for (size_t at = 0; at < frames->length; at += size) {
        MUST_HOLD(frame_measure(frames->data + at, frames->length - at, &size) == FRAME_COMPLETE);
        const Track__Frame *frame = table_unpack(&table, frames->data + at, size);
        if (!frame || !table_take(&table, frame)) {
            break;
        }
        if (table.complete) {
            print_json(nowhere, &table, false);
            print_csv(nowhere, &table);
            print_fields(nowhere, &table);
        }
    }
    table_free(&table);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    buffer_t input = {0};
    buffer_t frames = {0};
    failure_t failure;
    buffer_append(&input, bytes, size);
    any_file_read(&input, collect, &frames, &failure);
    buffer_clear(&frames);

    /* No mutation passes a checksum, so the input is also a sound bundle's contents. */
    buffer_t bundle = {0};
    bundle_append(&bundle, &input);
    if (any_file_read(&bundle, collect, &frames, &failure)) {
        MUST_HOLD(frames.length == size &&
                  memcmp(buffer_text(&frames), buffer_text(&input), size) == 0);
        print_as_answer(&frames);
    } else {
        MUST_HOLD(frames.length == 0);
    }
    buffer_free(&bundle);
    buffer_free(&frames);
    buffer_free(&input);
    return 0;
}
