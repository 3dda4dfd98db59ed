#include "proto/base/text.h"

size_t utf8_decode(const char *text, uint32_t *code)
{
    static const uint32_t LEAST_CODE[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text;
    if (bytes[0] < 0x80) {
        *code = bytes[0];
        return 1;
    }
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8) {
        return 0;
    }
    size_t length = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    *code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80) {
            return 0;
        }
        *code = *code << 6 | (bytes[i] & 0x3f);
    }
    bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < LEAST_CODE[length] || *code > 0x10ffff || surrogate ? 0 : length;
}

static bool is_control(uint32_t code)
{
    bool reorders_text = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || reorders_text;
}

static void append_escaped(buffer_t *out, const char *text, bool escape_controls)
{
    const char *plain = text;
    while (*text) {
        uint32_t code;
        size_t length = utf8_decode(text, &code);
        if (length > 0 && !(escape_controls && is_control(code))) {
            text += length;
            continue;
        }
        buffer_append(out, plain, (size_t)(text - plain));
        if (*text == '\n') {
            buffer_append_text(out, "\\n");
        } else {
            buffer_printf(out, "\\x%02x", (uint8_t)*text);
        }
        plain = ++text;
    }
    buffer_append(out, plain, (size_t)(text - plain));
}

void text_append_utf8(buffer_t *out, const char *text)
{
    append_escaped(out, text, false);
}

void text_append_printable(buffer_t *out, const char *text)
{
    append_escaped(out, text, true);
}

void text_append_json(buffer_t *out, const char *text)
{
    buffer_append_text(out, "\"");
    const char *plain = text;
    while (*text) {
        uint32_t code;
        size_t length = utf8_decode(text, &code);
        if (length > 0 && !is_control(code) && code != '"' && code != '\\') {
            text += length;
            continue;
        }
        buffer_append(out, plain, (size_t)(text - plain));
        if (length == 0) {
            buffer_printf(out, "\\\\x%02x", (uint8_t)*text);
        } else if (code == '\n') {
            buffer_append_text(out, "\\n");
        } else {
            buffer_printf(out, is_control(code) ? "\\u%04x" : "\\%c", code);
        }
        text += length ? length : 1;
        plain = text;
    }
    buffer_append(out, plain, (size_t)(text - plain));
    buffer_append_text(out, "\"");
}
