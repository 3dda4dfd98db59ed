/* A process's timeline is stored as it comes, in small pieces. Once they add up to enough to
 * compress well, or the process ends, they are replaced by one chunk. */
#include <zstd.h>

#include "daemon/ingest/intake.h"

enum { CHUNK_SIZE = 256 << 10, COMPRESSION_LEVEL = 1, SESSION_TIMELINE_MAX_SIZE = 64 << 20 };

void intake_add_timeline(intake_t *intake, const Track__Batch *batch)
{
    Track__StoredProgress *progress = intake->progress;
    bool has_room = intake->session->timeline_bytes < SESSION_TIMELINE_MAX_SIZE;
    for (size_t i = 0; i < batch->n_timeline; i++) {
        const Track__TimelineRun *run = batch->timeline[i];
        size_t kept = has_room ? run->n_rows : 0;
        SET_FIELD(progress, timeline_launches, progress->timeline_launches + kept);
        SET_FIELD(progress, timeline_missed,
                  progress->timeline_missed + run->missed_after + run->n_rows - kept);
    }
    if (has_room && batch->n_timeline > 0) {
        if (intake->timeline.length == 0) {
            intake->timeline_batch = batch->number;
        }
        Track__StoredTimeline piece = TRACK__STORED_TIMELINE__INIT;
        piece.n_runs = batch->n_timeline;
        piece.runs = batch->timeline;
        buffer_append_message(&intake->timeline, &piece.base);
        require_memory(!intake->timeline.failed);
    }
}

static void write_chunk(intake_t *intake)
{
    buffer_t plain = {0};
    uint64_t first_batch = 0;
    scan_t tail =
        scan_process(intake->session_number, FACT_TIMELINE_TAIL, intake->progress->number);
    while (store_next(intake->transaction, &tail)) {
        first_batch = first_batch ? first_batch : tail.key.number;
        buffer_append(&plain, tail.value.data, tail.value.len);
        store_delete(intake->transaction, tail.key);
    }
    buffer_append(&plain, intake->timeline.data, intake->timeline.length);
    size_t room = ZSTD_compressBound(plain.length);
    uint8_t *compressed = arena_alloc(&intake->arena, room);
    size_t size = ZSTD_compress(compressed, room, plain.data, plain.length, COMPRESSION_LEVEL);
    require_memory(!plain.failed && !ZSTD_isError(size));
    buffer_free(&plain);
    store_put_bytes(
        intake->transaction,
        intake_key(intake, FACT_TIMELINE_CHUNK, first_batch ? first_batch : intake->timeline_batch),
        (ProtobufCBinaryData){size, compressed});
    SET_FIELD(intake->session, timeline_bytes, intake->session->timeline_bytes + size);
    SET_FIELD(intake->progress, timeline_tail_bytes, 0);
}

void intake_write_timeline(intake_t *intake)
{
    uint64_t tail_size = intake->progress->timeline_tail_bytes + intake->timeline.length;
    if (tail_size >= CHUNK_SIZE || (tail_size > 0 && intake->progress->ending)) {
        write_chunk(intake);
    } else if (intake->timeline.length > 0) {
        store_put_bytes(intake->transaction,
                        intake_key(intake, FACT_TIMELINE_TAIL, intake->timeline_batch),
                        (ProtobufCBinaryData){intake->timeline.length, intake->timeline.data});
        SET_FIELD(intake->progress, timeline_tail_bytes, tail_size);
    }
    buffer_free(&intake->timeline);
}
