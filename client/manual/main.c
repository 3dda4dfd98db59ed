#include <stdio.h>
#include <string.h>

#include "client/manual/manual.h"

int main(int argc, char **argv)
{
    const char *kind = argc == 2 ? argv[1] : "";
    if (strcmp(kind, "man") == 0) {
        print_man_page();
    } else if (strcmp(kind, "bash") == 0) {
        print_bash_completion();
    } else if (strcmp(kind, "zsh") == 0) {
        print_zsh_completion();
    } else {
        fputs("usage: write_manual man|bash|zsh\n", stderr);
        return 2;
    }
    return fflush(stdout) != 0;
}
