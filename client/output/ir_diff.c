#include "client/output/ir_diff.h"

#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/output/ir_values.h"
#include "proto/base/system.h"
#include "proto/base/text.h"

/* Each round can put right one more line of a chain that the first matched with its like. */
enum { ROUNDS_MAX = 5 };

/* An IR without its locations. */
typedef struct {
    buffer_t lines;  /* each ends with a NUL */
    buffer_t starts; /* size_t */
    ir_values_t values;
    size_t *numbers; /* of each line: equal to its match's in the other IR, or 0 without one */
} ir_t;

static bool is_only_location(const char *line)
{
    static const char *const STARTS[] = {"#loc",    "#di_",      ".loc", ".file",
                                         "$L__tmp", "$L__func_", "#dbg_"};
    line += strspn(line, " \t");
    for (size_t i = 0; i < COUNT_OF(STARTS); i++) {
        if (text_starts_with(line, STARTS[i])) {
            return true;
        }
    }
    const char *metadata = line[0] == '!' ? strpbrk(line + 1, "!\n") : NULL;
    return !*line || *line == '\n' || text_starts_with(line, "//") ||
           (metadata && text_starts_with(metadata, "!DI"));
}

/* Past a location that begins at `at`; else `at`. */
static const char *skip_location(const char *at, const char *end)
{
    if (text_starts_with(at, ", !dbg !") || text_starts_with(at, " !dbg !")) {
        at = strchr(at, 'g') + strlen("g !");
        return at + strspn(at, "0123456789");
    }
    if (text_starts_with(at, " // ") ||
        text_starts_with(at, "\t// ")) { /* in PTX, a comment names the source's line */
        return end;
    }
    if (!text_starts_with(at, " loc(")) {
        return at;
    }
    bool is_quoted = false;
    at += strlen(" loc(");
    for (int depth = 1; at < end && depth > 0; at++) {
        is_quoted ^= *at == '"' && at[-1] != '\\';
        depth += is_quoted ? 0 : (*at == '(') - (*at == ')');
    }
    return at;
}

static ir_t read_ir(const char *text, arena_t *arena)
{
    bool is_ptx = strstr(text, "\n.target sm_") != NULL;
    ir_t ir = {.values = {.is_ptx = is_ptx, .arena = arena}};
    for (const char *line = text, *end; *line; line = end + (*end != 0)) {
        end = strchrnul(line, '\n');
        if (is_ptx && text_starts_with(line + strspn(line, " \t"), ".section") &&
            strstr(line, ".debug_")) {
            break;
        }
        if (is_only_location(line)) {
            continue;
        }
        size_t start = ir.lines.length;
        for (const char *at = line; at < end;) {
            const char *next = skip_location(at, end);
            buffer_append(&ir.lines, at, next == at);
            at = next + (next == at);
        }
        buffer_append(&ir.lines, "", 1);
        BUFFER_PUSH(&ir.starts, size_t, start);
        require_memory(!ir.lines.failed && !ir.starts.failed);
        ir_values_add_line(&ir.values, (const char *)ir.lines.data + start);
    }
    return ir;
}

/* On the lines without their names. */
static bool run_diff(const ir_t irs[2], buffer_t *hunks, failure_t *failure)
{
    int files[3];
    char paths[3][32];
    bool ready = true;
    for (int i = 0; i < 3; i++) {
        files[i] = memfd_create("ir", 0);
        snprintf(paths[i], sizeof paths[i], "/dev/fd/%d", files[i]);
        buffer_t text = {0};
        if (i < 2) {
            ir_values_append_text(&irs[i].values, irs[i].numbers, &text);
        }
        ready = ready && files[i] >= 0 && write_all(files[i], text.data, text.length);
        buffer_free(&text);
    }
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, files[2], STDOUT_FILENO);
    pid_t child = 0;
    int status = 0;
    int error =
        ready
            ? posix_spawnp(&child, "diff", &actions, NULL,
                           (char *[]){"diff", "-a", "-b", "-U2", paths[0], paths[1], NULL}, environ)
            : errno;
    bool done = error == 0 && waitpid(child, &status, 0) == child && WIFEXITED(status) &&
                WEXITSTATUS(status) <= 1 && buffer_read_file(hunks, paths[2], SIZE_MAX);
    posix_spawn_file_actions_destroy(&actions);
    for (int i = 0; i < 3; i++) {
        close(files[i]);
    }
    return done || FAIL(failure, "cannot run diff: %s; install diffutils",
                        error ? strerror(error) : "it failed");
}

static void match_all(ir_t *ir)
{
    if (!ir->numbers) {
        ir->numbers = ARENA_ARRAY(ir->values.arena, size_t, ir->values.lines + 1);
    }
    for (size_t line = 0; line < ir->values.lines; line++) {
        ir->numbers[line] = 1;
    }
}

static void number_matches(ir_t *ir)
{
    for (size_t line = 0, matches = 0; line < ir->values.lines; line++) {
        ir->numbers[line] = ir->numbers[line] ? ++matches : 0;
    }
}

/* Gives each line of the hunks its names back, and numbers the lines that did not change. */
static void read_hunks(ir_t irs[2], const char *hunks, buffer_t *out)
{
    match_all(&irs[0]);
    match_all(&irs[1]);
    size_t next[2] = {0};
    bool in_hunk = false;
    for (const char *line = hunks, *end; *line; line = end + (*end != 0)) {
        end = strchrnul(line, '\n');
        if (text_starts_with(line, "@@ -") && strchr(line, '+')) {
            next[0] = strtoul(line + strlen("@@ -"), NULL, 10) - 1;
            next[1] = strtoul(strchr(line, '+') + 1, NULL, 10) - 1;
            buffer_printf(out, "%.*s\n", (int)(end - line), line);
            in_hunk = true;
        } else if (in_hunk && strchr(" -+", *line)) {
            const ir_t *ir = &irs[*line != '-'];
            size_t index = next[*line != '-'];
            if (index < BUFFER_COUNT(&ir->starts, size_t)) {
                buffer_printf(out, "%c%s\n", *line,
                              ir->lines.data + BUFFER_ITEMS(&ir->starts, size_t)[index]);
                ir->numbers[index] = *line == ' ';
            }
            next[0] += *line != '+';
            next[1] += *line != '-';
        }
    }
    number_matches(&irs[0]);
    number_matches(&irs[1]);
}

/* The first round matches lines whatever their operands. In the next, an operand is the line that
 * defines it, so that renumbering changes nothing, and a changed line does not change its users. */
bool ir_diff(const char *a, const char *b, buffer_t *out, failure_t *failure)
{
    arena_t arena;
    arena_init(&arena);
    ir_t irs[] = {read_ir(a, &arena), read_ir(b, &arena)};
    buffer_t shown = {0};
    bool done = true;
    bool is_settled = false;
    for (int round = 0; round < ROUNDS_MAX && done && !is_settled; round++) {
        buffer_t hunks = {0};
        buffer_t named = {0};
        done = run_diff(irs, &hunks, failure);
        read_hunks(irs, buffer_text(&hunks), &named);
        is_settled = round > 0 &&
                     (named.length == 0 || strcmp(buffer_text(&named), buffer_text(&shown)) == 0);
        /* Changed lines that use each other can hide each other's change. */
        buffer_free(is_settled ? &named : &shown);
        shown = is_settled ? shown : named;
        buffer_free(&hunks);
    }
    buffer_append(out, shown.data, shown.length);
    buffer_free(&shown);
    for (ir_t *ir = irs; ir < irs + 2; ir++) {
        buffer_free(&ir->lines);
        buffer_free(&ir->starts);
        ir_values_free(&ir->values);
    }
    arena_free(&arena);
    return done;
}
