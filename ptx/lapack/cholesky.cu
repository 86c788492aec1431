// The Cholesky factor of a diagonal block, in FP64.
#include "ptx/base/kernel.cuh"
#include "ptx/lapack/block.h"
#include "ptx/lapack/element.cuh"
#include "ptx/lapack/quotient.cuh"

// The block's threads form a square of this side, and entries are dealt out to it cyclically, in rounds.
constexpr int SIDE = 16;
constexpr int ROUNDS = CHOLESKY_ORDER / SIDE;
static_assert(SIDE * SIDE == THREADS, "the threads form a square");

template <int PARTS> struct Notes {
    Element<PARTS> columns[2][CHOLESKY_ORDER]; // of the factor, by their parity
    int32_t verdict;
};

// A thread's entries. Only the lower triangle takes registers.
template <int PARTS> struct Entries {
    Element<PARTS> x[ROUNDS][ROUNDS];

    static __device__ int row(int round) { return round * SIDE + threadIdx.x % SIDE; }
    static __device__ int column(int round) { return round * SIDE + threadIdx.x / SIDE; }

    // `visit(entry, place)`, for those that the block has.
    template <class Visit> __device__ void for_each(const sunzi_view &a, int member, Visit visit) {
        double *entries = opaque(member_of(&a.at, PARTS, member));
        UNROLL for (int j = 0; j < ROUNDS; j++) {
            UNROLL for (int i = j; i < ROUNDS; i++) {
                if (row(i) < a.rows && column(j) <= row(i))
                    visit(x[i][j], entry_of(&a.at, PARTS, entries, row(i), column(j)));
            }
        }
    }

    // By the warp whose half has the column: makes it the factor's, and posts it.
    __device__ void finish(int round, int step, const verdicts &verdicts, Notes<PARTS> &notes) {
        const int lane = step % SIDE + step % 2 * SIDE;
        const double pivot = __shfl_sync(ALL_LANES, x[round][round].part[0], lane);
        if (column(round) != step) return;
        const int32_t verdict = verdict_on_pivot(&verdicts, notes.verdict, step, pivot);
        const double root = root_of(pivot, verdict);
        const QuickDivisor d = quick_divisor(make_divisor(1, {root, 0}));
        UNROLL for (int i = round; i < ROUNDS; i++) {
            const value below = {quotient(x[i][round].part[0], d),
                                 PARTS == 2 ? quotient(x[i][round].part[PARTS - 1], d) : 0};
            x[i][round] = row(i) == step ? value{root, 0} : below;
            notes.columns[step % 2][row(i)] = value(x[i][round]);
        }
        if (verdict) notes.verdict = verdict;
    }

    // Entries above the diagonal take stale values, and are never used.
    __device__ void update(int round, int step, const Element<PARTS> *factor) {
        UNROLL for (int j = round; j < ROUNDS; j++) {
            if (j == round && column(j) <= step) continue;
            const value right = conjugated(factor[column(j)]);
            UNROLL for (int i = j; i < ROUNDS; i++) x[i][j] = subtract_product(PARTS, x[i][j], factor[row(i)], right);
        }
    }
};

// One block of threads factors a member's diagonal block in its registers, column by column.
template <int PARTS> SHARED_FN void factor_member(const cholesky_block &action, int member, Notes<PARTS> &notes) {
    const int order = (int)action.block.rows;
    Entries<PARTS> own = {};
    own.for_each(action.block, member, [](Element<PARTS> &x, double *from) { x = load_entry(from, PARTS); });
    if (threadIdx.x == 0) notes.verdict = verdict_so_far(&action.verdicts, member);
    __syncthreads();
    UNROLL for (int round = 0; round < ROUNDS; round++) {
#pragma unroll 1
        for (int step = round * SIDE; step < min((round + 1) * SIDE, order); step++) {
            if (threadIdx.x / WARP_SIZE == step % SIDE / 2) own.finish(round, step, action.verdicts, notes);
            __syncthreads();
            own.update(round, step, notes.columns[step % 2]);
        }
    }
    own.for_each(action.block, member, [](Element<PARTS> &x, double *to) { store_entry(to, PARTS, x); });
    if (threadIdx.x == 0) action.verdicts.info[member] = notes.verdict;
}

template <int PARTS> SHARED_FN void factor(const preamble &preamble, const cholesky_block &action) {
    __shared__ Notes<PARTS> notes;
    begin(preamble, SUNZI_STAGE_FP64);
    for (int member = blockIdx.x; member < action.block.members; member += gridDim.x)
        factor_member<PARTS>(action, member, notes);
}

ACTION_KERNEL(cholesky_real, cholesky_block, THREADS, 2) { factor<1>(preamble, action); }
ACTION_KERNEL(cholesky_complex, cholesky_block, THREADS, 2) { factor<2>(preamble, action); }
