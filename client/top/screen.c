#include "client/top/screen.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "proto/base/system.h"

/* The alternate screen, with no cursor and no wrapping; and back. */
#define TAKE_OVER "\033[?1049h\033[?25l\033[?7l"
#define GIVE_BACK "\033[?7h\033[?25h\033[?1049l"
#define CLEAR_LINE_AT "\033[%zu;1H\033[2K"

enum { USUAL_WIDTH = 80, USUAL_HEIGHT = 24 };

static void measure(screen_t *screen)
{
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    screen->width = size.ws_col ? size.ws_col : USUAL_WIDTH;
    screen->height = size.ws_row ? size.ws_row : USUAL_HEIGHT;
}

static void take_over(screen_t *screen)
{
    screen->reads_keys = tcgetattr(STDIN_FILENO, &screen->saved) == 0;
    if (screen->reads_keys) {
        struct termios key_by_key = screen->saved;
        key_by_key.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
        key_by_key.c_cc[VMIN] = 1;
        tcsetattr(STDIN_FILENO, TCSANOW, &key_by_key);
    }
    fputs(TAKE_OVER, stdout);
    measure(screen);
}

static void give_back(const screen_t *screen)
{
    fputs(GIVE_BACK, stdout);
    fflush(stdout);
    if (screen->reads_keys) {
        tcsetattr(STDIN_FILENO, TCSANOW, &screen->saved);
    }
}

void screen_open(screen_t *screen)
{
    *screen = (screen_t){.signals = -1, .width = SIZE_MAX, .height = SIZE_MAX};
    if (!isatty(STDOUT_FILENO)) {
        return;
    }
    static const int WATCHED[] = {SIGWINCH, SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGTSTP};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < sizeof WATCHED / sizeof *WATCHED; i++) {
        sigaddset(&set, WATCHED[i]);
    }
    screen->signals = signalfd(-1, &set, SFD_CLOEXEC);
    screen->is_terminal = screen->signals >= 0 && sigprocmask(SIG_BLOCK, &set, NULL) == 0;
    if (screen->is_terminal) {
        take_over(screen);
    }
}

void screen_close(screen_t *screen)
{
    if (screen->is_terminal) {
        give_back(screen);
        close(screen->signals);
    }
}

void screen_draw(const screen_t *screen, const char *lines)
{
    if (!screen->is_terminal) {
        puts(lines);
    }
    for (size_t row = 1; screen->is_terminal && row <= screen->height; row++) {
        size_t length = strcspn(lines, "\n");
        printf(CLEAR_LINE_AT "%.*s", row, (int)length, lines);
        lines += length + (lines[length] == '\n');
    }
    fflush(stdout);
}

static screen_event_t take_signal(screen_t *screen)
{
    struct signalfd_siginfo got;
    if (read(screen->signals, &got, sizeof got) != sizeof got ||
        (got.ssi_signo != SIGWINCH && got.ssi_signo != SIGTSTP)) {
        return SCREEN_QUIT;
    }
    if (got.ssi_signo == SIGTSTP) {
        give_back(screen);
        raise(SIGSTOP);
        take_over(screen);
    }
    measure(screen);
    return SCREEN_REDRAW;
}

screen_event_t screen_wait(screen_t *screen, uint64_t due_ns)
{
    for (;;) {
        uint64_t now_ns = monotonic_ns();
        struct pollfd sources[] = {{screen->signals, POLLIN, 0},
                                   {screen->reads_keys ? STDIN_FILENO : -1, POLLIN, 0}};
        if (poll(sources, 2, due_ns > now_ns ? (int)((due_ns - now_ns) / NS_PER_MS) : 0) == 0) {
            return SCREEN_DUE;
        }
        if (sources[0].revents) {
            return take_signal(screen);
        }
        char key;
        if (sources[1].revents && (read(STDIN_FILENO, &key, 1) != 1 || key == 'q' || key == 'Q')) {
            return SCREEN_QUIT;
        }
    }
}
