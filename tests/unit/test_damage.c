/* Every page of a store is damaged in every way, and nothing may be read wrongly or lost unsaid. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/maintenance/maintenance.h"
#include "daemon/store/file/walk.h"
#include "daemon/store/keys.h"
#include "daemon/store/removal.h"
#include "proto/base/system.h"
#include "tests/unit/unit.h"

enum { SESSIONS = 6, PAGES_MAX = 1024, VALUE_MAX = 40000, HISTORY = 4 };
enum { ALL_SESSIONS = (1 << (SESSIONS + 1)) - 2, REMOVED = 3 };

typedef enum { ZEROED, NOISE, ONE_BIT, HEADER_BIT, STALE, MISPLACED, CUT, HARMS } harm_t;
typedef enum { STOPPED, STOPPED_WITHOUT_SUMS, RUNNING, MOMENTS } moment_t;

static struct {
    char directory[64];
    store_paths_t paths;
    char report[PATH_MAX];
    char kept[PATH_MAX];
    char trial[64]; /* the one under way */
    buffer_t file;
    buffer_t sums;
    buffer_t earlier[HISTORY]; /* the file before each of its last commits */
    size_t page_size;
    uint64_t contents[SESSIONS + 1];
    unsigned sessions_on[PAGES_MAX]; /* a bit for each session that has records there */
    bool is_used[PAGES_MAX];
    bool is_branch[PAGES_MAX];
} the;

static failure_t failure;

static void empty_directory(void)
{
    const char *files[] = {the.paths.file,   the.paths.lock, the.paths.sums,
                           the.paths.damage, the.kept,       the.report};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        unlink(files[i]);
    }
}

/* In memory if possible: there are thousands of syncs. */
static int set_up(void **state)
{
    (void)state;
    memset(&the, 0, sizeof the);
    snprintf(the.directory, sizeof the.directory, "%s/trackd-unit-XXXXXX",
             access("/dev/shm", W_OK) == 0 ? "/dev/shm" : "/tmp");
    assert_non_null(mkdtemp(the.directory));
    snprintf(the.report, PATH_MAX, "%s/report", the.directory);
    snprintf(the.kept, PATH_MAX, "%s/store.mdb.damaged-1", the.directory);
    return !store_paths_init(&the.paths, the.directory, &failure);
}

static int tear_down(void **state)
{
    (void)state;
    if (the.trial[0]) {
        print_error("the failure was at %s\n", the.trial);
    }
    empty_directory();
    buffer_free(&the.file);
    buffer_free(&the.sums);
    for (size_t i = 0; i < HISTORY; i++) {
        buffer_free(&the.earlier[i]);
    }
    return rmdir(the.directory);
}

static void read_file(buffer_t *contents, const char *path)
{
    buffer_clear(contents);
    assert_true(buffer_read_file(contents, path, SIZE_MAX));
}

static void write_at(const char *path, const void *bytes, size_t size, size_t at)
{
    int fd = open(path, O_WRONLY | O_CREAT, 0600);
    assert_int_equal(pwrite(fd, bytes, size, (off_t)at), size);
    close(fd);
}

static store_t *open_store(void)
{
    store_t *store =
        store_open_with(the.directory, &(store_options_t){.map_size = 1 << 28}, &failure);
    if (store) {
        store_finish(store_begin(store, false), &failure); /* waits for the opening */
    }
    return store;
}

static void put_noise(transaction_t *transaction, fact_key_t key, size_t size)
{
    static uint64_t words[VALUE_MAX / sizeof(uint64_t) + 1];
    for (size_t i = 0; i <= size / sizeof *words; i++) {
        words[i] = test_random();
    }
    store_put_bytes(transaction, key, (ProtobufCBinaryData){size, (uint8_t *)words});
}

static void write_session(store_t *store, uint64_t number, size_t rows, bool is_removed)
{
    char id[16];
    snprintf(id, sizeof id, "run-%d", (int)number);
    Track__StoredSession session = TRACK__STORED_SESSION__INIT;
    session.id = id;
    session.updated_unix_ns = test_random();
    transaction_t *transaction = store_begin(store, true);
    store_put(transaction, session_key(number), &session.base);
    for (size_t row = 0; row < rows; row++) {
        put_noise(transaction, (fact_key_t){number, FACT_ROW, 1, row}, 90);
    }
    if (rows > 3) {
        put_noise(transaction, (fact_key_t){number, FACT_TIMELINE_CHUNK, 1, 0}, number * 1500);
    }
    if (is_removed) {
        removal_begin(transaction, number, &session);
    }
    assert_true(store_finish(transaction, &failure) && removal_sweep(store, &failure));
}

static uint64_t mix(uint64_t hash, uint64_t number, ProtobufCBinaryData value)
{
    hash = hash * 31 + number;
    for (size_t i = 0; i < value.len; i++) {
        hash = hash * 1099511628211 + value.data[i];
    }
    return hash;
}

/* `*contents` is 0 if it is not there. A writing transaction reads by other code. */
static bool read_session(store_t *store, bool writing, uint64_t number, uint64_t *contents)
{
    transaction_t *transaction = store_begin(store, writing);
    ProtobufCBinaryData value;
    *contents = store_get(transaction, session_key(number), &value) ? mix(1, 0, value) : 0;
    for (scan_t scan = scan_session(number); store_next(transaction, &scan);) {
        *contents = mix(*contents, scan.key.number, scan.value);
    }
    return store_finish(transaction, &failure);
}

static walk_step_t note_page(tree_walk_t *walk, uint64_t number)
{
    page_t page;
    the.is_used[number] = true;
    the.is_branch[number] = page_open(walk->pages, number, &page) && !page.is_leaf;
    return WALK_ON;
}

static bool note_record(tree_walk_t *walk, const page_t *leaf, const node_t *node)
{
    unsigned bit = 1U << unpack_key(node->key).session;
    uint64_t count = 0;
    the.sessions_on[leaf->number] |= bit;
    assert_true(node->child == 0 || overflow_open(walk->pages, node, &count));
    for (uint64_t i = 0; i < count; i++) {
        the.sessions_on[node->child + i] |= bit;
    }
    return true;
}

static void make_store(size_t rows)
{
    store_t *store = open_store();
    for (uint64_t number = 1; number <= SESSIONS; number++) {
        write_session(store, number, rows, number == REMOVED);
    }
    for (size_t i = 0; i < 3 * HISTORY; i++) {
        read_file(&the.earlier[i % HISTORY], the.paths.file);
        write_session(store, SESSIONS, 3, false); /* so pages are used again for the same keys */
    }
    for (uint64_t number = 1; number <= SESSIONS; number++) {
        assert_true(read_session(store, false, number, &the.contents[number]));
        assert_int_equal(the.contents[number] == 0, number == REMOVED);
    }
    store_close(store);
    read_file(&the.file, the.paths.file);
    read_file(&the.sums, the.paths.sums);
    image_t image;
    pages_t pages;
    assert_true(image_open(&image, the.paths.file, false, &failure));
    pages_init(&pages, image.map, image.size, image.heads.versions, NULL);
    the.page_size = pages.page_size;
    assert_in_range(pages.count, 8, PAGES_MAX);
    assert_true(walk_records(&(tree_walk_t){&pages, NULL, note_page, note_record}));
    assert_true(walk_free_lists(&(tree_walk_t){&pages, NULL, note_page}));
    image_close(&image);
}

/* Returns whether the file has changed. */
static bool do_harm(size_t page, harm_t harm)
{
    size_t size = the.page_size;
    size_t at = page * size;
    if (harm == CUT) {
        return truncate(the.paths.file, (off_t)(at + (page % 2 ? test_random() % size : 0))) == 0;
    }
    static uint8_t bytes[1 << 15];
    const uint8_t *original = the.file.data + at;
    memcpy(bytes, original, size);
    for (size_t i = 0; i < size && harm <= NOISE; i++) {
        bytes[i] = harm == NOISE ? (uint8_t)test_random() : 0;
    }
    if (harm == ONE_BIT || harm == HEADER_BIT) {
        bytes[test_random() % (harm == ONE_BIT ? size
                               : page < 2      ? 152
                                               : 24)] ^= 1 << test_random() % 8;
    }
    for (size_t i = 0; i < HISTORY && harm == STALE; i++) {
        if (at < the.earlier[i].length && memcmp(the.earlier[i].data + at, original, size) != 0) {
            memcpy(bytes, the.earlier[i].data + at, size);
        }
    }
    if (harm == MISPLACED) {
        memcpy(bytes, the.file.data + test_random() % (the.file.length / size) * size, size);
    }
    write_at(the.paths.file, bytes, size, at);
    return memcmp(bytes, original, size) != 0;
}

static void assert_names_repair(void)
{
    assert_non_null(strstr(failure.text, "trackctl repair"));
}

static void assert_right_or_refused(store_t *store, bool writing)
{
    for (uint64_t number = 1; number <= SESSIONS; number++) {
        uint64_t contents;
        if (read_session(store, writing, number, &contents)) {
            assert_int_equal(contents, the.contents[number]);
        } else {
            assert_names_repair();
            assert_int_equal(store_condition(store, &failure), STORE_DAMAGED);
        }
    }
}

/* What it prints goes to the report. */
static bool run(bool (*command)(const char *, failure_t *), buffer_t *report)
{
    fflush(stdout);
    int saved = dup(STDOUT_FILENO);
    int fd = open(the.report, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    dup2(fd, STDOUT_FILENO);
    bool done = command(the.directory, &failure);
    fflush(stdout);
    dup2(saved, STDOUT_FILENO);
    close(saved);
    close(fd);
    read_file(report, the.report);
    return done;
}

static void assert_file_is(const char *path, const buffer_t *expected)
{
    buffer_t now = {0};
    read_file(&now, path);
    assert_true(now.length == expected->length &&
                (now.length == 0 || memcmp(now.data, expected->data, now.length) == 0));
    buffer_free(&now);
}

static void assert_repaired(store_t *store, unsigned may_be_lost, bool may_be_unsure,
                            const char *report)
{
    bool is_unsure = strstr(report, "note: ");
    assert_true(may_be_unsure || !is_unsure);
    for (uint64_t number = 1; number <= SESSIONS; number++) {
        char line[32];
        uint64_t contents;
        snprintf(line, sizeof line, "lost: session run-%d", (int)number);
        assert_true(read_session(store, false, number, &contents));
        if (contents != the.contents[number]) {
            assert_true(may_be_lost >> number & 1);
            assert_true(is_unsure || (contents == 0 && strstr(report, line)));
        } else if (number != REMOVED) {
            assert_null(strstr(report, line));
        }
    }
    write_session(store, SESSIONS + 1, 1, false);
}

static void check_and_repair(store_t **store, size_t page, harm_t harm, moment_t moment)
{
    buffer_t damaged = {0};
    buffer_t report = {0};
    read_file(&damaged, the.paths.file);
    if (run(maintenance_check, &report)) {
        assert_true(harm != CUT && !the.is_used[page]);
        assert_right_or_refused(*store, false);
    } else {
        assert_names_repair();
        if (*store) {
            transaction_t *transaction = store_begin(*store, true);
            put_noise(transaction, (fact_key_t){SESSIONS + 1, FACT_ROW, 1, 1}, 10);
            assert_false(store_finish(transaction, &failure));
            assert_names_repair();
        }
        assert_true(run(maintenance_repair, &report));
        assert_file_is(the.kept, &damaged);
        unsigned may_be_lost = the.sessions_on[page];
        for (size_t later = page; harm == CUT && later < PAGES_MAX; later++) {
            may_be_lost |= the.sessions_on[later];
        }
        /* Then nothing tells the pages in use from the old ones. */
        bool is_guesswork = harm == CUT && (moment == STOPPED_WITHOUT_SUMS || page < 2);
        *store = *store ? *store : open_store();
        assert_repaired(*store, is_guesswork ? may_be_lost | 1 << REMOVED : may_be_lost,
                        harm == CUT || may_be_lost & 1, buffer_text(&report));
    }
    buffer_free(&damaged);
    buffer_free(&report);
}

static void try_damage(size_t page, harm_t harm, moment_t moment)
{
    empty_directory();
    write_at(the.paths.file, the.file.data, the.file.length, 0);
    if (moment != STOPPED_WITHOUT_SUMS) {
        write_at(the.paths.sums, the.sums.data, the.sums.length, 0);
    }
    store_t *store = moment == RUNNING ? open_store() : NULL;
    if (moment == RUNNING) {
        assert_right_or_refused(store, false); /* having been verified once must not be enough */
    }
    if (do_harm(page, harm)) {
        snprintf(the.trial, sizeof the.trial, "page %zu, harm %d, moment %d", page, harm, moment);
        store = store ? store : open_store();
        if (store) {
            assert_right_or_refused(store, (page + harm) % 2);
        } else {
            assert_names_repair(); /* the number of its format has grown */
        }
        check_and_repair(&store, page, harm, moment);
        the.trial[0] = 0;
    }
    store_close(store);
}

static void try_every_damage(bool only_branches)
{
    size_t tried = 0;
    for (size_t page = 0; page < the.file.length / the.page_size; page++) {
        for (int i = 0; i < HARMS * MOMENTS && (!only_branches || the.is_branch[page]); i++) {
            try_damage(page, i % HARMS, i / HARMS);
            tried++;
        }
    }
    assert_true(tried >= 3 * HARMS * MOMENTS);
}

static void damage_to_any_page_is_found_and_repair_keeps_what_is_whole(void **state)
{
    (void)state;
    make_store(60);
    try_every_damage(false);
}

static void a_damaged_branch_of_a_deep_tree_loses_nothing(void **state)
{
    (void)state;
    make_store(900);
    try_every_damage(true);
}

static void no_bit_of_a_meta_page_can_undo_a_commit(void **state)
{
    (void)state;
    make_store(10);
    enum { META_BITS = 152 * 8 };
    for (size_t bit = 0; bit < 2 * META_BITS; bit++) {
        size_t at = bit / META_BITS * the.page_size + bit % META_BITS / 8;
        the.file.data[at] ^= 1 << bit % 8;
        unlink(the.paths.damage);
        write_at(the.paths.file, the.file.data, the.file.length, 0);
        the.file.data[at] ^= 1 << bit % 8;
        store_t *store = open_store();
        assert_right_or_refused(store, false);
        store_close(store);
    }
}

/* LMDB itself copies, splits and merges pages here, so it is what meets the damage. */
static void writing_over_damage_never_hides_it(void **state)
{
    (void)state;
    make_store(60);
    buffer_t report = {0};
    size_t refused = 0;
    for (size_t i = 0; i < the.file.length / the.page_size * CUT; i++) {
        empty_directory();
        write_at(the.paths.file, the.file.data, the.file.length, 0);
        write_at(the.paths.sums, the.sums.data, the.sums.length, 0);
        store_t *store = open_store();
        bool is_harmed = do_harm(i / CUT, i % CUT) && the.is_used[i / CUT];
        transaction_t *transaction = store_begin(store, true);
        uint64_t number = 1 + test_random() % SESSIONS;
        for (size_t row = 0; row < 60; row++) {
            store_delete(transaction, (fact_key_t){number, FACT_ROW, 1, row});
        }
        put_noise(transaction, (fact_key_t){number, FACT_TIMELINE_CHUNK, 1, 0}, 5000);
        if (!store_finish(transaction, &failure)) {
            assert_names_repair();
            refused++;
        }
        store_close(store);
        assert_false(is_harmed && run(maintenance_check, &report));
    }
    assert_true(refused > 0);
    buffer_free(&report);
}

static void a_file_cut_under_a_transaction_fails_it(void **state)
{
    (void)state;
    make_store(60);
    for (int writing = 0; writing < 2; writing++) {
        write_at(the.paths.file, the.file.data, the.file.length, 0);
        store_t *store = open_store();
        transaction_t *transaction = store_begin(store, writing);
        ProtobufCBinaryData value;
        assert_true(store_get(transaction, (fact_key_t){1, FACT_ROW, 1, 0}, &value));
        assert_int_equal(truncate(the.paths.file, 0), 0);
        assert_false(store_get(transaction, (fact_key_t){1, FACT_ROW, 1, 1}, &value));
        assert_false(store_finish(transaction, &failure));
        assert_names_repair();
        store_close(store);
    }
}

enum { MODEL_KEYS = 3000 };

static fact_key_t model_key(size_t index)
{
    return (fact_key_t){1 + index / (MODEL_KEYS / 3), FACT_ROW, 1, index};
}

static void assert_holds(transaction_t *transaction, const size_t *sizes)
{
    size_t index = 0;
    for (scan_t scan = {.key.session = 1}; store_next(transaction, &scan); index++) {
        for (; index < scan.key.number; index++) {
            assert_int_equal(sizes[index], 0);
        }
        assert_int_equal(scan.value.len, sizes[index]);
    }
    for (; index < MODEL_KEYS; index++) {
        assert_int_equal(sizes[index], 0);
    }
}

static void change_at_random(transaction_t *transaction, size_t *sizes)
{
    size_t first = test_random() % MODEL_KEYS;
    bool removes = test_random() % 3 == 0;
    for (size_t i = first, end = first + test_random() % 900; i < end && i < MODEL_KEYS; i++) {
        sizes[i] = removes ? 0 : 1 + test_random() % (test_random() % 40 ? 400 : VALUE_MAX);
        if (removes) {
            store_delete(transaction, model_key(i));
        } else {
            put_noise(transaction, model_key(i), sizes[i]);
        }
    }
}

static void a_healthy_store_is_never_taken_for_damaged(void **state)
{
    (void)state;
    static size_t sizes[MODEL_KEYS];
    static size_t before[MODEL_KEYS];
    buffer_t report = {0};
    store_t *store = open_store();
    for (int round = 0; round < 150; round++) {
        memcpy(before, sizes, sizeof sizes);
        transaction_t *older = store_begin(store, false);
        transaction_t *transaction = store_begin(store, true);
        for (int i = 0; i <= round % 4; i++) {
            change_at_random(transaction, sizes);
        }
        assert_holds(transaction, sizes);
        if (round % 7 == 0) {
            store_abort(transaction);
            memcpy(sizes, before, sizeof sizes);
        } else {
            assert_true(store_finish(transaction, &failure));
        }
        assert_holds(older, before);
        store_scrub(older, SIZE_MAX);
        assert_true(store_finish(older, &failure));
        if (round % 10 == 0) {
            store_close(store);
            assert_true(run(maintenance_check, &report));
            store = open_store();
        }
    }
    store_close(store);
    buffer_free(&report);
}

static void a_reader_that_died_does_not_make_the_file_grow(void **state)
{
    (void)state;
    int go[2];
    assert_int_equal(pipe(go), 0);
    pid_t reader = fork();
    if (reader == 0) {
        static guest_t guest;
        close(go[1]);
        _exit(read(go[0], &(char){0}, 1) != 1 ||
              !guest_open(&guest, the.directory, false, &failure) || !guest.pin);
    }
    store_t *store = open_store();
    write_session(store, 1, 3, false);
    int status = -1;
    assert_true(write_all(go[1], "x", 1) && waitpid(reader, &status, 0) == reader && status == 0);
    for (int i = 0; i < 200; i++) {
        write_session(store, 1, 3, false);
    }
    assert_in_range(store_size_bytes(store), 1, 20 * (size_t)sysconf(_SC_PAGESIZE));
    store_close(store);
    close(go[0]);
    close(go[1]);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_file_cut_under_a_transaction_fails_it),
        TEST(a_healthy_store_is_never_taken_for_damaged),
        TEST(damage_to_any_page_is_found_and_repair_keeps_what_is_whole),
        TEST(a_damaged_branch_of_a_deep_tree_loses_nothing),
        TEST(no_bit_of_a_meta_page_can_undo_a_commit),
        TEST(writing_over_damage_never_hides_it),
        TEST(a_reader_that_died_does_not_make_the_file_grow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
