// LU's row swaps. A run of them is first turned into one permutation, so that all its entries move at once.
#include "ptx/base/kernel.cuh"
#include "ptx/lapack/element.cuh"
#include "ptx/lapack/lu.h"

constexpr int RUN = THREADS / 2; // swaps at a time, with a thread for each of their two rows

// Follows a row back through the run, to where its entries were before.
SHARED_FN int source_of(int row, const int2 *swaps, int count) {
#pragma unroll 8
    for (int i = count - 1; i >= 0; i--) row = row == swaps[i].x ? swaps[i].y : row == swaps[i].y ? swaps[i].x : row;
    return row;
}

// Several threads may have the same row. They then write the same entries.
template <int PARTS> SHARED_FN void swap_columns(const swap &action, int member, span own_columns) {
    __shared__ int2 swaps[RUN];
    const sunzi_matrix &a = action.rows.at;
    double *entries = member_of(&a, PARTS, member);
    const int first_column = own_columns.first;
    const int columns = own_columns.end - first_column;
    const int own = threadIdx.x % RUN;
    for (int done = 0; done < action.steps.end - action.steps.first; done += RUN) {
        const int count = min(RUN, action.steps.end - action.steps.first - done);
        const int step = action.backwards ? action.steps.end - 1 - done - own : action.steps.first + done + own;
        if (threadIdx.x < count) swaps[own] = {step - action.first_row, partner_of(&action, member, step)};
        __syncthreads();
        const int row = own >= count ? 0 : threadIdx.x < RUN ? swaps[own].x : swaps[own].y;
        const int source = own >= count ? 0 : source_of(row, swaps, count);
        const double *from = entry_of(&a, PARTS, entries, source, first_column);
        double *to = entry_of(&a, PARTS, entries, row, first_column);
        Element<PARTS> x[SWAPPED_COLUMNS];
        UNROLL for (int i = 0; i < SWAPPED_COLUMNS; i++, from = opaque(from + a.column_stride * PARTS)) {
            x[i] = source != row && i < columns ? value{__ldcg(from), __ldcg(from + PARTS - 1)} : value{0, 0};
        }
        __syncthreads();
        UNROLL for (int i = 0; i < SWAPPED_COLUMNS; i++, to = opaque(to + a.column_stride * PARTS)) {
            if (source != row && i < columns) store_entry(to, PARTS, x[i]);
        }
    }
}

template <int PARTS> SHARED_FN void swap_rows(const preamble &preamble, const swap &action) {
    begin(preamble, SUNZI_STAGE_MOVE);
    const uint32_t groups = swapped_groups(&action);
    for (uint32_t index = blockIdx.x; index < groups * action.rows.members; index += gridDim.x)
        swap_columns<PARTS>(action, index / groups, swapped_group(&action, index % groups));
}

ACTION_KERNEL(swap_real, swap, THREADS, 2) { swap_rows<1>(preamble, action); }
ACTION_KERNEL(swap_complex, swap, THREADS, 2) { swap_rows<2>(preamble, action); }
