#include "shim/labels.h"

#include <errno.h>
#include <stdio.h>

#include "shim/journal.h"
#include "shim/lifecycle.h"
#include "shim/sender.h"
#include "shim/settings.h"

enum { DEPTH_MAX = 64, LABELS_MAX = 1 << 16 };

typedef struct {
    UT_hash_handle hh;
    uint32_t number;
    char key[]; /* the parent's number, a slash, the name */
} label_t;

_Atomic uint32_t current_label;
static label_t *labels;
static uint32_t enclosing[DEPTH_MAX];
static uint64_t depth; /* goes on counting past DEPTH_MAX, so that pops stay balanced */

/* 0 when there is no room for another label. */
static uint32_t intern(uint32_t parent, const char *name)
{
    char key[sizeof "4294967295/" + LABEL_MAX];
    int prefix = snprintf(key, sizeof key, "%u/", parent);
    size_t length =
        (size_t)prefix + (size_t)snprintf(key + prefix, LABEL_MAX + 1, "%.*s", LABEL_MAX, name);
    label_t *label;
    HASH_FIND(hh, labels, key, length, label);
    if (label) {
        return label->number;
    }
    static uint32_t numbers_given;
    label = numbers_given < LABELS_MAX ? malloc(sizeof *label + length + 1) : NULL;
    if (!label) {
        return 0;
    }
    memcpy(label->key, key, length + 1);
    label->number = ++numbers_given;
    Track__Label message = TRACK__LABEL__INIT;
    message.number = label->number;
    SET_FIELD(&message, parent, parent);
    message.name = label->key + prefix;
    if (!JOURNAL_DEFINE(labels, &message)) {
        free(label);
        return 0;
    }
    HASH_ADD_KEYPTR(hh, labels, label->key, length, label);
    return message.number;
}

static void make_current(uint32_t label)
{
    if (atomic_exchange(&current_label, label) != label) {
        journal_add_label_change(label);
    }
}

/* Returns what was wrong, if anything. */
static const char *push(const char *name)
{
    if (depth++ >= DEPTH_MAX) {
        return "labels nest more than 64 deep";
    }
    enclosing[depth - 1] = current_label;
    if (!name || !name[0]) {
        return "a label is empty";
    }
    uint32_t label = intern(current_label, name);
    if (!label) {
        return "a process has more than 65536 labels";
    }
    make_current(label);
    return strnlen(name, LABEL_MAX + 1) > LABEL_MAX ? "a label is longer than 1024 bytes" : NULL;
}

static const char *pop(void)
{
    if (depth == 0) {
        return "a pop has no push";
    }
    if (--depth < DEPTH_MAX) {
        make_current(enclosing[depth]);
    }
    return NULL;
}

static void change_label(bool pushing, const char *name)
{
    int host_errno = errno;
    lifecycle_start();
    shim_lock();
    const char *fault = pushing ? push(name) : pop();
    shim_unlock();
    problem_count(PROBLEM_BAD_LABEL, fault != NULL, fault);
    sender_start(); /* its compile workers take its labels, even if it never launches */
    errno = host_errno;
}

void track_shim_label_push(const char *name)
{
    change_label(true, name);
}

void track_shim_label_pop(void)
{
    change_label(false, NULL);
}
