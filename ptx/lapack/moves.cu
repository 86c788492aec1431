// The actions that only move entries.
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
