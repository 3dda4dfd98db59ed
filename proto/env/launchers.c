#include "proto/env/launchers.h"

#include <string.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "proto/base/system.h"

/* The innermost launcher first. */
static const struct {
    const char *rank;
    const char *ranks;
} PLACES[] = {
    {"TRACK_RANK", "TRACK_RANKS"},
    {"RANK", "WORLD_SIZE"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
    {"PMI_RANK", "PMI_SIZE"},
    {"PMIX_RANK", "SLURM_STEP_NUM_TASKS"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
};

place_t launcher_place(variable_reader_t *variable)
{
    place_t place = {0};
    for (size_t i = 0; i < COUNT_OF(PLACES) && !place.has_rank; i++) {
        const char *rank = variable(PLACES[i].rank);
        const char *ranks = variable(PLACES[i].ranks);
        uint64_t number = 0;
        place.has_rank = rank && parse_unsigned(rank, INT32_MAX, &number);
        place.rank = (uint32_t)number;
        if (rank && !place.has_rank && !place.rejected) {
            place.rejected = PLACES[i].rank;
        }
        if (place.has_rank && ranks && parse_unsigned(ranks, INT32_MAX, &number)) {
            place.ranks = (uint32_t)number;
        }
    }
    return place;
}

/* Appends those of the variables that are set. False if the first is not. */
static bool append_variables(buffer_t *launch, variable_reader_t *variable,
                             const char *const *names)
{
    if (!variable(names[0])) {
        return false;
    }
    for (; *names; names++) {
        buffer_printf(launch, "%s=%s\n", *names, variable(*names) ? variable(*names) : "");
    }
    return true;
}

#define APPEND_VARIABLES(...)                                                                      \
    append_variables(launch, variable, (const char *[]){__VA_ARGS__, NULL})

static bool is_one(const char *text)
{
    return text && strcmp(text, "1") == 0;
}

/* Its error files are in a random directory of its own, and below that, by attempt and rank. */
static bool name_torchrun_agent(buffer_t *launch, variable_reader_t *variable)
{
    const char *file = variable("TORCHELASTIC_ERROR_FILE");
    const char *attempt = file ? strstr(file, "/attempt_") : NULL;
    if (attempt) {
        buffer_append(launch, file, (size_t)(attempt - file));
    }
    return attempt != NULL;
}

static bool name_parent(buffer_t *launch)
{
    char incarnation[INCARNATION_SIZE] = "";
    process_incarnation(getppid(), incarnation);
    buffer_printf(launch, "%d %s", (int)getppid(), incarnation);
    return true;
}

static bool name_mpi_job(buffer_t *launch, variable_reader_t *variable)
{
    return APPEND_VARIABLES("PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports") ||
           APPEND_VARIABLES("OMPI_MCA_ess_base_jobid", "OMPI_MCA_orte_precondition_transports") ||
           APPEND_VARIABLES("I_MPI_HYDRA_UUID") || APPEND_VARIABLES("PALS_APID");
}

static bool name_slurm_step(buffer_t *launch, variable_reader_t *variable)
{
    /* A step of one task may be someone's shell, with many runs in it. */
    const char *tasks = variable("SLURM_STEP_NUM_TASKS");
    return !is_one(tasks ? tasks : variable("SLURM_NTASKS")) &&
           APPEND_VARIABLES("SLURM_STEP_ID", "SLURM_JOB_ID", "SLURM_CLUSTER_NAME",
                            "SLURM_RESTART_COUNT");
}

static bool name_launch(buffer_t *launch, variable_reader_t *variable)
{
    const char *run = variable("TORCHELASTIC_RUN_ID");
    if (run && is_one(variable("GROUP_WORLD_SIZE"))) {
        return name_torchrun_agent(launch, variable) || name_parent(launch);
    }
    bool is_alone = is_one(variable("OMPI_COMM_WORLD_SIZE")) ||
                    (is_one(variable("SLURM_STEP_NUM_TASKS")) && !variable("OMPI_COMM_WORLD_SIZE"));
    if ((!is_alone && name_mpi_job(launch, variable)) || name_slurm_step(launch, variable)) {
        return true;
    }
    if (run && strcmp(run, "none") != 0) {
        return APPEND_VARIABLES("TORCHELASTIC_RUN_ID", "MASTER_ADDR", "MASTER_PORT");
    }
    /* With nothing that all nodes share and other launches do not, each node has a session. */
    return (run && name_torchrun_agent(launch, variable)) ||
           ((run || (variable("PMI_RANK") && !is_one(variable("PMI_SIZE")))) &&
            name_parent(launch));
}

bool launcher_session_id(variable_reader_t *variable, char id[NEW_SESSION_ID_SIZE])
{
    buffer_t text = {0};
    buffer_t *launch = &text;
    bool named = name_launch(launch, variable);
    if (named) {
        APPEND_VARIABLES("TRACK_LABEL"); /* a job script may hold several runs */
        XXH64_canonical_t hash;
        XXH64_canonicalFromHash(&hash, XXH3_64bits(buffer_text(launch), launch->length));
        hex_encode(id, &hash, NEW_SESSION_ID_SIZE / 2);
    }
    buffer_free(launch);
    return named;
}
