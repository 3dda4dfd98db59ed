#include "client/output/layout/cut.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "client/output/terminal.h"
#include "proto/base/text.h"

enum { DIFFERENCES_MAX = 4, SHORT_WORD = 5, LONG_WORD = 24, CONTEXT = 3, USUAL_HEAD = 10 };

typedef enum { NAME, TEMPLATE, PATH, LABEL, MEMBERS, PROSE } style_t;

typedef struct {
    const char *text;
    const char *shown;
    style_t style;
    const parts_t *parts;
    size_t width;
    size_t row;
    size_t differences[DIFFERENCES_MAX]; /* where it parts from texts that were cut alike */
    size_t difference_count;
} item_t;

/* The parts of a text are kept in the order of their worth, for as long as they fit. */
typedef struct {
    const char *text;
    size_t length;
    style_t style;
    bool *kept;  /* for each byte */
    size_t used; /* by what is kept, and a mark for each gap */
    size_t width;
} choice_t;

static style_t style_of(const char *text)
{
    const char *first = text + strcspn(text, "<= /");
    if (*first == '<' || *first == '/') {
        return *first == '<' ? TEMPLATE : PATH;
    }
    return !strchr(text, ' ') ? NAME : *first == '=' ? MEMBERS : PROSE;
}

static bool is_continuation(char byte)
{
    return ((unsigned char)byte & 0xc0) == 0x80;
}

static size_t width_at(const char *text)
{
    char character[8] = {0};
    size_t size = utf8_decode(text, &(uint32_t){0});
    memcpy(character, text, size ? size : 1);
    return text_width(character);
}

/* Keeps all of it or none, widened to whole characters. */
static bool keep(choice_t *choice, size_t from, size_t to)
{
    to = to < choice->length ? to : choice->length;
    while (from > 0 && is_continuation(choice->text[from])) {
        from--;
    }
    while (is_continuation(choice->text[to])) {
        to++;
    }
    if (from >= to) {
        return true;
    }
    size_t used = choice->used + (to < choice->length && !choice->kept[to] ? strlen(CUT_MARK) : 0);
    for (size_t at = from; at <= to && at < choice->length; at++) {
        bool starts_gap = !choice->kept[at] && (at == 0 || choice->kept[at - 1]);
        used -= starts_gap ? strlen(CUT_MARK) : 0;
        if (at < to && !choice->kept[at] && !is_continuation(choice->text[at])) {
            used += width_at(choice->text + at);
        }
    }
    if (used > choice->width) {
        return false;
    }
    memset(choice->kept + from, true, to - from);
    choice->used = used;
    return true;
}

static bool is_in_word(const choice_t *choice, size_t at)
{
    unsigned char byte = (unsigned char)choice->text[at];
    return choice->style == PATH ? !strchr("/,-_ ", byte) : isalnum(byte) || byte >= 0x80;
}

static size_t word_start(const choice_t *choice, size_t at)
{
    while (at > 0 && is_in_word(choice, at - 1)) {
        at--;
    }
    return at;
}

static size_t word_end(const choice_t *choice, size_t at)
{
    while (at < choice->length && is_in_word(choice, at)) {
        at++;
    }
    return at;
}

static void keep_characters(choice_t *choice, size_t from, size_t to)
{
    while (from < to && from < choice->length && keep(choice, from, from + 1)) {
        from++;
    }
}

static void keep_words(choice_t *choice, size_t from, size_t to)
{
    for (size_t end; from < choice->length && (end = word_end(choice, from + 1)) <= to &&
                     keep(choice, from, end);) {
        from = end;
    }
}

static void keep_last_words(choice_t *choice, size_t most)
{
    for (size_t to = choice->length, from;
         to > 0 && choice->length - (from = word_start(choice, to - 1)) <= most &&
         keep(choice, from, to);) {
        to = from;
    }
}

static void keep_difference(choice_t *choice, size_t at)
{
    /* Where one word goes on and the other has ended, the word before the place is what differs. */
    size_t from = word_start(choice, at);
    size_t to = word_end(choice, from == at ? at + 1 : at);
    from = at == choice->length && from == at && at > 0 ? at - 1 : from;
    if (to - from > LONG_WORD || !keep(choice, from, to)) {
        size_t near = at > from + CONTEXT ? at - CONTEXT : from;
        if (!keep(choice, near, at + CONTEXT + 1)) {
            keep(choice, at, at + 1);
        }
    }
}

static size_t identifier_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_') {
        length++;
    }
    return length;
}

/* A generic kernel does what the innermost functor among its arguments says. 0 if it has none. */
static size_t find_functor(const char *text)
{
    static const char *const SIGNS[] = {"unctor", "kernel", "Kernel", "_cuda", "Op"};
    size_t found = 0;
    for (size_t at = strcspn(text, "<"), length; text[at]; at += length ? length : 1) {
        length = identifier_length(text + at);
        for (size_t i = 0; i < COUNT_OF(SIGNS); i++) {
            bool is_type = strncmp(text + at, "Opaque", strlen("Opaque")) == 0;
            found = !is_type && memmem(text + at, length, SIGNS[i], strlen(SIGNS[i])) ? at : found;
        }
    }
    return found;
}

/* Past what a generator starts all its names with: at Inductor's operators, cuDNN's operation or
 * cuBLAS's tile. 0 if it is not such a name. */
static size_t find_subject(const choice_t *choice)
{
    const char *text = choice->text;
    const char *fused = strstr(text, "_fused_");
    const char *flash = strstr(text, "_flash_");
    if (fused || flash) {
        const char *subject = fused ? fused + strlen("_fused") : flash;
        return (size_t)(subject - text) + strspn(subject, "_");
    }
    for (const char *by = text; *by && (by = strchr(by + 1, 'x'));) {
        if (isdigit((unsigned char)by[-1]) && isdigit((unsigned char)by[1])) {
            return word_start(choice, (size_t)(by - text));
        }
    }
    return 0;
}

static void keep_of_template(choice_t *choice, size_t head)
{
    size_t functor = find_functor(choice->text);
    if (functor) {
        size_t end = functor + identifier_length(choice->text + functor);
        keep_characters(choice, 0, head);
        keep_characters(choice, functor, end);
        keep_words(choice, 0, strcspn(choice->text, "<"));
        keep_words(choice, end, end + strcspn(choice->text + end, ",>"));
        keep_words(choice, 0, strcspn(choice->text, ","));
        keep_words(choice, end, choice->length);
    }
}

static void keep_of_name(choice_t *choice, size_t head)
{
    size_t subject = find_subject(choice);
    if (subject && isdigit((unsigned char)choice->text[subject])) {
        keep_words(choice, subject, word_end(choice, subject)); /* a tile says more than sm90 */
    }
    keep_words(choice, 0, head);
    if (subject) {
        keep_words(choice, subject, word_end(choice, subject));
        keep_last_words(choice, choice->width / 4);
        keep_words(choice, subject, choice->length);
        if (strstr(choice->text, "_fused_")) {
            keep_characters(choice, subject, choice->length);
        }
    } else {
        keep_last_words(choice, choice->width / 2);
    }
}

/* With the separators towards what is kept already, which are narrower than a mark. */
static bool keep_part(choice_t *choice, const part_t *part)
{
    bool joins_left = part->from == 1 || (part->from > 1 && choice->kept[part->from - 2]);
    bool joins_right = part->to < choice->length && choice->kept[part->to + 1];
    return keep(choice, part->from - joins_left, part->to + joins_right);
}

/* Of a part that does not fit. Half a value would read as another value, so only a long one is cut.
 */
static void keep_difference_in_part(choice_t *choice, const part_t *part, size_t at)
{
    const char *equals = memchr(choice->text + part->from, '=', part->to - part->from);
    size_t value = equals ? (size_t)(equals - choice->text) : part->from;
    if (!equals || at <= value || part->to - value > USUAL_HEAD + CONTEXT) {
        keep_difference(choice, at);
    } else {
        keep(choice, word_start(choice, value), part->to);
    }
}

static void choose_parts(choice_t *choice, const item_t *item)
{
    const part_t *first = item->parts->items;
    const part_t *end = first + item->parts->count;
    for (size_t i = 0; i < item->difference_count; i++) {
        const part_t *part = first;
        while (part + 1 < end && part->to < item->differences[i]) {
            part++;
        }
        if (!keep_part(choice, part)) {
            keep_difference_in_part(choice, part, item->differences[i]);
        }
    }
    for (worth_t worth = TELLS_APART; worth > SHARED; worth--) {
        for (const part_t *part = first; part < end; part++) {
            if (part->worth == worth) {
                keep_part(choice, part);
            }
        }
    }
    /* A label's ends say the most, and a list's start. */
    const part_t *last = end - 1;
    if (choice->style == LABEL) {
        keep(choice, 0, first->to > 0 ? first->to : 1);
        while (last > first && keep_part(choice, last)) {
            last--;
        }
    }
    const part_t *next = first;
    while (next < end && keep_part(choice, next)) {
        next++;
    }
    if (choice->style == LABEL && last->to - last->from > LONG_WORD) {
        keep_characters(choice, last->from, last->to);
    } else if (choice->used == strlen(CUT_MARK)) {
        keep_characters(choice, 0, strcspn(choice->text, "="));
    }
}

static void choose(choice_t *choice, const item_t *item)
{
    size_t indent = strspn(choice->text, " ");
    size_t share = choice->width / (choice->style == TEMPLATE ? 4 : 2);
    size_t head = indent + (share < USUAL_HEAD ? share : USUAL_HEAD);
    keep_characters(choice, 0, indent + CONTEXT);
    if (choice->style == NAME) {
        keep_last_words(choice, SHORT_WORD); /* Inductor's number, or cuBLAS's layout */
    }
    for (size_t i = 0; i < item->difference_count; i++) {
        keep_difference(choice, item->differences[i]);
    }
    if (choice->style == TEMPLATE) {
        keep_of_template(choice, head);
    } else if (choice->style == NAME) {
        keep_of_name(choice, head);
    } else if (choice->style == PATH) {
        keep_last_words(choice, choice->width * 3 / 4);
    }
    keep_characters(choice, 0, choice->length);
}

static const char *cut(const item_t *item, arena_t *arena)
{
    if (text_width(item->text) <= item->width) {
        return item->text;
    }
    choice_t choice = {.text = item->text,
                       .length = strlen(item->text),
                       .style = item->style,
                       .kept = calloc(strlen(item->text) + 1, sizeof(bool)),
                       .used = strlen(CUT_MARK),
                       .width = item->width};
    require_memory(choice.kept);
    (item->style == LABEL || item->style == MEMBERS ? choose_parts : choose)(&choice, item);
    buffer_t shown = {0};
    for (size_t at = 0, end = 0; at < choice.length; at = end) {
        while (end < choice.length && choice.kept[end] == choice.kept[at]) {
            end++;
        }
        bool is_kept = choice.kept[at] || keep(&choice, at, end);
        buffer_append(&shown, is_kept ? item->text + at : CUT_MARK,
                      is_kept ? end - at : strlen(CUT_MARK));
    }
    free(choice.kept);
    return arena_adopt(arena, &shown);
}

static int by_shown_and_text(const void *left, const void *right)
{
    const item_t *a = left;
    const item_t *b = right;
    int order = strcmp(a->shown, b->shown);
    return order ? order : strcmp(a->text, b->text);
}

/* Cuts anew the texts that were cut alike, around their first difference. False if none were. */
static bool part_alike(item_t *items, size_t count, arena_t *arena)
{
    bool found = false;
    qsort(items, count, sizeof *items, by_shown_and_text);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && strcmp(items[end].shown, items[first].shown) == 0) {
            end++;
        }
        const char *a = items[first].text;
        const char *b = items[end - 1].text;
        size_t common = 0;
        while (a[common] && a[common] == b[common]) {
            common++;
        }
        for (size_t i = first; a[common] != b[common] && i < end; i++) {
            items[i].differences[items[i].difference_count++] = common;
            items[i].shown = cut(&items[i], arena);
            found = true;
        }
    }
    return found;
}

const char **cut_texts(const char *const *texts, const size_t *widths, size_t count,
                       text_kind_t kind, arena_t *arena)
{
    item_t *items = calloc(count + 1, sizeof *items);
    require_memory(items);
    const parts_t *parts = split_into_parts(texts, count, kind, arena);
    bool is_any_cut = false;
    for (size_t row = 0; row < count; row++) {
        items[row] = (item_t){.text = texts[row],
                              .style = kind == LABEL_TEXTS && parts[row].count > 1
                                           ? LABEL
                                           : style_of(texts[row] + strspn(texts[row], " ")),
                              .parts = &parts[row],
                              .width = widths[row],
                              .row = row};
        items[row].shown = cut(&items[row], arena);
        is_any_cut |= items[row].shown != texts[row];
    }
    for (int round = 0; is_any_cut && round < DIFFERENCES_MAX; round++) {
        is_any_cut = part_alike(items, count, arena);
    }
    const char **shown = ARENA_ARRAY(arena, const char *, count);
    for (size_t i = 0; i < count; i++) {
        shown[items[i].row] = items[i].shown;
    }
    free(items);
    return shown;
}
