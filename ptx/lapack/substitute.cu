// Substitution in a diagonal block, in FP64.
#include "ptx/base/kernel.cuh"
#include "ptx/lapack/block.h"
#include "ptx/lapack/element.cuh"
#include "ptx/lapack/quotient.cuh"

constexpr int TIERS = WARPS; // of TIER_ROWS rows each

template <int PARTS> struct Substitution {
    Element<PARTS> squares[TIERS][TIER_ROWS][TIER_ROWS]; // of the triangle, by columns: one for each warp
    Element<PARTS> solved[2][TIER_ROWS][SUBSTITUTE_COLUMNS];
    QuickDivisor divisors[TIERS][TIER_ROWS];
};

static_assert(sizeof(Substitution<2>) <= shared_given(SUBSTITUTE_SHARED_BYTES),
              "the launch must cover the shared memory");

// A warp's next square, on its way from memory while the last is in use. The lanes follow memory.
template <int PARTS> struct Square {
    static constexpr int HELD = TIER_ROWS * TIER_ROWS / WARP_SIZE;
    Element<PARTS> held[HELD];
    bool down_columns;

    __device__ int2 place(int i) const {
        const int fast = fresh_thread() % TIER_ROWS;
        const int slow = i * (WARP_SIZE / TIER_ROWS) + fresh_thread() % WARP_SIZE / TIER_ROWS;
        return down_columns ? int2{fast, slow} : int2{slow, fast};
    }

    // Only what lies under the diagonal is read, and the rest is zeros.
    __device__ void fetch(const sunzi_view &t, double *member, int tier, int earlier) {
        UNROLL for (int i = 0; i < HELD; i++) {
            const int row = tier * TIER_ROWS + place(i).x;
            const int column = earlier * TIER_ROWS + place(i).y;
            held[i] = row < t.rows && column < row ? load_entry(entry_of(&t.at, PARTS, member, row, column), PARTS)
                                                   : value{0, 0};
        }
    }

    __device__ void put(Element<PARTS> (&to)[TIER_ROWS][TIER_ROWS], bool conjugates) const {
        __syncwarp();
        UNROLL for (int i = 0; i < HELD; i++) to[place(i).y][place(i).x] = conjugates ? conjugated(held[i]) : held[i];
        __syncwarp();
    }
};

// A thread holds one column of a tier. The tiers are solved in turn, each by its warp, and the warps below then take
// its terms off their own.
template <int PARTS> SHARED_FN void solve_tiers(const sunzi_view &t, Substitution<PARTS> &shared, int member,
                                                Element<PARTS> (&x)[TIER_ROWS]) {
    const int tier = threadIdx.x / WARP_SIZE;
    const int lane = threadIdx.x % WARP_SIZE;
    const int tiers = ceil_div((int)t.rows, TIER_ROWS);
    const bool divides = t.at.structure != SUNZI_UNIT_TRIANGULAR;
    double *triangle = member_of(&t.at, PARTS, member);
    auto &square = shared.squares[tier];
    Square<PARTS> next;
    next.down_columns = llabs(t.at.row_stride) <= llabs(t.at.column_stride);
    next.fetch(t, triangle, tier, 0);
    if (const int row = tier * TIER_ROWS + lane; divides && lane < TIER_ROWS && tier < tiers) {
        const value diagonal = row < t.rows ? read_operand(&t.at, PARTS, triangle, row, row) : value{1, 0};
        shared.divisors[tier][lane] = quick_divisor(make_divisor(PARTS, diagonal));
    }
#pragma unroll 1
    for (int turn = 0; turn < tiers; turn++) {
        const bool below = tier > turn && tier < tiers;
        if (below || tier == turn) next.put(square, t.at.conjugate);
        if (below) next.fetch(t, triangle, tier, turn + 1);
        if (tier == turn) {
            UNROLL for (int j = 0; j < TIER_ROWS; j++) {
                if (divides) x[j] = quickly_divided<PARTS>(x[j], shared.divisors[tier][j]);
                shared.solved[turn % 2][j][lane] = value(x[j]);
                UNROLL for (int i = j + 1; i < TIER_ROWS; i++) x[i] = subtract_product(PARTS, x[i], square[j][i], x[j]);
            }
        }
        __syncthreads();
#pragma unroll 2
        for (int j = 0; j < TIER_ROWS && below; j++) {
            const value solved = shared.solved[turn % 2][j][lane];
            UNROLL for (int i = 0; i < TIER_ROWS; i++) x[i] = subtract_product(PARTS, x[i], square[j][i], solved);
        }
    }
}

template <int PARTS>
SHARED_FN void substitute_columns(const substitution &action, Substitution<PARTS> &shared, int member, int column) {
    const sunzi_view &b = action.sides;
    const bool is_zero = coefficient_of(PARTS == 2, &action.alpha).is_zero;
    const coefficient scale = coefficient_of(PARTS == 2, &action.scale);
    const int top = threadIdx.x / WARP_SIZE * TIER_ROWS;
    const int rows = column < b.columns ? (int)b.rows - top : 0;
    double *first = entry_of(&b.at, PARTS, member_of(&b.at, PARTS, member), top, column);
    Element<PARTS> x[TIER_ROWS];
    UNROLL for (int i = 0; i < TIER_ROWS; i++) {
        x[i] = i < rows && !is_zero ? load_entry(entry_of(&b.at, PARTS, first, i, 0), PARTS) : value{0, 0};
    }
    if (!is_zero && !scale.is_one && top < b.rows) {
        UNROLL for (int i = 0; i < TIER_ROWS; i++) x[i] = right_side(&scale, PARTS, x[i]);
    }
    if (!is_zero) solve_tiers(action.triangle, shared, member, x);
    first = opaque(first);
    UNROLL for (int i = 0; i < TIER_ROWS; i++) {
        if (i < rows) store_entry(entry_of(&b.at, PARTS, first, i, 0), PARTS, x[i]);
    }
}

template <int PARTS> SHARED_FN void substitute(const preamble &preamble, const substitution &action) {
    extern __shared__ __align__(16) uint8_t memory[];
    begin(preamble, SUNZI_STAGE_FP64);
    const uint32_t groups = ceil_div((int)action.sides.columns, SUBSTITUTE_COLUMNS);
    for (uint32_t index = blockIdx.x; index < groups * action.sides.members; index += gridDim.x) {
        const int column = index % groups * SUBSTITUTE_COLUMNS + threadIdx.x % WARP_SIZE;
        substitute_columns<PARTS>(action, *(Substitution<PARTS> *)memory, index / groups, column);
    }
}

ACTION_KERNEL(substitute_real, substitution, THREADS, 2) { substitute<1>(preamble, action); }
ACTION_KERNEL(substitute_complex, substitution, THREADS, 1) { substitute<2>(preamble, action); }
