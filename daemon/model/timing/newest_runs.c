#include "daemon/model/timing/newest_runs.h"

#include "daemon/store/compressed.h"

typedef struct {
    fact_kind_t kind;
    ProtobufCBinaryData value;
} piece_t;

static bool read_piece(const piece_t *piece, see_run_t *see, void *context, arena_t *arena)
{
    buffer_t packed = {0};
    const Track__StoredTimeline *timeline =
        record_append_packed(piece->kind, piece->value, &packed)
            ? track__stored_timeline__unpack(&arena->allocator, packed.length, packed.data)
            : NULL;
    buffer_free(&packed);
    bool goes_on = timeline != NULL;
    for (size_t i = timeline ? timeline->n_runs : 0; goes_on && i-- > 0;) {
        goes_on = see(context, timeline->runs[i]);
    }
    return goes_on;
}

void newest_runs_read(transaction_t *transaction, uint64_t session, uint32_t process,
                      see_run_t *see, void *context)
{
    static const fact_kind_t OLDEST_FIRST[] = {FACT_TIMELINE_CHUNK, FACT_TIMELINE_TAIL,
                                               FACT_TIMELINE_PIECE};
    buffer_t pieces = {0};
    for (size_t i = 0; i < COUNT_OF(OLDEST_FIRST); i++) {
        scan_t scan = scan_process(session, OLDEST_FIRST[i], process);
        while (store_next(transaction, &scan)) {
            buffer_append(&pieces, &(piece_t){OLDEST_FIRST[i], scan.value}, sizeof(piece_t));
        }
    }
    require_memory(!pieces.failed);
    arena_t arena;
    arena_init(&arena);
    for (size_t i = BUFFER_COUNT(&pieces, piece_t);
         i-- > 0 && read_piece(&BUFFER_ITEMS(&pieces, piece_t)[i], see, context, &arena);) {
        arena_clear(&arena);
    }
    arena_free(&arena);
    buffer_free(&pieces);
}
