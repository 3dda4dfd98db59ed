#include "daemon/model/gemm.h"

#include <inttypes.h>

/* By cudaDataType, under Triton's names where it has one. */
static const char *const TYPES[] = {
    [0] = "fp32",      [1] = "fp64",       [2] = "fp16",      [3] = "i8",
    [4] = "complex64", [5] = "complex128", [6] = "complex32", [8] = "u8",
    [10] = "i32",      [14] = "bf16",      [16] = "i4",       [28] = "fp8e4nv",
    [29] = "fp8e5",    [31] = "fp6e2m3",   [32] = "fp6e3m2",  [33] = "fp4e2m1",
};

static const char *type_name(uint32_t type, arena_t *arena)
{
    return type < COUNT_OF(TYPES) && TYPES[type] ? TYPES[type]
                                                 : arena_printf(arena, "type%u", type);
}

gemm_t gemm_describe(const Track__Gemm *stored, arena_t *arena)
{
    if (!stored) {
        return (gemm_t){0};
    }
    /* A column-major product is the row-major one with A and B exchanged. */
    bool swap = !stored->row_major;
    uint64_t batch = stored->batch > 1 ? stored->batch : 1;
    bool is_complex = stored->c_type >= 4 && stored->c_type <= 6;
    return (gemm_t){
        .shape = arena_printf(arena, "{\"M\":%" PRIu64 ",\"N\":%" PRIu64 ",\"K\":%" PRIu64 "%s}",
                              swap ? stored->n : stored->m, swap ? stored->m : stored->n, stored->k,
                              batch > 1 ? arena_printf(arena, ",\"batch\":%" PRIu64, batch) : ""),
        .types = arena_printf(arena, "{\"A\":\"%s\",\"B\":\"%s\",\"C\":\"%s\",\"layout\":\"%c%c\"}",
                              type_name(swap ? stored->b_type : stored->a_type, arena),
                              type_name(swap ? stored->a_type : stored->b_type, arena),
                              type_name(stored->c_type, arena),
                              (swap ? stored->b_transposed : stored->a_transposed) ? 'T' : 'N',
                              (swap ? stored->a_transposed : stored->b_transposed) ? 'T' : 'N'),
        .flops = (is_complex ? 8 : 2) * (double)stored->m * (double)stored->n * (double)stored->k *
                 (double)batch,
    };
}
