// What stands in for the scan and the certificate in a product that has neither.
#include "ptx/base/kernel.cuh"
#include "ptx/math/needs.h"

// In FP64 it makes every tile hard.
KERNEL(open, THREADS, 1) {
    if (!begin(job.preamble, SUNZI_STAGE_CERTIFY)) return;
    control &c = *job.control;
    clear_control(c);
    if (job.method != SUNZI_IN_FP64) return;
    __syncthreads();
    for (int index = threadIdx.x; index < job.tile_count && job.preamble.tally; index += THREADS)
        count_terms(job, FP64_TERMS, terms_of_tile(&job, tile_at(&job, index), true).done);
    if (threadIdx.x) return;
    c.hard_tiles = job.tile_count;
    c.fp64_slices = fp64_slices(&job.rules, job.tile_count, false);
}
