// The Cholesky factor of a diagonal block, in FP64.
#include "ptx/base/kernel.cuh"
#include "ptx/lapack/block.h"
#include "ptx/lapack/element.cuh"

// The block's threads form a square of this side, and entries are dealt out to it cyclically, in rounds.
constexpr int SIDE = 16;
constexpr int ROUNDS = BLOCK_ORDER / SIDE;
static_assert(SIDE * SIDE == THREADS, "the threads form a square");

// One block of threads factors a member's diagonal block in its registers, column by column.
template <int PARTS> SHARED_FN void factor_member(const cholesky_block &action, int member) {
    __shared__ Element<PARTS> unscaled[BLOCK_ORDER], scaled[BLOCK_ORDER];
    const sunzi_view &a = action.block;
    const int order = (int)a.rows;
    int32_t verdict = verdict_so_far(&action.verdicts, member);
    const int down = threadIdx.x % SIDE;
    const int across = threadIdx.x / SIDE;
    double *d = member_of(&a.at, PARTS, member);
    Element<PARTS> x[ROUNDS][ROUNDS]; // only the lower triangle takes registers
    UNROLL for (int j = 0; j < ROUNDS; j++) {
        UNROLL for (int i = j; i < ROUNDS; i++) {
            const int row = i * SIDE + down;
            const int column = j * SIDE + across;
            const bool stored = row < order && column <= row;
            x[i][j] = stored ? load_entry(entry_of(&a.at, PARTS, d, row, column), PARTS) : value{0, 0};
        }
    }
    UNROLL for (int round = 0; round < ROUNDS; round++) {
#pragma unroll 1
        for (int column = round * SIDE; column < min((round + 1) * SIDE, order); column++) {
            if (across == column % SIDE) {
                UNROLL for (int i = round; i < ROUNDS; i++) unscaled[i * SIDE + down] = value(x[i][round]);
            }
            __syncthreads();
            const double pivot = unscaled[column].part[0];
            verdict = verdict_on_pivot(&action.verdicts, verdict, column, pivot);
            if (const int row = threadIdx.x; row >= column && row < BLOCK_ORDER) {
                const value entry = factor_entry(PARTS, unscaled[row], root_of(pivot, verdict), row == column);
                scaled[row] = entry;
                if (row < order) store_entry(entry_of(&a.at, PARTS, d, row, column), PARTS, entry);
            }
            __syncthreads();
            // Entries above the diagonal, or in columns that are done, take stale values, and are never used.
            UNROLL for (int j = round; j < ROUNDS; j++) {
                const value right = conjugated(scaled[j * SIDE + across]);
                UNROLL for (int i = j; i < ROUNDS; i++) {
                    x[i][j] = subtract_product(PARTS, x[i][j], scaled[i * SIDE + down], right);
                }
            }
        }
    }
    if (threadIdx.x == 0) action.verdicts.info[member] = verdict;
}

template <int PARTS> SHARED_FN void factor(const preamble &preamble, const cholesky_block &action) {
    begin(preamble, SUNZI_STAGE_FP64);
    for (int member = blockIdx.x; member < action.block.members; member += gridDim.x)
        factor_member<PARTS>(action, member);
}

ACTION_KERNEL(cholesky_real, cholesky_block, THREADS, 1) { factor<1>(preamble, action); }
ACTION_KERNEL(cholesky_complex, cholesky_block, THREADS, 1) { factor<2>(preamble, action); }
