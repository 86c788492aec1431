// The actions that check a LAPACK routine's residual.
#include "ptx/base/kernel.cuh"
#include "ptx/lapack/probes.h"

// Neighbouring threads follow the matrix's memory.
ACTION_KERNEL(probe_product, probe_product, THREADS, 4) {
    __shared__ probe_sum sums[PROBED_ROWS][PROBE_PHASES];
    if (!begin(preamble, SUNZI_STAGE_VERIFY)) return;
    const bool down_columns = llabs(action.matrix.at.row_stride) <= llabs(action.matrix.at.column_stride);
    const int own_row = down_columns ? threadIdx.x % PROBED_ROWS : threadIdx.x / PROBE_PHASES;
    const int phase = down_columns ? threadIdx.x / PROBED_ROWS : threadIdx.x % PROBE_PHASES;
    const uint32_t groups = ceil_div((int)action.to.rows, PROBED_ROWS);
    for (uint32_t index = blockIdx.x; index < groups * action.to.members; index += gridDim.x) {
        const int member = index / groups;
        const int row = index % groups * PROBED_ROWS + own_row;
        if (row < action.to.rows) sums[own_row][phase] = probe_phase(&action, member, row, phase);
        __syncthreads();
        if (row < action.to.rows && phase == 0) write_probe_row(&action, member, row, sums[own_row]);
        __syncthreads();
    }
}

ACTION_KERNEL(judge, judge, THREADS, 2) {
    __shared__ uint64_t maxima[MAXIMA];
    if (!begin(preamble, SUNZI_STAGE_VERIFY) || !action.error) return;
    for (int member = blockIdx.x; member < action.found.members; member += gridDim.x) {
        uint64_t own[MAXIMA] = {};
        for (int i = 0; i < MAXIMA && threadIdx.x == 0; i++) maxima[i] = 0;
        for (int row = threadIdx.x; row < action.found.rows; row += THREADS) judge_row(&action, member, row, own);
        __syncthreads();
        UNROLL for (int i = 0; i < MAXIMA; i++) atomicMax((unsigned long long *)&maxima[i], own[i]);
        __syncthreads();
        // As signed integers, doubles that are not negative keep their order, and lie above the -1 of no verdict.
        if (threadIdx.x == 0)
            atomicMax((long long *)action.error, (long long)double_bits(judged_error(&action, member, maxima)));
    }
}
