/* Answers with a snapshot of each process of the selected sessions, and then an empty table. */
#include "daemon/query/export/requests.h"
#include "daemon/query/select/selection.h"
#include "daemon/query/select/session_notes.h"
#include "daemon/store/texts.h"

enum { PART_FULL_SIZE = 1 << 20 };

typedef struct {
    query_t *query;
    arena_t arena; /* of the part that is being filled */
    Track__Snapshot part;
    buffer_t records;
    buffer_t variants;
    buffer_t texts;
    size_t size;
} packer_t;

static void send_part(packer_t *packer, const Track__StoredProgress *progress)
{
    Track__Snapshot *part = &packer->part;
    require_memory(!packer->records.failed && !packer->variants.failed && !packer->texts.failed);
    LEND_ARRAY(part, records, &packer->records);
    LEND_ARRAY(part, variants, &packer->variants);
    LEND_ARRAY(part, texts, &packer->texts);
    part->progress = (Track__StoredProgress *)progress;
    Track__Frame frame = TRACK__FRAME__INIT;
    frame.body_case = TRACK__FRAME__BODY_SNAPSHOT;
    frame.snapshot = part;
    frame_append(packer->query->reply, &frame);
    part->has_first = false;
    packer->size = 0;
    buffer_free(&packer->records);
    buffer_free(&packer->variants);
    buffer_free(&packer->texts);
    arena_clear(&packer->arena);
}

static void add(packer_t *packer, buffer_t *list, void *message)
{
    BUFFER_PUSH(list, void *, message);
    packer->size += protobuf_c_message_get_packed_size(message);
    if (packer->size >= PART_FULL_SIZE) {
        send_part(packer, NULL);
    }
}

static void add_records(packer_t *packer, const process_t *process, fact_kind_t kind)
{
    scan_t scan = scan_process(process->session, kind, process->number);
    while (store_next(packer->query->reader.transaction, &scan)) {
        Track__Snapshot__Record *record = ARENA_ARRAY(&packer->arena, Track__Snapshot__Record, 1);
        track__snapshot__record__init(record);
        record->kind = kind;
        record->number = scan.key.number;
        record->value = scan.value;
        add(packer, &packer->records, record);
    }
}

static void add_text(packer_t *packer, const session_t *session, const scan_t *use)
{
    Track__Text *text = ARENA_ARRAY(&packer->arena, Track__Text, 1);
    track__text__init(text);
    text->digest =
        arena_printf(&packer->arena, "%.*s", (int)use->value.len, (const char *)use->value.data);
    text->content = (char *)texts_read(packer->query->reader.transaction, session->stored->owner,
                                       text->digest, &packer->arena);
    if (text->content) {
        add(packer, &packer->texts, text);
    }
}

static void add_what_processes_share(packer_t *packer, const session_t *session)
{
    transaction_t *transaction = packer->query->reader.transaction;
    scan_t scan = scan_kind(session->number, FACT_VARIANT);
    Track__Variant *variant;
    while ((variant = store_read_next(transaction, &scan, &packer->arena))) {
        add(packer, &packer->variants, variant);
    }
    scan = scan_kind(session->number, FACT_TEXT_USE);
    while (store_next(transaction, &scan)) {
        add_text(packer, session, &scan);
    }
}

static void add_process(query_t *query, const session_t *session, const process_t *process)
{
    packer_t packer = {.query = query, .part = TRACK__SNAPSHOT__INIT};
    arena_init(&packer.arena);
    packer.part.batches = progress_batches(process->progress);
    SET_FIELD(&packer.part, first, true);
    frame_append_hello(query->reply, process->facts, false);
    if (process == session->processes) {
        add_what_processes_share(&packer, session);
    }
    for (fact_kind_t kind = 0; kind < FACT_KINDS; kind++) {
        if (record_kind(kind)->in_snapshots) {
            add_records(&packer, process, kind);
        }
    }
    send_part(&packer, process->progress);
    arena_free(&packer.arena);
}

bool answer_bundle(query_t *query)
{
    selected_t selected;
    if (!select_sessions(query, DEFAULT_LATEST, &selected)) {
        return false;
    }
    for (size_t i = 0; i < selected.count; i++) {
        if (!selected.sessions[i].whole || query->selection->kernels ||
            query->selection->has_rank) {
            return FAIL_USAGE(&query->failure,
                              "a bundle holds whole sessions; select without --kernel, --rank or a "
                              "label from code, as with --session %s",
                              selected.sessions[i].stored->id);
        }
    }
    for (const session_t *session = selected.sessions; session < selected.sessions + selected.count;
         session++) {
        session_show(query, session);
        for (size_t i = 0; i < session->process_count; i++) {
            add_process(query, session, &session->processes[i]);
        }
    }
    return true;
}
