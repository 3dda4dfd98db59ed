#include "daemon/query/select/selection.h"

#include <inttypes.h>
#include <string.h>
#include <uthash.h>
#include <utlist.h>

#include "daemon/model/definitions.h"
#include "daemon/query/select/filters.h"
#include "daemon/query/select/reference.h"
#include "daemon/query/select/suggest.h"
#include "daemon/query/select/time_window.h"
#include "proto/base/system.h"
#include "proto/env/option_lists.h"

enum { ID_PREFIX_MIN = 4 };

typedef struct {
    query_t *query;
    session_t *sessions;
    size_t count;
    bool narrowed;       /* by tags or times */
    bool takes_every;    /* not only the latest of each label */
    bool needs_window;   /* only sessions that were under way in the request's window */
    bool passed_over;    /* a session that matched is no baseline */
    uint64_t too_recent; /* the most sessions of one label that a ~N has stepped over */
} catalog_t;

static bool has_tags(const session_t *session, Track__Pair *const *tags, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *value =
            pairs_find(session->stored->tags, session->stored->n_tags, tags[i]->key);
        if (!value || strcmp(value, tags[i]->value) != 0) {
            return false;
        }
    }
    return true;
}

static bool is_eligible(const catalog_t *catalog, session_t *session)
{
    query_t *query = catalog->query;
    const Track__Selection *selection = query->selection;
    if (catalog->needs_window) {
        session_load_processes(&query->reader, session);
        if (!time_window_meets(selection->window, session)) {
            return false;
        }
    }
    if (!has_tags(session, selection->tags, selection->n_tags) ||
        (selection->has_until_unix_ns &&
         (int64_t)session->stored->started_unix_ns > selection->until_unix_ns)) {
        return false;
    }
    if (!selection->has_since_unix_ns ||
        (int64_t)session->stored->updated_unix_ns >= selection->since_unix_ns) {
        return true;
    }
    session_load_processes(&query->reader, session);
    return session->state == SESSION_RUNNING && (int64_t)unix_ns() >= selection->since_unix_ns;
}

/* Looks through the labels that code placed. `nearest` may be NULL. */
static bool has_inner_label(query_t *query, session_t *session, const label_filter_t *filter,
                            suggestions_t *nearest)
{
    session_load_processes(&query->reader, session);
    bool found = false;
    for (size_t i = 0; i < session->process_count && !found; i++) {
        definitions_t definitions;
        definitions_open(&definitions, &query->reader, &session->processes[i]);
        scan_t scan = scan_process(session->number, FACT_LABEL, session->processes[i].number);
        while (!found && store_next(query->reader.transaction, &scan)) {
            const char *path = definitions_label(&definitions, (uint32_t)scan.key.number);
            found = !nearest && label_passes(filter, path);
            if (nearest) {
                suggest_consider(nearest, path);
            }
        }
        definitions_close(&definitions);
    }
    return found;
}

static void take(catalog_t *catalog, session_t *session, const label_filter_t *filter)
{
    bool whole = true;
    for (size_t i = 0; filter && i < session->stored->n_labels; i++) {
        whole &= label_passes(filter, session->stored->labels[i]);
    }
    session->selected = true;
    session->whole |= whole;
    session->named_as = filter && !filter->is_glob ? filter->pattern : NULL;
    if (!whole) {
        label_filter_t *copy = arena_copy(&catalog->query->arena, filter, sizeof *filter);
        LL_PREPEND(session->filters, copy);
    }
}

/* Of the eligible sessions of one session label, so far. */
typedef struct {
    UT_hash_handle hh;
    uint64_t seen;
    uint64_t chosen;
} label_age_t;

static label_age_t *age_of(label_age_t **ages, const char *label, arena_t *arena)
{
    label_age_t *age;
    HASH_FIND_STR(*ages, label, age);
    if (!age) {
        age = ARENA_ARRAY(arena, label_age_t, 1);
        HASH_ADD_KEYPTR(hh, *ages, label, strlen(label), age);
    }
    return age;
}

static bool is_passed_over(catalog_t *catalog, session_t *session)
{
    query_t *query = catalog->query;
    if (!query->is_baseline) {
        return false;
    }
    session_load_processes(&query->reader, session);
    const Track__Selection *selection = query->selection;
    if (session_ended_well(session) || selection->baseline_window ||
        (selection->window && session->state == SESSION_RUNNING)) {
        return false;
    }
    catalog->passed_over = true;
    answer_note(
        &query->answer,
        arena_printf(&query->arena,
                     "session %s is no baseline, because it %s; name it by its id to use it",
                     session->stored->id,
                     session->state == SESSION_ENDED
                         ? "failed"
                         : arena_printf(&query->arena, "is %s", session_state_name(session))));
    return true;
}

static bool is_of_age(catalog_t *catalog, session_t *session, const reference_t *reference,
                      label_age_t *age)
{
    bool any_age = (catalog->takes_every || reference->tags.count > 0) && !reference->has_back;
    bool fits = age->seen++ >= reference->back && (any_age || age->chosen <= reference->further) &&
                !is_passed_over(catalog, session);
    age->chosen += fits;
    return fits;
}

static bool take_by_label(catalog_t *catalog, const reference_t *reference)
{
    query_t *query = catalog->query;
    const label_filter_t *filter = &reference->filter;
    bool found = false;
    label_age_t *ages = NULL;
    for (session_t *session = catalog->sessions; session < catalog->sessions + catalog->count;
         session++) {
        if (!has_tags(session, reference->tags.items, reference->tags.count) ||
            !is_eligible(catalog, session)) {
            continue;
        }
        for (size_t i = 0; i < session->stored->n_labels; i++) {
            const char *label = session->stored->labels[i];
            bool matches = label_passes(filter, label);
            bool may_match_below = filter->is_glob || label_is_at_or_below(filter->pattern, label);
            if (!matches && !may_match_below) {
                continue;
            }
            label_age_t *age = age_of(&ages, label, &query->arena);
            if (is_of_age(catalog, session, reference, age) &&
                (matches || has_inner_label(query, session, filter, NULL))) {
                take(catalog, session, filter);
                found = true;
            } else if (matches && age->seen <= reference->back && age->seen > catalog->too_recent) {
                catalog->too_recent = age->seen;
            }
        }
    }
    HASH_CLEAR(hh, ages);
    return found;
}

static session_t *find_by_id(const catalog_t *catalog, const char *id, bool by_prefix)
{
    session_t *found = NULL;
    size_t length = strlen(id) + !by_prefix;
    for (size_t i = 0; i < catalog->count; i++) {
        if (strncmp(catalog->sessions[i].stored->id, id, length) == 0) {
            if (found) {
                return NULL;
            }
            found = &catalog->sessions[i];
        }
    }
    for (size_t i = 0; i < catalog->count && !found && !by_prefix; i++) {
        if (session_has_member(&catalog->query->reader, &catalog->sessions[i], id)) {
            return &catalog->sessions[i];
        }
    }
    return by_prefix && length < ID_PREFIX_MIN ? NULL : found;
}

static bool take_by_id(catalog_t *catalog, const char *id, bool by_prefix)
{
    session_t *session = find_by_id(catalog, id, by_prefix);
    if (!session || !is_eligible(catalog, session)) {
        return false;
    }
    take(catalog, session, NULL);
    return true;
}

static bool take_reference(catalog_t *catalog, const char *text)
{
    catalog->too_recent = 0;
    if (take_by_label(catalog, &(reference_t){.filter.pattern = text}) ||
        take_by_id(catalog, text, false)) {
        return true;
    }
    reference_t reference = {0};
    reference_parse(text, &reference, &catalog->query->arena);
    bool found = take_by_label(catalog, &reference);
    if (!found && strpbrk(reference.filter.pattern, "*?[")) {
        reference.filter.is_glob = true;
        found = take_by_label(catalog, &reference);
    }
    pair_list_free(&reference.tags);
    return found || take_by_id(catalog, text, true);
}

/* The whole text first, because a label may hold commas of its own. */
static bool take_references(catalog_t *catalog, const char *text)
{
    if (take_reference(catalog, text)) {
        return true;
    }
    bool found = strchr(text, ',') != NULL;
    char *rest = arena_text(&catalog->query->arena, text);
    for (const char *item; found && (item = strsep(&rest, ","));) {
        found = item[0] && take_reference(catalog, item);
    }
    return found;
}

static bool fail_to_match(catalog_t *catalog, const char *what, const char *wanted)
{
    query_t *query = catalog->query;
    const char *store = query->context->state.health.directory;
    if (catalog->count == 0) {
        return FAIL(
            &query->failure,
            "the store %s has no sessions of yours; record one with trackctl run -- COMMAND",
            store);
    }
    if (catalog->passed_over) {
        return FAIL(
            &query->failure,
            "each session that matches %s failed, was cut or is still running, so none is a "
            "baseline; to use one, give its id from trackctl sessions",
            what);
    }
    if (catalog->too_recent > 0) {
        return FAIL(
            &query->failure,
            "no session in the store %s matches %s, since that label goes back only to ~%" PRIu64
            "; record another run, or see trackctl sessions",
            store, what, catalog->too_recent - 1);
    }
    suggestions_t nearest = {.wanted = wanted};
    bool looked_inside = false;
    for (session_t *session = catalog->sessions; session < catalog->sessions + catalog->count;
         session++) {
        for (size_t i = 0; i < session->stored->n_labels; i++) {
            suggest_consider(&nearest, session->stored->labels[i]);
            if (!looked_inside && label_is_at_or_below(wanted, session->stored->labels[i])) {
                looked_inside = true;
                has_inner_label(query, session, NULL, &nearest);
            }
        }
    }
    return FAIL(&query->failure,
                "no session in the store %s matches %s; the nearest labels are %s, and trackctl "
                "sessions lists them all",
                store, what, suggest_list(&nearest, &query->arena));
}

static bool take_named(catalog_t *catalog)
{
    const Track__Selection *selection = catalog->query->selection;
    arena_t *arena = &catalog->query->arena;
    const char *also = catalog->narrowed ? " with those tags and times" : "";
    for (size_t i = 0; i < selection->n_references; i++) {
        const char *text = selection->references[i];
        if (!take_references(catalog, text)) {
            return fail_to_match(catalog, arena_printf(arena, "'%.200s'%s", text, also), text);
        }
    }
    for (size_t i = 0; i < selection->n_sessions; i++) {
        const char *id = selection->sessions[i];
        catalog->too_recent = 0;
        if (!take_by_id(catalog, id, false) && !take_by_id(catalog, id, true)) {
            return fail_to_match(catalog, arena_printf(arena, "the id '%.200s'%s", id, also), id);
        }
    }
    return true;
}

static bool take_running(catalog_t *catalog)
{
    bool found = false;
    for (session_t *session = catalog->sessions; session < catalog->sessions + catalog->count;
         session++) {
        session_load_processes(&catalog->query->reader, session);
        if (session->state == SESSION_RUNNING) {
            take(catalog, session, NULL);
            found = true;
        }
    }
    return found;
}

static bool take_unnamed(catalog_t *catalog, selection_default_t by_default)
{
    query_t *query = catalog->query;
    if (!catalog->takes_every && by_default == DEFAULT_NONE) {
        return FAIL_USAGE(&query->failure, "no session was named; choose with --label, --session, "
                                           "--tag, --since, --until or --all");
    }
    bool every = catalog->takes_every || by_default == DEFAULT_ALL;
    if (!every && query->selection->prefer_running && take_running(catalog)) {
        return true;
    }
    bool found = false;
    for (size_t i = 0; i < catalog->count && (every || !found); i++) {
        if (is_eligible(catalog, &catalog->sessions[i])) {
            take(catalog, &catalog->sessions[i], NULL);
            found = true;
        }
    }
    return found || (by_default == DEFAULT_ALL && !catalog->narrowed) ||
           fail_to_match(catalog, "those tags and times", "");
}

static bool take_selected(catalog_t *catalog, selection_default_t by_default)
{
    const Track__Selection *selection = catalog->query->selection;
    return selection->n_references + selection->n_sessions > 0 ? take_named(catalog)
                                                               : take_unnamed(catalog, by_default);
}

static bool has_tags_or_times(const Track__Selection *selection)
{
    return selection->n_tags > 0 || selection->has_since_unix_ns || selection->has_until_unix_ns;
}

static bool take_among(catalog_t *catalog, query_t *query, number_t owner,
                       selection_default_t by_default)
{
    const Track__Selection *selection = query->selection;
    *catalog = (catalog_t){.query = query};
    const Track__Page *page = query->request->page;
    catalog->sessions =
        sessions_list(&query->reader, owner, KNOWN_IF(page, page->newest_session), &catalog->count);
    catalog->narrowed = has_tags_or_times(selection);
    catalog->takes_every = selection->all || catalog->narrowed;
    /* A job that runs for weeks is rarely the latest session. If none was under way in the window,
     * the answer is empty, which is no error. */
    catalog->needs_window = selection->window != NULL;
    for (size_t i = 0; i < selection->n_references; i++) {
        catalog->needs_window &= !strchr(selection->references[i], '~');
    }
    if (catalog->needs_window && take_selected(catalog, by_default)) {
        return true;
    }
    catalog->needs_window = false;
    return take_selected(catalog, by_default);
}

bool may_read_owner(query_t *query, number_t owner)
{
    const request_context_t *context = query->context;
    const char *group = context->state.health.settings->readers_group;
    return context->may_read_all || (owner.known && owner.value == context->caller) ||
           FAIL(&query->failure,
                "only root and the group %s may read others' sessions; leave out --user",
                group ? group : "trackd");
}

/* Others' sessions never take the place of the caller's own, and never change unless named. */
static bool take_permitted(catalog_t *catalog, query_t *query, selection_default_t by_default)
{
    const Track__Selection *selection = query->selection;
    const request_context_t *context = query->context;
    number_t everyone = {0};
    number_t caller = KNOWN(context->caller);
    if (selection->has_owner || selection->every_owner) {
        number_t owner = KNOWN_IF(selection->has_owner, selection->owner);
        return may_read_owner(query, owner) && take_among(catalog, query, owner, by_default);
    }
    if (selection->n_references + selection->n_sessions > 0) {
        return take_among(catalog, query, caller, by_default) ||
               (context->may_read_all && !catalog->passed_over &&
                take_among(catalog, query, everyone, by_default));
    }
    bool lists = by_default == DEFAULT_ALL || selection->all || has_tags_or_times(selection);
    return take_among(catalog, query,
                      context->may_read_all && lists && by_default != DEFAULT_NONE ? everyone
                                                                                   : caller,
                      by_default);
}

bool select_sessions(query_t *query, selection_default_t by_default, selected_t *selected)
{
    catalog_t catalog;
    if (!time_window_check(query) || !take_permitted(&catalog, query, by_default)) {
        return false;
    }
    if (query->selection->n_references > 0 && query->selection->n_sessions > 0) {
        answer_note(&query->answer,
                    "--session selects all of its session, and --label adds to that; for one label "
                    "of an earlier run, give only --label LABEL~N");
    }
    *selected = (selected_t){catalog.sessions, 0};
    const Track__Page *page = query->request->page;
    for (size_t i = 0; i < catalog.count; i++) {
        if (catalog.sessions[i].selected &&
            !(page && page->ends_with_process && page->session != catalog.sessions[i].number)) {
            session_load_processes(&query->reader, &catalog.sessions[i]);
            selected->sessions[selected->count++] = catalog.sessions[i];
        }
    }
    return true;
}
