#include "shim/record/gemms.h"

#include "shim/host/lock.h"
#include "shim/host/problems.h"
#include "shim/record/definitions.h"

enum { SLOT_BITS = GEMM_BITS + 1, SLOTS = 1 << SLOT_BITS };

THREAD_LOCAL uint32_t own_gemm;

/* Neither moves, and an entry is written before its number is, so readers need no lock. */
static gemm_t gemms[GEMMS_MAX + 1];
static _Atomic uint16_t slots[SLOTS];
static _Atomic uint32_t numbers_given;

/* The slot that has its number, or else the free one where that belongs. */
static _Atomic uint16_t *slot_of(const gemm_t *gemm, uint32_t *number)
{
    uint64_t sum = gemm->m + (gemm->n << 16) + (gemm->k << 32) + (gemm->batch << 48);
    for (uint64_t index = sum * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SLOT_BITS);; index++) {
        *number = slots[index % SLOTS];
        if (!*number || memcmp(&gemms[*number], gemm, sizeof *gemm) == 0) {
            return &slots[index % SLOTS];
        }
    }
}

static bool define(const gemm_t *gemm, uint32_t number)
{
    Track__Gemm message = TRACK__GEMM__INIT;
    message.number = number;
    message.m = gemm->m;
    message.n = gemm->n;
    message.k = gemm->k;
    SET_FIELD(&message, batch, gemm->batch);
    SET_FIELD(&message, a_type, gemm->a_type);
    SET_FIELD(&message, b_type, gemm->b_type);
    SET_FIELD(&message, c_type, gemm->c_type);
    SET_FIELD(&message, a_transposed, gemm->a_transposed);
    SET_FIELD(&message, b_transposed, gemm->b_transposed);
    SET_FIELD(&message, row_major, gemm->row_major);
    return definitions_add(DEFINED_GEMM, number, 0, BATCH_OF(gemms, &message));
}

uint32_t gemms_intern(const gemm_t *gemm)
{
    uint32_t number;
    slot_of(gemm, &number);
    if (!number && numbers_given < GEMMS_MAX) {
        shim_lock();
        _Atomic uint16_t *slot = slot_of(gemm, &number);
        if (!number && numbers_given < GEMMS_MAX && define(gemm, numbers_given + 1)) {
            number = ++numbers_given;
            gemms[number] = *gemm;
            *slot = (uint16_t)number;
        }
        shim_unlock();
    }
    if (!number) {
        problem_count_from_any_context(PROBLEM_SHAPES_DROPPED, 1);
    }
    return number;
}
