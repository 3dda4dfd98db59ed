#include "shim/gpu/cuda/graphs/twin_graph.h"

#include "shim/record/sampling/sampler.h"

/* What the driver takes for a node, in a graph and its executable graph together. */
enum { DRIVER_NODE_SIZE = 8 << 10, PARAMS_COPIES = 3 };

static int by_kernel_and_node(const void *left, const void *right)
{
    const timed_node_t *a = left;
    const timed_node_t *b = right;
    int order = replay_kernels_compare(&a->kernel, &b->kernel);
    return order ? order : (a->node > b->node) - (a->node < b->node);
}

static int by_node(const void *left, const void *right)
{
    const timed_node_t *a = left;
    const timed_node_t *b = right;
    return (a->node > b->node) - (a->node < b->node);
}

/* Of many like nodes, takes one at random from each of `most` stretches. */
static void thin_out(buffer_t *timed, size_t most)
{
    timed_node_t *nodes = BUFFER_ITEMS(timed, timed_node_t);
    size_t count = BUFFER_COUNT(timed, timed_node_t);
    size_t kept = 0;
    qsort(nodes, count, sizeof *nodes, by_kernel_and_node);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count &&
               replay_kernels_compare(&nodes[first].kernel, &nodes[end].kernel) == 0) {
            end++;
        }
        size_t alike = end - first;
        size_t stretches = alike <= most ? alike : (most + 1) / 2;
        for (size_t i = 0; i < stretches; i++) {
            size_t start = i * alike / stretches;
            size_t length = (i + 1) * alike / stretches - start;
            nodes[kept] = nodes[first + start + sampler_random() % length];
            nodes[kept++].weight = (float)length;
        }
    }
    buffer_truncate(timed, kept * sizeof *nodes);
    qsort(nodes, kept, sizeof *nodes, by_node);
}

static timed_node_t *find_timed(const twin_graph_t *twin, uint32_t node)
{
    return twin->timed.length == 0
               ? NULL
               : bsearch(&(timed_node_t){.node = node}, twin->timed.data,
                         BUFFER_COUNT(&twin->timed, timed_node_t), sizeof(timed_node_t), by_node);
}

/* How many nodes follow each: none, one, or 2 for more. NULL when out of memory. */
static uint8_t *count_successors(const contents_t *contents)
{
    uint8_t *successors = calloc(contents_count(contents) + 1, 1);
    for (size_t i = 0; successors && i < BUFFER_COUNT(&contents->dependencies, uint32_t); i++) {
        uint8_t *count = &successors[BUFFER_ITEMS(&contents->dependencies, uint32_t)[i]];
        *count += *count < 2;
    }
    return successors;
}

bool twin_graph_plan(twin_graph_t *twin, const contents_t *contents, size_t most_alike)
{
    buffer_clear(&twin->timed);
    size_t params_size = 0;
    for (uint32_t i = 0; i < contents_count(contents); i++) {
        const node_t *node = contents_node(contents, i);
        params_size += node->params ? node->params->size : 0;
        if (node->function && node->function->recorded) {
            timed_node_t timed = {
                .node = i, .kernel = node_kernel(node), .disabled = node->disabled};
            buffer_append(&twin->timed, &timed, sizeof timed);
        }
    }
    uint8_t *successors = twin->timed.failed ? NULL : count_successors(contents);
    if (successors && twin->timed.length > 0) {
        thin_out(&twin->timed, most_alike);
    }
    twin->stamps = 0;
    FOR_EACH(timed_node_t, timed, &twin->timed) {
        size_t count;
        const uint32_t *after = contents_dependencies(contents, timed->node, &count);
        /* In a chain, one stamp ends a node and begins the next. */
        const timed_node_t *previous =
            successors && count == 1 && successors[*after] == 1 ? find_timed(twin, *after) : NULL;
        timed->before = previous ? previous->after : twin->stamps++;
        timed->after = twin->stamps++;
    }
    twin->stamps += 2;
    twin->size =
        (contents_count(contents) + twin->stamps) * DRIVER_NODE_SIZE + PARAMS_COPIES * params_size;
    free(successors);
    return successors != NULL;
}

typedef struct {
    twin_graph_t *twin;
    const setup_t *setup;
    CUdeviceptr stamps;
    uint32_t stamps_added;
    CUgraphNode *exits; /* for each node, what its successors follow */
    buffer_t after;     /* CUgraphNode: what the next node follows */
    bool failed;
} builder_t;

static void follow_only(builder_t *builder, CUgraphNode node)
{
    buffer_clear(&builder->after);
    BUFFER_PUSH(&builder->after, CUgraphNode, node);
}

#define AFTER(builder)                                                                             \
    (builder)->twin->graph,                                                                        \
        (builder)->after.length ? BUFFER_ITEMS(&(builder)->after, CUgraphNode) : NULL,             \
        BUFFER_COUNT(&(builder)->after, CUgraphNode)

/* Stamps are added in the order of their numbers, so one with a lower number is there already. */
static void add_stamp(builder_t *builder, uint32_t number)
{
    if (number < builder->stamps_added) {
        return;
    }
    builder->stamps_added++;
    CUdeviceptr address = builder->stamps + number * sizeof(uint64_t);
    CUDA_KERNEL_NODE_PARAMS params = {builder->setup->stamp_kernel, 1,    1,    1,   1, 1, 1, 0,
                                      (void *[]){&address},         NULL, NULL, NULL};
    CUgraphNode node = NULL;
    builder->failed = builder->failed || builder->after.failed ||
                      DRIVER(cuGraphAddKernelNode, &node, AFTER(builder), &params) != CUDA_SUCCESS;
    follow_only(builder, node);
}

static void add_node(builder_t *builder, const contents_t *contents, uint32_t index)
{
    const node_t *node = contents_node(contents, index);
    const timed_node_t *timed = find_timed(builder->twin, index);
    CUgraphNode *handle = &builder->twin->handles[index];
    size_t count;
    const uint32_t *after = contents_dependencies(contents, index, &count);
    buffer_clear(&builder->after);
    for (size_t i = 0; i < count; i++) {
        BUFFER_PUSH(&builder->after, CUgraphNode, builder->exits[after[i]]);
    }
    if (timed) {
        add_stamp(builder, timed->before);
    }
    builder->failed =
        builder->failed || builder->after.failed ||
        (node->params
             ? node_params_add(node->params, handle, AFTER(builder), builder->setup->context)
             : DRIVER(cuGraphAddEmptyNode, handle, AFTER(builder))) != CUDA_SUCCESS;
    follow_only(builder, *handle);
    if (timed) {
        add_stamp(builder, timed->after);
    }
    builder->failed |= builder->after.failed;
    builder->exits[index] = builder->failed ? NULL : *BUFFER_ITEMS(&builder->after, CUgraphNode);
}

static void add_final_stamps(builder_t *builder, const contents_t *contents,
                             const uint8_t *successors)
{
    buffer_clear(&builder->after);
    for (size_t i = 0; i < contents_count(contents); i++) {
        if (successors[i] == 0) {
            BUFFER_PUSH(&builder->after, CUgraphNode, builder->exits[i]);
        }
    }
    add_stamp(builder, builder->twin->stamps - 2);
    add_stamp(builder, builder->twin->stamps - 1);
}

bool twin_graph_build(twin_graph_t *twin, const contents_t *contents, unsigned long long flags,
                      const setup_t *setup, CUdeviceptr stamps)
{
    size_t count = contents_count(contents);
    uint8_t *successors = count_successors(contents);
    builder_t builder = {twin, setup, stamps, .exits = calloc(count + 1, sizeof(CUgraphNode))};
    twin->handles = calloc(count + 1, sizeof(CUgraphNode));
    builder.failed = !successors || !builder.exits || !twin->handles ||
                     DRIVER(cuGraphCreate, &twin->graph, 0) != CUDA_SUCCESS;
    for (uint32_t i = 0; i < count && !builder.failed; i++) {
        add_node(&builder, contents, i);
    }
    if (!builder.failed) {
        add_final_stamps(&builder, contents, successors);
    }
    bool built = !builder.failed &&
                 DRIVER(cuGraphInstantiateWithFlags, &twin->exec, twin->graph,
                        flags & CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY) == CUDA_SUCCESS;
    twin->exec = built ? twin->exec : NULL;
    for (uint32_t i = 0; built && i < count; i++) {
        built = !contents_node(contents, i)->disabled ||
                DRIVER(cuGraphNodeSetEnabled, twin->exec, twin->handles[i], 0) == CUDA_SUCCESS;
    }
    free(successors);
    free(builder.exits);
    buffer_free(&builder.after);
    return built;
}

bool twin_graph_update(twin_graph_t *twin, uint32_t index, const node_t *node, CUcontext context)
{
    timed_node_t *timed = find_timed(twin, index);
    if (timed) {
        timed->kernel = node_kernel(node);
        timed->disabled = node->disabled;
    }
    if (node->type == CU_GRAPH_NODE_TYPE_EMPTY) {
        return true;
    }
    bool can_be_disabled = node->type <= CU_GRAPH_NODE_TYPE_MEMSET;
    return node->params &&
           node_params_apply(node->params, twin->exec, twin->handles[index], context) ==
               CUDA_SUCCESS &&
           (!can_be_disabled || DRIVER(cuGraphNodeSetEnabled, twin->exec, twin->handles[index],
                                       !node->disabled) == CUDA_SUCCESS);
}

void twin_graph_free(twin_graph_t *twin, bool in_driver)
{
    if (in_driver && twin->exec) {
        DRIVER(cuGraphExecDestroy, twin->exec);
    }
    if (in_driver && twin->graph) {
        DRIVER(cuGraphDestroy, twin->graph);
    }
    free(twin->handles);
    buffer_free(&twin->timed);
}
