/* A long-lived job on the stand-in driver. Its arguments are steps, done in order; each is WORD,
 * WORD=TEXT or WORD=A[,B[,C]]. A step that does work prints what it cost, unless $QUIET is set. */
#include <cuda.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "shim/track.h"

void standin_set_kernel_ns(unsigned long nanoseconds);

enum { KERNELS_MAX = 4000, TEXT_MAX = 5000, BLOCK = 128, REPLAYS = 3 };

typedef struct {
    const char *text;
    long a, b, c;
} values_t;

static CUcontext context;
static CUmodule module;
static CUfunction kernels[KERNELS_MAX];
static long kernel_count;
static atomic_long launches;
static long serial; /* makes each label, graph and module unlike all before it */
static unsigned long random_state = 88172645463325252UL;
static double worst_step_ns;

static void require(bool condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "serve: %s failed\n", what);
        _exit(98);
    }
}

static double now_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static long random_below(long bound)
{
    require(bound > 0, "choosing among none");
    random_state ^= random_state << 13;
    random_state ^= random_state >> 7;
    random_state ^= random_state << 17;
    return (long)(random_state % (unsigned long)bound);
}

static double anonymous_mb(void)
{
    FILE *status = fopen("/proc/self/status", "r");
    require(status, "reading /proc/self/status");
    char line[256];
    long kb = 0;
    while (!kb && fgets(line, sizeof line, status)) {
        if (strncmp(line, "RssAnon:", 8) == 0) {
            kb = strtol(line + 8, NULL, 10);
        }
    }
    fclose(status);
    return (double)kb / 1024;
}

static void launch(CUfunction kernel, long grid)
{
    require(cuLaunchKernel(kernel, grid, 1, 1, BLOCK, 1, 1, 0, NULL, NULL, NULL) == 0, "launch");
    atomic_fetch_add_explicit(&launches, 1, memory_order_relaxed);
}

static void launch_all(long grid)
{
    for (long i = 0; i < kernel_count; i++) {
        launch(kernels[i], grid);
    }
}

static void add_kernel(const char *name)
{
    require(kernel_count < KERNELS_MAX &&
                cuModuleGetFunction(&kernels[kernel_count++], module, name) == 0,
            "adding a kernel");
}

/* A kernels of B ns each, or of 20 us and up. */
static void step_kernels(const values_t *values)
{
    kernel_count = 0;
    for (long i = 0; i < values->a; i++) {
        char name[TEXT_MAX];
        snprintf(name, sizeof name, "kernel_%ld_takes_%ldns", i,
                 values->b ? values->b : 20000 + i * 100);
        add_kernel(name);
    }
}

/* A kernels of B ns, whose names do not say so. The last takes C ns. */
static void step_plain(const values_t *values)
{
    kernel_count = 0;
    for (long i = 0; i < values->a; i++) {
        char name[TEXT_MAX];
        snprintf(name, sizeof name, "kernel_%ld", i);
        standin_set_kernel_ns(i == values->a - 1 ? values->c : values->b);
        add_kernel(name);
    }
}

static void step_name(const values_t *values)
{
    kernel_count = 0;
    add_kernel(values->text);
}

static void step_also(const values_t *values)
{
    add_kernel(values->text);
}

static void step_push(const values_t *values)
{
    track_label_push(values->text);
}

static void step_work(const values_t *values)
{
    track_label_push_work(values->text, getenv("PARAMS"), 1e9, 1e6, "*");
}

static void step_pop(const values_t *values)
{
    (void)values;
    track_label_pop();
}

static void step_sleep(const values_t *values)
{
    usleep(values->a * 1000);
}

/* Prints the text, and waits for a line on standard input. */
static void step_pause(const values_t *values)
{
    puts(values->text);
    fflush(stdout);
    char line[8];
    require(fgets(line, sizeof line, stdin), "waiting for a line");
}

/* A times, all kernels at one of B grids; C us apart. */
static void step_steps(const values_t *values)
{
    for (long i = 0; i < values->a; i++) {
        launch_all(1 + random_below(values->b));
        if (values->c) {
            usleep(values->c);
        }
    }
}

/* All kernels at each of A grids. */
static void step_fill(const values_t *values)
{
    for (long grid = 1; grid <= values->a; grid++) {
        launch_all(grid);
    }
}

static void step_slowfill(const values_t *values)
{
    for (long grid = 1; grid <= values->a; grid++) {
        launch_all(grid);
        usleep(18000);
    }
}

/* As `steps`, for A seconds. */
static void step_paced(const values_t *values)
{
    double end = now_ns(CLOCK_MONOTONIC) + (double)values->a * 1e9;
    double began;
    while ((began = now_ns(CLOCK_MONOTONIC)) < end) {
        launch_all(1 + random_below(values->b));
        double took = now_ns(CLOCK_MONOTONIC) - began;
        worst_step_ns = took > worst_step_ns ? took : worst_step_ns;
        usleep(values->c);
    }
}

/* All kernels in each of A new labels, with a parameter of B bytes; C us apart. */
static void step_labels(const values_t *values)
{
    for (long i = 0; i < values->a; i++) {
        char name[TEXT_MAX];
        snprintf(name, sizeof name, "request-%ld", serial++);
        if (values->b) {
            char parameters[TEXT_MAX];
            snprintf(parameters, sizeof parameters, "{\"prompt\":\"%0*ld\"}", (int)values->b,
                     serial);
            track_label_push_work(name, parameters, 0, 0, NULL);
        } else {
            track_label_push(name);
        }
        launch_all(1);
        track_label_pop();
        if (values->c || i % 200 == 0) {
            usleep(values->c ? values->c : 500);
        }
    }
}

/* One launch in each of A entries of the same two labels; a rest of B us after each 1000. */
static void step_same(const values_t *values)
{
    for (long i = 0; i < values->a; i++) {
        track_label_push(i % 2 ? "decode" : "prefill");
        launch(kernels[0], 1);
        track_label_pop();
        if (i % 1000 == 0) {
            usleep(values->b ? values->b : 2000);
        }
    }
}

typedef struct {
    long launches;
    pthread_barrier_t *all_done; /* or NULL */
} task_t;

static void *run_task(void *argument)
{
    const task_t *task = argument;
    cuCtxSetCurrent(context);
    for (long i = 0; i < task->launches; i++) {
        launch(kernels[i % kernel_count], 1);
    }
    if (task->all_done) {
        pthread_barrier_wait(task->all_done);
    }
    return NULL;
}

/* A threads of B launches, one after another. */
static void step_threads(const values_t *values)
{
    task_t task = {.launches = values->b};
    for (long i = 0; i < values->a; i++) {
        pthread_t thread;
        require(pthread_create(&thread, NULL, run_task, &task) == 0, "starting a thread");
        pthread_join(thread, NULL);
    }
}

/* A threads of B launches, all alive at once. */
static void step_burst(const values_t *values)
{
    long count = values->a;
    pthread_barrier_t all_done;
    pthread_t *threads = calloc(count, sizeof *threads);
    require(threads && pthread_barrier_init(&all_done, NULL, count) == 0, "preparing threads");
    task_t task = {.launches = values->b, .all_done = &all_done};
    for (long i = 0; i < count; i++) {
        require(pthread_create(&threads[i], NULL, run_task, &task) == 0, "starting a thread");
    }
    for (long i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
    }
    pthread_barrier_destroy(&all_done);
    free(threads);
}

/* A graphs of B kernels, each at a new grid and replayed thrice. With C, the kernels are random. */
static void step_graphs(const values_t *values)
{
    CUstream stream;
    cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING);
    for (long i = 0; i < values->a; i++) {
        cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
        serial++;
        for (long node = 0; node < values->b; node++) {
            CUfunction kernel =
                kernels[values->c ? random_below(kernel_count) : node % kernel_count];
            cuLaunchKernel(kernel, serial, 1, 1, BLOCK, 1, 1, 0, stream, NULL, NULL);
        }
        CUgraph graph;
        CUgraphExec exec;
        require(cuStreamEndCapture(stream, &graph) == 0 &&
                    cuGraphInstantiateWithFlags(&exec, graph, 0) == 0,
                "making a graph");
        for (int replay = 0; replay < REPLAYS; replay++) {
            cuGraphLaunch(exec, stream);
            launches += values->b;
        }
        cuGraphExecDestroy(exec);
        cuGraphDestroy(graph);
    }
}

/* A graph of A kernels, each of which is then given a new grid; B times, with a replay after each.
 */
static void step_updates(const values_t *values)
{
    CUgraphNode *nodes = calloc(values->a, sizeof(CUgraphNode));
    CUgraph graph;
    CUgraphExec exec;
    require(nodes && cuGraphCreate(&graph, 0) == 0, "making a graph");
    CUDA_KERNEL_NODE_PARAMS params = {.func = kernels[0],
                                      .gridDimX = 1,
                                      .gridDimY = 1,
                                      .gridDimZ = 1,
                                      .blockDimX = BLOCK,
                                      .blockDimY = 1,
                                      .blockDimZ = 1};
    for (long i = 0; i < values->a; i++) {
        require(cuGraphAddKernelNode(&nodes[i], graph, nodes + (i ? i - 1 : 0), i > 0, &params) ==
                    0,
                "adding a node");
    }
    require(cuGraphInstantiateWithFlags(&exec, graph, 0) == 0, "instantiating");
    for (long round = 0; round < values->b; round++) {
        params.gridDimX = 2 + round % 2;
        for (long i = 0; i < values->a; i++) {
            require(cuGraphExecKernelNodeSetParams(exec, nodes[i], &params) == 0, "an update");
        }
        cuGraphLaunch(exec, NULL);
        launches += values->a;
    }
    cuGraphExecDestroy(exec);
    cuGraphDestroy(graph);
    free(nodes);
}

/* Loads A modules, launches the one kernel of each and unloads it. Its name has B digits. */
static void step_modules(const values_t *values)
{
    for (long i = 0; i < values->a; i++) {
        char image[64];
        char name[TEXT_MAX];
        snprintf(image, sizeof image, ".version 6.0\n// %ld", serial);
        snprintf(name, sizeof name, "jit_%0*ld", (int)values->b, serial++);
        CUmodule loaded;
        CUfunction kernel = NULL;
        require(cuModuleLoadData(&loaded, image) == 0 &&
                    cuModuleGetFunction(&kernel, loaded, name) == 0,
                "loading a module");
        launch(kernel, 1);
        cuModuleUnload(loaded);
    }
}

/* A children, one after another. Each launches once if B is 1, and enters a label if B is 2. */
static void step_forks(const values_t *values)
{
    for (long i = 0; i < values->a; i++) {
        pid_t child = fork();
        require(child >= 0, "fork");
        if (child == 0) {
            if (values->b == 1) {
                launch(kernels[0], 1);
            } else if (values->b == 2) {
                track_label_push("load");
                track_label_pop();
            }
            exit(0);
        }
        waitpid(child, NULL, 0);
    }
}

typedef struct {
    const char *word;
    void (*run)(const values_t *values);
    bool measured;
} step_t;

static const step_t steps[] = {
    {"kernels", step_kernels, false}, {"plain", step_plain, false},
    {"name", step_name, false},       {"also", step_also, false},
    {"push", step_push, false},       {"work", step_work, false},
    {"pop", step_pop, false},         {"pause", step_pause, false},
    {"sleep", step_sleep, true},      {"steps", step_steps, true},
    {"fill", step_fill, true},        {"slowfill", step_slowfill, true},
    {"paced", step_paced, true},      {"labels", step_labels, true},
    {"same", step_same, true},        {"threads", step_threads, true},
    {"burst", step_burst, true},      {"graphs", step_graphs, true},
    {"modules", step_modules, true},  {"forks", step_forks, true},
    {"updates", step_updates, true},
};

static const step_t *find_step(const char *argument)
{
    size_t length = strcspn(argument, "=");
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
        if (strlen(steps[i].word) == length && memcmp(steps[i].word, argument, length) == 0) {
            return &steps[i];
        }
    }
    return NULL;
}

static values_t parse_values(const char *argument)
{
    const char *equals = strchr(argument, '=');
    values_t values = {.text = equals ? equals + 1 : ""};
    char *end;
    values.a = strtol(values.text, &end, 10);
    values.b = *end == ',' ? strtol(end + 1, &end, 10) : 0;
    values.c = *end == ',' ? strtol(end + 1, &end, 10) : 0;
    return values;
}

static void run_step(const step_t *step, const char *argument)
{
    values_t values = parse_values(argument);
    double own = -now_ns(CLOCK_THREAD_CPUTIME_ID);
    double all = -now_ns(CLOCK_PROCESS_CPUTIME_ID);
    double wall = -now_ns(CLOCK_MONOTONIC);
    long before = launches;
    worst_step_ns = 0;
    step->run(&values);
    own += now_ns(CLOCK_THREAD_CPUTIME_ID);
    all += now_ns(CLOCK_PROCESS_CPUTIME_ID);
    wall += now_ns(CLOCK_MONOTONIC);
    if (!step->measured || getenv("QUIET")) {
        return;
    }
    long made = launches - before;
    printf("%-24s launches %9ld (total %9ld) main %7.0f ns/launch  other threads %6.0f ms "
           "(%4.1f%% of a core)  wall %5.1f s  anon %6.1f MB",
           argument, made, before + made, made ? own / (double)made : 0, (all - own) / 1e6,
           (all - own) / wall * 100, wall / 1e9, anonymous_mb());
    if (worst_step_ns > 0) {
        printf("  worst step %.1f ms", worst_step_ns / 1e6);
    }
    puts("");
    fflush(stdout);
}

int main(int argc, char **argv)
{
    require(cuInit(0) == 0 && cuDevicePrimaryCtxRetain(&context, 0) == 0 &&
                cuCtxSetCurrent(context) == 0 && cuModuleLoadData(&module, ".version 6.0\n") == 0,
            "start");
    const char *rank = getenv("RANK");
    random_state += rank ? strtoul(rank, NULL, 10) * 7919 : 0;
    for (int i = 1; i < argc; i++) {
        const step_t *step = find_step(argv[i]);
        if (!step) {
            fprintf(stderr, "serve: no such step: %s\n", argv[i]);
            return 2;
        }
        run_step(step, argv[i]);
    }
    return 0;
}
