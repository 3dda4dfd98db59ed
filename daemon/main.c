#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "daemon/config/address_space.h"
#include "daemon/config/log.h"
#include "daemon/maintenance/maintenance.h"
#include "daemon/server/server.h"
#include "proto/base/system.h"

enum { EXIT_USAGE = 2, FLAGS_MAX = 32, SETTINGS_FILE_MAX_SIZE = 1 << 20 };

typedef enum { DO_SERVE, DO_CHECK, DO_VERIFY, DO_BACKUP, DO_REPAIR, DO_HELP, DO_VERSION } action_t;

typedef struct {
    action_t action;
    bool is_system;
    const char *file;
    const char *backup;
    const char *values[FLAGS_MAX]; /* of the settings, in their order */
} flags_t;

static void print_help(void)
{
    puts("usage: trackd (--dir DIR | --system | --config FILE) [OPTIONS]\n\n"
         "Collects what libtrack.so records, and answers trackctl. It runs in the foreground. You\n"
         "rarely start it yourself: systemd does, or else trackctl starts a private one.\n\n"
         "options:\n"
         "  --system                serve all users at " SYSTEM_SOCKET ", from /var/lib/trackd\n"
         "  --config FILE           default: " SYSTEM_SETTINGS
         " with --system, else DIR/trackd.conf\n"
         "  --check                 read the settings, print the limits and exit\n"
         "  --verify                what trackctl check runs: verify the store, and exit\n"
         "  --backup PATH           what trackctl backup runs: copy the store, and exit\n"
         "  --repair                what trackctl repair runs: keep what is whole, and exit\n"
         "  --help, --version\n\n"
         "settings, which the file takes as KEY = VALUE:");
    settings_print_help(stdout);
    puts("\nexample:\n"
         "  trackd --dir /scratch/track --max-size 50G &\n"
         "  TRACK_DIR=/scratch/track trackctl run -- python bench.py");
}

static action_t action_of(int id)
{
    switch (id) {
    case 'c':
        return DO_CHECK;
    case 'v':
        return DO_VERIFY;
    case 'b':
        return DO_BACKUP;
    case 'r':
        return DO_REPAIR;
    case 'h':
        return DO_HELP;
    default:
        return DO_VERSION;
    }
}

static bool parse_flags(int argc, char **argv, flags_t *flags, failure_t *failure)
{
    struct option known[FLAGS_MAX] = {
        {"system", no_argument, NULL, 's'},       {"config", required_argument, NULL, 'f'},
        {"check", no_argument, NULL, 'c'},        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},      {"verify", no_argument, NULL, 'v'},
        {"backup", required_argument, NULL, 'b'}, {"repair", no_argument, NULL, 'r'},
    };
    enum { OWN_FLAGS = 8 };
    for (int i = 0; settings_key((size_t)i); i++) {
        known[OWN_FLAGS + i] = (struct option){settings_key((size_t)i), required_argument, NULL, i};
    }
    for (int id; (id = getopt_long(argc, argv, ":h", known, NULL)) != -1;) {
        if (id < FLAGS_MAX) {
            flags->values[id] = optarg;
        } else if (id == 's') {
            flags->is_system = true;
        } else if (id == 'f') {
            flags->file = optarg;
        } else if (id == ':' || id == '?') {
            return FAIL_USAGE(failure, "%s %s; see trackd --help", argv[optind - 1],
                              id == ':' ? "needs a value" : "is not an option");
        } else {
            flags->action = action_of(id);
            flags->backup = optarg;
        }
    }
    return optind == argc ||
           FAIL_USAGE(failure, "'%s' is not an option; see trackd --help", argv[optind]);
}

static bool apply_flags(const flags_t *flags, settings_t *settings, failure_t *failure)
{
    for (size_t i = 0; settings_key(i); i++) {
        if (flags->values[i] &&
            !settings_set_flag(settings, settings_key(i), flags->values[i], failure)) {
            return false;
        }
    }
    return true;
}

static bool apply_file(const flags_t *flags, settings_t *settings, arena_t *arena,
                       failure_t *failure)
{
    const char *path = flags->is_system ? SYSTEM_SETTINGS : NULL;
    if (flags->file || (!path && settings->directory)) {
        path =
            flags->file ? flags->file : arena_printf(arena, "%s/trackd.conf", settings->directory);
    }
    buffer_t contents = {0};
    bool applied = true;
    if (path && buffer_read_file(&contents, path, SETTINGS_FILE_MAX_SIZE)) {
        applied = settings_parse_file(settings, path, &contents, arena, failure);
    } else if (path && (flags->file || (errno != ENOENT && errno != ENOTDIR))) {
        applied = FAIL(failure, "cannot read %.800s: %s; check the path and its permissions", path,
                       strerror(errno));
    }
    buffer_free(&contents);
    return applied;
}

/* The flags say where the file is, and then win over it. */
static bool read_settings(const flags_t *flags, settings_t *settings, arena_t *arena,
                          failure_t *failure)
{
    *settings = settings_by_default(flags->is_system);
    return apply_flags(flags, settings, failure) && apply_file(flags, settings, arena, failure) &&
           apply_flags(flags, settings, failure) &&
           (settings->directory ||
            FAIL_USAGE(failure, "no directory was given; use trackd --dir DIR, or --system"));
}

static void prepare_process(void)
{
    umask(077);
    /* Both come back as errors from the call that caused them. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    struct rlimit descriptors;
    if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0) {
        descriptors.rlim_cur = descriptors.rlim_max;
        setrlimit(RLIMIT_NOFILE, &descriptors);
    }
}

static bool serve(settings_t *settings, failure_t *failure)
{
    prepare_process();
    endpoint_t endpoint;
    users_t users;
    if (!users_init(&users, settings, failure) || !endpoint_claim(&endpoint, settings, failure)) {
        return false;
    }
    if (on_network_file_system(endpoint.directory)) {
        log_line(LOG_WARNING,
                 "%s may be on a network file system, where the store is safe only if no other "
                 "host opens it",
                 endpoint.directory);
    }
    store_options_t options = {.log = log_line};
    if (!address_space_plan(settings, store_peek_used_bytes(endpoint.directory), &options.map_size,
                            failure)) {
        return false;
    }
    store_t *store = store_open_with(endpoint.directory, &options, failure);
    return store && server_run(&endpoint, store, &users, settings, failure);
}

static bool maintain(const flags_t *flags, const char *directory, failure_t *failure)
{
    prepare_process();
    return flags->action == DO_VERIFY   ? maintenance_check(directory, failure)
           : flags->action == DO_BACKUP ? maintenance_back_up(directory, flags->backup, failure)
                                        : maintenance_repair(directory, failure);
}

static bool act(const flags_t *flags, arena_t *arena, failure_t *failure)
{
    settings_t settings;
    if (flags->action == DO_HELP) {
        print_help();
    } else if (flags->action == DO_VERSION) {
        puts("trackd " TRACKD_VERSION);
    } else if (!read_settings(flags, &settings, arena, failure)) {
        return false;
    } else if (flags->action == DO_SERVE) {
        return serve(&settings, failure);
    } else if (flags->action != DO_CHECK) {
        if (!maintain(flags, settings.directory, failure)) {
            return false;
        }
    } else {
        printf("dir = %s\nsocket-mode = %04llo\nmax-size = %llu\nmax-age = %llus\nmax-connections "
               "= %llu\nmax-rows = %llu\n",
               settings.directory, (unsigned long long)settings.socket_mode,
               (unsigned long long)settings.max_size, (unsigned long long)settings.max_age_s,
               (unsigned long long)settings.max_connections, (unsigned long long)settings.max_rows);
        printf("max-query-memory = %llu\n", (unsigned long long)settings.max_query_memory);
        if (settings.metrics) {
            printf("metrics = %s\n", settings.metrics);
        }
    }
    return fflush(stdout) == 0 || FAIL(failure, "cannot write to stdout");
}

int main(int argc, char **argv)
{
    flags_t flags = {0};
    failure_t failure;
    arena_t arena;
    arena_init(&arena);
    bool done = parse_flags(argc, argv, &flags, &failure) && act(&flags, &arena, &failure);
    arena_free(&arena);
    if (done) {
        return EXIT_SUCCESS;
    }
    log_line(LOG_ERR, "%s", failure.text);
    return failure.wrong_usage ? EXIT_USAGE : EXIT_FAILURE;
}
