/* An empty store for each test. */
#ifndef TRACK_TESTS_UNIT_STORE_FIXTURE_H
#define TRACK_TESTS_UNIT_STORE_FIXTURE_H

#include <stdlib.h>
#include <unistd.h>

#include "proto/env/process_identity.h"
#include "tests/unit/ingest_once.h"
#include "tests/unit/unit.h"

typedef struct {
    char directory[sizeof "/tmp/trackd-unit-XXXXXX"];
    store_t *store;
    arena_t arena;
    process_identity_t process;
} fixture_t;

static inline int set_up(void **state)
{
    static fixture_t fixture;
    fixture = (fixture_t){.directory = "/tmp/trackd-unit-XXXXXX"};
    failure_t failure;
    fixture.store = store_open(mkdtemp(fixture.directory), &failure);
    arena_init(&fixture.arena);
    process_identity_init(&fixture.process, "session", clock_anchor_now());
    *state = &fixture;
    return fixture.store ? 0 : -1;
}

static inline int tear_down(void **state)
{
    fixture_t *fixture = *state;
    store_close(fixture->store);
    unlink(arena_printf(&fixture->arena, "%s/store.mdb", fixture->directory));
    unlink(arena_printf(&fixture->arena, "%s/store.mdb-lock", fixture->directory));
    unlink(arena_printf(&fixture->arena, "%s/store.mdb-sums", fixture->directory));
    arena_free(&fixture->arena);
    return rmdir(fixture->directory);
}

typedef struct {
    char *id;
    char *label;
    uid_t owner;
    uint64_t started_unix_ns;
    char *inner_label; /* may be NULL */
    char *tag;         /* the value of the tag "commit"; may be NULL */
    size_t padding;    /* about so many bytes of records more */
    size_t timeline;   /* launches in its timeline */
    bool is_running;
} sample_session_t;

/* One process. Unless it is running, it has exited with status 0. */
static inline void store_session(fixture_t *fixture, sample_session_t like)
{
    arena_t *arena = &fixture->arena;
    process_identity_t identity;
    Track__ClockAnchor started = clock_anchor_now();
    started.unix_ns = like.started_unix_ns ? like.started_unix_ns : started.unix_ns;
    process_identity_init(&identity, like.id, started);
    Track__Pair tag = {PROTOBUF_C_MESSAGE_INIT(&track__pair__descriptor), "commit", like.tag};
    identity.message.label = like.label;
    identity.message.n_tags = like.tag != NULL;
    identity.message.tags = (Track__Pair *[]){&tag};

    Track__Batch batch = TRACK__BATCH__INIT;
    SET_FIELD(&batch, number, 1);
    Track__Label label = TRACK__LABEL__INIT;
    label.number = 1;
    label.name = like.inner_label;
    batch.n_labels = like.inner_label != NULL;
    batch.labels = (Track__Label *[]){&label};
    Track__Function function = TRACK__FUNCTION__INIT;
    function.binary_path = memset(arena_alloc(arena, like.padding + 1), 'x', like.padding);
    batch.n_functions = 1;
    batch.functions = (Track__Function *[]){&function};
    Track__TimelineRun run = TRACK__TIMELINE_RUN__INIT;
    run.n_rows = run.n_deltas = like.timeline;
    run.rows = ARENA_ARRAY(arena, uint32_t, like.timeline);
    run.deltas = ARENA_ARRAY(arena, uint64_t, like.timeline);
    for (size_t i = 0; i < like.timeline; i++) {
        run.deltas[i] = test_random();
    }
    batch.n_timeline = like.timeline > 0;
    batch.timeline = (Track__TimelineRun *[]){&run};
    Track__Ending ending = TRACK__ENDING__INIT;
    ending.how = TRACK__ENDING__HOW__EXITED;
    SET_FIELD(&ending, status, 0);
    batch.ending = like.is_running ? NULL : &ending;

    buffer_t packed = {0};
    buffer_t frames = {0};
    buffer_append_message(&packed, &batch.base);
    frame_append_packed_batch(&frames, &packed);
    transaction_t *transaction = store_begin(fixture->store, true);
    ingest_frames(transaction, like.owner, &(Track__Hello){.process = &identity.message}, &frames);
    assert_true(store_finish(transaction, &(failure_t){0}));
    buffer_free(&packed);
    buffer_free(&frames);
}

#endif
