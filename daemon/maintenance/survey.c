#include "daemon/maintenance/survey.h"

#include <endian.h>
#include <string.h>

enum { NODE_OVERHEAD = 40 };

/* Of the first session that is not below that number. */
static size_t position_of(const survey_t *survey, uint64_t number)
{
    size_t low = 0;
    for (size_t high = BUFFER_COUNT(&survey->sessions, surveyed_t); low < high;) {
        size_t middle = (low + high) / 2;
        if (BUFFER_ITEMS(&survey->sessions, surveyed_t)[middle].number < number) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static surveyed_t *find(const survey_t *survey, uint64_t number)
{
    size_t at = position_of(survey, number);
    surveyed_t *sessions = BUFFER_ITEMS(&survey->sessions, surveyed_t);
    return at < BUFFER_COUNT(&survey->sessions, surveyed_t) && sessions[at].number == number
               ? &sessions[at]
               : NULL;
}

surveyed_t *survey_whole_session(const survey_t *survey, uint64_t number)
{
    surveyed_t *session = find(survey, number);
    return session && session->verdict == SESSION_IS_WHOLE ? session : NULL;
}

static surveyed_t *find_or_add(survey_t *survey, uint64_t number)
{
    surveyed_t *session = find(survey, number);
    if (!session) {
        size_t at = position_of(survey, number);
        size_t after = BUFFER_COUNT(&survey->sessions, surveyed_t) - at;
        require_memory(buffer_extend(&survey->sessions, sizeof *session));
        session = BUFFER_ITEMS(&survey->sessions, surveyed_t) + at;
        memmove(session + 1, session, after * sizeof *session);
        *session = (surveyed_t){.number = number};
        survey->last_number = number > survey->last_number ? number : survey->last_number;
    }
    return session;
}

static void take_store_record(survey_t *survey, const record_t *record)
{
    fact_key_t key = record->key;
    uint64_t last;
    if (key.kind == FACT_SESSION) {
        find_or_add(survey, key.number)->listing = *record;
    } else if (key.kind == FACT_REMOVAL) {
        find_or_add(survey, key.number)->is_being_removed = true;
    } else if (key.kind == FACT_TEXT) {
        buffer_append(&survey->texts, &key, sizeof key);
    } else if (key.kind == FACT_SETTING && key.process == 0 && key.number == COUNTER_SESSIONS &&
               record->value.len == sizeof last) {
        memcpy(&last, record->value.data, sizeof last);
        survey->last_number = be64toh(last);
    }
}

static bool take_record(void *context, const record_t *record)
{
    survey_t *survey = context;
    survey->size += record->value.len + NODE_OVERHEAD;
    if (record->key.session == WHOLE_STORE) {
        take_store_record(survey, record);
        return true;
    }
    surveyed_t *session = find_or_add(survey, record->key.session);
    if (is_ledger(record->key)) {
        session->ledger = *record;
        return true;
    }
    session->digest += record->digest;
    survey->digest += record->digest;
    if (record->key.kind == FACT_PROCESS && !session->process.value.data) {
        session->process = *record;
    } else if (record->key.kind == FACT_TEXT_USE) {
        buffer_append(&survey->text_uses, &(text_use_t){session->number, record->key.number},
                      sizeof(text_use_t));
    }
    return true;
}

static verdict_t judge_by_ledger(surveyed_t *session)
{
    if (!session->ledger.value.data) {
        return SESSION_IS_LOST;
    }
    ledger_t ledger = ledger_read(session->ledger.value);
    /* Both are written by the same commit, so of two that differ the older is from a stale page. */
    if (session->listing.value.data && !values_are_equal(session->listing.value, ledger.session) &&
        session->listing.commit > session->ledger.commit) {
        return SESSION_IS_LOST;
    }
    session->best_listing = ledger.session;
    if (ledger.session.len == 0) {
        return SESSION_WAS_REMOVED;
    }
    return ledger.digest == session->digest ? SESSION_IS_WHOLE : SESSION_IS_LOST;
}

static void judge(survey_t *survey, const salvage_t *salvage, surveyed_t *session)
{
    session->best_listing = session->listing.value;
    if (session->is_being_removed) {
        session->verdict = SESSION_WAS_REMOVED;
    } else if (salvage->format > 1) {
        session->verdict = judge_by_ledger(session);
    } else if (salvage_may_lack(salvage, survey->route, session->number)) {
        session->verdict = SESSION_IS_LOST;
    }
    if (session->best_listing.len > 0) {
        session->stored = track__stored_session__unpack(
            &survey->arena.allocator, session->best_listing.len, session->best_listing.data);
    }
    if (!session->stored && session->verdict == SESSION_IS_WHOLE) {
        session->verdict = SESSION_IS_LOST;
    }
    survey->whole += session->verdict == SESSION_IS_WHOLE;
    survey->lost += session->verdict == SESSION_IS_LOST;
    survey->lacks_listings |=
        session->verdict != SESSION_WAS_REMOVED && !session->listing.value.data;
}

void survey_take(survey_t *survey, salvage_t *salvage, route_t route)
{
    *survey = (survey_t){.route = route};
    arena_init(&survey->arena);
    salvage_read(salvage, route, take_record, survey);
    require_memory(!survey->texts.failed && !survey->text_uses.failed);
    FOR_EACH(surveyed_t, session, &survey->sessions) {
        judge(survey, salvage, session);
    }
}

void survey_free(survey_t *survey)
{
    arena_free(&survey->arena);
    buffer_free(&survey->sessions);
    buffer_free(&survey->texts);
    buffer_free(&survey->text_uses);
}
