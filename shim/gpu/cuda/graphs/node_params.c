#include "shim/gpu/cuda/graphs/node_params.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "proto/base/buffer.h"
#include "shim/gpu/cuda/arguments.h"

/* A kernel's block has its CUDA_KERNEL_NODE_PARAMS, its attributes, and its arguments. An attribute
 * is its id, a length, and its value without the zeros at the end; one that is all zeros is left
 * out. */
enum { ATTRIBUTE_IDS = 64, ARGUMENTS_MAX_SIZE = 1 << 15, EXTRA_WORDS_MAX = 16 };

typedef union {
    uint64_t alignment;
    uint8_t bytes[SIZE_OF_CUlaunchAttributeValue];
} attribute_t;

static const size_t SIZES[] = {
    [CU_GRAPH_NODE_TYPE_KERNEL] = sizeof(CUDA_KERNEL_NODE_PARAMS),
    [CU_GRAPH_NODE_TYPE_MEMCPY] = SIZE_OF_CUDA_MEMCPY3D,
    [CU_GRAPH_NODE_TYPE_MEMSET] = SIZE_OF_CUDA_MEMSET_NODE_PARAMS,
    [CU_GRAPH_NODE_TYPE_HOST] = SIZE_OF_CUDA_HOST_NODE_PARAMS,
    [CU_GRAPH_NODE_TYPE_WAIT_EVENT] = sizeof(CUevent),
    [CU_GRAPH_NODE_TYPE_EVENT_RECORD] = sizeof(CUevent),
};

bool node_params_can_copy(int type)
{
    return (size_t)type < COUNT_OF(SIZES) && SIZES[type] > 0;
}

static node_params_t *allocate(int type, size_t more)
{
    size_t size = sizeof(node_params_t) + SIZES[type] + more;
    node_params_t *params = calloc(1, size);
    if (params) {
        *params = (node_params_t){.size = (uint32_t)size, .type = (uint8_t)type};
    }
    return params;
}

static CUDA_KERNEL_NODE_PARAMS *kernel_of(const node_params_t *params)
{
    return (CUDA_KERNEL_NODE_PARAMS *)params->words;
}

static uint8_t *attributes_of(const node_params_t *params)
{
    return (uint8_t *)(kernel_of(params) + 1);
}

/* One bit for each attribute that this driver's nodes have. Asking it, and not a list, also copies
 * the attributes of drivers to come. */
static uint64_t attribute_ids(CUgraphNode node)
{
    static _Atomic uint64_t known;
    uint64_t ids = known;
    for (int id = 1; !known && id < ATTRIBUTE_IDS; id++) {
        ids |= (uint64_t)(DRIVER(cuGraphKernelNodeGetAttribute, node, id, &(attribute_t){0}) ==
                          CUDA_SUCCESS)
               << id;
    }
    known = ids | 1;
    return ids | 1;
}

static bool get_attribute(CUgraphNode node, int id, attribute_t *value)
{
    memset(value, 0, sizeof *value);
    return DRIVER(cuGraphKernelNodeGetAttribute, node, id, value) == CUDA_SUCCESS;
}

bool node_is_device_updatable(CUgraphNode node)
{
    int id = CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE;
    attribute_t value;
    return attribute_ids(node) >> id & 1 && get_attribute(node, id, &value) && value.bytes[0];
}

static bool read_attributes(CUgraphNode node, uint8_t *out, size_t *size)
{
    for (uint64_t ids = attribute_ids(node) & ~UINT64_C(1); ids; ids &= ids - 1) {
        attribute_t value;
        if (!get_attribute(node, __builtin_ctzll(ids), &value)) {
            return false;
        }
        size_t length = sizeof value;
        while (length > 0 && !value.bytes[length - 1]) {
            length--;
        }
        if (length > 0) {
            out[*size] = (uint8_t)__builtin_ctzll(ids);
            out[*size + 1] = (uint8_t)length;
            memcpy(out + *size + 2, &value, length);
            *size += 2 + length;
        }
    }
    return true;
}

static bool write_attributes(const node_params_t *params, CUgraphNode node)
{
    const uint8_t *next = attributes_of(params);
    const uint8_t *end = next + params->attributes_size;
    for (uint64_t ids = attribute_ids(node) & ~UINT64_C(1); ids; ids &= ids - 1) {
        int id = __builtin_ctzll(ids);
        attribute_t wanted = {.bytes = {0}};
        attribute_t found;
        if (next < end && next[0] == id) {
            memcpy(&wanted, next + 2, next[1]);
            next += 2 + next[1];
        }
        if (!get_attribute(node, id, &found) ||
            (memcmp(found.bytes, wanted.bytes, sizeof found) != 0 &&
             DRIVER(cuGraphKernelNodeSetAttribute, node, id, &wanted) != CUDA_SUCCESS)) {
            return false;
        }
    }
    return true;
}

/* Arguments that are given as one buffer. False if `extra` holds anything else. */
static bool read_extra(void *const *extra, const void **bytes, size_t *size)
{
    for (size_t i = 0; i < EXTRA_WORDS_MAX && extra[i]; i += 2) {
        if ((uintptr_t)extra[i] == CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT) {
            *bytes = extra[i + 1];
        } else if ((uintptr_t)extra[i] == CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT) {
            *size = *(const size_t *)extra[i + 1];
        } else {
            return false;
        }
    }
    return *bytes || *size == 0;
}

static node_params_t *copy_kernel(CUDA_KERNEL_NODE_PARAMS kernel, const uint8_t *attributes,
                                  size_t attributes_size)
{
    CUfunction handle = kernel.func ? kernel.func : kernel.kern;
    const void *packed = NULL;
    parameter_layout_t layout = {0};
    size_t offset = 0;
    size_t size = 0;
    bool readable = kernel.kernelParams
                        ? arguments_layout(handle, &layout) &&
                              (layout.count == 0 ||
                               arguments_place(handle, layout, layout.count - 1, &offset, &size))
                        : !kernel.extra || read_extra(kernel.extra, &packed, &size);
    size_t total = offset + size;
    node_params_t *params = readable && total <= ARGUMENTS_MAX_SIZE
                                ? allocate(CU_GRAPH_NODE_TYPE_KERNEL, attributes_size + total)
                                : NULL;
    if (!params) {
        return NULL;
    }
    params->attributes_size = (uint16_t)attributes_size;
    memcpy(attributes_of(params), attributes, attributes_size);
    uint8_t *arguments = attributes_of(params) + attributes_size;
    if (packed) {
        memcpy(arguments, packed, total);
    }
    for (size_t i = 0; i < layout.count; i++) {
        if (!arguments_place(handle, layout, i, &offset, &size) || offset + size > total) {
            free(params);
            return NULL;
        }
        memcpy(arguments + offset, kernel.kernelParams[i], size);
    }
    /* Member by member up to the pointers, so that the padding stays zero for comparisons. */
    memcpy(kernel_of(params), &kernel,
           offsetof(CUDA_KERNEL_NODE_PARAMS, sharedMemBytes) + sizeof(unsigned));
    kernel_of(params)->kern = kernel.func ? NULL : kernel.kern;
    kernel_of(params)->ctx = kernel.ctx;
    return params;
}

node_params_t *node_params_of_kernel(const CUDA_KERNEL_NODE_PARAMS *kernel, bool has_kern,
                                     const node_params_t *old)
{
    CUDA_KERNEL_NODE_PARAMS whole = {0};
    memcpy(&whole, kernel, has_kern ? sizeof whole : offsetof(CUDA_KERNEL_NODE_PARAMS, kern));
    whole.ctx = whole.func ? kernel_of(old)->ctx : whole.ctx; /* the driver ignores it then */
    return copy_kernel(whole, attributes_of(old), old->attributes_size);
}

node_params_t *node_params_of(int type, const void *drivers_struct)
{
    node_params_t *params = allocate(type, 0);
    if (params) {
        memcpy(params->words, drivers_struct, SIZES[type]);
    }
    return params;
}

node_params_t *node_params_read(CUgraphNode node, int type)
{
    union {
        CUDA_KERNEL_NODE_PARAMS kernel;
        uint8_t largest[SIZE_OF_CUDA_MEMCPY3D];
    } read = {.largest = {0}};
    if (type == CU_GRAPH_NODE_TYPE_KERNEL) {
        uint8_t attributes[ATTRIBUTE_IDS * (2 + sizeof(attribute_t))];
        size_t size = 0;
        return DRIVER(cuGraphKernelNodeGetParams, node, &read.kernel) == CUDA_SUCCESS &&
                       read_attributes(node, attributes, &size)
                   ? copy_kernel(read.kernel, attributes, size)
                   : NULL;
    }
    CUresult (*const getters[])(CUgraphNode, void *) = {
        [CU_GRAPH_NODE_TYPE_MEMCPY] = driver.cuGraphMemcpyNodeGetParams,
        [CU_GRAPH_NODE_TYPE_MEMSET] = driver.cuGraphMemsetNodeGetParams,
        [CU_GRAPH_NODE_TYPE_HOST] = driver.cuGraphHostNodeGetParams,
        [CU_GRAPH_NODE_TYPE_WAIT_EVENT] = driver.cuGraphEventWaitNodeGetEvent,
        [CU_GRAPH_NODE_TYPE_EVENT_RECORD] = driver.cuGraphEventRecordNodeGetEvent,
    };
    return getters[type] && getters[type](node, &read) == CUDA_SUCCESS ? node_params_of(type, &read)
                                                                       : NULL;
}

uint64_t node_digest_of_launch(CUgraphNode node, uint64_t seed)
{
    CUDA_KERNEL_NODE_PARAMS kernel = {0};
    node_params_t *params = DRIVER(cuGraphKernelNodeGetParams, node, &kernel) == CUDA_SUCCESS
                                ? copy_kernel(kernel, (const uint8_t *)"", 0)
                                : NULL;
    if (!params) {
        return 0;
    }
    /* One function can have several handles. */
    kernel_of(params)->func = kernel_of(params)->kern = NULL;
    kernel_of(params)->ctx = NULL;
    uint64_t digest = XXH3_64bits_withSeed(params, params->size, seed);
    free(params);
    return digest;
}

node_params_t *node_params_copy(const node_params_t *params)
{
    node_params_t *copy = malloc(params->size);
    return copy ? memcpy(copy, params, params->size) : NULL;
}

bool node_params_equal(const node_params_t *a, const node_params_t *b)
{
    return a->size == b->size && memcmp(a, b, a->size) == 0;
}

bool node_params_have_equal_attributes(const node_params_t *a, const node_params_t *b)
{
    return a->attributes_size == b->attributes_size &&
           (a->attributes_size == 0 ||
            memcmp(attributes_of(a), attributes_of(b), a->attributes_size) == 0);
}

CUevent node_params_event(const node_params_t *params)
{
    CUevent event = NULL;
    if (params->type == CU_GRAPH_NODE_TYPE_WAIT_EVENT ||
        params->type == CU_GRAPH_NODE_TYPE_EVENT_RECORD) {
        memcpy(&event, params->words, sizeof event);
    }
    return event;
}

CUcontext node_params_context(const node_params_t *params)
{
    return params->type == CU_GRAPH_NODE_TYPE_KERNEL ? kernel_of(params)->ctx : NULL;
}

/* The struct that the driver takes, and what it points to. Do not copy it. */
typedef struct {
    CUDA_KERNEL_NODE_PARAMS kernel;
    size_t size;
    uintptr_t extra[5];
} kernel_call_t;

static const CUDA_KERNEL_NODE_PARAMS *prepare_call(const node_params_t *params, kernel_call_t *call)
{
    const uint8_t *arguments = attributes_of(params) + params->attributes_size;
    *call = (kernel_call_t){*kernel_of(params),
                            (size_t)((const uint8_t *)params + params->size - arguments),
                            {CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT, (uintptr_t)arguments,
                             CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT, (uintptr_t)&call->size, 0}};
    call->kernel.extra = call->size > 0 ? (void **)call->extra : NULL;
    return &call->kernel;
}

CUresult node_params_add(const node_params_t *params, CUgraphNode *node, CUgraph graph,
                         const CUgraphNode *after, size_t count, CUcontext context)
{
    kernel_call_t call;
    CUresult result;
    switch (params->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        result =
            DRIVER(cuGraphAddKernelNode, node, graph, after, count, prepare_call(params, &call));
        return result != CUDA_SUCCESS || write_attributes(params, *node) ? result
                                                                         : CUDA_ERROR_INVALID_VALUE;
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        return DRIVER(cuGraphAddMemcpyNode, node, graph, after, count, params->words, context);
    case CU_GRAPH_NODE_TYPE_MEMSET:
        return DRIVER(cuGraphAddMemsetNode, node, graph, after, count, params->words, context);
    case CU_GRAPH_NODE_TYPE_HOST:
        return DRIVER(cuGraphAddHostNode, node, graph, after, count, params->words);
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
        return DRIVER(cuGraphAddEventWaitNode, node, graph, after, count,
                      node_params_event(params));
    default:
        return DRIVER(cuGraphAddEventRecordNode, node, graph, after, count,
                      node_params_event(params));
    }
}

CUresult node_params_apply(const node_params_t *params, CUgraphExec exec, CUgraphNode node,
                           CUcontext context)
{
    kernel_call_t call;
    switch (params->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return DRIVER(cuGraphExecKernelNodeSetParams, exec, node, prepare_call(params, &call));
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        return DRIVER(cuGraphExecMemcpyNodeSetParams, exec, node, params->words, context);
    case CU_GRAPH_NODE_TYPE_MEMSET:
        return DRIVER(cuGraphExecMemsetNodeSetParams, exec, node, params->words, context);
    case CU_GRAPH_NODE_TYPE_HOST:
        return DRIVER(cuGraphExecHostNodeSetParams, exec, node, params->words);
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
        return DRIVER(cuGraphExecEventWaitNodeSetEvent, exec, node, node_params_event(params));
    default:
        return DRIVER(cuGraphExecEventRecordNodeSetEvent, exec, node, node_params_event(params));
    }
}
