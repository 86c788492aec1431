// The actions that work on one diagonal block in FP64.
#include "ptx/base/kernel.cuh"
#include "ptx/lapack/block.h"
#include "ptx/lapack/element.cuh"

constexpr int TIERS = WARPS; // of TIER_ROWS rows each

// A square of the triangle, by columns.
template <int PARTS> using Square = Element<PARTS>[TIER_ROWS][TIER_ROWS];

// A warp keeps its diagonal square, and one beside it. Turing has room for only one, so there they take turns.
constexpr int SQUARES = ON_TURING ? 1 : 2;

template <int PARTS> struct Substitution {
    Square<PARTS> squares[TIERS][SQUARES];
    Element<PARTS> solved[TIER_ROWS][SUBSTITUTE_COLUMNS];
    divisor divisors[TIERS][TIER_ROWS];
};

static_assert(sizeof(Substitution<2>) <= shared_given(SUBSTITUTE_SHARED_BYTES),
              "the launch must cover the shared memory");

// A warp loads the square at (tier, earlier) of the triangle, following memory. Rows past its end are zeros.
template <int PARTS>
SHARED_FN void load_square(Square<PARTS> &to, const sunzi_view &t, int member, int tier, int earlier) {
    const bool down_columns = llabs(t.at.row_stride) <= llabs(t.at.column_stride);
    double *a = member_of(&t.at, PARTS, member);
    __syncwarp();
    UNROLL for (int i = 0; i < TIER_ROWS * TIER_ROWS / WARP_SIZE; i++) {
        const int fast = threadIdx.x % TIER_ROWS;
        const int slow = i * (WARP_SIZE / TIER_ROWS) + threadIdx.x % WARP_SIZE / TIER_ROWS;
        const int row = down_columns ? fast : slow;
        const int column = down_columns ? slow : fast;
        const int in_block = tier * TIER_ROWS + row;
        const int position = earlier * TIER_ROWS + column;
        to[column][row] =
            max(in_block, position) < t.rows ? read_operand(&t.at, PARTS, a, in_block, position) : value{0, 0};
    }
    __syncwarp();
}

// A thread holds one column of a tier. The tiers are solved in turn, each by its warp, and the warps below then take
// its terms off their own.
template <int PARTS>
SHARED_FN void substitute_columns(const substitution &action, Substitution<PARTS> &shared, int member, int column) {
    const sunzi_view &t = action.triangle;
    const sunzi_view &b = action.sides;
    const bool is_zero = coefficient_of(PARTS == 2, &action.alpha).is_zero;
    const coefficient scale = coefficient_of(PARTS == 2, &action.scale);
    const int tier = threadIdx.x / WARP_SIZE;
    const int lane = threadIdx.x % WARP_SIZE;
    const int tiers = ceil_div((int)t.rows, TIER_ROWS);
    const int rows = column < b.columns ? (int)t.rows - tier * TIER_ROWS : 0;
    double *first = entry_of(&b.at, PARTS, member_of(&b.at, PARTS, member), tier * TIER_ROWS, column);
    Square<PARTS> &diagonal = shared.squares[tier][0];
    Square<PARTS> &beside = shared.squares[tier][SQUARES - 1];
    Element<PARTS> x[TIER_ROWS];
    UNROLL for (int i = 0; i < TIER_ROWS; i++) {
        x[i] = i < rows && !is_zero ? load_entry(entry_of(&b.at, PARTS, first, i, 0), PARTS) : value{0, 0};
    }
    if (!is_zero) {
        load_square<PARTS>(diagonal, t, member, tier, tier);
        if (lane < TIER_ROWS) shared.divisors[tier][lane] = make_divisor(PARTS, diagonal[lane][lane]);
        __syncwarp();
        if (!scale.is_one) {
            UNROLL for (int i = 0; i < TIER_ROWS; i++) x[i] = right_side(&scale, PARTS, x[i]);
        }
    }
#pragma unroll 1
    for (int turn = 0; turn < tiers && !is_zero; turn++) {
        const bool below = tier > turn && tier < tiers;
        if (below) load_square<PARTS>(beside, t, member, tier, turn);
        if (tier == turn) {
            if (SQUARES == 1) load_square<PARTS>(diagonal, t, member, tier, tier);
            UNROLL for (int j = 0; j < TIER_ROWS; j++) {
                if (t.at.structure != SUNZI_UNIT_TRIANGULAR) x[j] = divided(PARTS, x[j], shared.divisors[tier][j]);
                UNROLL for (int i = j + 1; i < TIER_ROWS; i++) {
                    x[i] = subtract_product(PARTS, x[i], diagonal[j][i], x[j]);
                }
            }
        }
        __syncthreads(); // the last tier's solution has been used
        if (tier == turn) {
            UNROLL for (int j = 0; j < TIER_ROWS; j++) shared.solved[j][lane] = value(x[j]);
        }
        __syncthreads();
#pragma unroll 2
        for (int j = 0; j < TIER_ROWS && below; j++) {
            const value solved = shared.solved[j][lane];
            UNROLL for (int i = 0; i < TIER_ROWS; i++) x[i] = subtract_product(PARTS, x[i], beside[j][i], solved);
        }
    }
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

// Turing has the shared memory for only one block.
ACTION_KERNEL(substitute_real, substitution, THREADS, ON_TURING ? 1 : 2) { substitute<1>(preamble, action); }
ACTION_KERNEL(substitute_complex, substitution, THREADS, 1) { substitute<2>(preamble, action); }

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
