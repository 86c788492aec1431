// A block's portion of a scan: the sums along some lines, over a chunk of k.
#pragma once

#include "ptx/base/reader.cuh"

SHARED_FN uint32_t line_groups(const job &job, int side, int lines) {
    return side && job.twins ? 0 : ceil_div(job.side[side].count, lines);
}

SHARED_FN Portions scan_portions(const job &job) {
    const int lines = job.product.is_complex ? Reader<2>::LINES : Reader<1>::LINES;
    return {
        {line_groups(job, 0, lines), line_groups(job, 1, lines)}, (uint32_t)job.chunks, (uint32_t)job.product.batch};
}

// `read(reader, x, step)` gives a step's numbers, and `see(reader, step, part, x, sums)` is then shown each part's.
template <int PARTS, class Read, class See>
SHARED_FN void scan_portion(const job &job, Portion portion, bool masked_layer, Read read, See see) {
    using R = Reader<PARTS>;
    const int line = R::line_in(portion.group);
    const int end = min((portion.run + 1) * job.chunk_steps, ceil_div(job.rules.depth, STEP));
    const R reader(job, portion.side, portion.member, line);
    sums total[PARTS];
    UNROLL for (sums &own : total) own = no_sums();
    for (int step = portion.run * job.chunk_steps; step < end; step++) {
        number x[GROUP];
        read(reader, x, step);
        UNROLL for (int part = 0; part < PARTS; part++) {
            const sums own = sum_group(x, PARTS, part);
            total[part] = merge_sums(total[part], own);
            see(reader, step, part, x, own);
        }
    }
    UNROLL for (int part = 0; part < PARTS; part++) {
        const sums merged = merge_lanes<R::LANES>(total[part]);
        if (R::lane() == 0 && line < job.side[portion.side].count)
            sums_at(&job, portion.side, masked_layer, portion.run, portion.member, line)[part] = merged;
    }
}
