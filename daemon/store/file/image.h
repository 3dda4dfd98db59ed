/* A store's file, mapped for reading, and the files that lie beside it. */
#ifndef TRACK_DAEMON_STORE_FILE_IMAGE_H
#define TRACK_DAEMON_STORE_FILE_IMAGE_H

#include <limits.h>
#include <lmdb.h>

#include "daemon/store/file/heads.h"
#include "proto/base/failure.h"

#define STORE_FILE_NAME "store.mdb"

typedef struct {
    char directory[PATH_MAX];
    char file[PATH_MAX];
    char lock[PATH_MAX]; /* LMDB's */
    char sums[PATH_MAX];
    char damage[PATH_MAX]; /* says what damage was found; while it is there, nothing is written */
    char draft[PATH_MAX];  /* a new file, until it is complete */
} store_paths_t;

bool store_paths_init(store_paths_t *paths, const char *directory, failure_t *failure);

/* Both tell the daemon, now and at later starts. */
void damage_note_write(const store_paths_t *paths, const char *what);
bool damage_note_read(const store_paths_t *paths, failure_t *what);

/* The one message about damage. Returns false. */
bool fail_as_damaged(failure_t *failure, const char *path, const char *what);

/* `error` is errno's or LMDB's. Returns false. */
bool fail_with_error(failure_t *failure, const char *action, const char *path, int error);

typedef struct {
    int fd;             /* -1 once it is closed */
    const uint8_t *map; /* NULL for an empty file */
    size_t map_size;
    uint64_t size;
    heads_t heads;
    uint64_t format; /* the best guess, if it is damaged */
} image_t;

/* Succeeds for any file that can be read, however damaged. */
bool image_open(image_t *image, const char *path, bool for_sealing, failure_t *failure);
void image_unmap(image_t *image);
void image_close(image_t *image);

/* False if a later trackd wrote it. */
bool image_is_of_known_format(const image_t *image, const char *path, failure_t *failure);

/* Whether the seal says that it is of a known format after all. */
bool image_format_may_be_damaged(const image_t *image);

/* Returns LMDB's error. A failed assertion leaves a guarded step. */
int environment_open(MDB_env **environment, const char *path, size_t map_size, unsigned flags);

#endif
