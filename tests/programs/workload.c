/* A C program that is linked to the driver, for what Python cannot show. Its arguments are steps,
 * done in order; each is WORD or WORD=VALUE. */
#include <cuda.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "shim/track.h"

enum { THREADS_MAX = 64, DESCRIPTORS = 256, REPLAYS = 50 };

static CUcontext context;
static CUfunction kernel;
static long threads = 1;
static long grids = 1;

static void require(int condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "workload: %s failed\n", what);
        _exit(98);
    }
}

static long number(const char *text)
{
    return strtol(text, NULL, 10);
}

static void use_kernel(const char *name)
{
    if (!context) {
        require(cuInit(0) == 0 && cuDevicePrimaryCtxRetain(&context, 0) == 0 &&
                    cuCtxSetCurrent(context) == 0,
                "start");
    }
    char ptx[512];
    snprintf(ptx, sizeof ptx,
             ".version 6.0\n.target sm_50\n.address_size 64\n.visible .entry %s()\n{\nret;\n}\n",
             name);
    CUmodule module;
    require(cuModuleLoadData(&module, ptx) == 0 && cuModuleGetFunction(&kernel, module, name) == 0,
            "load");
}

static double thread_cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

typedef struct {
    pthread_t thread;
    long launches;
    CUstream stream;
    double cpu_ns;
} launcher_t;

static double cpu_ns_per_launch;

static void *launch_many(void *argument)
{
    launcher_t *launcher = argument;
    cuCtxSetCurrent(context);
    double began = thread_cpu_ns();
    unsigned grid = 0;
    for (long i = 0; i < launcher->launches; i++) {
        grid = grid < grids ? grid + 1 : 1;
        require(cuLaunchKernel(kernel, grid, 1, 1, 32, 1, 1, 0, launcher->stream, NULL, NULL) == 0,
                "launch");
    }
    launcher->cpu_ns = thread_cpu_ns() - began;
    return NULL;
}

static void launch(const char *count)
{
    launcher_t launchers[THREADS_MAX] = {0};
    for (long i = 0; i < threads; i++) {
        launchers[i].launches = number(count);
        if (i > 0) {
            cuStreamCreate(&launchers[i].stream, CU_STREAM_NON_BLOCKING);
            require(pthread_create(&launchers[i].thread, NULL, launch_many, &launchers[i]) == 0,
                    "thread");
        }
    }
    launch_many(&launchers[0]);
    double cpu_ns = launchers[0].cpu_ns;
    for (long i = 1; i < threads; i++) {
        pthread_join(launchers[i].thread, NULL);
        cpu_ns += launchers[i].cpu_ns;
    }
    cpu_ns_per_launch = cpu_ns / (double)(threads * number(count));
}

static void launch_paced(const char *count)
{
    for (long i = 0; i < number(count); i++) {
        launch("1");
        usleep(100);
    }
}

/* Launches in bursts until stdin has something to read, and prints how many that was. */
static void launch_until_told(const char *burst)
{
    long launches = 0;
    do {
        launch(burst);
        launches += number(burst) * threads;
    } while (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 3) == 0);
    printf("%ld\n", launches);
}

static void *replay_graphs(void *count)
{
    cuCtxSetCurrent(context);
    CUstream stream;
    cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING);
    for (long round = 0; round < number(count); round++) {
        CUDA_KERNEL_NODE_PARAMS params = {kernel, 1, 1, 1, 32, 1, 1, 0, NULL, NULL, NULL, NULL};
        CUgraph graph;
        CUgraphNode node;
        CUgraphExec exec;
        require(!cuGraphCreate(&graph, 0) &&
                    !cuGraphAddKernelNode(&node, graph, NULL, 0, &params) &&
                    !cuGraphInstantiate(&exec, graph, 0),
                "making a graph");
        for (unsigned i = 0; i < REPLAYS; i++) {
            params.gridDimX = 1 + i / 10;
            require(!cuGraphExecKernelNodeSetParams(exec, node, &params) &&
                        !cuGraphLaunch(exec, stream),
                    "replay");
            usleep(1000);
        }
        cuGraphExecDestroy(exec);
        cuGraphDestroy(graph);
    }
    return NULL;
}

/* Each thread makes so many graphs of one node, and updates, replays and destroys each. */
static void use_graphs(const char *count)
{
    pthread_t started[THREADS_MAX];
    for (long i = 0; i < threads; i++) {
        require(pthread_create(&started[i], NULL, replay_graphs, (void *)count) == 0, "thread");
    }
    for (long i = 0; i < threads; i++) {
        pthread_join(started[i], NULL);
    }
}

static void check_errno_is_kept(const char *count)
{
    for (long i = 0; i < number(count); i++) {
        errno = EDOM;
        cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, NULL, NULL, NULL);
        require(errno == EDOM, "keeping errno");
    }
}

static void set_threads(const char *count)
{
    threads = number(count);
}

static void set_grids(const char *count)
{
    grids = number(count);
}

/* The child does the steps that follow, and then the parent does them too. */
static void fork_and_wait(const char *unused)
{
    (void)unused;
    pid_t child = fork();
    int status = 0;
    require(child == 0 || (waitpid(child, &status, 0) == child && status == 0), "the child");
}

/* Each child launches once, and exits. */
static void fork_many(const char *count)
{
    for (long i = 0; i < number(count); i++) {
        launch("100");
        pid_t parent = getpid();
        fork_and_wait(NULL);
        if (getpid() != parent) {
            launch("1");
            exit(0);
        }
    }
}

static void vfork_and_exec(const char *program)
{
    pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork): under test
    if (child == 0) {
        execlp(program, program, NULL);
        _exit(1);
    }
    waitpid(child, NULL, 0);
}

static void exec(const char *program)
{
    execlp(program, program, NULL);
}

static void *change_environment(void *unused)
{
    for (unsigned i = 0;; i++) {
        char name[32];
        snprintf(name, sizeof name, "CHURN_%u", i % 200);
        (void)(i / 200 % 2 ? unsetenv(name) : setenv(name, "x", 1));
        usleep(20);
    }
    return unused;
}

static void start_changing_environment(const char *unused)
{
    (void)unused;
    require(pthread_create(&(pthread_t){0}, NULL, change_environment, NULL) == 0, "thread");
}

/* Closes every descriptor, and opens the file under each number again. */
static void take_descriptors(const char *path)
{
    closefrom(STDERR_FILENO + 1);
    int file = open(path, O_WRONLY | O_CREAT | O_APPEND, 0600);
    for (int fd = file + 1; fd < DESCRIPTORS; fd++) {
        dup2(file, fd);
    }
}

/* Says that it is here, and waits for a line. */
static void pause_for_test(const char *word)
{
    puts(word);
    fflush(stdout);
    for (int character = 0; character != '\n' && character != EOF;) {
        character = getchar();
    }
}

static void print_status_line(const char *key)
{
    FILE *status = fopen("/proc/self/status", "re");
    for (char line[256]; status && fgets(line, sizeof line, status);) {
        if (strncmp(line, key, strlen(key)) == 0) {
            fputs(line, stdout);
        }
    }
    require(status && fclose(status) == 0, "reading the status");
}

static void print_cost(const char *unused)
{
    (void)unused;
    printf("%.2f\n", cpu_ns_per_launch);
}

static void sleep_ms(const char *ms)
{
    usleep((useconds_t)number(ms) * 1000);
}

static void synchronize(const char *unused)
{
    (void)unused;
    cuCtxSynchronize();
}

static void pop_label(const char *unused)
{
    (void)unused;
    track_label_pop();
}

static void exit_normally(const char *status)
{
    exit((int)number(status));
}

static void exit_at_once(const char *status)
{
    _exit((int)number(status));
}

static void die(const char *signal_number)
{
    raise((int)number(signal_number));
}

static const struct {
    const char *word;
    void (*take)(const char *value);
} STEPS[] = {
    {"kernel", use_kernel},
    {"launch", launch},
    {"paced", launch_paced},
    {"until", launch_until_told},
    {"graphs", use_graphs},
    {"errno", check_errno_is_kept},
    {"threads", set_threads},
    {"grids", set_grids},
    {"fork", fork_and_wait},
    {"forks", fork_many},
    {"vfork", vfork_and_exec},
    {"exec", exec},
    {"churn", start_changing_environment},
    {"descriptors", take_descriptors},
    {"pause", pause_for_test},
    {"status", print_status_line},
    {"cost", print_cost},
    {"sleep", sleep_ms},
    {"sync", synchronize},
    {"push", track_label_push},
    {"pop", pop_label},
    {"exit", exit_normally},
    {"_exit", exit_at_once},
    {"raise", die},
};

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        const char *equals = strchrnul(argv[i], '=');
        size_t length = (size_t)(equals - argv[i]);
        size_t step = 0;
        while (strlen(STEPS[step].word) != length ||
               strncmp(STEPS[step].word, argv[i], length) != 0) {
            require(++step < sizeof STEPS / sizeof STEPS[0], argv[i]);
        }
        STEPS[step].take(equals + (*equals == '='));
    }
    return 0;
}
