// The actions that do little but move entries.
#include "ptx/base/kernel.cuh"
#include "ptx/lapack/moves.h"

// Calls `visit(member, row, column)` for all of a view, and up to a square's side past its edges. Neighbouring threads
// go down a column. The square is small enough that a matrix which lies the other way is read through the cache.
template <class Visit> SHARED_FN void for_each_entry(const sunzi_view &x, Visit visit) {
    const uint64_t down = ceil_div((int)x.rows, MOVED_SIDE);
    const uint64_t across = ceil_div((int)x.columns, MOVED_SIDE);
    for (uint64_t square = blockIdx.x; square < down * across * x.members; square += gridDim.x) {
        const int member = square / (down * across);
        const int row = square % down * MOVED_SIDE + threadIdx.x % MOVED_SIDE;
        const int left = square / down % across * MOVED_SIDE + threadIdx.x / MOVED_SIDE;
        UNROLL for (int column = 0; column < MOVED_SIDE; column += THREADS / MOVED_SIDE) {
            visit(member, row, left + column);
        }
    }
}

ACTION_KERNEL(copy, copy, THREADS, 4) {
    begin(preamble, SUNZI_STAGE_MOVE);
    for_each_entry(action.to, [&](int member, int row, int column) { copy_entry(&action, member, row, column); });
}

ACTION_KERNEL(spoil, spoil, THREADS, 4) {
    begin(preamble, SUNZI_STAGE_MOVE);
    bool any_failed = false;
    for (int member = threadIdx.x; member < action.factor.members; member += THREADS) any_failed |= action.info[member];
    if (!__syncthreads_or(any_failed)) return;
    for_each_entry(action.factor, [&](int member, int row, int column) { spoil_entry(&action, member, row, column); });
}

ACTION_KERNEL(identity, identity, THREADS, 4) {
    begin(preamble, SUNZI_STAGE_MOVE);
    for_each_entry(action.to, [&](int member, int row, int column) { identity_entry(&action, member, row, column); });
}

ACTION_KERNEL(invert_tau, invert_tau, THREADS, 4) {
    begin(preamble, SUNZI_STAGE_MOVE);
    for_each_entry(action.tau,
                   [&](int member, int row, int column) { invert_tau_entry(&action, member, row, column); });
}

ACTION_KERNEL(find_zero, find_zero, THREADS, 4) {
    __shared__ uint32_t first_zero; // all ones if there is none, so that one more is `info`
    begin(preamble, SUNZI_STAGE_MOVE);
    for (int member = blockIdx.x; member < action.triangle.members; member += gridDim.x) {
        if (threadIdx.x == 0) first_zero = UINT32_MAX;
        __syncthreads();
        for (int row = threadIdx.x; row < action.triangle.rows; row += THREADS)
            if (is_zero_value(read_view(&action.triangle, member, row, row))) atomicMin(&first_zero, row);
        __syncthreads();
        if (threadIdx.x == 0) action.info[member] = first_zero + 1;
    }
}

ACTION_KERNEL(clear, clear, THREADS, 4) {
    begin(preamble, SUNZI_STAGE_MOVE);
    for (int64_t at = blockIdx.x * THREADS + threadIdx.x; at < action.count; at += gridDim.x * THREADS)
        action.words[at] = 0;
}

// A block takes a square, and neighbouring threads follow the memory.
ACTION_KERNEL(cushioning, cushioning, THREADS, 4) {
    constexpr int SIDE = SUNZI_CUSHIONED_SIDE;
    __shared__ uint32_t of_warp[WARPS];
    begin(preamble, SUNZI_STAGE_MOVE);
    const sunzi_view &x = action.triangle;
    const uint64_t order = action.cushions.rows;
    const bool along_rows = llabs(x.at.row_stride) > llabs(x.at.column_stride);
    for (uint64_t square = blockIdx.x; square < order * order * x.members; square += gridDim.x) {
        const int member = square / (order * order);
        const int down = square % order;
        const int across = square / order % order;
        double *start = member_of(&x.at, parts_of_view(&x), member);
        uint32_t least = GREATEST_WORD;
        if (across <= down) {
            UNROLL for (int first = 0; first < SIDE; first += THREADS / SIDE) {
                const int near = threadIdx.x % SIDE;
                const int far = first + threadIdx.x / SIDE;
                least = min(least, cushion_word(&x, start, down * SIDE + (along_rows ? far : near),
                                                across * SIDE + (along_rows ? near : far)));
            }
        }
        least = warp_min(least);
        if (leads_warp()) of_warp[threadIdx.x / WARP_SIZE] = least;
        __syncthreads();
        least = warp_min(of_warp[threadIdx.x % WARPS]);
        if (threadIdx.x == 0) write_cushion(&action, member, down, across, least);
        __syncthreads();
    }
}
