#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "daemon/maintenance/maintenance.h"
#include "daemon/maintenance/rebuild.h"
#include "proto/base/text.h"

typedef struct {
    guest_t guest;
    salvage_t salvage;
    survey_t survey;
    char kept_path[PATH_MAX + sizeof ".damaged-4294967295"];
} repair_t;

static bool finds_every_record(const repair_t *repair)
{
    return repair->salvage.is_sealed &&
           repair->survey.digest == repair->guest.image.heads.seal.sessions_digest;
}

static void choose_survey(repair_t *repair)
{
    salvage_t *salvage = &repair->salvage;
    survey_t *survey = &repair->survey;
    survey_take(survey, salvage, BY_TREE);
    if (!salvage->search_is_of_use ||
        (salvage->tree_is_whole &&
         (salvage->is_sealed ? finds_every_record(repair) : survey->lost == 0))) {
        return;
    }
    size_t whole_by_tree = survey->whole;
    size_t known_by_tree = survey->whole + survey->lost;
    survey_free(survey);
    survey_take(survey, salvage, BY_SEARCH);
    /* A search that also finds old pages is taken only if it shows more. */
    bool is_as_good = salvage->search_is_exact || survey->whole + survey->lost > known_by_tree;
    if (survey->whole < whole_by_tree + !is_as_good) {
        survey_free(survey);
        survey_take(survey, salvage, BY_TREE);
    }
}

/* A second name, so that there is a store at every moment. */
static bool keep_damaged_file(repair_t *repair, failure_t *failure)
{
    const char *path = repair->guest.paths.file;
    for (unsigned number = 1;; number++) {
        snprintf(repair->kept_path, sizeof repair->kept_path, "%s.damaged-%u", path, number);
        if (access(repair->kept_path, F_OK) != 0) {
            return link(path, repair->kept_path) == 0 || rename(path, repair->kept_path) == 0 ||
                   fail_with_error(failure, "keep", path, errno);
        }
    }
}

static void append_name(buffer_t *line, const surveyed_t *session, arena_t *arena)
{
    const Track__StoredSession *stored = session->stored;
    ProtobufCBinaryData value = session->process.value;
    const Track__Process *process =
        stored || !value.data ? NULL
                              : track__process__unpack(&arena->allocator, value.len, value.data);
    const char *id = stored ? stored->id : process ? process->session : NULL;
    const char *label = stored && stored->n_labels > 0 ? stored->labels[0]
                        : process                      ? process->label
                                                       : NULL;
    text_append_printable(line, id ? id : "whose id is lost too");
    if (label) {
        text_append_printable(line, arena_printf(arena, " (%s)", label));
    }
    if (stored && stored->owner != geteuid()) {
        buffer_printf(line, " of uid %u", stored->owner);
    }
}

static void print_losses(survey_t *survey)
{
    buffer_t name = {0};
    FOR_EACH(surveyed_t, session, &survey->sessions) {
        buffer_clear(&name);
        append_name(&name, session, &survey->arena);
        if (session->verdict == SESSION_IS_LOST) {
            printf("lost: session %s\n", buffer_text(&name));
        } else if (session->lost_texts > 0) {
            printf("kept without %llu of its IRs and sources: session %s\n",
                   (unsigned long long)session->lost_texts, buffer_text(&name));
        }
    }
    buffer_free(&name);
}

static void print_doubts(const repair_t *repair)
{
    const salvage_t *salvage = &repair->salvage;
    const survey_t *survey = &repair->survey;
    if (finds_every_record(repair)) {
        return;
    }
    if (salvage->may_be_outdated || (salvage->is_sealed && survey->lost == 0) ||
        (survey->route == BY_SEARCH && !salvage->search_is_exact)) {
        puts(
            "note: records may be lost that cannot be traced to a session, so one that is kept may "
            "lack its latest");
    }
    if (survey->lacks_listings || (survey->whole + survey->lost == 0)) {
        puts(
            "note: the list of sessions was damaged too, so some may be lost that cannot be named");
    }
    if (salvage->format == 1) {
        puts("note: the file has no checksums, so only damage to its structure could be seen");
    }
}

static bool replace(repair_t *repair, failure_t *failure)
{
    const store_paths_t *paths = &repair->guest.paths;
    draft_t draft;
    if (!draft_begin(&draft, paths->draft, repair->survey.size, failure)) {
        return false;
    }
    rebuild(&draft, &repair->salvage, &repair->survey);
    if (!draft_finish(&draft, paths->sums, NULL, failure) || !keep_damaged_file(repair, failure) ||
        !draft_install(paths, failure)) {
        return false;
    }
    printf("repaired the store %s: kept %s", paths->file, sessions_counted(repair->survey.whole));
    printf(repair->survey.lost > 0 ? ", and could not keep %zu\n" : "\n", repair->survey.lost);
    print_losses(&repair->survey);
    print_doubts(repair);
    printf("the damaged file is kept as %s; remove it when you no longer need it\n",
           repair->kept_path);
    return true;
}

static bool repair_if_damaged(repair_t *repair, failure_t *failure)
{
    guest_t *guest = &repair->guest;
    audit_t audit = {0};
    if (check_guest(guest, &audit, failure)) {
        unlink(guest->paths.damage);
        printf("the store %s is whole, so nothing was changed\n", guest->paths.file);
        return true;
    }
    if (!audit.is_damaged) {
        return false;
    }
    /* It would go on writing to the damaged file. */
    if (guest->image.format == 1 && guest->image.size > 0 && guest->image.heads.count > 0 &&
        guest_has_company(guest)) {
        return FAIL(failure, "an older trackd is using %s; stop it, and run trackctl repair again",
                    guest->paths.file);
    }
    salvage_init(&repair->salvage, &guest->image, guest->paths.sums);
    choose_survey(repair);
    bool done = replace(repair, failure);
    survey_free(&repair->survey);
    salvage_free(&repair->salvage);
    return done;
}

bool maintenance_repair(const char *directory, failure_t *failure)
{
    repair_t repair;
    bool done =
        guest_open(&repair.guest, directory, true, failure) && repair_if_damaged(&repair, failure);
    guest_close(&repair.guest);
    return done;
}
