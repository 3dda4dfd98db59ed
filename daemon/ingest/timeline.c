/* A process's timeline is stored as it comes, in small pieces. Once they add up to enough to
 * compress well, or the process ends, they are replaced by one chunk. */
#include "daemon/ingest/intake.h"
#include "daemon/store/compressed.h"
#include "daemon/store/trimming.h"

enum { CHUNK_SIZE = 256 << 10 };

void intake_add_timeline(intake_t *intake, const Track__Batch *batch)
{
    Track__StoredProgress *progress = intake->progress;
    for (size_t i = 0; i < batch->n_timeline; i++) {
        const Track__TimelineRun *run = batch->timeline[i];
        SET_FIELD(progress, timeline_launches, progress->timeline_launches + run->n_rows);
        SET_FIELD(progress, timeline_missed, progress->timeline_missed + run->missed_after);
    }
    if (batch->n_timeline > 0) {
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

static void put(intake_t *intake, fact_kind_t kind, uint64_t batch, const buffer_t *packed)
{
    size_t size = compressed_put(intake->transaction, intake_key(intake, kind, batch), packed);
    session_count_record(intake->session, kind, size, 1);
}

static void write_chunk(intake_t *intake)
{
    static const fact_kind_t PIECES[] = {FACT_TIMELINE_TAIL, FACT_TIMELINE_PIECE};
    buffer_t packed = {0};
    uint64_t first_batch = 0;
    for (size_t i = 0; i < COUNT_OF(PIECES); i++) {
        scan_t tail = scan_process(intake->session_number, PIECES[i], intake->progress->number);
        while (store_next(intake->transaction, &tail)) {
            first_batch = first_batch ? first_batch : tail.key.number;
            record_append_packed(PIECES[i], tail.value, &packed);
            session_count_record(intake->session, PIECES[i], tail.value.len, -1);
            store_delete(intake->transaction, tail.key);
        }
    }
    buffer_append(&packed, intake->timeline.data, intake->timeline.length);
    if (packed.length > 0 || packed.failed) {
        put(intake, FACT_TIMELINE_CHUNK, first_batch ? first_batch : intake->timeline_batch,
            &packed);
    }
    buffer_free(&packed);
    SET_FIELD(intake->progress, timeline_tail_bytes, 0);
}

void intake_write_timeline(intake_t *intake)
{
    uint64_t tail_size = intake->progress->timeline_tail_bytes + intake->timeline.length;
    if (tail_size >= CHUNK_SIZE || (tail_size > 0 && intake->progress->ending)) {
        write_chunk(intake);
    } else if (intake->timeline.length > 0) {
        put(intake, FACT_TIMELINE_PIECE, intake->timeline_batch, &intake->timeline);
        SET_FIELD(intake->progress, timeline_tail_bytes, tail_size);
    }
    buffer_free(&intake->timeline);
}
