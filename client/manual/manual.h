/* Each prints a file to stdout, at build time. */
#ifndef TRACK_CLIENT_MANUAL_MANUAL_H
#define TRACK_CLIENT_MANUAL_MANUAL_H

void print_man_page(void);
void print_bash_completion(void);
void print_zsh_completion(void);

#endif
