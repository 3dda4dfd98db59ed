/* A libcuda.so.1 for machines without a GPU. It runs no kernel, but keeps a device clock, and is as
 * strict as the real driver. It is built against NVIDIA's own header, which Triton ships, so it
 * shares no declaration with the shim.
 *
 * A kernel's name says how it behaves: `takes_5000ns`, `takes_argument` (its first, in ns),
 * `never_ends`, `blocks_host`, `spins` (until standin_end_spins; a wait for it blocks) or `faults`
 * (the next wait or question gets an error, and so does all work after that). */
#ifndef TRACK_TESTS_STANDIN_H
#define TRACK_TESTS_STANDIN_H

#include <cuda.h>

/* While the device is held, nothing queued completes and each launch takes `launch_delay_us`, as
 * with a full launch queue. */
void standin_hold_device(int held, unsigned launch_delay_us);

/* The nth launch from now, the shim's own included, takes the host 50 ms. */
void standin_delay_one_launch(int nth);

/* The time of the kernels that are looked up from now on, unless their name states one. */
void standin_set_kernel_ns(uint64_t ns);

/* As CUDA_LAUNCH_BLOCKING=1. */
void standin_make_launches_block(void);

/* Whether a launch of `blocks_host` is waiting; and lets it go. */
int standin_host_is_blocked(void);
void standin_unblock_host(void);

void standin_end_spins(void);

/* While it is on, no kernel spins, faults or goes on for ever, whatever its name. */
void standin_spare_kernels(int on);

unsigned standin_gates_queued(void);
unsigned standin_marks_queued(void);

/* Synchronisations. The shim forwards these, so only their count shows that it made none. */
unsigned standin_waits(void);

/* From now on, each takes at least so long. */
void standin_set_wait_us(unsigned us);

/* As a driver without stream memory operations. */
void standin_refuse_waits(void);

/* From now on, the launch of a stamp in a stream fails. */
void standin_refuse_stamps(void);

/* From now on, a kernel starts so much later after a stamp in that stream. */
void standin_drift_stamps(CUstream stream, unsigned ns);

/* The same in every stream, for the shim's empty kernel alone. */
void standin_delay_references(unsigned ns);

/* A launch of the program's starts so much later if it is among the first few after another. */
enum { LATE_LAUNCHES = 3 };
void standin_start_late(unsigned ns);

/* As CUPTI is told of each kernel that is launched into a stream. */
void standin_trace_launches(void (*callback)(const char *kernel));

/* The stamps that were launched in streams. */
unsigned standin_stamps_queued(void);

/* A digest of what this thread has had the device do since it last asked, arguments and order
 * included. The shim's own kernels are not in it. */
uint64_t standin_work_digest(void);

/* How many times one of the shim's stamps has run in a graph, and how many executable graphs exist.
 */
unsigned standin_stamps_run(void);
unsigned standin_execs_live(void);
unsigned standin_idle_uploads(void);
unsigned standin_largest_waiting_launch(void);

/* Calls that retain a context or load a kernel. The shim forwards these, so it cannot be told from
 * the caller whether it made one of its own. */
unsigned standin_retains(void);

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

/* With these an empty pair reads 1,300 ns and an empty kernel 3,068, as on an H100. */
enum { EVENT_NS = 1300, EMPTY_KERNEL_NS = 884, LAUNCH_LATENCY_NS = 884, IDLE_GAP_NS = 10000 };
enum {
    PARAMETER_BYTES_PER_NS = 4,
    STAMP_NS = 850,
    DEVICES = 2,
    POOL_SIZE = 4096,
    PARAMETERS_MAX = 32,
    ATTRIBUTES = 16
};

/* What a launch after another kernel adds, about as on an H100. */
enum { COLD_NS = 300, COLD_BEHIND_WORK_NS = 600 };

struct CUstream_st {
    CUcontext context;
    _Atomic uint64_t clock_ns;
    const _Atomic uint32_t *_Atomic gate;
    _Atomic uint32_t ticket;
    _Atomic bool just_gated;
    _Atomic bool just_stamped;
    _Atomic unsigned launches_since_work; /* the shim's; an idle gate is LATE_LAUNCHES */
    _Atomic unsigned stamp_drift_ns;
    _Atomic bool stuck;
    _Atomic unsigned spin;         /* the spin that it is in, unless that is over */
    _Atomic unsigned busy_in_hold; /* as a context's */
    _Atomic bool is_destroyed;
    bool non_blocking;
    CUgraph capture;
    CUgraphNode last_captured;
} __attribute__((aligned(64)));

struct CUctx_st {
    bool live;
    unsigned generation;
    CUdevice device;
    struct CUstream_st legacy_stream;
    CUcontext primary; /* of a green context */
    unsigned attachments;
    _Atomic unsigned spin; /* as a stream's */
    _Atomic bool has_faulted;
    _Atomic bool is_fault_known;
    _Atomic unsigned busy_in_hold; /* the last hold during which it was given work */
};

typedef struct {
    size_t count;
    size_t offsets[PARAMETERS_MAX];
    size_t sizes[PARAMETERS_MAX];
} layout_t;

/* A CUkernel is one of these too. */
struct CUfunc_st {
    void *owner; /* NULL for a free slot */
    CUcontext context;
    bool is_kernel;
    bool is_transfer; /* stands for a copy, which leaves the caches as they were */
    bool never_ends;
    bool spins;
    bool faults;
    bool blocks_host;
    bool takes_argument;
    uint64_t duration_ns;
    char *name;
    layout_t layout;
};

/* A kernel with its own copy of its arguments. */
typedef struct {
    CUDA_KERNEL_NODE_PARAMS params;
    uint8_t *arguments;
    size_t size;
    void *pointers[PARAMETERS_MAX];
} kernel_t;

struct CUgraphNode_st {
    CUgraph graph;
    CUgraphNodeType type;
    kernel_t kernel;
    CUlaunchAttributeValue attributes[ATTRIBUTES];
    CUDA_MEMSET_NODE_PARAMS fill;
    CUevent event;
    CUgraph child;
    CUgraphNode *after;
    size_t after_count;
    size_t index;

    /* In an executable graph: */
    CUgraphNode origin;
    bool disabled;
    uint64_t end_ns;
    uint64_t depth;
};

/* A node comes after those that it follows. */
struct CUgraph_st {
    size_t count;
    CUgraphNode *nodes;
    CUuserObject object;
};

extern pthread_mutex_t pool_lock;

/* Ends the process with status 99: on the real driver this would be a crash or a hang. */
_Noreturn void violation(const char *what);

CUcontext current_context(void);
bool is_function(CUfunction function);

/* The parameters of kernel `name` in PTX, or those of a cubin's first kernel. */
layout_t layout_in(const void *image, const char *name);

/* kernel_set leaves `kernel` as it was if it fails. The caller frees the arguments. */
CUresult kernel_set(kernel_t *kernel, const CUDA_KERNEL_NODE_PARAMS *params);
CUfunction kernel_function(const kernel_t *kernel);
uint64_t kernel_ns(const kernel_t *kernel);
bool kernel_is_shims(const kernel_t *kernel);
bool kernel_is_stamp(const kernel_t *kernel);
uint64_t kernel_digest(const kernel_t *kernel);
uint64_t digest_add(uint64_t digest, const void *bytes, size_t size);
void note_work(uint64_t digest);
void note_kernel(const kernel_t *kernel);

/* All of a launch but its own time. It resolves `*stream`. */
CUresult begin_work(CUstream *stream, bool per_thread, CUfunction function);

/* NULL without a context. */
CUstream resolve(CUstream stream, bool per_thread);
void wait_for_gate(CUstream stream);
CUresult unsafe_call(void);
bool waits_for_a_capture(CUstream stream);
void invalidate_capture(void);

/* What a kernel's name says happens to its stream. */
void apply_fate(CUstream stream, CUfunction function);
bool is_spinning(unsigned spin);
bool has_stopped(CUstream stream);
bool stream_is_held(CUstream stream);

/* The error that a wait or a question gets in that context, if any. */
CUresult learn_of_fault(CUcontext context);

/* Writes the stream's clock there, once the stream is no longer held up. */
void write_stamp(CUstream stream, _Atomic uint64_t *address);

/* Writes the marks and stamps that waited for a hold or a spin. */
void write_due_marks(void);

void check_event(CUevent event);
bool device_is_held(void);
bool context_is_busy(CUcontext context);

/* Takes the params of `from`, which is of the same type. */
void node_assign(CUgraphNode node, CUgraphNode from);
void graph_keep_object_while_held(CUgraph graph);
void release_held_objects(void);

#endif
