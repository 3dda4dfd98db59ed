#include "daemon/config/settings.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/config/address.h"
#include "proto/env/location.h"

typedef struct {
    const char *name;
    double factor;
} unit_t;

static const unit_t SIZE_UNITS[] = {
    {"", 1},         {"b", 1},       {"k", 0x1p10},   {"kb", 0x1p10},  {"kib", 0x1p10},
    {"m", 0x1p20},   {"mb", 0x1p20}, {"mib", 0x1p20}, {"g", 0x1p30},   {"gb", 0x1p30},
    {"gib", 0x1p30}, {"t", 0x1p40},  {"tb", 0x1p40},  {"tib", 0x1p40}, {NULL, 0},
};
/* Without m, which could mean months. */
static const unit_t AGE_UNITS[] = {
    {"s", 1},       {"min", 60},     {"h", 3600},   {"hours", 3600},   {"d", 86400},
    {"day", 86400}, {"days", 86400}, {"w", 604800}, {"weeks", 604800}, {NULL, 0},
};
static const unit_t SECOND_UNITS[] = {{"", 1}, {"s", 1}, {"min", 60}, {"h", 3600}, {NULL, 0}};
static const unit_t NO_UNITS[] = {{"", 1}, {NULL, 0}};

/* With neither units nor a range, it is text; with only a range, octal. */
typedef struct {
    const char *key;
    const char *value;
    size_t offset;
    const unit_t *units;
    double least;
    double most;
    const char *form;
    const char *help;
} setting_t;

#define AT(member) offsetof(settings_t, member)
static const setting_t SETTINGS[] = {
    {"dir", "DIR", AT(directory), NULL, 0, 0, "a path",
     "the store's directory, on a local file system"},
    {"socket", "PATH", AT(socket), NULL, 0, 0, "a path", "default: DIR/" SOCKET_NAME},
    {"socket-mode", "MODE", AT(socket_mode), NULL, 0, 0777, "an octal mode, such as 0660",
     "default: 0600"},
    {"socket-group", "GROUP", AT(socket_group), NULL, 0, 0, "a group", "default: the daemon's own"},
    {"readers-group", "GROUP", AT(readers_group), NULL, 0, 0, "a group",
     "may read every user's sessions (default: trackd, if it exists)"},
    {"max-size", "SIZE", AT(max_size), SIZE_UNITS, 0x1p22, 0x1p37,
     "a size from 4M to 128G, such as 10G", "of the store (default: 10G)"},
    {"max-age", "AGE", AT(max_age_s), AGE_UNITS, 0, 0x1p32,
     "an age such as 90d or 12h, or 0 for none",
     "of a session that is not pinned; 0 for none (default: 90d)"},
    {"max-connections", "N", AT(max_connections), NO_UNITS, 8, 1e9, "a number from 8",
     "of each user (default: 4096)"},
    {"max-rows", "N", AT(max_rows), NO_UNITS, 1, 1e12, "a number from 1",
     "of a session, before further ones fold (default: 4000000)"},
    {"max-query-memory", "SIZE", AT(max_query_memory), SIZE_UNITS, 0x1p20, 0x1p40,
     "a size from 1M to 1T, such as 1G", "of one request, which fails past it (default: 1G)"},
    {"metrics", "ADDRESS", AT(metrics), NULL, 0, 0,
     "an address such as 9464, 0.0.0.0:9464 or [::]:9464",
     "serve Prometheus metrics there, as 127.0.0.1:9464 (default: off)"},
    {"idle-exit", "SECONDS", AT(idle_exit_s), SECOND_UNITS, 0, 0x1p31, "a number of seconds",
     "exit after this long without a client (default: never)"},
};

settings_t settings_by_default(bool of_system)
{
    return (settings_t){.directory = of_system ? "/var/lib/trackd" : NULL,
                        .socket = of_system ? SYSTEM_SOCKET : NULL,
                        .socket_mode = of_system ? 0666 : 0600,
                        .max_size = UINT64_C(10) << 30,
                        .max_age_s = 90 * 86400,
                        .max_connections = 4096,
                        .max_rows = 4000000,
                        .max_query_memory = UINT64_C(1) << 30};
}

const char *settings_key(size_t index)
{
    return index < COUNT_OF(SETTINGS) ? SETTINGS[index].key : NULL;
}

void settings_print_help(FILE *out)
{
    for (const setting_t *setting = SETTINGS; setting < SETTINGS + COUNT_OF(SETTINGS); setting++) {
        fprintf(out, "  --%s %-*s%s\n", setting->key, 21 - (int)strlen(setting->key),
                setting->value, setting->help);
    }
}

/* In any case, and with _ for -. */
static const setting_t *find_setting(const char *key)
{
    for (const setting_t *setting = SETTINGS; setting < SETTINGS + COUNT_OF(SETTINGS); setting++) {
        size_t at = 0;
        while (key[at] &&
               (key[at] == '_' ? '-' : tolower((unsigned char)key[at])) == setting->key[at]) {
            at++;
        }
        if (!key[at] && !setting->key[at]) {
            return setting;
        }
    }
    return NULL;
}

static bool read_number(const setting_t *setting, const char *text, uint64_t *result)
{
    char *end;
    double number = setting->units ? strtod(text, &end) : (double)strtoul(text, &end, 8);
    if (!isdigit((unsigned char)text[0]) || end > text + strspn(text, "0123456789.")) {
        return false;
    }
    end += strspn(end, " \t");
    const unit_t *unit = setting->units ? setting->units : NO_UNITS;
    while (unit->name && strcasecmp(unit->name, end) != 0) {
        unit++;
    }
    bool is_plain_zero = number == 0 && !*end;
    number *= unit->factor;
    if (!(unit->name || is_plain_zero) || number < setting->least || number > setting->most ||
        (number > 0 && number < 1)) {
        return false;
    }
    *result = (uint64_t)number;
    return true;
}

static bool set(settings_t *settings, const setting_t *setting, const char *value)
{
    void *member = (char *)settings + setting->offset;
    if (setting->most > 0) {
        return read_number(setting, value, member);
    }
    *(const char **)member = value;
    return member == &settings->metrics ? address_parse(value, &(struct sockaddr_storage){0}) > 0
                                        : value[0] != 0;
}

bool settings_set_flag(settings_t *settings, const char *key, const char *value, failure_t *failure)
{
    const setting_t *setting = find_setting(key);
    return (setting && set(settings, setting, value)) ||
           FAIL_USAGE(failure, "--%s takes %s, not '%.100s'", key,
                      setting ? setting->form : "nothing", value);
}

static char *trimmed(char *text)
{
    text += strspn(text, " \t");
    size_t length = strlen(text);
    while (length > 0 && strchr(" \t", text[length - 1])) {
        text[--length] = 0;
    }
    return text;
}

/* A # starts a comment where it starts a word, unless it is between quotes. */
static char *value_in(char *text)
{
    char *value = text + strspn(text, " \t");
    char *closing = value[0] == '"' || value[0] == '\'' ? strchr(value + 1, value[0]) : NULL;
    if (closing && strchr("#", closing[1 + strspn(closing + 1, " \t")])) {
        *closing = 0;
        return value + 1;
    }
    for (char *mark = value; (mark = strchr(mark, '#')); mark++) {
        if (mark == value || strchr(" \t", mark[-1])) {
            *mark = 0;
            break;
        }
    }
    return trimmed(value);
}

static bool parse_line(settings_t *settings, char *line, const char *place, arena_t *arena,
                       failure_t *failure)
{
    line = trimmed(line);
    if (!line[0] || line[0] == '#' || line[0] == ';') {
        return true;
    }
    char *equals = strchr(line, '=');
    if (!equals) {
        return FAIL_USAGE(failure, "%s: '%.100s' is not a setting; write KEY = VALUE", place, line);
    }
    *equals = 0;
    const setting_t *setting = find_setting(trimmed(line));
    if (!setting) {
        buffer_t keys = {0};
        for (size_t i = 0; i < COUNT_OF(SETTINGS); i++) {
            buffer_printf(&keys, "%s%s", i ? ", " : "", SETTINGS[i].key);
        }
        return FAIL_USAGE(failure, "%s: '%.100s' is not a key; choose from %s", place, line,
                          (char *)arena_adopt(arena, &keys));
    }
    const char *value = value_in(equals + 1);
    return set(settings, setting, value) ||
           FAIL_USAGE(failure, "%s: %s takes %s, not '%.100s'", place, line, setting->form, value);
}

/* Editors and web pages put byte order marks and no-break spaces in. */
static char *plain_copy(const char *text, arena_t *arena)
{
    buffer_t plain = {0};
    while (*text) {
        bool is_mark = strncmp(text, "\xef\xbb\xbf", 3) == 0;
        bool is_space = strncmp(text, "\xc2\xa0", 2) == 0;
        if (is_mark || is_space || text[0] == '\r') {
            buffer_append_text(&plain, is_space ? " " : is_mark || text[1] == '\n' ? "" : "\n");
        } else {
            buffer_append(&plain, text, 1);
        }
        text += is_mark ? 3 : 1 + is_space;
    }
    buffer_append_text(&plain, "\n");
    return arena_adopt(arena, &plain);
}

bool settings_parse_file(settings_t *settings, const char *name, const buffer_t *contents,
                         arena_t *arena, failure_t *failure)
{
    if (strlen(buffer_text(contents)) != contents->length) {
        return FAIL_USAGE(failure, "%s has NUL bytes, as UTF-16 does; save it as UTF-8", name);
    }
    char *rest = plain_copy(buffer_text(contents), arena);
    bool parsed = true;
    for (unsigned number = 1; rest && parsed; number++) {
        char *line = strsep(&rest, "\n");
        parsed = parse_line(settings, line, arena_printf(arena, "%.300s, line %u", name, number),
                            arena, failure);
    }
    return parsed;
}
