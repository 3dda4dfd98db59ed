/* What goes around an answer's rows: its sessions, its notes, and how many rows were left out. */
#ifndef TRACK_CLIENT_OUTPUT_ANSWER_H
#define TRACK_CLIENT_OUTPUT_ANSWER_H

#include "client/output/output.h"

void append_shown_session(buffer_t *line, const Track__ShownSession *session);
void append_shown_window(buffer_t *line, const Track__Window *window);
void print_sessions_shown(FILE *out, const table_t *table);
void print_left_out(size_t rows);
void print_for_programs(const table_t *table, format_t format);
void report_notes(const table_t *table);

#endif
