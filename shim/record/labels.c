#include "shim/record/labels.h"

#include <float.h>
#include <stdio.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "shim/host/lock.h"
#include "shim/host/settings.h"
#include "shim/record/definitions.h"
#include "shim/record/pending.h"

enum { DEPTH_MAX = 64, LABELS_MAX = 1 << 16, DESCRIPTION_MAX = 4096 };
enum { WITH_PARAMS_MAX_SIZE = 16 << 20, LABELS_MAX_SIZE = 20 << 20 };

typedef struct {
    UT_hash_handle hh;
    XXH128_hash_t digest; /* of its message, less the number */
    uint32_t number;
} label_t;

HOT_DATA _Atomic uint32_t current_label;
THREAD_LOCAL uint32_t own_roles;
static label_t *labels;
static uint32_t numbers_given;
static uint32_t enclosing[DEPTH_MAX];
static uint64_t depth; /* goes on counting past DEPTH_MAX, so that pops stay balanced */

static const char *why_no_room(void)
{
    if (numbers_given == LABELS_MAX) {
        return "a process has more than 65536 labels";
    }
    return definitions_size(DEFINED_LABEL) >= LABELS_MAX_SIZE
               ? "a process has more than 20 MiB of labels"
               : "out of memory";
}

static bool digest_of(const Track__Label *message, XXH128_hash_t *digest)
{
    static buffer_t packed;
    buffer_clear(&packed);
    buffer_append_message(&packed, &message->base);
    *digest = XXH3_128bits(packed.data, packed.length);
    return !packed.failed;
}

static uint32_t find(const XXH128_hash_t *digest)
{
    label_t *label;
    HASH_FIND_BYHASHVALUE(hh, labels, digest, sizeof *digest, (unsigned)digest->low64, label);
    if (label) {
        definitions_use(DEFINED_LABEL, label->number);
    }
    return label ? label->number : 0;
}

static uint32_t add(Track__Label *message, XXH128_hash_t digest)
{
    bool has_room = numbers_given < LABELS_MAX && definitions_size(DEFINED_LABEL) < LABELS_MAX_SIZE;
    label_t *label = has_room ? malloc(sizeof *label) : NULL;
    message->number = numbers_given + 1;
    if (!label || !definitions_add(DEFINED_LABEL, message->number, message->parent,
                                   BATCH_OF(labels, message))) {
        free(label);
        return 0;
    }
    label->digest = digest;
    label->number = ++numbers_given;
    HASH_ADD_BYHASHVALUE(hh, labels, digest, sizeof digest, (unsigned)digest.low64, label);
    return message->number;
}

/* 0 when there is no room for another label. */
static uint32_t intern(Track__Label *message)
{
    XXH128_hash_t digest = {0};
    while (digest_of(message, &digest)) {
        uint32_t number = find(&digest);
        if (number || !message->params || definitions_size(DEFINED_LABEL) < WITH_PARAMS_MAX_SIZE) {
            return number ? number : add(message, digest);
        }
        message->params = NULL;
        problem_count_locked(PROBLEM_PARAMS_DROPPED, 1,
                             "a process keeps params in its first 16 MiB of labels");
    }
    return 0;
}

uint32_t labels_resolve_locked(uint32_t key)
{
    Track__Label message = TRACK__LABEL__INIT;
    SET_FIELD(&message, parent, key & ~(uint32_t)(IN_TRIAL | IN_FLUSH));
    if (message.parent == key) {
        return key;
    }
    message.name = key & IN_TRIAL ? "autotune" : "cache flush";
    SET_FIELD(&message, role,
              key & IN_TRIAL ? TRACK__LABEL__ROLE__TRIAL : TRACK__LABEL__ROLE__FLUSH);
    uint32_t label = intern(&message);
    if (!label) {
        problem_count_locked(PROBLEM_BAD_LABEL, 1, why_no_room());
    }
    return label ? label : message.parent;
}

uint32_t labels_own(void)
{
    shim_lock();
    uint32_t label = labels_resolve_locked(labels_own_key());
    shim_unlock();
    return label;
}

static void make_current(uint32_t label)
{
    if (atomic_exchange(&current_label, label) != label) {
        pending_add_label_change(label);
    }
}

/* Leaves out what is out of bounds. Returns what that was, if anything. */
static const char *bound(Track__Label *message, char name[LABEL_MAX + 1])
{
    const char *fault = NULL;
    if (snprintf(name, LABEL_MAX + 1, "%s", message->name) > LABEL_MAX) {
        fault = "a label is longer than 1024 bytes";
    }
    message->name = name;
    char **texts[] = {&message->params, &message->kernels};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        if (*texts[i] && strnlen(*texts[i], DESCRIPTION_MAX + 1) > DESCRIPTION_MAX) {
            *texts[i] = NULL;
            fault = "a label's params or kernel are longer than 4096 bytes";
        }
    }
    message->has_flops = message->flops > 0 && message->flops <= DBL_MAX;
    message->has_bytes = message->bytes > 0 && message->bytes <= DBL_MAX;
    if (message->has_flops != (message->flops != 0) ||
        message->has_bytes != (message->bytes != 0)) {
        fault = "a label's flops or bytes is not a positive number";
    }
    return fault;
}

const char *labels_push_locked(Track__Label message)
{
    if (depth++ >= DEPTH_MAX) {
        return "labels nest more than 64 deep";
    }
    enclosing[depth - 1] = current_label;
    if (!message.name || !message.name[0]) {
        return "a label is empty";
    }
    char name[LABEL_MAX + 1];
    const char *fault = bound(&message, name);
    SET_FIELD(&message, parent, current_label);
    message.has_role |= strstr(name, "autotune") != NULL; /* so that it is not taken for a trial */
    uint32_t label = intern(&message);
    if (!label) {
        return why_no_room();
    }
    make_current(label);
    return fault;
}

const char *labels_pop_locked(void)
{
    if (depth == 0) {
        return "a pop has no push";
    }
    if (--depth < DEPTH_MAX) {
        make_current(enclosing[depth]);
    }
    return NULL;
}

void labels_reset_in_child(void)
{
    definitions_use(DEFINED_LABEL, current_label);
}
