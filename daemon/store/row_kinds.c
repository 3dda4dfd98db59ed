#include "daemon/store/row_kinds.h"

#include "proto/base/buffer.h"

static const row_kind_t KINDS[] = {
    [TRACK__ROW__KIND__DIRECT] = {.name = "kernel", .counts_launches = true},
    [TRACK__ROW__KIND__GRAPH_NODE] = {.name = "kernel",
                                      .counts_launches = true,
                                      .is_in_graph = true},
    [TRACK__ROW__KIND__GRAPH_REPLAY] = {.name = "graph", .is_replay = true},
};

const row_kind_t *row_kind(const Track__Row *row)
{
    static const row_kind_t UNKNOWN;
    uint32_t kind = row ? row->kind : TRACK__ROW__KIND__DIRECT;
    return kind < COUNT_OF(KINDS) ? &KINDS[kind] : &UNKNOWN;
}

uint64_t row_kernel_launches(const Track__StoredRow *stored)
{
    return row_kind(stored->row)->counts_launches ? stored->launches : 0;
}

const row_kind_t FLUSH_ROW_KIND = {.name = "flush", .counts_launches = true};
