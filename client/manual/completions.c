#include <string.h>

#include "client/cli/options.h"
#include "client/export/exports.h"
#include "client/manual/manual.h"

static const char *export_formats(void)
{
    static char names[256];
    int length = 0;
    for (const export_format_t *format = EXPORT_FORMATS; format->name; format++) {
        length += snprintf(names + length, sizeof names - (size_t)length, "%s%s", length ? " " : "",
                           format->name);
    }
    return names;
}

/* The words that its value is one of; NULL if it is free text. */
static const char *choices_of(const option_t *option)
{
    bool is_export_format = option->group == TAKES_EXPORT && strcmp(option->name, "format") == 0;
    return is_export_format ? export_formats() : option->choices;
}

#define FOR_EACH_OPTION(option, command)                                                           \
    for (const option_t *option = OPTIONS; (option)->name; (option)++)                             \
        if ((command)->takes & (option)->group)

void print_bash_completion(void)
{
    puts("_trackctl() {\n"
         "    local current=${COMP_WORDS[COMP_CWORD]} words i\n"
         "    for ((i = 2; i < COMP_CWORD; i++)); do\n"
         "        [[ ${COMP_WORDS[i]} == -- ]] || continue\n"
         "        declare -F _command_offset >/dev/null && _command_offset $((i + 1))\n"
         "        return 0\n"
         "    done\n"
         "    case ${COMP_WORDS[1]},${COMP_WORDS[COMP_CWORD - 1]} in");
    for (size_t i = 0; COMMANDS[i]; i++) {
        FOR_EACH_OPTION(option, COMMANDS[i]) {
            if (choices_of(option)) {
                printf("    %s,--%s) words='%s' ;;\n", COMMANDS[i]->name, option->name,
                       choices_of(option));
            }
        }
        printf("    %s,*) [[ $current == -* ]] && words='--help", COMMANDS[i]->name);
        FOR_EACH_OPTION(option, COMMANDS[i]) {
            printf(" --%s", option->name);
        }
        puts("' ;;");
    }
    fputs("    esac\n    ((COMP_CWORD == 1)) && words='help", stdout);
    for (size_t i = 0; COMMANDS[i]; i++) {
        printf(" %s", COMMANDS[i]->name);
    }
    puts("'\n    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n"
         "}\ncomplete -o default -F _trackctl trackctl");
}

/* Inside single quotes, and the brackets of a description. */
static void print_for_zsh(const char *text)
{
    for (; *text; text++) {
        if (*text == '\'') {
            fputs("'\\''", stdout);
        } else {
            printf("%s%c", strchr("[]:", *text) ? "\\" : "", *text == '\n' ? ' ' : *text);
        }
    }
}

static void print_zsh_option(const option_t *option)
{
    printf(" \\\n        '*--%s%s[", option->name, option->value ? "=" : "");
    print_for_zsh(option->help);
    putchar(']');
    if (choices_of(option)) {
        printf(":%s:(%s)", option->value, choices_of(option));
    } else if (option->value) {
        printf(":%s:%s", option->value,
               strcmp(option->value, "PATH") == 0 || strcmp(option->value, "DIR") == 0 ? "_files"
                                                                                       : " ");
    }
    putchar('\'');
}

void print_zsh_completion(void)
{
    puts("#compdef trackctl\nif ((CURRENT == 2)); then\n    local -a subcommands=(");
    for (size_t i = 0; COMMANDS[i]; i++) {
        printf("        '%s:", COMMANDS[i]->name);
        print_for_zsh(COMMANDS[i]->summary);
        puts("'");
    }
    puts("    )\n    _describe command subcommands\n    return\nfi\n"
         "shift words\n((CURRENT--))\ncase $words[1] in");
    for (size_t i = 0; COMMANDS[i]; i++) {
        printf("%s)\n    _arguments -S --help", COMMANDS[i]->name);
        FOR_EACH_OPTION(option, COMMANDS[i]) {
            print_zsh_option(option);
        }
        bool runs = COMMANDS[i]->takes & TAKES_RECORDING;
        puts(runs                    ? " '*:::command:_normal' ;;"
             : COMMANDS[i]->operands ? " '*:operand:_default' ;;"
                                     : " ;;");
    }
    puts("esac");
}
