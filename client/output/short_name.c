#include "client/output/short_name.h"

#include <ctype.h>
#include <string.h>

static bool skip(const char **text, const char *word)
{
    bool found = strncmp(*text, word, strlen(word)) == 0;
    *text += found ? strlen(word) : 0;
    return found;
}

static const char *after_group(const char *text)
{
    int depth = 0;
    do {
        depth += (*text == '(' || *text == '{') - (*text == ')' || *text == '}');
    } while (*++text && depth > 0);
    return text;
}

static void drop_last_word(buffer_t *out, size_t start)
{
    size_t length = out->length;
    while (length > start && (isalnum(out->data[length - 1]) || out->data[length - 1] == '_')) {
        length--;
    }
    buffer_truncate(out, length);
}

void append_short_name(buffer_t *out, const char *name)
{
    size_t start = out->length;
    if (name[0] && name[strlen(name) - 1] != ')') {
        buffer_append_text(out, name);
        return;
    }
    for (int template_depth = 0; *name;) {
        if (skip(&name, "(anonymous namespace)::")) {
            continue;
        }
        if (*name == '(' || *name == '{') {
            /* What follows a function's parameters lies inside it, and the function names it best.
             */
            name = after_group(name);
            skip(&name, " const");
            if (!skip(&name, "::operator") && strncmp(name, "::{", 3) == 0) {
                name += 2;
            }
        } else if (skip(&name, "::")) {
            drop_last_word(out, start);
        } else if (*name == ' ' && template_depth == 0) {
            buffer_truncate(out, start); /* that was the return type */
            name++;
        } else {
            template_depth += (*name == '<') - (*name == '>');
            buffer_append(out, name, strncmp(name, " >", 2) != 0);
            name++;
        }
    }
}
