/* The table of launches, for `query` and for the summary of `run`. */
#ifndef TRACK_CLIENT_OUTPUT_QUERY_VIEW_H
#define TRACK_CLIENT_OUTPUT_QUERY_VIEW_H

#include "client/output/output.h"

extern const view_column_t QUERY_VIEW[];

#endif
