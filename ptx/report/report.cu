// What a call tells the host when asked: the GPU's choices, and each stage's time.
#include "ptx/base/kernel.cuh"
#include "ptx/base/outcome.h"

// Adds this run to the earlier ones, which a graph's call may have. Replays of one node never overlap.
ACTION_KERNEL(report, report, 1, 1) {
    sunzi_outcome run = {};
    run.terms = run.fp64_terms = action.product_terms;
    run.error = -1;
    if (begin(preamble, SUNZI_STAGE_VERIFY)) run = preamble.tally->outcome;
    run.terms += action.other_terms;
    run.fp64_terms += action.other_terms;
    const sunzi_slate before = *action.slate;
    sunzi_outcome total = before.outcome;
    add_outcome(&total, &run);
    volatile uint64_t &version = action.slate->version;
    version = before.version | 1;
    __threadfence_system();
    action.slate->outcome = total;
    __threadfence_system();
    version = (before.version | 1) + 1;
}
