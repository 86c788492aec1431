// Adding up outcomes: a graph's replays on the GPU, and a CPU call's shipments on the host.
#ifndef SUNZI_PTX_BASE_OUTCOME_H
#define SUNZI_PTX_BASE_OUTCOME_H

#include "ptx/base/portable.h"
#include "ptx/base/product.h"

// Counts `run` as one more run in `total`, which starts as zeros. An error of NaN stays, so that it shows.
SHARED_FN void add_outcome(struct sunzi_outcome *total, const struct sunzi_outcome *run) {
    if (!total->runs || run->error > total->error || run->error != run->error) total->error = run->error;
    if (run->moduli > total->moduli) total->moduli = run->moduli;
    total->runs++;
    total->terms += run->terms;
    total->fp64_terms += run->fp64_terms;
    total->local_terms += run->local_terms;
    total->skipped_terms += run->skipped_terms;
    UNROLL for (int stage = 0; stage < SUNZI_STAGES; stage++) total->stage_ns[stage] += run->stage_ns[stage];
}

#endif
