/* The ways in which an option's value is read. */
#ifndef TRACK_CLIENT_CLI_OPTION_VALUES_H
#define TRACK_CLIENT_CLI_OPTION_VALUES_H

#include "client/cli/options.h"

/* The value as it is, in a char *. */
option_reader_t read_text;

/* Sets a bool. */
option_reader_t read_flag;

/* Adds to a buffer_t of char *. */
option_reader_t read_repeated;

/* The same, for each item of a comma-separated list. */
option_reader_t read_keys;

/* Adds to a buffer_t of comma-separated text. */
option_reader_t read_list;

/* Adds to a pair_list_t. */
option_reader_t read_tag;

/* Into a given_number_t, as are the next two. */
option_reader_t read_count;
option_reader_t read_rank;
option_reader_t read_moment;

/* Into a given_windows_t, as is the next. */
option_reader_t read_last;
option_reader_t read_window;

/* Into a given_real_t, as is the next. */
option_reader_t read_percent;
option_reader_t read_seconds;

/* Into the owner of a Selection. */
option_reader_t read_user;

/* Into a format_t. */
option_reader_t read_format;

#endif
