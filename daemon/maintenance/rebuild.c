#include "daemon/maintenance/rebuild.h"

#include <endian.h>
#include <stdlib.h>

#include "daemon/store/keys.h"
#include "proto/frame.h"

typedef struct {
    draft_t *draft;
    survey_t *survey;
    uint64_t *text_users; /* for each of the survey's texts */
} rebuilder_t;

static int compare_texts(const void *left, const void *right)
{
    const fact_key_t *a = left;
    const fact_key_t *b = right;
    return a->process != b->process ? (a->process > b->process) - (a->process < b->process)
                                    : (a->number > b->number) - (a->number < b->number);
}

/* NULL if the text was not found. */
static uint64_t *users_of(const rebuilder_t *rebuilder, uid_t owner, uint64_t hash)
{
    const buffer_t *texts = &rebuilder->survey->texts;
    const fact_key_t *text =
        texts->length == 0
            ? NULL
            : bsearch(&(fact_key_t){WHOLE_STORE, FACT_TEXT, owner, hash}, texts->data,
                      BUFFER_COUNT(texts, fact_key_t), sizeof *text, compare_texts);
    return text ? &rebuilder->text_users[text - BUFFER_ITEMS(texts, fact_key_t)] : NULL;
}

static void count_text_users(rebuilder_t *rebuilder)
{
    FOR_EACH(text_use_t, use, &rebuilder->survey->text_uses) {
        surveyed_t *session = survey_whole_session(rebuilder->survey, use->session);
        if (session) {
            uint64_t *users = users_of(rebuilder, session->stored->owner, use->hash);
            ++*(users ? users : &session->lost_texts);
        }
    }
}

static void put_message(draft_t *draft, fact_key_t key, const ProtobufCMessage *message)
{
    buffer_t packed = {0};
    buffer_append_message(&packed, message);
    require_memory(!packed.failed);
    draft_put(draft, key, (ProtobufCBinaryData){packed.length, packed.data});
    buffer_free(&packed);
}

/* A name that was found is copied over this one, since it may also say when the name was freed. */
static void list_sessions(const rebuilder_t *rebuilder)
{
    FOR_EACH(surveyed_t, session, &rebuilder->survey->sessions) {
        if (session->verdict == SESSION_IS_WHOLE) {
            Track__StoredSessionName name = TRACK__STORED_SESSION_NAME__INIT;
            SET_FIELD(&name, session, session->number);
            draft_put(rebuilder->draft, session_key(session->number), session->best_listing);
            put_message(rebuilder->draft,
                        session_name_key(session->stored->owner, session->stored->id), &name.base);
        }
    }
}

static bool keeps_name(const rebuilder_t *rebuilder, const record_t *record)
{
    Track__StoredSessionName *name =
        track__stored_session_name__unpack(NULL, record->value.len, record->value.data);
    bool keeps =
        name && (!name->has_session || survey_whole_session(rebuilder->survey, name->session));
    protobuf_c_message_free_unpacked((ProtobufCMessage *)name, NULL);
    return keeps;
}

static bool keeps_store_record(const rebuilder_t *rebuilder, const record_t *record)
{
    fact_key_t key = record->key;
    if (key.kind == FACT_TEXT) {
        const uint64_t *count = users_of(rebuilder, key.process, key.number);
        Track__StoredTextUsers users = TRACK__STORED_TEXT_USERS__INIT;
        users.sessions = count ? *count : 0;
        if (users.sessions > 0) {
            key.kind = FACT_TEXT_USERS;
            put_message(rebuilder->draft, key, &users.base);
        }
        return users.sessions > 0;
    }
    if (key.kind == FACT_SESSION_NAME) {
        return keeps_name(rebuilder, record);
    }
    return key.kind != FACT_SESSION && key.kind != FACT_TEXT_USERS && key.kind != FACT_REMOVAL &&
           !(key.kind == FACT_SETTING && key.process == 0 && key.number == COUNTER_SESSIONS);
}

static bool keeps_session_record(const rebuilder_t *rebuilder, fact_key_t key)
{
    const surveyed_t *session = survey_whole_session(rebuilder->survey, key.session);
    return session && !is_ledger(key) &&
           (key.kind != FACT_TEXT_USE || users_of(rebuilder, session->stored->owner, key.number));
}

static bool copy_record(void *context, const record_t *record)
{
    rebuilder_t *rebuilder = context;
    bool keeps = record->key.session == WHOLE_STORE ? keeps_store_record(rebuilder, record)
                                                    : keeps_session_record(rebuilder, record->key);
    return !keeps || draft_put(rebuilder->draft, record->key, record->value);
}

void rebuild(draft_t *draft, salvage_t *salvage, survey_t *survey)
{
    rebuilder_t rebuilder = {.draft = draft,
                             .survey = survey,
                             .text_users = ARENA_ARRAY(&survey->arena, uint64_t,
                                                       BUFFER_COUNT(&survey->texts, fact_key_t))};
    uint64_t last_number = htobe64(survey->last_number);
    draft_put(draft, (fact_key_t){WHOLE_STORE, FACT_SETTING, 0, COUNTER_SESSIONS},
              (ProtobufCBinaryData){sizeof last_number, (uint8_t *)&last_number});
    count_text_users(&rebuilder);
    list_sessions(&rebuilder);
    salvage_read(salvage, survey->route, copy_record, &rebuilder);
}
