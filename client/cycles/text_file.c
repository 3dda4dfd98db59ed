#include <errno.h>
#include <iconv.h>
#include <string.h>

#include "client/cycles/inputs.h"

/* As a spreadsheet's "Unicode text" and PowerShell's redirection are. NULL if it is not. */
static char *from_utf16(buffer_t *contents, arena_t *arena)
{
    char *in = (char *)contents->data;
    size_t in_size = contents->length;
    if (in_size < 2 || (memcmp(in, "\xff\xfe", 2) != 0 && memcmp(in, "\xfe\xff", 2) != 0)) {
        return NULL;
    }
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1) {
        return NULL;
    }
    size_t room = 2 * in_size;
    char *text = arena_alloc(arena, room + 1);
    char *out = text;
    bool converted = iconv(converter, &in, &in_size, &out, &room) != (size_t)-1;
    iconv_close(converter);
    return converted ? text : NULL;
}

char *read_text_file(const char *path, const char *option, arena_t *arena, failure_t *failure)
{
    buffer_t contents = {0};
    char *text = NULL;
    if (!buffer_read_file(&contents, path, SIZE_MAX)) {
        failure_set(failure, false, "cannot read %.800s: %s; check --%s", path, strerror(errno),
                    option);
    } else if (strlen(buffer_text(&contents)) == contents.length) {
        text = arena_adopt(arena, &contents);
    } else if (!(text = from_utf16(&contents, arena))) {
        failure_set(failure, false,
                    "%.800s is not text; unpack it if it is compressed, or save it as text", path);
    }
    buffer_free(&contents);
    return text && strncmp(text, "\xef\xbb\xbf", 3) == 0 ? text + 3 : text;
}
