// The squares of a product by digits whose steps all pass the quick check, with the local kernel's bits. One side has
// been split ahead. A warp splits 16 lines of the other, the held side, straight into its registers, and passes the
// first side's fragments by them. So no digit goes through shared memory, and no warp waits for another within a task.
// A square that fails a check is left unwritten, and listed for the local kernel.
#include "ptx/base/writer.cuh"
#include "ptx/digits/digits.cuh"
#include "ptx/digits/slices.cuh"

constexpr int PLANES = MAGNITUDE_PLANE + 1;
constexpr int HALVES = STEP / MMA_BYTES;
constexpr int SQUARE_FRAGMENTS = SQUARE / MMA_COLUMNS;
constexpr int LINE_LANES = 4; // in an mma, which share a row of A or a column of B

// The place of a lane in an mma.
SHARED_FN int lane_group() { return fresh_thread() % WARP_SIZE / LINE_LANES; }
SHARED_FN int lane_share() { return fresh_thread() % LINE_LANES; }

SHARED_FN int held_side(const job &job) { return !job.side[1].planes; }

// The first of the warp's lines.
template <int PARTS> SHARED_FN int first_held_line(const job &job, square at) {
    return (held_side(job) ? at.first[1] : at.first[0]) + fresh_thread() / WARP_SIZE * (PATCH / PARTS);
}

SHARED_FN int first_passing_line(const job &job, square at) { return held_side(job) ? at.first[0] : at.first[1]; }

// A thread's sums are in shared memory only because registers cannot be indexed. There are four for each eight lines
// that pass. Real ones lie as in an mma, and complex ones are the two parts of two entries.
template <int PARTS> struct Sums {
    static constexpr int COUNT = SQUARE_FRAGMENTS / PARTS * MMA_SUMS;
    double2 pairs[COUNT / 2][QUICK_THREADS];

    __device__ double2 &pair(int i) { return pairs[i][fresh_thread()]; }
    __device__ double &operator[](int i) { return i % 2 ? pair(i / 2).y : pair(i / 2).x; }
};

// A warp's lines in one step, as the A of an mma. Its upper and lower rows are two lines, or the parts of a complex
// one.
struct Held {
    uint32_t planes[PLANES][HALVES][MMA_WORDS];
    int32_t scales[2];

    template <int PARTS> __device__ void split(int row, const uint64_t (&bits)[2][GROUP], bool norm_bound) {
        const QuickDigits<GROUP> digits(PARTS == 1 ? bits[row] : bits[0] + row, PARTS, norm_bound);
        scales[row] = digits.scale;
        UNROLL for (int plane = 0; plane < PLANES; plane++) {
            UNROLL for (int word = 0; word < 4; word++) {
                planes[plane][word / 2][word % 2 * 2 + row] = digits.planes[plane][word];
            }
        }
    }
};

// Eight lines of the side that was split ahead, as the B of an mma.
struct Passing {
    uint32_t planes[PLANES][4] = {};
    const uint8_t *pieces; // the lane's in the first plane, of the fragment that is loaded next
    const int32_t *scales; // of the lane's two columns, in the fragment that is multiplied next

    __device__ Passing(const split_step &step)
        : pieces(step.planes[0] + block_offset(lane_group(), lane_share())), scales(step.scales + 2 * lane_share()) {
        UNROLL for (int plane = MAGNITUDE_PLANE; plane >= 0; plane--) load(plane, true);
        pieces += MMA_COLUMNS * STEP;
    }

    __device__ void load(int plane, bool wanted) { load_piece(planes[plane], pieces + plane * SQUARE * STEP, wanted); }

    __device__ void advance() {
        pieces += MMA_COLUMNS * STEP;
        scales += MMA_COLUMNS;
    }
};

// Where a step of a warp's lines lies, if it is off the diagonal.
template <int PARTS> struct Strip {
    const double *start;   // of the first line
    int64_t along, across; // in doubles, from one position to the next and from one line to the next
    bool mirrored;

    __device__ Strip(const sunzi_matrix &x, double *member, int line, int step)
        : mirrored(x.structure && !in_triangle(x.stored, line, step * STEP)) {
        along = (mirrored ? x.row_stride : x.column_stride) * PARTS;
        across = (mirrored ? x.column_stride : x.row_stride) * PARTS;
        start = member + line * across + step * STEP * along;
    }

    // The thread's numbers from one line, as a Reader's of that share.
    __device__ void load(uint64_t (&bits)[GROUP], int line, int share) const {
        const double *from = opaque(start + line * across + group_offset(PARTS, share, 0) / PARTS * along);
        const double *second = opaque(from + (PARTS == 2 ? 1 : along));
        const int64_t gap = Reader<PARTS>::PAIR_GAP * along;
        UNROLL for (int i = 0; i < GROUP; i += 2, from += gap, second += gap) {
            bits[i] = load_double(from);
            bits[i + 1] = load_double(PARTS == 2 ? from + 1 : second);
        }
    }

    // Has the next step brought to the L2 cache. Each lane names two runs of 128 bytes.
    __device__ void prefetch_next(int last_line) const {
        constexpr int RUN = PATCH / PARTS; // in elements
        const int lane = fresh_thread() % WARP_SIZE;
        const int line = llabs(along) < llabs(across) ? lane % RUN : 0;
        const int position = STEP + lane - line;
        const double *from = start + min(line, last_line) * across + position * along;
        prefetch(from);
        prefetch(from + WARP_SIZE * along);
    }
};

// The numbers of a thread's two rows. Two of a complex reader's shares make one piece of each part. A line past the
// edge is not written, so any other may stand for it.
template <int PARTS>
SHARED_FN void load_rows(uint64_t (&bits)[2][GROUP], const job &job, double *member, int first_line, int step) {
    const side &held = job.side[held_side(job)];
    const sunzi_matrix &x = held.matrix;
    const int last_line = held.count - 1 - first_line;
    const auto line = [&](int i) { return min(lane_group() + (PARTS == 1 ? i * PATCH / 2 : 0), last_line); };
    const auto share = [](int i) { return PARTS == 1 ? lane_share() : 2 * lane_share() + i; };
    if ((step + 1) * STEP > job.rules.depth || (x.structure && first_line / STEP == step)) {
        UNROLL for (int i = 0; i < 2; i++) {
            UNROLL for (uint64_t &number : bits[i]) number = 0;
            Reader<PARTS, true>(job, held_side(job), 0, first_line + line(i), member)
                .load_singly(bits[i], step, share(i));
        }
        return;
    }
    const Strip<PARTS> strip(x, member, first_line, step);
    UNROLL for (int i = 0; i < 2; i++) strip.load(bits[i], line(i), share(i));
    if ((step + 2) * STEP <= job.rules.depth) strip.prefetch_next(last_line);
    if (PARTS == 2 && strip.mirrored && x.structure == SUNZI_HERMITIAN) {
        UNROLL for (int i = 1; i < 2 * GROUP; i += 2) bits[i / GROUP][i % GROUP] ^= (uint64_t)1 << 63;
    }
}

// One fragment of a step's product, unless it fails the check. Each plane is replaced by the next fragment's once it
// has been used.
SHARED_FN bool multiply_fragment(double (&x)[MMA_SUMS], const Held &a, Passing &b, bool has_next, int32_t threshold) {
    const int2 columns = *(const int2 *)b.scales;
    int32_t sizes[MMA_SUMS] = {};
    int32_t diagonals[QUICK_LEVEL][MMA_SUMS] = {};
    UNROLL for (int half = 0; half < HALVES; half++) {
        mma(sizes, a.planes[MAGNITUDE_PLANE][half], b.planes[MAGNITUDE_PLANE] + 2 * half);
    }
    b.load(MAGNITUDE_PLANE, has_next);
    UNROLL for (int j = QUICK_LEVEL - 1; j >= 0; j--) {
        UNROLL for (int half = 0; half < HALVES; half++) {
            UNROLL for (int i = QUICK_LEVEL - 1 - j; i >= 0; i--) {
                mma(diagonals[i + j], a.planes[i][half], b.planes[j] + 2 * half);
            }
        }
        b.load(j, has_next);
    }
    b.advance();
    uint32_t words[MMA_SUMS][4];
    int32_t scales[MMA_SUMS];
    bool usual = true;
    bool passes = true;
    UNROLL for (int e = 0; e < MMA_SUMS; e++) {
        int32_t own[QUICK_LEVEL];
        UNROLL for (int d = 0; d < QUICK_LEVEL; d++) own[d] = diagonals[d][e];
        int32_t lowest_pair;
        const int32_t carry = add_middle_diagonals(&lowest_pair, own + 4);
        add_top_diagonals(words[e], own, carry, lowest_pair, 0);
        scales[e] = a.scales[e / 2] + (e % 2 ? columns.y : columns.x);
        x[e] = round_plain_diagonals(words[e], scales[e]);
        usual &= is_plain(words[e], scales[e]);
        passes &= sizes[e] >= threshold;
    }
    if (__all_sync(ALL_LANES, usual & passes)) return true;
    UNROLL for (int e = 0; e < MMA_SUMS; e++) x[e] = round_diagonals(words[e], scales[e]);
    return __all_sync(ALL_LANES, passes);
}

// Adds the products with eight passing lines, which have a fragment for each part.
template <int PARTS>
SHARED_FN void add_products(Sums<PARTS> &sums, const job &job, int eight, const double (&x)[PARTS][MMA_SUMS]) {
    UNROLL for (int i = 0; i < 2; i++) {
        double2 &pair = sums.pair(2 * eight + i);
        if constexpr (PARTS == 1) {
            pair = {add_doubles(pair.x, x[0][2 * i]), add_doubles(pair.y, x[0][2 * i + 1])};
        } else {
            value sum = {pair.x, pair.y};
            UNROLL for (int parts = 0; parts < 4; parts++) {
                const int of_a = parts % 2;
                const int of_b = parts / 2;
                const double own = held_side(job) ? x[of_a][2 * of_b + i] : x[of_b][2 * of_a + i];
                sum = add_part_product(&job.product, sum, of_a, of_b, own);
            }
            pair = {sum.re, sum.im};
        }
    }
}

// It stays in shared memory, since the registers are full.
struct QuickTask : Slice {
    square at;
    span steps;
    double *held_member;
    const split_step *passing; // its step 0
    int32_t entries, eights;   // that are written, and of the passing lines
};

template <int PARTS> SHARED_FN QuickTask describe_task(const job &job, uint32_t number) {
    const uint32_t squares = square_count(&job);
    const int passing = 1 - held_side(job);
    QuickTask task = {{number % squares, (int)(number / squares), local_slices(&job.rules, squares)}};
    const square at = task.at = square_at(&job, task.index);
    task.steps = slice_steps(&job, at, task.slice, task.slices);
    task.entries = written_entries(&job, at.first[0], at.first[1], SQUARE / PARTS);
    task.eights =
        min(ceil_div(job.side[passing].count - first_passing_line(job, at), MMA_COLUMNS), SQUARE_FRAGMENTS / PARTS);
    task.passing = split_step_at(&job, passing, at.member, first_passing_line(job, at), 0);
    if (has_terms(&job)) task.held_member = member_of(&job.side[held_side(job)].matrix, PARTS, at.member);
    return task;
}

// Returns whether the warp's patches passed in every step.
template <int PARTS> SHARED_FN bool add_steps(Sums<PARTS> &sums, const job &job, const QuickTask &task) {
    const rules &t = job.rules;
#pragma unroll 1
    for (int step = task.steps.first; step < task.steps.end; step++) {
        uint64_t rows[2][GROUP];
        load_rows<PARTS>(rows, job, task.held_member, first_held_line<PARTS>(job, task.at), step);
        Held a;
        a.split<PARTS>(0, rows, t.norm_bound);
        Passing b(task.passing[step]);
        a.split<PARTS>(1, rows, t.norm_bound);
        const int32_t threshold = quick_threshold(t.precision, t.norm_bound, charged_positions(&t, step));
        const int eights = task.eights;
#pragma unroll 1
        for (int eight = 0; eight < eights; eight++) {
            double x[PARTS][MMA_SUMS];
            UNROLL for (int part = 0; part < PARTS; part++) {
                const bool has_next = part + 1 < PARTS || eight + 1 < eights;
                if (!multiply_fragment(x[part], a, b, has_next, threshold)) return false;
            }
            add_products(sums, job, eight, x);
        }
        forget_loads();
    }
    return true;
}

template <int PARTS> SHARED_FN void write_square(Sums<PARTS> &sums, const job &job, square at, bool all_written) {
    constexpr int AT_ONCE = 16; // doubles, whose entries of C are loaded together
    const bool swapped = held_side(job);
    const int held = first_held_line<PARTS>(job, at) + lane_group();
    const auto offset = [=](int e) {
        const int down = PARTS == 1 ? e % MMA_SUMS / 2 * (PATCH / 2) : 0;
        const int across = e * PARTS / MMA_SUMS * MMA_COLUMNS + e % 2;
        return swapped ? Displacement{across, down} : Displacement{down, across};
    };
#pragma unroll 1
    for (int first = 0; first < Sums<PARTS>::COUNT; first += AT_ONCE) {
        value x[AT_ONCE / PARTS];
        UNROLL for (int e = 0; e < AT_ONCE / PARTS; e++) {
            const double2 pair = sums.pair(first / 2 + e * PARTS / 2);
            x[e] = PARTS == 2 ? value{pair.x, pair.y} : value{e % 2 ? pair.y : pair.x, 0};
        }
        const int passing = first_passing_line(job, at) + first / MMA_SUMS * MMA_COLUMNS + 2 * lane_share();
        write_entries<PARTS>(job.product, x, at.member, swapped ? passing : held, swapped ? held : passing, all_written,
                             offset);
    }
}

SHARED_FN void count_square(const job &job, square at, int entries) {
    const span steps = slice_steps(&job, at, 0, 1);
    if (!job.preamble.tally || steps.first >= steps.end) return;
    count_terms(job, LOCAL_TERMS, (uint64_t)entries * positions_in_steps(&job.rules, steps));
    atomicMax(&job.preamble.tally->outcome.moduli, moduli_like(QUICK_LEVEL));
}

// No quick step gives NaN, so that marks a failure, and carries the news through the sum of the slices.
template <int PARTS> SHARED_FN void do_task(Sums<PARTS> &sums, const job &job, const QuickTask &task) {
    UNROLL for (int i = 0; i < Sums<PARTS>::COUNT / 2; i++) sums.pair(i) = {0, 0};
    const bool has_lines = first_held_line<PARTS>(job, task.at) < job.side[held_side(job)].count;
    if (has_lines && !add_steps(sums, job, task)) sums[0] = NAN;
    forget_loads();
    const auto sum = [&](int i) -> double & { return sums[i]; };
    const auto is_last = [&](uint32_t counter, int blocks) {
        return arrives_last(job.control->arrivals + counter, blocks);
    };
    if (!add_slices<Sums<PARTS>::COUNT, QUICK_THREADS>(job, task, sum, is_last)) return;
    if (__syncthreads_or(exponent_of(double_bits(sums[0])) == NONFINITE_EXPONENT)) {
        if (fresh_thread() == 0) job.hard_list[atomicAdd(&job.control->hard_tiles, 1)] = task.index;
        return;
    }
    write_square(sums, job, task.at, task.entries == SQUARE / PARTS * SQUARE / PARTS);
    if (fresh_thread() == 0) count_square(job, task.at, task.entries);
}

template <int PARTS> SHARED_FN void multiply(const job &job) {
    __shared__ Sums<PARTS> sums;
    __shared__ QuickTask task;
    if (!begin(job.preamble, SUNZI_STAGE_MULTIPLY)) return;
    const auto tasks = [&] { return square_count(&job) * local_slices(&job.rules, square_count(&job)); };
#pragma unroll 1
    for (uint32_t number = blockIdx.x; number < tasks(); number += gridDim.x) {
        __syncthreads();
        if (fresh_thread() == 0) task = describe_task<PARTS>(job, number);
        __syncthreads();
        if (task.entries) do_task(sums, job, task);
    }
}

// On sm_120 the last block would make these spill.
constexpr int BLOCKS = QUICK_BLOCKS_TOGETHER - (__CUDA_ARCH__ >= 1200);

// Turing never goes by digits.
KERNEL(quick_real, QUICK_THREADS, BLOCKS) {
    if (!ON_TURING) multiply<1>(job);
}

KERNEL(quick_complex, QUICK_THREADS, BLOCKS) {
    if (!ON_TURING) multiply<2>(job);
}
