#include "daemon/model/compile_workers.h"

#include <stdlib.h>
#include <string.h>

#include "proto/env/process_identity.h"

typedef struct {
    uint64_t at_ns;
    uint32_t label;
} change_t;

/* After an exec, two records have the same name: the later one that came before `child` counts. */
static process_t *find_named(const session_t *session, const char *name, const process_t *child)
{
    unsigned long pid = strtoul(name, NULL, 10);
    process_t *found = NULL;
    for (process_t *other = session->processes; other < session->processes + session->process_count;
         other++) {
        const Track__Process *facts = other->facts;
        uint64_t started_ns = facts->clock->monotonic_ns;
        if (facts->pid != pid || facts->role == TRACK__PROCESS__ROLE__RUNNER ||
            started_ns >= child->facts->clock->monotonic_ns ||
            (found && started_ns < found->facts->clock->monotonic_ns)) {
            continue;
        }
        char own_name[ANCESTOR_SIZE];
        process_name_as_ancestor(facts->pid, facts->incarnation, own_name);
        found = strcmp(own_name, name) == 0 ? other : found;
    }
    return found;
}

static const process_t *parent_of(const session_t *session, const process_t *process)
{
    const Track__Process *facts = process->facts;
    if (process->progress->launches > 0 || facts->role == TRACK__PROCESS__ROLE__RUNNER) {
        return NULL;
    }
    const process_t *above = NULL;
    for (size_t i = 0; i < facts->n_ancestors && !above; i++) {
        above = find_named(session, facts->ancestors[i], process);
    }
    bool other_rank =
        above && facts->has_rank && (!above->facts->has_rank || above->facts->rank != facts->rank);
    return above && !other_rank && strcmp(above->label, process->label) == 0 ? above : NULL;
}

void workers_assign(session_t *session)
{
    process_t *end = session->processes + session->process_count;
    for (process_t *process = session->processes; process < end; process++) {
        process->works_for = parent_of(session, process);
    }
    /* An parent started before its worker, so the chain ends. */
    for (process_t *process = session->processes; process < end; process++) {
        while (process->works_for && process->works_for->works_for) {
            process->works_for = process->works_for->works_for;
        }
        process->rank = process->works_for ? process->works_for->rank : process->rank;
    }
}

static void read_changes(buffer_t *changes, transaction_t *transaction, const process_t *process)
{
    arena_t arena;
    arena_init(&arena);
    scan_t scan = scan_process(process->session, FACT_LABEL_CHANGES, process->number);
    const Track__LabelChanges *stored;
    while ((stored = store_read_next(transaction, &scan, &arena))) {
        for (size_t i = 0; i < stored->n_labels; i++) {
            buffer_append(changes, &(change_t){stored->at_ns[i], stored->labels[i]},
                          sizeof(change_t));
        }
        arena_clear(&arena);
    }
    require_memory(!changes->failed);
    arena_free(&arena);
}

uint32_t label_at(label_history_t *history, transaction_t *transaction, const process_t *process,
                  uint64_t monotonic_ns)
{
    if (!history->read) {
        history->read = true;
        read_changes(&history->changes, transaction, process);
    }
    const change_t *changes = BUFFER_ITEMS(&history->changes, change_t);
    size_t earlier = 0;
    for (size_t later = BUFFER_COUNT(&history->changes, change_t); earlier < later;) {
        size_t middle = (earlier + later) / 2;
        if (changes[middle].at_ns <= monotonic_ns) {
            earlier = middle + 1;
        } else {
            later = middle;
        }
    }
    return earlier > 0 ? changes[earlier - 1].label : process->facts->first_label;
}
