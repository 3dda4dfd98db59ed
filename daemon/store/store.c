/* The store's condition: opening, ready, damaged, and open again once its file is replaced. */
#include "daemon/store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <syslog.h>
#include <unistd.h>

#include "daemon/store/shared.h"
#include "proto/base/system.h"

/* The first is well within what systemd and trackctl give a daemon to start, and the second within
 * what trackctl waits for an answer. */
static const uint64_t OPEN_PATIENCE_NS = 2 * NS_PER_S;
static const uint64_t BEGIN_PATIENCE_NS = 60 * NS_PER_S;
static const uint64_t RETRY_PAUSE_NS = 30 * NS_PER_S;

uint64_t progress_batches(const Track__StoredProgress *progress)
{
    uint64_t batches = 0;
    for (size_t at = 0; at + 1 < progress->n_batch_ranges; at += 2) {
        batches += progress->batch_ranges[at + 1] - progress->batch_ranges[at] + 1;
    }
    return batches;
}

/* The clock that waits go by, whatever a simulation makes of monotonic_ns. */
static uint64_t waiting_clock_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

static struct stat file_status(const store_t *store)
{
    struct stat status;
    return stat(store->paths.file, &status) == 0 ? status : (struct stat){0};
}

static void become_damaged_locked(store_t *store, const char *what)
{
    store->condition = STORE_DAMAGED;
    fail_as_damaged(&store->trouble, store->paths.file, what);
    /* A reader of the old file may meet its damage after a repair. */
    struct stat now = file_status(store);
    if (now.st_ino == store->seen.st_ino) {
        store->seen = now;
        damage_note_write(&store->paths, what);
    }
    store->has_damage_note = access(store->paths.damage, F_OK) == 0;
}

static void *open_in_background(void *argument)
{
    store_t *store = argument;
    pthread_mutex_lock(&store->lock);
    while (store->transactions > 0) {
        pthread_cond_wait(&store->changed, &store->lock);
    }
    pthread_mutex_unlock(&store->lock);
    close_file(&store->file);
    struct stat before = file_status(store);
    failure_t trouble = {0};
    store_condition_t condition = open_file(&store->file, &store->paths, store->directory,
                                            &store->options, &store->opening, &trouble);
    pthread_mutex_lock(&store->lock);
    store->condition = condition;
    store->trouble = trouble;
    if (fstat(store->file.image.fd, &store->seen) != 0) {
        store->seen = before;
    }
    if (condition == STORE_DAMAGED) {
        become_damaged_locked(store, trouble.text);
        /* A copy that was still being written over it is looked at again. */
        store->seen = before.st_ino == store->seen.st_ino ? before : store->seen;
    }
    pthread_cond_broadcast(&store->changed);
    pthread_mutex_unlock(&store->lock);
    return NULL;
}

static void begin_opening_locked(store_t *store)
{
    if (store->has_opener) {
        pthread_join(store->opener, NULL);
    }
    store->condition = STORE_OPENING;
    store->must_reopen = store->has_damage_note = false;
    store->opened_ns = waiting_clock_ns();
    store->opening.activity = "opened";
    store->opening.progress.percent = 0;
    int error = pthread_create(&store->opener, NULL, open_in_background, store);
    store->has_opener = !error;
    if (error) {
        store->condition = STORE_UNAVAILABLE;
        failure_set(&store->trouble, false, "cannot start a thread: %s; raise the limits of ulimit",
                    strerror(error));
    }
}

static void await_opening_locked(store_t *store, uint64_t patience_ns)
{
    uint64_t until_ns = store->opened_ns + patience_ns;
    struct timespec until = {(time_t)(until_ns / NS_PER_S), (long)(until_ns % NS_PER_S)};
    while (store->condition == STORE_OPENING &&
           pthread_cond_timedwait(&store->changed, &store->lock, &until) == 0) {
    }
}

/* Whether a repair, a restored backup or freed space may have changed matters. */
static bool should_reopen_locked(const store_t *store, const struct stat *now)
{
    const struct stat *seen = &store->seen;
    bool replaced = store->must_reopen || now->st_ino != seen->st_ino;
    if (replaced || store->condition == STORE_READY) {
        return replaced;
    }
    if (now->st_size != seen->st_size || now->st_mtim.tv_sec != seen->st_mtim.tv_sec ||
        now->st_mtim.tv_nsec != seen->st_mtim.tv_nsec) {
        return true;
    }
    return store->condition == STORE_DAMAGED
               ? store->has_damage_note && access(store->paths.damage, F_OK) != 0
               : waiting_clock_ns() > store->opened_ns + RETRY_PAUSE_NS;
}

static void look_at_file_locked(store_t *store)
{
    struct stat now = file_status(store);
    failure_t what;
    if (should_reopen_locked(store, &now)) {
        begin_opening_locked(store);
    } else if (store->condition != STORE_READY) {
        return;
    } else if ((uint64_t)now.st_size < store->file.seal.file_size) {
        become_damaged_locked(store, "its file has been cut short");
    } else if (damage_note_read(&store->paths, &what)) {
        become_damaged_locked(store, what.text);
    }
}

static void describe_locked(store_t *store, failure_t *why)
{
    if (store->condition != STORE_OPENING) {
        *why = store->trouble;
        return;
    }
    unsigned percent = store->opening.progress.percent;
    char done[sizeof " (4294967295% done)"] = "";
    if (percent > 0) {
        snprintf(done, sizeof done, " (%u%% done)", percent);
    }
    failure_set(why, false, "the store %s is being %s%s; try again later", store->paths.file,
                (const char *)store->opening.activity, done);
}

bool store_enter(store_t *store, bool writing, failure_t *failure)
{
    pthread_mutex_lock(&store->lock);
    if (store->condition != STORE_OPENING) {
        look_at_file_locked(store);
    }
    await_opening_locked(store, BEGIN_PATIENCE_NS);
    bool entered = store->condition == STORE_READY ||
                   (store->condition == STORE_DAMAGED && store->file.is_readable && !writing);
    if (entered) {
        store->transactions++;
    } else {
        describe_locked(store, failure);
    }
    pthread_mutex_unlock(&store->lock);
    return entered;
}

void store_leave(store_t *store)
{
    pthread_mutex_lock(&store->lock);
    store->transactions--;
    pthread_cond_broadcast(&store->changed);
    pthread_mutex_unlock(&store->lock);
}

seal_t store_seal(store_t *store)
{
    pthread_mutex_lock(&store->lock);
    seal_t seal = store->file.seal;
    pthread_mutex_unlock(&store->lock);
    return seal;
}

void store_publish(store_t *store, const seal_t *seal)
{
    pthread_mutex_lock(&store->lock);
    store->file.seal = *seal;
    pthread_mutex_unlock(&store->lock);
}

void store_report_damage(store_t *store, const char *what, failure_t *failure)
{
    pthread_mutex_lock(&store->lock);
    if (store->condition == STORE_READY) {
        become_damaged_locked(store, what);
    }
    pthread_mutex_unlock(&store->lock);
    fail_as_damaged(failure, store->paths.file, what);
}

void store_reopen_soon(store_t *store)
{
    pthread_mutex_lock(&store->lock);
    store->must_reopen = true;
    pthread_mutex_unlock(&store->lock);
}

void store_abandon_lmdb(store_t *store)
{
    pthread_mutex_lock(&store->lock);
    store->file.is_abandoned = true;
    unlink(store->paths.lock); /* its mutex for writers stays locked */
    pthread_mutex_unlock(&store->lock);
}

store_condition_t store_condition(store_t *store, failure_t *why)
{
    pthread_mutex_lock(&store->lock);
    store_condition_t condition = store->condition;
    if (condition != STORE_READY) {
        describe_locked(store, why);
    }
    pthread_mutex_unlock(&store->lock);
    return condition;
}

bool store_was_not_ready(const store_t *store, const failure_t *failure)
{
    static const char *const STATES[] = {"damaged", "being"};
    bool matches = false;
    for (size_t i = 0; i < COUNT_OF(STATES); i++) {
        failure_t start;
        failure_set(&start, false, "the store %s is %s", store->paths.file, STATES[i]);
        matches |= strncmp(failure->text, start.text, strlen(start.text)) == 0;
    }
    return matches;
}

store_t *store_open_with(const char *directory, const store_options_t *options, failure_t *failure)
{
    store_t *store = malloc(sizeof *store);
    require_memory(store);
    *store = (store_t){.options = *options,
                       .directory = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC),
                       .file.image.fd = -1,
                       .writer = PTHREAD_MUTEX_INITIALIZER,
                       .lock = PTHREAD_MUTEX_INITIALIZER};
    bool opened = (store->directory >= 0 || fail_with_error(failure, "open", directory, errno)) &&
                  store_paths_init(&store->paths, directory, failure);
    pthread_condattr_t clock;
    pthread_condattr_init(&clock);
    pthread_condattr_setclock(&clock, CLOCK_MONOTONIC);
    pthread_cond_init(&store->changed, &clock);
    pthread_condattr_destroy(&clock);
    if (opened) {
        pthread_mutex_lock(&store->lock);
        begin_opening_locked(store);
        await_opening_locked(store, OPEN_PATIENCE_NS);
        pthread_mutex_unlock(&store->lock);
    }
    if (!opened || store_condition(store, failure) == STORE_UNAVAILABLE) {
        store_close(store);
        return NULL;
    }
    return store;
}

store_t *store_open(const char *directory, failure_t *failure)
{
    return store_open_with(directory, &(store_options_t){0}, failure);
}

void store_close(store_t *store)
{
    if (!store) {
        return;
    }
    store->opening.progress.cancelled = true;
    if (store->has_opener) {
        pthread_join(store->opener, NULL);
    }
    close_file(&store->file);
    if (store->directory >= 0) {
        close(store->directory);
    }
    pthread_cond_destroy(&store->changed);
    free(store);
}

uint64_t store_size_bytes(store_t *store)
{
    return (uint64_t)file_status(store).st_size;
}

uint64_t store_peek_used_bytes(const char *directory)
{
    store_paths_t paths;
    int fd = store_paths_init(&paths, directory, &(failure_t){0})
                 ? open(paths.file, O_RDONLY | O_CLOEXEC)
                 : -1;
    if (fd < 0) {
        return 0;
    }
    heads_t heads = heads_read(fd);
    close(fd);
    return heads.fault ? 0 : tree_pages(&heads.versions[0].records) * heads.page_size;
}
