/* The syntax of a reference to sessions. */
#ifndef TRACK_DAEMON_QUERY_SELECT_REFERENCE_H
#define TRACK_DAEMON_QUERY_SELECT_REFERENCE_H

#include "daemon/model/session.h"
#include "proto/env/option_lists.h"

/* LABEL[@KEY=VALUE]...[~BACK[..FURTHEST]] */
typedef struct {
    label_filter_t filter;
    pair_list_t tags;
    bool has_back;
    uint64_t back;
    uint64_t further; /* how many more than the one at `back` */
} reference_t;

/* Fills a zeroed reference, and never fails: what is no tag or age stays in the label. The label is
 * in the arena, and the caller frees the tags. */
void reference_parse(const char *text, reference_t *reference, arena_t *arena);

#endif
