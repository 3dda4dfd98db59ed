/* Where the live view draws: the whole terminal, or plain frames if stdout is not one. */
#ifndef TRACK_CLIENT_TOP_SCREEN_H
#define TRACK_CLIENT_TOP_SCREEN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <termios.h>

typedef struct {
    bool is_terminal;
    bool reads_keys;
    struct termios saved;
    int signals;
    size_t width; /* SIZE_MAX if there is no terminal */
    size_t height;
} screen_t;

typedef enum { SCREEN_DUE, SCREEN_REDRAW, SCREEN_QUIT } screen_event_t;

/* Until it is closed, signals that would end or stop the process wait for screen_wait. */
void screen_open(screen_t *screen);
void screen_close(screen_t *screen);

/* What does not fit is cut off. */
void screen_draw(const screen_t *screen, const char *lines);

/* `due_ns` is on the monotonic clock. */
screen_event_t screen_wait(screen_t *screen, uint64_t due_ns);

#endif
