/* A libcuda.so.1 for machines without a GPU. It runs no kernel, but keeps a device clock, and is as
 * strict as the real driver. It is built against NVIDIA's own header, which Triton ships, so it
 * shares no declaration with the shim.
 *
 * A kernel's name says how it behaves: `takes_5000ns`, `never_ends`, `blocks_host`. */
#ifndef TRACK_TESTS_STANDIN_H
#define TRACK_TESTS_STANDIN_H

#include <cuda.h>

/* While the device is held, nothing queued completes and each launch takes `launch_delay_us`, as
 * with a full launch queue. */
void standin_hold_device(int held, unsigned launch_delay_us);

/* The time of the kernels that are looked up from now on, unless their name states one. */
void standin_set_kernel_ns(uint64_t ns);

/* As CUDA_LAUNCH_BLOCKING=1. */
void standin_make_launches_block(void);

/* Whether a launch of `blocks_host` is waiting; and lets it go. */
int standin_host_is_blocked(void);
void standin_unblock_host(void);

unsigned standin_gates_queued(void);

/* Calls that retain a context or load a kernel. The shim forwards these, so it cannot be told from
 * the caller whether it made one of its own. */
unsigned standin_retains(void);

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

/* With these an empty pair reads 1,300 ns and an empty kernel 3,070, as on an H100. */
enum { EVENT_NS = 1300, EMPTY_KERNEL_NS = 885, LAUNCH_LATENCY_NS = 885, IDLE_GAP_NS = 10000 };
enum { DEVICES = 2, POOL_SIZE = 4096, NODES_MAX = 64 };

struct CUstream_st {
    CUcontext context;
    _Atomic uint64_t clock_ns;
    const _Atomic uint32_t *_Atomic gate;
    _Atomic uint32_t ticket;
    _Atomic bool stuck;
    bool non_blocking;
    CUgraph capture;
} __attribute__((aligned(64)));

struct CUctx_st {
    bool live;
    unsigned generation;
    CUdevice device;
    struct CUstream_st legacy_stream;
};

/* A CUkernel is one of these too. */
struct CUfunc_st {
    void *owner; /* NULL for a free slot */
    CUcontext context;
    bool is_kernel;
    bool never_ends;
    bool blocks_host;
    uint64_t duration_ns;
    char *name;
};

struct CUgraphNode_st {
    CUgraphNodeType type;
    CUDA_KERNEL_NODE_PARAMS kernel;
    CUgraph child;
};

struct CUgraph_st {
    size_t count;
    struct CUgraphNode_st nodes[NODES_MAX];
};

extern pthread_mutex_t pool_lock;

/* Ends the process with status 99: on the real driver this would be a crash or a hang. */
_Noreturn void violation(const char *what);

CUcontext current_context(void);
bool is_function(CUfunction function);
CUresult run_on_stream(CUstream stream, bool per_thread, CUfunction function, uint64_t duration_ns);

#endif
