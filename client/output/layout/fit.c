#include "client/output/layout/fit.h"

#include <string.h>

#include "client/output/layout/alike.h"
#include "client/output/layout/cut.h"
#include "client/output/layout/sharing.h"
#include "client/output/terminal.h"

enum {
    COMFORTABLE_WIDTH = 40, /* SPARE columns go before a name is cut to less */
    TIGHT_WIDTH = 21,       /* and so do MINOR and USEFUL ones */
    CRAMPED_WIDTH = 16,     /* and MAJOR ones */
    NARROWEST_WIDTH = 10,
    NO_LIMIT = WIDEST_CELL * 3 / 2,
    WIDE_TABLE = 160,          /* a wider one has a legend even in a pipe */
    LABELS_TAKE_ONE_IN = 8,    /* of the room, or else they become headings */
    MEMBERS_WORTH_NAMING = 30, /* the width from which their names are shortened */
};

static size_t width_within(const column_t *column, size_t limit)
{
    if (!column_is(column, SHRINKS) || column->stays_whole) {
        return column->widest;
    }
    /* What a row is matters more than a remark on it. */
    limit = column_is(column, IDENTIFIES | MEMBERS) ? limit : limit * 2 / 3;
    limit = limit > WIDEST_CELL ? WIDEST_CELL : limit < NARROWEST_WIDTH ? NARROWEST_WIDTH : limit;
    limit = limit < column->least ? column->least : limit;
    size_t heading = strlen(column->view->heading);
    size_t wanted = column->widest - column->runs_on;
    /* When room is short, names that can run on do not widen the column. */
    if (column->runs_on > 0 && limit < COMFORTABLE_WIDTH) {
        wanted = column->widest_alone;
    }
    return wanted <= limit ? wanted : heading > limit ? heading : limit;
}

static size_t total_width(const sheet_t *sheet, size_t limit)
{
    size_t total = 0;
    FOR_EACH(column_t, column, &sheet->columns) {
        total += column->hidden ? 0 : (total ? GAP : 0) + width_within(column, limit);
    }
    return total + (sheet->groups ? GROUP_INDENT : 0);
}

/* A name also has the cells after it that are empty in its row, such as a library's constexprs.
 * So have constexprs, whose kernels have no MxNxK.
 * With a `limit`, their widths are yet to be set. */
static size_t room_after(const sheet_t *sheet, const column_t *names, size_t row, size_t limit)
{
    size_t width = 0;
    FOR_EACH(column_t, column, &sheet->columns) {
        if (column <= names || column->hidden) {
            continue;
        }
        if (!column_is(column, IDENTIFIES) || column->view == &NUMBERS_COLUMN ||
            strcmp(column->texts[row], EMPTY_CELL) != 0) {
            break;
        }
        width += GAP + (limit ? width_within(column, limit) : column->width);
    }
    return width;
}

static bool may_run_on(const column_t *column)
{
    return !column->hidden && column_is(column, IS_NAME | CONSTEXPRS);
}

static void measure_run_on(const sheet_t *sheet, column_t *column)
{
    size_t wanted = column->widest_alone = strlen(column->view->heading);
    for (size_t row = 0; row < sheet->rows; row++) {
        size_t width = text_width(column->texts[row]);
        size_t after = room_after(sheet, column, row, TIGHT_WIDTH);
        wanted = width > after + wanted ? width - after : wanted;
        size_t alone = after == 0 || width < TIGHT_WIDTH ? width : TIGHT_WIDTH;
        if (alone > after + column->widest_alone) {
            column->widest_alone = alone - after;
        }
    }
    column->runs_on = column->widest - wanted;
}

/* From the right, since each depends on the widths after it. */
static void measure_names(sheet_t *sheet, size_t room)
{
    for (size_t i = BUFFER_COUNT(&sheet->columns, column_t); room != SIZE_MAX && i-- > 0;) {
        column_t *column = &BUFFER_ITEMS(&sheet->columns, column_t)[i];
        if (may_run_on(column)) {
            measure_run_on(sheet, column);
        }
    }
}

static text_kind_t kind_of_texts(const column_t *column)
{
    bool is_key = column_is(column, MEMBERS) && column_is(column, IDENTIFIES);
    return column_is(column, LABELS) ? LABEL_TEXTS : is_key ? KEY_TEXTS : PLAIN_TEXTS;
}

static size_t width_of_differences(sheet_t *sheet, const column_t *column)
{
    text_kind_t kind = kind_of_texts(column);
    const parts_t *parts = split_into_parts(column->texts, sheet->rows, kind, &sheet->arena);
    size_t widest = 0;
    for (size_t row = 0; row < sheet->rows; row++) {
        size_t width = parts_width(&parts[row], kind);
        widest = width > widest ? width : widest;
    }
    return widest;
}

/* With tight names, and without the columns that can be left out. */
static size_t essential_width(const sheet_t *sheet)
{
    size_t total = total_width(sheet, TIGHT_WIDTH);
    FOR_EACH(column_t, column, &sheet->columns) {
        if (!column->hidden && !column->is_needed && column_is(column, SPARE | MINOR | USEFUL)) {
            total -= GAP + width_within(column, TIGHT_WIDTH);
        }
    }
    return total;
}

/* Columns are left out before labels and members lose what differs. If that is not enough, the last
 * of them gives way first. */
static void reserve_differences(sheet_t *sheet, size_t room)
{
    FOR_EACH(column_t, column, &sheet->columns) {
        if (!column->hidden && column_is(column, LABELS | MEMBERS)) {
            column->least = width_of_differences(sheet, column);
        }
    }
    for (size_t i = BUFFER_COUNT(&sheet->columns, column_t); i-- > 0;) {
        column_t *column = &BUFFER_ITEMS(&sheet->columns, column_t)[i];
        while (column->least > 0 && essential_width(sheet) > room) {
            column->least--;
        }
    }
}

/* Only the first column can give headings. Rows with no name of their own get them only if their
 * labels would lose what differs. */
static bool can_group(sheet_t *sheet, const column_t *labels, size_t room)
{
    bool has_names = false;
    FOR_EACH(column_t, column, &sheet->columns) {
        if (!column->hidden && column < labels) {
            return false;
        }
        has_names |= !column->hidden && (column_is(column, IS_NAME) || column->members);
    }
    size_t others = essential_width(sheet) - width_within(labels, TIGHT_WIDTH);
    return column_is(labels, GROUPS) &&
           (has_names || others + width_of_differences(sheet, labels) > room);
}

static void narrow_labels(sheet_t *sheet, column_t *labels, size_t room)
{
    size_t own = share_label_prefix(sheet, labels, room, true);
    size_t others = 0;
    size_t others_when_tight = 0;
    FOR_EACH(column_t, column, &sheet->columns) {
        if (!column->hidden && column != labels &&
            (!column_is(column, SPARE) || column->is_needed)) {
            others += GAP + width_within(column, COMFORTABLE_WIDTH);
            others_when_tight += GAP + width_within(column, TIGHT_WIDTH);
        }
    }
    /* Rows that are gathered need few headings, which pay even for short labels. */
    bool is_in_the_way = own > room / LABELS_TAKE_ONE_IN
                             ? own + others > room
                             : column_is(labels, GATHERS) && own + others_when_tight > room;
    if (is_in_the_way && can_group(sheet, labels, room)) {
        sheet->groups = labels;
        labels->hidden = true;
    } else {
        share_label_prefix(sheet, labels, room, false);
        labels->stays_whole = own + others <= room;
    }
}

static void narrow_without_loss(sheet_t *sheet, size_t room, freedom_t freedom)
{
    /* In a pipe each line keeps its label and its name, for grep. */
    bool may_take_names = freedom == WITH_LEGEND && room != SIZE_MAX;
    if (may_take_names) {
        share_constant_columns(sheet, room);
    }
    FOR_EACH(column_t, column, &sheet->columns) {
        if (!column->hidden && column->members) {
            share_members(sheet, column, freedom == WITH_LEGEND);
        }
    }
    FOR_EACH(column_t, column, &sheet->columns) {
        if (may_take_names && !column->hidden && column->members &&
            column->widest > MEMBERS_WORTH_NAMING && total_width(sheet, NO_LIMIT) > room) {
            shorten_member_names(sheet, column);
        }
    }
    measure_names(sheet, room);
    FOR_EACH(column_t, column, &sheet->columns) {
        if (may_take_names && !column->hidden && column_is(column, LABELS)) {
            narrow_labels(sheet, column, room);
        }
    }
    if (room != SIZE_MAX) {
        reserve_differences(sheet, room);
    }
}

static void leave_out(sheet_t *sheet, unsigned trait, size_t limit, size_t room)
{
    for (size_t i = BUFFER_COUNT(&sheet->columns, column_t);
         i-- > 0 && total_width(sheet, limit) > room;) {
        column_t *column = &BUFFER_ITEMS(&sheet->columns, column_t)[i];
        /* If nothing else helps, the rows' numbers take the place of a column that is needed. */
        if (!column->hidden && column_is(column, trait) && column->view != &NUMBERS_COLUMN &&
            (!column->is_needed || limit == NARROWEST_WIDTH)) {
            column->hidden = true;
            measure_names(sheet, room);
        }
    }
}

static void share_out_room(sheet_t *sheet, size_t room)
{
    measure_names(sheet, room);
    leave_out(sheet, SPARE, COMFORTABLE_WIDTH, room);
    leave_out(sheet, MINOR, TIGHT_WIDTH, room);
    leave_out(sheet, USEFUL, TIGHT_WIDTH, room);
    leave_out(sheet, MAJOR, CRAMPED_WIDTH, room);
    leave_out(sheet, SPARE | IF_NEEDED, NARROWEST_WIDTH, room);
    size_t limit = NO_LIMIT;
    while (limit > NARROWEST_WIDTH && total_width(sheet, limit) > room) {
        limit--;
    }
    size_t left = total_width(sheet, limit) < room ? room - total_width(sheet, limit) : 0;
    FOR_EACH(column_t, column, &sheet->columns) {
        column->width = column == sheet->groups ? room : width_within(column, limit);
        if (may_run_on(column) && room != SIZE_MAX) {
            size_t lacks = column->widest - column->width;
            size_t more = lacks < left ? lacks : left;
            column->width += more;
            left -= more;
        }
    }
}

static void cut_columns(sheet_t *sheet, bool names_run_on)
{
    size_t *widths = ARENA_ARRAY(&sheet->arena, size_t, sheet->rows);
    FOR_EACH(column_t, column, &sheet->columns) {
        column->shown = column->texts;
        if ((column->hidden && column != sheet->groups) || column->widest <= column->width) {
            continue;
        }
        for (size_t row = 0; row < sheet->rows; row++) {
            widths[row] = names_run_on && may_run_on(column)
                              ? column->width + room_after(sheet, column, row, 0)
                              : column->width;
        }
        column->shown =
            cut_texts(column->texts, widths, sheet->rows, kind_of_texts(column), &sheet->arena);
    }
}

void sheet_fit(sheet_t *sheet, size_t room, freedom_t freedom)
{
    keep_needed_columns(sheet);
    if (sheet->rows > 0 && total_width(sheet, NO_LIMIT) > (room < WIDE_TABLE ? room : WIDE_TABLE)) {
        narrow_without_loss(sheet, room, freedom);
    }
    /* It ends, because each turn but the last widens the column of numbers. */
    do {
        share_out_room(sheet, room);
        cut_columns(sheet, room != SIZE_MAX);
    } while (number_alike_rows(sheet));
}
