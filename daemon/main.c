#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "daemon/log.h"
#include "daemon/server.h"
#include "proto/system.h"

enum { EXIT_USAGE = 2 };

static const char HELP[] =
    "usage: trackd --dir DIR [--idle-exit SECONDS]\n"
    "\n"
    "Collects what libtrack.so records, and answers trackctl. It runs in the foreground, with its\n"
    "store in DIR and its socket at DIR/trackd.sock. You rarely start it yourself: trackctl "
    "starts\n"
    "a private one when it needs one.\n"
    "\n"
    "  --dir DIR            a directory on a local file system, created if need be\n"
    "  --idle-exit SECONDS  exit after this long without a client (default: never)\n"
    "  --help, --version\n"
    "\n"
    "example:\n"
    "  trackd --dir /scratch/track &\n"
    "  TRACK_DIR=/scratch/track trackctl run -- python bench.py\n";

typedef struct {
    const char *directory;
    uint64_t idle_exit_s;
    const char *to_print;
} options_t;

static bool parse_options(int argc, char **argv, options_t *options, failure_t *failure)
{
    static const struct option KNOWN[] = {
        {"dir", required_argument, NULL, 'd'},
        {"idle-exit", required_argument, NULL, 'i'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},
        {0},
    };
    for (int option; (option = getopt_long(argc, argv, ":h", KNOWN, NULL)) != -1;) {
        if (option == 'd') {
            options->directory = optarg;
        } else if (option == 'h' || option == 'V') {
            options->to_print = option == 'h' ? HELP : "trackd " TRACKD_VERSION "\n";
            return true;
        } else if (option != 'i') {
            return FAIL_USAGE(failure, "%s %s; see trackd --help", argv[optind - 1],
                              option == ':' ? "needs a value" : "is not an option");
        } else if (!parse_unsigned(optarg, UINT32_MAX, &options->idle_exit_s)) {
            return FAIL_USAGE(failure, "--idle-exit takes a number of seconds, not '%s'", optarg);
        }
    }
    if (optind < argc) {
        return FAIL_USAGE(failure, "'%s' is not an option; see trackd --help", argv[optind]);
    }
    return (options->directory && options->directory[0]) ||
           FAIL_USAGE(failure, "no directory was given; use trackd --dir DIR");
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

static bool run(const options_t *options, failure_t *failure)
{
    prepare_process();
    endpoint_t endpoint;
    if (!endpoint_claim(&endpoint, options->directory, failure)) {
        return false;
    }
    if (on_network_file_system(endpoint.directory)) {
        log_line("%s may be on a network file system, where the store is safe only if no other "
                 "host opens it",
                 endpoint.directory);
    }
    store_t *store = store_open(endpoint.directory, failure);
    return store && server_run(&endpoint, store, (unsigned)options->idle_exit_s, failure);
}

int main(int argc, char **argv)
{
    options_t options = {0};
    failure_t failure = {.text = "cannot write to stdout"};
    if (parse_options(argc, argv, &options, &failure) &&
        (options.to_print ? fputs(options.to_print, stdout) >= 0 : run(&options, &failure))) {
        return EXIT_SUCCESS;
    }
    log_line("%s", failure.text);
    return failure.wrong_usage ? EXIT_USAGE : EXIT_FAILURE;
}
