#include "daemon/store/file/guest.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/store/file/faults.h"

enum { TRIES = 100, MAP_SPARE_SIZE = 16 << 20 };

typedef struct {
    guest_t *guest;
    int error;
} pinning_t;

bool guest_act_as_owner(const guest_t *guest, bool as_owner)
{
    struct stat status;
    if (getuid() != 0) {
        return true;
    }
    return seteuid(0) == 0 &&
           (as_owner ? fstat(guest->directory, &status) == 0 && setegid(status.st_gid) == 0 &&
                           seteuid(status.st_uid) == 0
                     : setegid(getgid()) == 0);
}

static void pin(void *argument)
{
    pinning_t *pinning = argument;
    guest_t *guest = pinning->guest;
    pinning->error = environment_open(
        &guest->environment, guest->paths.file,
        guest->image.size / MAP_SPARE_SIZE * MAP_SPARE_SIZE + 2 * MAP_SPARE_SIZE, MDB_RDONLY);
    if (!pinning->error) {
        mdb_reader_check(guest->environment, NULL);
        pinning->error = mdb_txn_begin(guest->environment, NULL, MDB_RDONLY, &guest->pin);
    }
}

void guest_let_go(guest_t *guest)
{
    mdb_txn_abort(guest->pin);
    mdb_env_close(guest->environment);
    guest->pin = NULL;
    guest->environment = NULL;
    image_close(&guest->image);
}

/* A daemon of release 0.1 takes no flock, so it can commit in between. */
static bool open_pinned(guest_t *guest, failure_t *failure)
{
    const image_t *image = &guest->image;
    for (int tries = 1;; tries++) {
        pinning_t pinning = {.guest = guest};
        if (!image_open(&guest->image, guest->paths.file, false, failure)) {
            return false;
        }
        if (image->heads.fault ? tries > 1 : !faults_guard(pin, &pinning)) {
            return true;
        }
        if (pinning.error && pinning.error != MDB_MAP_RESIZED) {
            return fail_with_error(failure, "read", guest->paths.file, pinning.error);
        }
        /* If they differ for good, the meta pages are damaged, and the daemon writes no more. */
        if ((guest->pin && mdb_txn_id(guest->pin) == image->heads.versions[0].commit) ||
            tries == TRIES) {
            return true;
        }
        guest_let_go(guest);
    }
}

static bool fail_to_reach(const char *path, failure_t *failure)
{
    if (errno == ENOENT) {
        return FAIL(failure, "there is no store at %s; name its directory in TRACK_DIR", path);
    }
    return FAIL(failure, "cannot use %s: %s; %s", path, strerror(errno),
                errno == EACCES ? "do this as the store's owner, or with sudo"
                                : "it must be on a local file system with working locks");
}

bool guest_open(guest_t *guest, const char *directory, bool alone, failure_t *failure)
{
    *guest = (guest_t){.directory = -1, .image.fd = -1};
    if (!store_paths_init(&guest->paths, directory, failure)) {
        return false;
    }
    guest->directory = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (guest->directory < 0 || access(guest->paths.file, R_OK) != 0 ||
        !guest_act_as_owner(guest, true) || (flock(guest->directory, LOCK_EX) != 0 && alone)) {
        return fail_to_reach(guest->paths.file, failure);
    }
    if (alone) {
        return image_open(&guest->image, guest->paths.file, false, failure);
    }
    bool opened = open_pinned(guest, failure);
    flock(guest->directory, LOCK_UN);
    return opened;
}

void guest_close(guest_t *guest)
{
    guest_let_go(guest);
    guest_act_as_owner(guest, false);
    if (guest->directory >= 0) {
        close(guest->directory);
    }
}

bool guest_has_company(const guest_t *guest)
{
    int fd = open(guest->paths.lock, O_RDWR | O_CLOEXEC);
    struct flock first_byte = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_len = 1};
    bool is_held = fd >= 0 && fcntl(fd, F_GETLK, &first_byte) == 0 && first_byte.l_type != F_UNLCK;
    if (fd >= 0) {
        close(fd);
    }
    return is_held;
}
