// The actions that work on one diagonal block in FP64, and the copy that lets TRMM work in place.
#include "ptx/base/kernel.cuh"
#include "ptx/lapack/block.h"

constexpr int TIERS = WARPS; // of TIER_ROWS rows each

// An element as shared memory and registers hold it.
template <int PARTS> struct __align__(8 * PARTS) Element {
    double part[PARTS];

    __device__ operator value() const { return {part[0], PARTS == 2 ? part[PARTS - 1] : 0}; }

    __device__ void operator=(value x) {
        part[0] = x.re;
        if (PARTS == 2) part[PARTS - 1] = x.im;
    }
};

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
SHARED_FN void load_square(Square<PARTS> &to, const sunzi_product &p, int member, int tier, int earlier) {
    const bool down_columns = llabs(p.a.row_stride) <= llabs(p.a.column_stride);
    double *a = member_of(&p.a, PARTS, member);
    __syncwarp();
    UNROLL for (int i = 0; i < TIER_ROWS * TIER_ROWS / WARP_SIZE; i++) {
        const int fast = threadIdx.x % TIER_ROWS;
        const int slow = i * (WARP_SIZE / TIER_ROWS) + threadIdx.x % WARP_SIZE / TIER_ROWS;
        const int row = down_columns ? fast : slow;
        const int column = down_columns ? slow : fast;
        const int in_block = tier * TIER_ROWS + row;
        const int position = earlier * TIER_ROWS + column;
        to[column][row] =
            max(in_block, position) < p.m ? read_operand(&p.a, PARTS, a, in_block, position) : value{0, 0};
    }
    __syncwarp();
}

// A thread holds one column of a tier. The tiers are solved in turn, each by its warp, and the warps below then take
// its terms off their own.
template <int PARTS>
SHARED_FN void substitute_columns(const sunzi_product &p, Substitution<PARTS> &shared, int member, int column) {
    const scalars s = read_scalars(&p);
    const int tier = threadIdx.x / WARP_SIZE;
    const int lane = threadIdx.x % WARP_SIZE;
    const int tiers = ceil_div((int)p.m, TIER_ROWS);
    const int rows = column < p.n ? (int)p.m - tier * TIER_ROWS : 0;
    double *first = entry_of(&p.d, PARTS, member_of(&p.d, PARTS, member), tier * TIER_ROWS, column);
    Square<PARTS> &diagonal = shared.squares[tier][0];
    Square<PARTS> &beside = shared.squares[tier][SQUARES - 1];
    Element<PARTS> x[TIER_ROWS];
    UNROLL for (int i = 0; i < TIER_ROWS; i++) {
        x[i] = i < rows && !s.alpha.is_zero ? load_entry(entry_of(&p.d, PARTS, first, i, 0), PARTS) : value{0, 0};
    }
    if (!s.alpha.is_zero) {
        load_square<PARTS>(diagonal, p, member, tier, tier);
        if (lane < TIER_ROWS) shared.divisors[tier][lane] = make_divisor(PARTS, diagonal[lane][lane]);
        __syncwarp();
        if (!s.beta.is_one) {
            UNROLL for (int i = 0; i < TIER_ROWS; i++) x[i] = right_side(&s.beta, PARTS, x[i]);
        }
    }
#pragma unroll 1
    for (int turn = 0; turn < tiers && !s.alpha.is_zero; turn++) {
        const bool below = tier > turn && tier < tiers;
        if (below) load_square<PARTS>(beside, p, member, tier, turn);
        if (tier == turn) {
            if (SQUARES == 1) load_square<PARTS>(diagonal, p, member, tier, tier);
            UNROLL for (int j = 0; j < TIER_ROWS; j++) {
                if (p.a.structure != SUNZI_UNIT_TRIANGULAR) x[j] = divided(PARTS, x[j], shared.divisors[tier][j]);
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
        if (i < rows) store_entry(entry_of(&p.d, PARTS, first, i, 0), PARTS, x[i]);
    }
}

template <int PARTS> SHARED_FN void substitute(const job &job) {
    extern __shared__ __align__(16) uint8_t memory[];
    begin(job, SUNZI_STAGE_FP64);
    if (is_halted(&job)) return;
    const sunzi_product &p = job.product;
    if (is_first_thread()) count_terms(job, FP64_TERMS, substitution_terms(&p));
    const uint32_t groups = ceil_div((int)p.n, SUBSTITUTE_COLUMNS);
    for (uint32_t index = blockIdx.x; index < groups * p.batch; index += gridDim.x) {
        const int column = index % groups * SUBSTITUTE_COLUMNS + threadIdx.x % WARP_SIZE;
        substitute_columns<PARTS>(p, *(Substitution<PARTS> *)memory, index / groups, column);
    }
}

// Turing has the shared memory for only one block.
KERNEL(substitute_real, THREADS, ON_TURING ? 1 : 2) { substitute<1>(job); }
KERNEL(substitute_complex, THREADS, 1) { substitute<2>(job); }

// The block's threads form a square of this side, and entries are dealt out to it cyclically, in rounds.
constexpr int SIDE = 16;
constexpr int ROUNDS = BLOCK_ORDER / SIDE;
static_assert(SIDE * SIDE == THREADS, "the threads form a square");

// One block factors the diagonal block in its registers, column by column. After a pivot that is not positive, the
// columns before it hold their part of the factor, and the rest is as it was.
template <int PARTS> SHARED_FN void factor_block(const job &job) {
    __shared__ Element<PARTS> unscaled[BLOCK_ORDER], scaled[BLOCK_ORDER];
    begin(job, SUNZI_STAGE_FP64);
    if (job.first_row && is_halted(&job)) return;
    const sunzi_product &p = job.product;
    if (threadIdx.x == 0) {
        *job.info = 0;
        count_terms(job, FP64_TERMS, factor_terms(&p));
    }
    const int order = (int)p.m;
    const int down = threadIdx.x % SIDE;
    const int across = threadIdx.x / SIDE;
    double *d = member_of(&p.d, PARTS, 0);
    Element<PARTS> x[ROUNDS][ROUNDS]; // only the lower triangle takes registers
    UNROLL for (int j = 0; j < ROUNDS; j++) {
        UNROLL for (int i = j; i < ROUNDS; i++) {
            const int row = i * SIDE + down;
            const int column = j * SIDE + across;
            const bool stored = row < order && column <= row;
            x[i][j] = stored ? load_entry(entry_of(&p.d, PARTS, d, row, column), PARTS) : value{0, 0};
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
            if (!is_positive(pivot)) {
                if (threadIdx.x == 0) *job.info = job.first_row + column + 1;
                return;
            }
            if (const int row = threadIdx.x; row >= column && row < BLOCK_ORDER) {
                const value entry = factor_entry(PARTS, unscaled[row], sqrt(pivot), row == column);
                scaled[row] = entry;
                if (row < order) store_entry(entry_of(&p.d, PARTS, d, row, column), PARTS, entry);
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
}

KERNEL(factor_real, THREADS, 1) { factor_block<1>(job); }
KERNEL(factor_complex, THREADS, 1) { factor_block<2>(job); }

KERNEL(copy, THREADS, 4) {
    begin(job, SUNZI_STAGE_SPLIT);
    const sunzi_product &p = job.product;
    const int parts = 1 + p.is_complex;
    const uint32_t rows = (uint32_t)p.m;
    for (uint32_t index = blockIdx.x * THREADS + threadIdx.x; index < rows * p.n; index += gridDim.x * THREADS) {
        const value x = read_entry(&p.c, parts, 0, index % rows, index / rows);
        store_entry(entry_of(&p.d, parts, member_of(&p.d, parts, 0), index % rows, index / rows), parts, x);
    }
}
