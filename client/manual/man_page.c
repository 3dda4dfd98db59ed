#include <string.h>

#include "client/cli/options.h"
#include "client/manual/manual.h"

/* As text, whatever a line of it starts with. */
static void print_text(const char *text)
{
    for (const char *at = text; *at; at++) {
        fputs(at == text || at[-1] == '\n' ? "\\&" : "", stdout);
        if (strchr("-\\'~", *at)) {
            fputs(*at == '-'    ? "\\-"
                  : *at == '\\' ? "\\e"
                  : *at == '~'  ? "\\(ti"
                                : "\\(aq",
                  stdout);
        } else {
            putchar(*at);
        }
    }
}

static void print_option(const option_t *option)
{
    fputs(".TP\n\\fB\\-\\-", stdout);
    print_text(option->name);
    printf("\\fR \\fI%s\\fR\n", option->value ? option->value : "");
    print_text(option->help);
    putchar('\n');
}

static void print_command(const command_t *command)
{
    printf(".SS trackctl %s%s%s\n", command->name, command->operands ? " " : "",
           command->operands ? command->operands : "");
    fputs(strstr(command->description, "\n  ") ? ".nf\n" : "", stdout);
    print_text(command->description);
    puts(command->takes & TAKES_SELECTION ? ".fi\nIt takes the options under SELECTION." : ".fi");
    for (const option_t *option = OPTIONS; option->name; option++) {
        if (command->takes & option->group & ~(unsigned)TAKES_SELECTION) {
            print_option(option);
        }
    }
    puts(".PP\n.EX");
    print_text(command->examples);
    puts(".EE");
}

void print_man_page(void)
{
    puts(".TH TRACKCTL 1 \"\" \"trackd " TRACKD_VERSION "\"\n"
         ".SH NAME\ntrackctl \\- record and query what a GPU job compiled and launched\n"
         ".SH SYNOPSIS\n.B trackctl\n.I COMMAND\n.RI [ OPTIONS ]\n.SH COMMANDS");
    for (size_t i = 0; COMMANDS[i]; i++) {
        print_command(COMMANDS[i]);
    }
    puts(".SH SELECTION");
    for (const option_t *option = OPTIONS; option->name; option++) {
        if (option->group & TAKES_SELECTION) {
            print_option(option);
        }
    }
    puts(".SH ENVIRONMENT\n.TP\n.B TRACK_SOCKET\nThe socket of the daemon to use.\n"
         ".TP\n.B TRACK_DIR\nThe directory of a private daemon, and of the spool.\n"
         ".SH EXIT STATUS\n0 when done, 1 after a failure, 2 after wrong usage, and 3 when compare "
         "finds a regression.\n"
         "run exits as its command did.\n"
         ".SH SEE ALSO\n.BR trackd (8),\nand the manual in share/doc/trackd.");
}
