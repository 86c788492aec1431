// The tiles that were not certified, in FP64, on the FP64 tensor cores where the card has them. A block makes
// 128 x 128 doubles, 64 x 32 to a warp. A complex product is a real one of twice the depth and twice the columns, in
// which each element of B stands for the 2 x 2 matrix that multiplies by it, so a block makes half of a complex tile.
#include "ptx/base/writer.cuh"
#include "ptx/fp64/fp64_buffers.cuh"

// A warp's share of the block's doubles, and a thread's sums.
constexpr int WARP_ROWS = 64;
constexpr int WARP_COLUMNS = 32;
constexpr int ROW_FRAGMENTS = WARP_ROWS / MMA_ROWS;
constexpr int COLUMN_FRAGMENTS = WARP_COLUMNS / MMA_COLUMNS;
constexpr int ROW_SUMS = COLUMN_FRAGMENTS * MMA_SUMS; // in one row of fragments
constexpr int SUMS = ROW_FRAGMENTS * ROW_SUMS;
using Sums = double[ROW_FRAGMENTS][COLUMN_FRAGMENTS][MMA_SUMS];
static_assert(SUMS * THREADS == TILE * TILE, "the warps cover the tile");

constexpr int BUFFERS = shared_given(FP64_SHARED_BYTES) / BUFFER_BYTES;
static_assert(FP64_SHARED_BYTES <= ADA_SHARED_BYTES, "sm_86 and sm_89 have no more shared memory");
static_assert(BUFFERS >= 2 && SUMS / 2 * THREADS * DOUBLE_BYTES <= BUFFERS * BUFFER_BYTES,
              "half of the sums must fit the buffers");

SHARED_FN double sum_number(const Sums &sums, int i) {
    return sums[i / ROW_SUMS][i / MMA_SUMS % COLUMN_FRAGMENTS][i % MMA_SUMS];
}

// Where a thread's sums lie in the block's 128 x 128, and the mma.sync layout's two coordinates of a lane.
struct Place {
    int group = fresh_thread() % WARP_SIZE / 4;
    int share = fresh_thread() % 4;
    int row = fresh_thread() / WARP_SIZE % 2 * WARP_ROWS;
    int column = fresh_thread() / (2 * WARP_SIZE) * WARP_COLUMNS;

    __device__ int row_of(int sum) const {
        return row + sum / ROW_SUMS * MMA_ROWS + sum % MMA_SUMS / 2 * (MMA_ROWS / 2) + group;
    }
    __device__ int column_of(int sum) const {
        return column + sum % ROW_SUMS / MMA_SUMS * MMA_COLUMNS + 2 * share + sum % 2;
    }
};

// Where a lane finds its operands in the first check, and the sign that B's take.
template <int PARTS> struct Operands {
    uint32_t a, b;
    uint64_t sign;

    __device__ Operands(uint32_t base, const sunzi_matrix &x, const sunzi_matrix &y) {
        const Place at;
        a = base + place_in_buffer<PARTS>(at.row + at.group, at.share, follows_k(x));
        b = base + SIDE_BYTES +
            place_in_buffer<PARTS>((at.column + at.group) / PARTS, at.share ^ at.group % PARTS, follows_k(y));
        sign = PARTS == 2 ? (uint64_t)is_negated(x.conjugate, y.conjugate, at.share % 2, at.group % 2) << 63 : 0;
    }
};

// A warp's operands for a quarter of a buffer.
template <int PARTS> struct Fragments {
    double a[ROW_FRAGMENTS][2];
    double b[COLUMN_FRAGMENTS];

    __device__ void load(uint32_t a_first, uint32_t b_first, int quarter, uint64_t sign) {
        UNROLL for (int j = 0; j < COLUMN_FRAGMENTS; j++) {
            b[j] = bits_double(load_shared_double(moved_place(b_first, j * MMA_COLUMNS / PARTS, quarter)) ^ sign);
        }
        UNROLL for (int i = 0; i < 2 * ROW_FRAGMENTS; i++) {
            a[i / 2][i % 2] = bits_double(load_shared_double(moved_place(a_first, i * (MMA_ROWS / 2), quarter)));
        }
    }

    __device__ void multiply(Sums &sums) const {
        UNROLL for (int i = 0; i < ROW_FRAGMENTS * COLUMN_FRAGMENTS; i++) {
            mma(sums[i / COLUMN_FRAGMENTS][i % COLUMN_FRAGMENTS], a[i / COLUMN_FRAGMENTS], b[i % COLUMN_FRAGMENTS]);
        }
    }
};

// Writes `count` of a thread's sums from number `first` on. Each is the total of `slices` terms in memory.
template <int PARTS>
SHARED_FN void write_sums(const job &job, tile t, int left, const double *terms, int slices, int first, int count) {
    constexpr int AT_ONCE = 2 * MMA_SUMS;
    const Place at;
    const bool all_written = tile_entries(&job, t) == TILE * TILE;
#pragma unroll 1
    for (int done = 0; done < count; done += AT_ONCE, terms += AT_ONCE * THREADS) {
        double x[AT_ONCE];
        UNROLL for (int e = 0; e < AT_ONCE; e++) x[e] = terms[e * THREADS];
#pragma unroll 8
        for (int slice = 1; slice < slices; slice++) {
            UNROLL for (int e = 0; e < AT_ONCE; e++) x[e] += terms[slice * TILE * TILE + e * THREADS];
        }
        value entries[AT_ONCE / PARTS];
        UNROLL for (int e = 0; e < AT_ONCE; e += PARTS) entries[e / PARTS] = {x[e], PARTS == 2 ? x[e + PARTS - 1] : 0};
        const auto offset = [](int e) {
            return Displacement{e * PARTS % 4 / 2 * 8, (e * PARTS / 4 * 8 + e * PARTS % 2) / PARTS};
        };
        write_entries<PARTS>(job.product, entries, t.member, t.belt[0] * TILE + at.row_of(first + done),
                             left + at.column_of(first + done) / PARTS, all_written, offset);
    }
}

// Adds the terms that the lines from (top, left) on have in the doubles `own` of a segment.
template <int PARTS, bool WIDE> SHARED_FN void add_run(Sums &sums, const job &job, uint32_t base, int member, int top,
                                                       int left, int segment, span own) {
    const sunzi_matrix x = segment_view(&job, 0, segment);
    const sunzi_matrix y = segment_view(&job, 1, segment);
    const auto [a_first, b_first, sign] = Operands<PARTS>(base, x, y);
    Copier<PARTS, TILE, WIDE> a(x, job.side[0].count, member, top, own);
    Copier<PARTS, TILE / PARTS, WIDE> b(y, job.side[1].count, member, left, own);

    // The last quarter of a buffer is multiplied while the next buffer's first loads.
    Fragments<PARTS> even;
    Fragments<PARTS> odd = {};
    for (int buffer = 0; buffer < BUFFERS - 1; buffer++) {
        a.copy(base + buffer * BUFFER_BYTES);
        b.copy(base + buffer * BUFFER_BYTES + SIDE_BYTES);
        commit_copies();
    }
    uint32_t current = 0;
    uint32_t drained = (BUFFERS - 1) * BUFFER_BYTES;
#pragma unroll 1
    for (int left_to_do = own.end - own.first; left_to_do > 0; left_to_do -= FP64_STEP) {
        wait_for_copies<BUFFERS - 2>();
        __syncthreads();
        UNROLL for (int quarter = 0; quarter < QUARTERS; quarter += 2) {
            even.load(a_first + current, b_first + current, quarter, sign);
            odd.multiply(sums);
            odd.load(a_first + current, b_first + current, quarter + 1, sign);
            even.multiply(sums);
            if (quarter == 0)
                a.copy(base + drained);
            else
                b.copy(base + drained + SIDE_BYTES);
        }
        commit_copies();
        drained = current;
        current = current == (BUFFERS - 1) * BUFFER_BYTES ? 0 : current + BUFFER_BYTES;
    }
    odd.multiply(sums);
    wait_for_copies<0>();
    __syncthreads();
}

// Beside a triangular operand, a NaN or Inf of the other one must not meet the zeros of the diagonal block.
template <int PARTS> SHARED_FN bool must_spare_zeros(const job &job, tile t, span block) {
    const int other = is_triangular(&job.side[0].matrix);
    if (!is_triangular(&job.side[1 - other].matrix)) return false;
    const bool along_k = llabs(job.side[other].matrix.column_stride) < llabs(job.side[other].matrix.row_stride);
    bool found = false;
#pragma unroll 4
    for (int i = fresh_thread(); i < TILE * TILE; i += THREADS) {
        const int line =
            min((other ? t.belt[1] : t.belt[0]) * TILE + (along_k ? i / TILE : i % TILE), job.side[other].count - 1);
        const int position = min(block.first + (along_k ? i % TILE : i / TILE), block.end - 1);
        const value x = read_entry(&job.side[other].matrix, PARTS, t.member, line, position);
        found |= max(upper_size(double_bits(x.re)), upper_size(double_bits(x.im))) >> 20 == NONFINITE_FIELD;
    }
    return __syncthreads_or(found);
}

// The structured operand's diagonal block, with what its structure implies written out, one buffer at a time.
template <int PARTS>
SHARED_FN void add_diagonal_block(Sums &sums, const job &job, double *buffer, tile t, int left, span block) {
    constexpr int LINES = TILE + TILE / PARTS;
    const Operands<PARTS> from(shared_address(buffer), job.side[0].matrix, job.side[1].matrix);
#pragma unroll 1
    for (int first = block.first * PARTS; first < block.end * PARTS; first += FP64_STEP) {
#pragma unroll 4
        for (int i = fresh_thread(); i < LINES * FP64_STEP; i += THREADS) {
            const int side = i >= TILE * FP64_STEP;
            const int own = i / FP64_STEP % TILE;
            const int offset = i % FP64_STEP;
            const int line = (side ? left : t.belt[0] * TILE) + own;
            const sunzi_matrix &x = job.side[side].matrix;
            const bool exists = line < job.side[side].count && first + offset < block.end * PARTS;
            buffer[(side * SIDE_BYTES + place_in_buffer<PARTS>(own, offset, follows_k(x))) / DOUBLE_BYTES] =
                exists ? operand_part(&x, PARTS, member_of(&x, PARTS, t.member), line, (first + offset) / PARTS,
                                      offset % PARTS)
                       : 0;
        }
        __syncthreads();
#pragma unroll 1
        for (int quarter = 0; quarter < QUARTERS; quarter++) {
            Fragments<PARTS> fragments;
            fragments.load(from.a, from.b, quarter, from.sign);
            fragments.multiply(sums);
        }
        __syncthreads();
    }
}

// The same terms one by one, for the sums from number `first` on, which are in memory.
template <int PARTS>
SHARED_FN void add_diagonal_singly(const job &job, tile t, int left, double *terms, int first, int count) {
#pragma unroll 1
    for (int i = 0; i < count; i += PARTS, terms += PARTS * THREADS) {
        const int row = t.belt[0] * TILE + Place().row_of(first + i);
        const int column = left + Place().column_of(first + i) / PARTS;
        if (!is_written(&job.product, row, column)) continue;
        const value sum = add_diagonal_terms(&job, PARTS, t, row, column, {terms[0], PARTS == 2 ? terms[THREADS] : 0});
        terms[0] = sum.re;
        if (PARTS == 2) terms[THREADS] = sum.im;
    }
}

// Turing has no shared memory beside the buffers, so the task is posted in them. One more barrier keeps it from its own
// copies.
SHARED_FN int claim_fp64_task(const job &job, void *buffers) {
    const uint32_t claimed = claim(&job.control->counters.next_fp64_task, *(uint32_t *)buffers);
    __syncthreads();
    return (int)claimed;
}

template <int PARTS> SHARED_FN void multiply(const job &job) {
    extern __shared__ __align__(128) double buffers[];
    if (!begin(job.preamble, SUNZI_STAGE_FP64)) return;
    if (!hard_count(&job, TO_FP64)) return;
    const int slices = job.control->fp64_slices;
    const int portions = (int)hard_count(&job, TO_FP64) * PARTS;

    // Portions vary fastest, so that the blocks in flight share their operands in L2.
    for (int index; (index = claim_fp64_task(job, buffers)) < portions * slices;) {
        const int slice = index / portions;
        const int portion = index - slice * portions;
        const tile t = hard_tile(&job, TO_FP64, portion / PARTS);
        const int left = t.belt[1] * TILE + portion % PARTS * TILE / 2;
        if (left >= job.side[1].count || !tile_entries(&job, t)) continue;
        Sums sums = {};
#pragma unroll 1
        for (int segment = 0; segment < SEGMENTS; segment++) {
            const span own = segment_span(&job, t, segment, slice, slices);
            const uint32_t base = shared_address(buffers);
            for (span run = own; (run = live_doubles(&job, t, run)).first < run.end; run = span_of(run.end, own.end)) {
                const bool wide = has_aligned_pairs<PARTS>(segment_view(&job, 0, segment), t.member,
                                                           min(job.side[0].count - t.belt[0] * TILE, TILE), run.end) &&
                                  has_aligned_pairs<PARTS>(segment_view(&job, 1, segment), t.member,
                                                           min(job.side[1].count - left, TILE), run.end);
                if (wide)
                    add_run<PARTS, true>(sums, job, base, t.member, t.belt[0] * TILE, left, segment, run);
                else
                    add_run<PARTS, false>(sums, job, base, t.member, t.belt[0] * TILE, left, segment, run);
            }
        }
        const span block = diagonal_block(&job, t);
        const bool has_block = block.first < block.end && has_terms(&job);
        const bool singly = has_block && must_spare_zeros<PARTS>(job, t, block);
        if (has_block && !singly) add_diagonal_block<PARTS>(sums, job, buffers, t, left, block);

        // The sums pass through memory, so that one rolled loop can finish them all.
        if (slices > 1) {
            double *own = job.partials + (portion * slices + slice) * TILE * TILE + fresh_thread();
            UNROLL for (int i = 0; i < SUMS; i++) own[i * THREADS] = sum_number(sums, i);
            if (!arrives_last(job.control->arrivals + portion, slices)) continue;
            write_sums<PARTS>(job, t, left, own - slice * TILE * TILE, slices, 0, SUMS);
            continue;
        }
        UNROLL for (int first = 0; first < SUMS; first += SUMS / 2) {
            UNROLL for (int i = 0; i < SUMS / 2; i++) {
                buffers[i * THREADS + fresh_thread()] = sum_number(sums, first + i);
            }
            if (singly) add_diagonal_singly<PARTS>(job, t, left, buffers + fresh_thread(), first, SUMS / 2);
            write_sums<PARTS>(job, t, left, buffers + fresh_thread(), 1, first, SUMS / 2);
        }
    }
}

KERNEL(fp64_real, THREADS, 1) { multiply<1>(job); }
KERNEL(fp64_complex, THREADS, 1) { multiply<2>(job); }
