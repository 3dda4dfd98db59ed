/* trackctl compiles: one row for each attempt to produce a variant. */
#include <inttypes.h>
#include <uthash.h>

#include "daemon/query/json.h"
#include "daemon/query/walk.h"

/* The loads of one compile's binary: one for each device that it ran on. */
typedef struct {
    UT_hash_handle hh;
    uint32_t compile;
    number_t total_ns;
    const Track__Load *first;
} loads_t;

/* All zeros is a row in which everything is unknown. */
typedef struct {
    const char *session;
    const char *label;
    const Track__Process *process;
    const Track__Compile *compile;
    number_t started_at;
    kernel_t kernel;
    const char *status;
    const char *stages;
    const char *sizes;
    const loads_t *loads;
} compile_row_t;

static void add_cells(const compile_row_t *row, answer_t *answer)
{
    const Track__Process *process = row->process;
    const Track__Compile *compile = row->compile;
    const Track__Load *load = row->loads ? row->loads->first : NULL;
    answer_text(answer, "session", row->session);
    answer_text(answer, "label", row->label);
    answer_text(answer, "host", process ? process->host : NULL);
    answer_ordinal(answer, "pid", KNOWN_IF(process && process->has_pid, process->pid));
    answer_ordinal(answer, "rank", KNOWN_IF(process && process->has_rank, process->rank));
    answer_time(answer, "started_at", row->started_at);
    answer_text(answer, "kernel", row->kernel.name);
    kernel_add_variant_cells(&row->kernel, answer);
    answer_text(answer, "status", row->status);
    answer_duration(answer, "compile_ns",
                    KNOWN_IF(compile && compile->has_duration_ns, compile->duration_ns));
    answer_duration(answer, "load_ns", row->loads ? row->loads->total_ns : (number_t){0});
    answer_json(answer, "stages", row->stages);
    answer_json(answer, "sizes", row->sizes);
    answer_integer(answer, "registers", KNOWN_IF(load && load->has_registers, load->registers));
    answer_integer(answer, "spills", KNOWN_IF(load && load->has_spills, load->spills));
    answer_bytes(answer, "shared_bytes",
                 KNOWN_IF(load && load->has_shared_bytes, load->shared_bytes));
    answer_text(answer, "failed_stage", compile ? compile->failed_stage : NULL);
    answer_text(answer, "error", compile ? compile->error : NULL);
}

static const char *status_of(const Track__Compile *compile, const process_t *process)
{
    switch (compile->outcome) {
    case TRACK__COMPILE__OUTCOME__STARTED:
        return process->alive ? "running" : "unfinished";
    case TRACK__COMPILE__OUTCOME__COMPILED:
        return "compiled";
    case TRACK__COMPILE__OUTCOME__CACHED:
        return "cached";
    case TRACK__COMPILE__OUTCOME__FAILED:
        return "failed";
    default:
        return NULL;
    }
}

static const char *json_of_stages(const Track__Compile *compile, arena_t *arena)
{
    buffer_t object = {0};
    for (size_t i = 0; i < compile->n_stages; i++) {
        json_begin_member(&object, compile->stages[i]->name);
        buffer_printf(&object, "%" PRIu64, compile->stages[i]->duration_ns);
    }
    return json_end_object(&object, arena);
}

static const char *json_of_sizes(const Track__Compile *compile, arena_t *arena)
{
    buffer_t object = {0};
    for (size_t i = 0; i < compile->n_artifacts; i++) {
        json_begin_member(&object, compile->artifacts[i]->name);
        buffer_printf(&object, "%" PRIu64, compile->artifacts[i]->bytes);
    }
    return json_end_object(&object, arena);
}

static loads_t *index_loads(walk_t *walk)
{
    arena_t *arena = &walk->definitions.arena;
    loads_t *index = NULL;
    scan_t scan = scan_process(walk->session->number, FACT_LOAD, walk->process->number);
    const Track__Load *load;
    while ((load = store_read_next(walk->query->transaction, &scan, arena))) {
        loads_t *loads;
        HASH_FIND(hh, index, &load->compile, sizeof load->compile, loads);
        if (!loads) {
            loads = ARENA_ARRAY(arena, loads_t, 1);
            loads->compile = load->compile;
            loads->first = load;
            HASH_ADD(hh, index, compile, sizeof loads->compile, loads);
        }
        if (load->has_module_ns) {
            loads->total_ns =
                KNOWN((uint64_t)loads->total_ns.value + load->launcher_ns + load->module_ns);
        }
    }
    return index;
}

static bool is_in_time(const Track__Selection *selection, int64_t at_unix_ns)
{
    return (!selection->has_since_unix_ns || at_unix_ns >= selection->since_unix_ns) &&
           (!selection->has_until_unix_ns || at_unix_ns <= selection->until_unix_ns);
}

static void list_compiles(walk_t *walk, void *unused)
{
    (void)unused;
    query_t *query = walk->query;
    definitions_t *definitions = &walk->definitions;
    loads_t *index = index_loads(walk);
    scan_t scan = scan_process(walk->session->number, FACT_COMPILE, walk->process->number);
    const Track__Compile *compile;
    while ((compile = store_read_next(query->transaction, &scan, &definitions->arena))) {
        const loads_t *loads;
        HASH_FIND(hh, index, &compile->number, sizeof compile->number, loads);
        compile_row_t row = {
            .session = walk->session->stored->id,
            .label = definitions_label(definitions, compile->label),
            .process = walk->process->facts,
            .compile = compile,
            .started_at = KNOWN(process_unix_ns(walk->process, compile->started_ns)),
            .kernel = definitions_variant(definitions, compile->variant, compile->attempted),
            .status = status_of(compile, walk->process),
            .stages = json_of_stages(compile, &definitions->arena),
            .sizes = json_of_sizes(compile, &definitions->arena),
            .loads = loads,
        };
        if (label_is_selected(walk->session, row.label) && walk_wants(walk, &row.kernel) &&
            is_in_time(query->selection, row.started_at.value)) {
            add_cells(&row, &query->answer);
            answer_end_row(&query->answer);
        }
    }
    HASH_CLEAR(hh, index);
}

bool answer_compiles(query_t *query)
{
    add_cells(&(compile_row_t){0}, &query->answer);
    answer_end_columns(&query->answer);
    return walk_processes(query, "compiles", list_compiles, NULL) &&
           answer_sort(&query->answer, "started_at", &query->failure);
}
