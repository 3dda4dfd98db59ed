#include "shim/python/operators.h"

#include <pthread.h>

#include "shim/python/line_reader.h"
#include "shim/python/places.h"
#include "shim/record/labels.h"

enum { OPERATORS_MAX = 32 };

typedef struct {
    const void *id;
    source_line_t place;
    bool is_native; /* no Python runs inside it, so what it launches has its place */
} operator_t;

typedef struct {
    unsigned depth;
    operator_t operators[OPERATORS_MAX];
    operator_call_t calls[OPERATORS_MAX];
} operators_t;

static THREAD_LOCAL operators_t *own_operators;
static pthread_key_t release_key;

static void release(void *operators)
{
    own_operators = NULL;
    free(operators);
}

static void make_release_key(void)
{
    pthread_key_create(&release_key, release);
}

static source_line_t current_place(const operators_t *stack, source_line_t (*read)(void))
{
    const operator_t *innermost =
        stack && stack->depth ? &stack->operators[stack->depth - 1] : NULL;
    return innermost && innermost->is_native ? innermost->place : read();
}

void operators_enter(const void *operator_id, const char *name)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!own_operators && (own_operators = calloc(1, sizeof *own_operators))) {
        pthread_once(&once, make_release_key);
        pthread_setspecific(release_key, own_operators);
    }
    operators_t *stack = own_operators;
    /* Autograd announces each node twice, and this one says nothing more. */
    if (stack && stack->depth < OPERATORS_MAX && name &&
        strncmp(name, "autograd::engine::", 18) != 0) {
        bool is_native = strncmp(name, "aten::", 6) == 0;
        /* PyTorch itself may take the GIL as an operator begins. */
        source_line_t place = is_native ? current_place(stack, python_place) : (source_line_t){0};
        stack->calls[stack->depth] = (operator_call_t){.name = name};
        stack->operators[stack->depth++] = (operator_t){operator_id, place, is_native};
    }
}

void operators_leave(const void *operator_id)
{
    operators_t *stack = own_operators;
    for (unsigned depth = stack ? stack->depth : 0; depth > 0; depth--) {
        if (stack->operators[depth - 1].id == operator_id) {
            stack->depth = depth - 1;
            return;
        }
    }
}

uint32_t operators_call_site(const function_t *function, uint32_t label)
{
    operators_t *stack = own_operators;
    /* Triton's launcher holds no lock. */
    source_line_t place =
        current_place(stack, function && function->is_triton ? python_place : line_reader_ask);
    return call_sites_count_launch(place, stack ? stack->calls : NULL, stack ? stack->depth : 0,
                                   function, labels_key_less_ranges(label));
}

uint32_t operators_line(void)
{
    return call_sites_count_launch(current_place(own_operators, line_reader_ask), NULL, 0, NULL, 0);
}
