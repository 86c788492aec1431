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
    // A column, and the same over its pivot, by its parity.
    Element<PARTS> columns[2][CHOLESKY_ORDER], quotients[2][CHOLESKY_ORDER];
    double pivots[CHOLESKY_ORDER];
    QuickDivisor roots[CHOLESKY_ORDER];
    int32_t failure;
};

// A thread's entries. Only the lower triangle takes registers.
template <int PARTS> struct Entries {
    Element<PARTS> x[ROUNDS][ROUNDS];

    static __device__ int row(int round) { return round * SIDE + threadIdx.x % SIDE; }
    static __device__ int column(int round) { return round * SIDE + threadIdx.x / SIDE; }

    // `visit(entry, row, column, place)`, for those that the block has.
    template <class Visit> __device__ void for_each(const sunzi_view &a, int member, Visit visit) {
        double *entries = opaque(member_of(&a.at, PARTS, member));
        UNROLL for (int j = 0; j < ROUNDS; j++) {
            UNROLL for (int i = j; i < ROUNDS; i++) {
                if (row(i) < a.rows && column(j) <= row(i))
                    visit(x[i][j], row(i), column(j), entry_of(&a.at, PARTS, entries, row(i), column(j)));
            }
        }
    }

    // By the warp whose half has the column. Every other warp waits for this, so the usual case is kept short.
    __device__ void post(int round, int step, const failures &failures, Notes<PARTS> &notes) const {
        const int32_t so_far = notes.failure;
        double pivot = __shfl_sync(ALL_LANES, x[round][round].part[0], step % SIDE + step % 2 * SIDE);
        if (column(round) != step) return;
        Element<PARTS> *quotients = notes.quotients[step % 2];
        UNROLL for (int i = round; i < ROUNDS; i++) notes.columns[step % 2][row(i)] = value(x[i][round]);
        if (!so_far && is_moderate(pivot) && !(double_bits(pivot) >> 63)) {
            const double reciprocal = 1 / pivot;
            UNROLL for (int i = round; i < ROUNDS; i++) quotients[row(i)] =
                over_pivot(PARTS, x[i][round], pivot, reciprocal);
        } else {
            const int32_t failure = failure_after_pivot(&failures, so_far, step, pivot);
            pivot = pivot_in_force(pivot, failure);
            UNROLL for (int i = round; i < ROUNDS; i++) quotients[row(i)] = over_real(PARTS, x[i][round], pivot);
            notes.failure = failure;
        }
        notes.pivots[step] = pivot;
    }

    // Entries above the diagonal take stale values, and are never used.
    __device__ void update(int round, int step, const Notes<PARTS> &notes) {
        UNROLL for (int j = round; j < ROUNDS; j++) {
            const value right = conjugated(notes.quotients[step % 2][column(j)]);
            UNROLL for (int i = j; i < ROUNDS; i++) {
                const value updated = subtract_product(PARTS, x[i][j], notes.columns[step % 2][row(i)], right);
                if (j > round || column(j) > step) x[i][j] = updated;
            }
        }
    }
};

// One block of threads factors a member's diagonal block in its registers, column by column.
template <int PARTS> SHARED_FN void factor_member(const cholesky_block &action, int member, Notes<PARTS> &notes) {
    const int order = (int)action.block.rows;
    Entries<PARTS> own = {};
    own.for_each(action.block, member, [](Element<PARTS> &x, int, int, double *from) { x = load_entry(from, PARTS); });
    if (threadIdx.x == 0) notes.failure = failure_so_far(&action.failures, member);
    __syncthreads();
    UNROLL for (int round = 0; round < ROUNDS; round++) {
#pragma unroll 1
        for (int step = round * SIDE; step < min((round + 1) * SIDE, order); step++) {
            if (threadIdx.x / WARP_SIZE == step % SIDE / 2) own.post(round, step, action.failures, notes);
            __syncthreads();
            own.update(round, step, notes);
        }
    }
    if (threadIdx.x < order)
        notes.roots[threadIdx.x] = quick_divisor(make_divisor(1, {sqrt(notes.pivots[threadIdx.x]), 0}));
    __syncthreads();
    own.for_each(action.block, member, [&](value x, int row, int column, double *to) {
        const QuickDivisor &root = notes.roots[column];
        const value below = {quotient(x.re, root), PARTS == 2 ? quotient(x.im, root) : 0};
        store_entry(to, PARTS, row == column ? value{root.plain.size, 0} : below);
    });
    if (threadIdx.x == 0) action.failures.info[member] = notes.failure;
}

template <int PARTS> SHARED_FN void factor(const preamble &preamble, const cholesky_block &action) {
    __shared__ Notes<PARTS> notes;
    begin(preamble, SUNZI_STAGE_FP64);
    for (int member = blockIdx.x; member < action.block.members; member += gridDim.x)
        factor_member<PARTS>(action, member, notes);
}

ACTION_KERNEL(cholesky_real, cholesky_block, THREADS, 2) { factor<1>(preamble, action); }
ACTION_KERNEL(cholesky_complex, cholesky_block, THREADS, 2) { factor<2>(preamble, action); }
