#include "daemon/query/select/filters.h"

#include <fnmatch.h>
#include <string.h>

#include "daemon/query/select/time_window.h"

bool label_is_at_or_below(const char *path, const char *ancestor)
{
    size_t length = strlen(ancestor);
    return strncmp(path, ancestor, length) == 0 && (!path[length] || path[length] == '/');
}

bool label_passes(const label_filter_t *filter, const char *path)
{
    return filter->is_glob ? fnmatch(filter->pattern, path, FNM_LEADING_DIR) == 0
                           : label_is_at_or_below(path, filter->pattern);
}

bool label_is_selected(const session_t *session, const char *path)
{
    const label_filter_t *filter = session->filters;
    while (filter && !label_passes(filter, path)) {
        filter = filter->next;
    }
    return session->whole || filter;
}

const char *label_below_reference(const session_t *session, const process_t *process,
                                  const char *path)
{
    const char *named = session->named_as;
    const char *start = named && label_is_at_or_below(path, named) ? named : process->label;
    const char *rest = label_is_at_or_below(path, start) ? path + strlen(start) : path;
    return rest + (rest[0] == '/');
}

bool process_is_selected(const process_t *process, const Track__Selection *selection)
{
    const Track__Process *facts = process->facts;
    bool is_below = !selection->below;
    for (size_t i = 0; i < facts->n_ancestors && !is_below; i++) {
        is_below = strcmp(facts->ancestors[i], selection->below) == 0;
    }
    return is_below && (!selection->wanting_reports || process->progress->reports_to) &&
           facts->role != TRACK__PROCESS__ROLE__RUNNER &&
           (!selection->has_rank ||
            (process->rank.known && process->rank.value == selection->rank));
}

bool moment_is_selected(const Track__Selection *selection, int64_t unix_ns)
{
    moments_selected_t moments = selected_moments(selection);
    return unix_ns >= moments.from_unix_ns && unix_ns <= moments.to_unix_ns;
}
