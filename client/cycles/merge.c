#include "client/cycles/merge.h"

#include <inttypes.h>

#include "client/output/output.h"
#include "client/output/units.h"

#define SAME_LAUNCH "give a trace, a histogram and a log of the same launch"

static const uint64_t BLOCKS_MAX = UINT64_C(1) << 48; /* so that no warp's number overflows */

typedef struct {
    const traced_launch_t *launch;
    const scope_t *scope; /* the next ones */
    const scope_t *scopes_end;
    const region_t *region;
    const region_t *regions_end;
    failure_t *failure;
} merger_t;

static bool check_scopes(const merger_t *merger)
{
    const traced_launch_t *launch = merger->launch;
    for (const scope_t *scope = merger->scope; scope < merger->scopes_end; scope++) {
        if (scope->warp >= launch->warps_per_block || scope->block >= BLOCKS_MAX ||
            (launch->blocks && scope->block >= launch->blocks)) {
            return FAIL(merger->failure,
                        "the trace has warp %" PRIu64 " of block %" PRIu64 ", but the log's launch "
                        "has %" PRIu64 " blocks of %" PRIu64 " warps; " SAME_LAUNCH,
                        scope->warp, scope->block, launch->blocks, launch->warps_per_block);
        }
        const scope_t *before = scope > merger->scope ? scope - 1 : NULL;
        if (before && before->block == scope->block && before->warp == scope->warp &&
            scope->start < before->start + before->cycles) {
            return FAIL(merger->failure,
                        "the scopes '%.100s' and '%.100s' overlap in warp %" PRIu64
                        " of block %" PRIu64 ", and CUTracer cannot count nested regions; keep "
                        "one level of scopes, and one launch in the trace",
                        before->name, scope->name, scope->warp, scope->block);
        }
    }
    return true;
}

static uint64_t warp_of(const merger_t *merger, const scope_t *scope)
{
    return scope < merger->scopes_end ? scope->block * merger->launch->warps_per_block + scope->warp
                                      : UINT64_MAX;
}

/* Takes the scopes and regions of `warp`. `last_block` is that of the scopes before. */
static bool merge_warp(merger_t *merger, uint64_t warp, uint64_t last_block, buffer_t *pairs,
                       size_t *unsampled)
{
    const scope_t *scopes = merger->scope;
    const region_t *regions = merger->region;
    while (warp_of(merger, merger->scope) == warp) {
        merger->scope++;
    }
    while (merger->region < merger->regions_end && merger->region->warp == warp) {
        merger->region++;
    }
    uint64_t block = warp / merger->launch->warps_per_block;
    size_t count = (size_t)(merger->scope - scopes);
    if (count == 0 &&
        (block == last_block || (scopes < merger->scopes_end && scopes->block == block))) {
        ++*unsampled;
        return true;
    }
    if (count != (size_t)(merger->region - regions)) {
        return FAIL(merger->failure,
                    "warp %" PRIu64 " (in block %" PRIu64 ") has %zu scopes in the trace, but %td "
                    "regions in the histogram; " SAME_LAUNCH
                    ", with a buffer that holds all scopes",
                    warp, block, count, merger->region - regions);
    }
    for (size_t k = 0; k < count; k++) {
        if (regions[k].region != k) {
            return FAIL(merger->failure,
                        "the histogram lacks region %zu of warp %" PRIu64 "; give it whole", k,
                        warp);
        }
        buffer_append(pairs, &(pairing_t){&scopes[k], &regions[k]}, sizeof(pairing_t));
    }
    return true;
}

bool merge_scopes_and_regions(const traced_launch_t *launch, const buffer_t *scopes,
                              const buffer_t *regions, buffer_t *pairs, size_t *unsampled,
                              failure_t *failure)
{
    const scope_t *first = BUFFER_ITEMS(scopes, scope_t);
    merger_t merger = {launch,
                       first,
                       first + BUFFER_COUNT(scopes, scope_t),
                       BUFFER_ITEMS(regions, region_t),
                       BUFFER_ITEMS(regions, region_t) + BUFFER_COUNT(regions, region_t),
                       failure};
    bool going = check_scopes(&merger);
    while (going && (merger.scope < merger.scopes_end || merger.region < merger.regions_end)) {
        uint64_t warp = warp_of(&merger, merger.scope);
        if (merger.region < merger.regions_end && merger.region->warp < warp) {
            warp = merger.region->warp;
        }
        going =
            merge_warp(&merger, warp, merger.scope > first ? merger.scope[-1].block : UINT64_MAX,
                       pairs, unsampled);
    }
    require_memory(!pairs->failed);
    return going;
}

void print_pairs(FILE *out, const buffer_t *pairs)
{
    fputs("core,cta,local_warp_id,global_warp_id,region_id,name,category,cycles,timestamp_ns,"
          "total_instruction_count,ipc\n",
          out);
    buffer_t ipc = {0};
    FOR_EACH(pairing_t, pair, pairs) {
        const scope_t *scope = pair->scope;
        const region_t *region = pair->region;
        buffer_clear(&ipc);
        if (scope->cycles > 0 && region->instructions > 0) {
            append_real_exactly(&ipc, (double)region->instructions / (double)scope->cycles);
        }
        fprintf(out, "%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",", scope->core,
                scope->block, scope->warp, region->warp, region->region);
        print_csv_text(out, scope->name);
        putc(',', out);
        print_csv_text(out, scope->category);
        fprintf(out, ",%" PRId64 ",%" PRId64 ",%" PRIu64 ",%s\n", scope->cycles, scope->start,
                region->instructions, buffer_text(&ipc));
    }
    buffer_free(&ipc);
}
