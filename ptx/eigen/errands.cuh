// The loop of a kernel whose action is a number of errands, each for one warp.
#pragma once

#include "ptx/base/kernel.cuh"
#include "ptx/eigen/lockstep.h"

template <auto RUN, class Action>
SHARED_FN void run_errands(const preamble &preamble, const Action &action, int64_t count) {
    begin(preamble, SUNZI_STAGE_FP64);
    for (int64_t errand = blockIdx.x * WARPS + threadIdx.x / WARP_SIZE; errand < count; errand += gridDim.x * WARPS)
        RUN(&action, errand);
}
