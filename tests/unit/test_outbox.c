/* The test is the daemon, on a socket of its own, and holds the clock. */
#include <ftw.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "proto/base/system.h"
#include "proto/env/spool.h"
#include "shim/host/settings.h"
#include "shim/record/pending.h"
#include "shim/send/outbox.h"
#include "tests/unit/unit.h"

settings_t settings;

static struct {
    char directory[sizeof "/tmp/trackd-unit-XXXXXX"];
    char socket[PATH_MAX];
    char spool[PATH_MAX];
    process_identity_t process;
    int listener;
    int peer;
    uint64_t clock_ahead_ns;
} world;

uint64_t __real_monotonic_ns(void);

uint64_t __wrap_monotonic_ns(void)
{
    return __real_monotonic_ns() + world.clock_ahead_ns;
}

static int set_up(void **unused)
{
    (void)unused;
    memcpy(world.directory, "/tmp/trackd-unit-XXXXXX", sizeof world.directory);
    snprintf(world.socket, sizeof world.socket, "%s/socket", mkdtemp(world.directory));
    snprintf(world.spool, sizeof world.spool, "%s/spool", world.directory);
    settings.location = (location_hints_t){world.socket, world.directory};
    settings.spool_size = 256 << 20;
    process_identity_init(&world.process, "session", clock_anchor_now());
    outbox_start(&world.process.message);
    struct sockaddr_un address;
    socket_address(world.socket, &address, &(failure_t){0});
    world.listener = socket(AF_UNIX, SOCK_STREAM, 0);
    world.peer = -1;
    return bind(world.listener, (struct sockaddr *)&address, sizeof address) ||
           listen(world.listener, 4);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static int tear_down(void **unused)
{
    (void)unused;
    outbox_reset_in_child();
    close(world.listener);
    close(world.peer);
    return nftw(world.directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static void connect_anew(void)
{
    world.clock_ahead_ns += 100 * NS_PER_MS; /* past the back-off */
    assert_true(outbox_connect());
    world.peer = accept(world.listener, NULL, NULL);
}

static void add_batch(size_t padding)
{
    Track__Batch batch = TRACK__BATCH__INIT;
    batch.reports_to = memset(calloc(1, padding + 1), 'x', padding);
    buffer_t packed = {0};
    buffer_append_message(&packed, &batch.base);
    outbox_add(&packed, 1, 7);
    buffer_free(&packed);
    free(batch.reports_to);
}

/* A letter for each frame: h for a hello, r for a request, and a batch's number. */
static const char *describe(const buffer_t *bytes, size_t at)
{
    static char text[64];
    size_t length = 0;
    for (size_t size; frame_measure(bytes->data + at, bytes->length - at, &size) == FRAME_COMPLETE;
         at += size) {
        Track__Frame *frame = frame_unpack(bytes->data + at, size);
        text[length++] =
            (char)(frame->body_case == TRACK__FRAME__BODY_BATCH   ? '0' + frame->batch->number
                   : frame->body_case == TRACK__FRAME__BODY_HELLO ? 'h'
                                                                  : 'r');
        frame_free(frame);
    }
    text[length] = 0;
    return text;
}

static const char *received(void)
{
    static uint8_t bytes[1 << 16];
    ssize_t got = recv(world.peer, bytes, sizeof bytes, MSG_DONTWAIT);
    return describe(&(buffer_t){.data = bytes, .length = got > 0 ? (size_t)got : 0}, 0);
}

static const char *spooled(void)
{
    char pattern[PATH_MAX + 2];
    snprintf(pattern, sizeof pattern, "%s/*", world.spool);
    glob_t found;
    if (glob(pattern, 0, NULL, &found) != 0) {
        return "";
    }
    buffer_t file = {0};
    assert_true(buffer_read_file(&file, found.gl_pathv[0], SIZE_MAX));
    const char *text = describe(&file, strlen(SPOOL_MAGIC));
    buffer_free(&file);
    globfree(&found);
    return text;
}

static void reply(buffer_t *frames)
{
    assert_true(write_all(world.peer, frames->data, frames->length));
    buffer_free(frames);
}

static void acknowledge(uint64_t number)
{
    Track__Ack ack = TRACK__ACK__INIT;
    ack.batch = number;
    Track__Frame frame = TRACK__FRAME__INIT;
    frame.body_case = TRACK__FRAME__BODY_ACK;
    frame.ack = &ack;
    buffer_t frames = {0};
    frame_append(&frames, &frame);
    reply(&frames);
}

static void a_batch_is_sent_at_once_and_forgotten_when_acknowledged(void **state)
{
    (void)state;
    connect_anew();
    add_batch(1);
    add_batch(1);
    outbox_deliver(DELIVER_SOON);
    assert_string_equal(received(), "h12");
    acknowledge(2);
    outbox_deliver(DELIVER_DURABLY);
    assert_string_equal(spooled(), "");
    assert_int_equal(outbox_take_repeat(), REPEAT_NOTHING);
}

static void what_a_lost_daemon_did_not_acknowledge_is_spooled(void **state)
{
    (void)state;
    connect_anew();
    add_batch(1);
    add_batch(1);
    outbox_deliver(DELIVER_SOON);
    received();
    acknowledge(1);
    outbox_deliver(DELIVER_SOON);
    close(world.peer);
    outbox_deliver(DELIVER_SOON);
    assert_string_equal(spooled(), "h2");
    connect_anew();
    assert_int_equal(outbox_take_repeat(), 0);
    assert_int_equal(outbox_take_repeat(), REPEAT_NOTHING);
}

static void a_batch_that_waits_too_long_is_spooled(void **state)
{
    (void)state;
    connect_anew();
    add_batch(1);
    world.clock_ahead_ns += NS_PER_S;
    outbox_deliver(DELIVER_SOON);
    assert_string_equal(received(), "h1");
    assert_string_equal(spooled(), "h1");
}

static void with_no_daemon_and_no_spool_it_holds_2_mib_and_counts_the_rest(void **state)
{
    (void)state;
    assert_int_equal(fclose(fopen(world.spool, "w")), 0);
    for (int i = 1; i <= 3; i++) {
        add_batch(800 << 10);
        outbox_deliver(DELIVER_SOON);
        assert_int_equal(outbox_take_repeat(), i == 3 ? 7 : REPEAT_NOTHING);
    }
    buffer_t packed = {0};
    problems_take_locked(&packed);
    Track__Batch *batch = track__batch__unpack(NULL, packed.length, packed.data);
    assert_string_equal(batch->problems[0]->kind, "events_dropped");
    assert_int_equal(batch->problems[0]->count, 3);
    track__batch__free_unpacked(batch, NULL);
    buffer_free(&packed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_batch_is_sent_at_once_and_forgotten_when_acknowledged,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(what_a_lost_daemon_did_not_acknowledge_is_spooled, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_batch_that_waits_too_long_is_spooled, set_up, tear_down),
        cmocka_unit_test_setup_teardown(
            with_no_daemon_and_no_spool_it_holds_2_mib_and_counts_the_rest, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
