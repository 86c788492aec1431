// The local kernel's two ways of splitting a step into planes of digits in shared memory.
#pragma once

#include "ptx/digits/digits.cuh"
#include "ptx/digits/slices.cuh"

constexpr int PATCHES = 2; // of a warp

// A patch is fragments side by side, and a thread has PATCH_SUMS of its entries.
constexpr int PATCH_FRAGMENTS = PATCH / MMA_COLUMNS;
constexpr int PATCH_SUMS = PATCH_FRAGMENTS * MMA_SUMS;
static_assert(PATCH == MMA_ROWS, "a patch is one fragment high");

// In place of a level: the patch is not asked for, or the quick split will not do for it.
constexpr uint32_t NOT_WANTED = 0xfe;
constexpr uint32_t NOT_YET = 0xff;

// What a split tells a warp: a byte for each patch, and above them what holds for the whole block. The next step needs
// care; some patch goes in layers; some patch goes to FP64.
constexpr uint32_t NOT_CALM = 1 << 8 * PATCHES;
constexpr uint32_t HAS_LAYERS = 2 * NOT_CALM;
constexpr uint32_t HAS_FP64 = 4 * NOT_CALM;

SHARED_FN int level_of(uint32_t verdict, int patch) { return verdict >> 8 * patch & 0xff; }

// A bit for each of the warp's patches that has the level.
SHARED_FN uint32_t patches_at(uint32_t verdict, int level) {
    return (level_of(verdict, 0) == level) | (level_of(verdict, 1) == level) << 1;
}

SHARED_FN uint32_t all_in_fp64(uint32_t wanted) {
    return (wanted & 1 ? FP64_LEVEL : NOT_WANTED) | (wanted & 2 ? FP64_LEVEL : NOT_WANTED) << 8 | NOT_CALM | HAS_FP64;
}

static_assert(PATCHES * WARPS * PATCH * PATCH == SQUARE * SQUARE, "the warps cover the square");

// It stays in shared memory, since the registers are full.
struct LocalTask : Slice {
    square at;
    double *members[2];
    const split_step *ahead[2]; // a side's first step, if it is split ahead
    span steps;
    int32_t cushion;
    int32_t entries; // that are written; negative once there are no more tasks
};

constexpr int FOUND_TASKS = 8; // at a time, a lane to each

struct LocalMemory {
    uint8_t planes[DEEPEST_LEVEL][2][SQUARE * STEP]; // the careful split first keeps its magnitudes in two of them
    int32_t scales[2][SQUARE];
    alignas(int2) int32_t profile[2][STEP];
    uint32_t levels; // a bit for each that some patch takes in this step
    int32_t moduli;
    int32_t hopeless, next_check; // steps in a row, and the first one after them that is checked again
    LocalTask task, found[FOUND_TASKS];
    struct control *control; // or the compiler keeps it in two registers throughout
    alignas(uint64_t) uint8_t present[WARPS];
    uint32_t squares, slices;
    uint32_t taken; // tasks, by this block
    bool is_huge, skips;
    struct tally *tally; // null unless the call reports
    unsigned long long terms[TERM_KINDS];
};

static_assert(sizeof(LocalMemory) <= LOCAL_SHARED_BYTES, "the launch must cover the shared memory");
static_assert(LOCAL_SHARED_BYTES <= ADA_SHARED_BYTES, "sm_86 and sm_89 have no more shared memory");

SHARED_FN bool is_split_ahead(const job &job, int side) {
    return job.method == SUNZI_BY_DIGITS && job.side[side].planes;
}

// Where a warp's patch starts in the square, in lines. With few rows or few columns, all four schedulers have work.
SHARED_FN int patch_row() { return fresh_thread() / (2 * WARP_SIZE) * PATCH; }
SHARED_FN int patch_column(int patch) { return (fresh_thread() / WARP_SIZE % 2 + 2 * patch) * PATCH; }

template <int PARTS> SHARED_FN int patch_entries(const job &job, square at, int patch) {
    return written_entries(&job, at.first[0] + patch_row() / PARTS, at.first[1] + patch_column(patch) / PARTS,
                           PATCH / PARTS);
}

// A bit for each of the warp's patches that has entries.
SHARED_FN uint8_t &present_patches(LocalMemory &memory) { return memory.present[fresh_thread() / WARP_SIZE]; }

template <int PARTS> SHARED_FN uint32_t patches_with_entries(const job &job, square at) {
    return (patch_entries<PARTS>(job, at, 0) > 0) | (patch_entries<PARTS>(job, at, 1) > 0) << 1;
}

// The addresses from which a lane loads a patch's fragments of plane 0, for the first half of the step.
struct PatchAddresses {
    uint32_t a, b;

    __device__ PatchAddresses(const LocalMemory &memory, int patch) {
        const int lane = fresh_thread() % WARP_SIZE;
        a = shared_address(memory.planes[0][0]) + block_offset(patch_row() + lane % 16, lane / 16);
        b = shared_address(memory.planes[0][1]) +
            block_offset(patch_column(patch) + lane / 16 * 8 + lane % 8, lane / 8 % 2);
    }

    // The second half is two pieces on, which under the swizzle flips one bit of the address.
    __device__ void flip() {
        a ^= MMA_BYTES;
        b ^= MMA_BYTES;
    }

    template <class Sum> __device__ void multiply_plane(Sum (&sums)[1][PATCH_FRAGMENTS][MMA_SUMS], int plane) {
        UNROLL for (int half = 0; half < 2; half++) {
            uint32_t x[1][MMA_WORDS], y[1][MMA_WORDS];
            load_matrices(x[0], a + plane * LOCAL_PLANE_BYTES);
            load_matrices(y[0], b + plane * LOCAL_PLANE_BYTES);
            mma_tile(sums, x, y);
            flip();
        }
    }
};

// The exponents of the scales of a thread's two rows and four columns of a patch. Its sum number e lies in row
// e % 4 / 2 and in column e / 4 * 2 + e % 2 of them.
struct Scales {
    int32_t rows[2];
    int2 columns[2];

    __device__ Scales(const LocalMemory &memory, int patch, int lower_by = 0) {
        UNROLL for (int i = 0; i < 2; i++) {
            rows[i] = memory.scales[0][patch_row() + 8 * i + fresh_thread() % WARP_SIZE / 4] - lower_by;
            columns[i] = *(const int2 *)&memory.scales[1][patch_column(patch) + 8 * i + fresh_thread() % 4 * 2];
        }
    }

    __device__ int row(int e) const { return rows[e % 4 / 2]; }
    __device__ int column(int e) const { return e % 2 ? columns[e / 4].y : columns[e / 4].x; }
    __device__ int sum(int e) const { return row(e) + column(e); }
};

// The shifts that rebalance a step. Each lane finds those of two positions, which lie side by side in the profiles.
struct Shifts {
    uint32_t own; // the two, in its halves
    int fall;     // of the steeper profile

    __device__ Shifts(const LocalMemory &memory) {
        static_assert(STEP == 2 * WARP_SIZE, "a warp covers the step");
        const int2 a = ((const int2 *)memory.profile[0])[fresh_thread() % WARP_SIZE];
        const int2 b = ((const int2 *)memory.profile[1])[fresh_thread() % WARP_SIZE];
        const int fall_of_a = warp_sum(local_fall(a.x, b.x) + local_fall(a.y, b.y));
        const int fall_of_b = warp_sum(local_fall(b.x, a.x) + local_fall(b.y, a.y));
        own = join_halves(local_shift(a.x, b.x, fall_of_b >= fall_of_a), local_shift(a.y, b.y, fall_of_b >= fall_of_a));
        fall = max(fall_of_a, fall_of_b);
    }

    // To a thread's heights on one side, by the whole warp.
    template <int PARTS> __device__ void apply(int32_t (&heights)[GROUP], int side) const {
        constexpr int PAIRS = GROUP / PARTS / 2; // of positions
        UNROLL for (int pair = 0; pair < PAIRS; pair++) {
            const uint32_t two = __shfl_sync(ALL_LANES, own, Reader<PARTS, true>::lane() * PAIRS + pair);
            UNROLL for (int i = 0; i < 2 * PARTS; i++) {
                int32_t &height = heights[2 * PARTS * pair + i];
                height = shifted_height(height, i < PARTS ? (int16_t)two : (int32_t)two >> 16, side);
            }
        }
    }
};

// Writes a side's planes of digits in shared memory, and has the parts of the careful split.
template <int PARTS> struct Splitter : DigitWriter<PARTS, LOCAL_PLANE_BYTES> {
    using Writer = DigitWriter<PARTS, LOCAL_PLANE_BYTES>;
    using R = typename Writer::R;
    using Writer::COUNT, Writer::WORDS, Writer::line, Writer::store, Writer::store_bytes;
    LocalMemory &memory;
    int side;

    __device__ Splitter(LocalMemory &memory, int side)
        : Writer{memory.planes[0][side], memory.scales[side]}, memory(memory), side(side) {}

    __device__ R reader(const job &job) const {
        const LocalTask &task = memory.task;
        return R(job, side, task.at.member, task.at.first[side] + R::line_in(0), task.members[side]);
    }

    // Starts to copy a step that was split ahead.
    __device__ void copy_split_step(int step) const {
        static_assert(SQUARE * STEP == PIECE_BYTES * THREADS, "a thread copies one piece of each plane");
        const split_step &from = memory.task.ahead[side][step];
        const int offset = PIECE_BYTES * fresh_thread();
        Copies<QUICK_LEVEL + 1, Spaced<LOCAL_PLANE_BYTES>> planes;
        UNROLL for (int i = 0; i <= QUICK_LEVEL; i++) {
            planes.start(i, shared_address(memory.planes[0][side]) + offset, from.planes[i] + offset, true);
        }
        Copies<1, Spaced<0>>().start(0, shared_address(memory.scales[side]) + offset,
                                     (const uint8_t *)from.scales + offset, offset < sizeof from.scales);
    }

    static __device__ void normalise(uint64_t (&bits)[GROUP]) {
        if (R::are_normal(bits)) return;
        UNROLL for (int i = 0; i < GROUP; i++) bits[i] = with_normal_fraction(bits[i]);
    }

    __device__ void read_heights(int32_t (&heights)[GROUP], const job &job, int step) const {
        uint64_t bits[GROUP] = {};
        reader(job).load(bits, step);
        measure(heights, bits);
    }

    static __device__ void measure(int32_t (&heights)[GROUP], const uint64_t (&bits)[GROUP]) {
        if (R::are_normal(bits)) {
            UNROLL for (int i = 0; i < GROUP; i++) heights[i] = normal_height(bits[i]);
        } else {
            UNROLL for (int i = 0; i < GROUP; i++) heights[i] = height_of(unpack(bits[i]));
        }
    }

    static __device__ int32_t greatest(const int32_t (&heights)[GROUP], int part) {
        int32_t own = ZERO_HEIGHT;
        UNROLL for (int i = part; i < GROUP; i += PARTS) own = max(own, heights[i]);
        return max_of_lanes<R::LANES>(own);
    }

    // The profile keeps a lane's positions side by side. The warp's lines are merged by halves: at each turn a thread
    // hands on half of its positions, and takes the other half from its partner.
    __device__ void add_to_profile(const int32_t (&heights)[GROUP]) const {
        int32_t weights[COUNT];
        UNROLL for (int part = 0; part < PARTS; part++) {
            const int32_t top = greatest(heights, part);
            UNROLL for (int i = 0; i < COUNT; i++) {
                const int weight = local_weight(heights[i * PARTS + part], top);
                weights[i] = part ? max(weights[i], weight) : weight;
            }
        }
        int first = R::lane() * COUNT;
        UNROLL for (int turn = 0; turn < 4 - PARTS; turn++) {
            const int mask = R::LANES << turn;
            const int half = COUNT / 2 >> turn;
            const bool upper = fresh_thread() & mask;
            UNROLL for (int i = 0; i < COUNT / 2; i++) {
                if (i >= half) continue;
                const int32_t taken = __shfl_xor_sync(ALL_LANES, upper ? weights[i] : weights[i + half], mask);
                weights[i] = max(upper ? weights[i + half] : weights[i], taken);
            }
            first += upper ? half : 0;
        }
        UNROLL for (int i = 0; i < 2; i++) atomicMax(&memory.profile[side][first + i], weights[i]);
    }

    // Also keeps each entry's drop, part by part.
    __device__ void write_magnitudes(uint32_t (&drops)[GROUP / 4], const int32_t (&heights)[GROUP]) const {
        UNROLL for (int part = 0; part < PARTS; part++) {
            const int scale = scale_of(greatest(heights, part));
            if (R::lane() == 0) memory.scales[side][line(part)] = scale;
            UNROLL for (int half = 0; half < 2; half++) {
                uint32_t words[WORDS];
                UNROLL for (int i = 0; i < WORDS; i++) {
                    const int32_t *two = heights + half * GROUP / 2 + 2 * i * PARTS + part;
                    words[i] = join_halves(local_magnitude(two[0], scale), local_magnitude(two[PARTS], scale));
                }
                store(half, part, words);
            }
            UNROLL for (int i = 0; i < WORDS; i++) {
                const int32_t *four = heights + 4 * i * PARTS + part;
                drops[part * WORDS + i] =
                    pack_bytes<0>(drop_of(four[0], scale), drop_of(four[PARTS], scale), drop_of(four[2 * PARTS], scale),
                                  drop_of(four[3 * PARTS], scale));
            }
        }
    }

    // `digits_of(words, i)` gives those of the thread's number i. The last four are wanted only if the step `is_deep`.
    template <class Digits> __device__ void store_digits(int part, bool is_deep, Digits digits_of) const {
        uint32_t words[3][COUNT];
        UNROLL for (int i = 0; i < COUNT; i++) {
            uint32_t own[3];
            digits_of(own, i);
            UNROLL for (int word = 0; word < 3; word++) words[word][i] = own[word];
        }
        store_bytes(0, part, words[2]);
        store_bytes(4, part, words[1]);
        if (is_deep) store_bytes(8, part, words[0]);
    }

    __device__ void write_digits(const job &job, int step, const uint32_t (&drops)[GROUP / 4], bool is_deep) const {
        uint64_t bits[GROUP] = {};
        reader(job).load(bits, step);
        normalise(bits);
        UNROLL for (int part = 0; part < PARTS; part++) {
            store_digits(part, is_deep, [&](uint32_t(&words)[3], int i) {
                careful_digits(words, unpack_normal(bits[i * PARTS + part]),
                               drops[part * WORDS + i / 4] >> i % 4 * 8 & 0xff);
            });
        }
    }

    // On the scales and shifts that the careful split has left.
    __device__ void write_layer(const job &job, int step, int layer) const {
        uint64_t bits[GROUP] = {};
        int32_t heights[GROUP];
        reader(job).load(bits, step);
        measure(heights, bits);
        Shifts(memory).apply<PARTS>(heights, side);
        normalise(bits);
        UNROLL for (int part = 0; part < PARTS; part++) {
            const int scale = memory.scales[side][line(part)];
            store_digits(part, true, [&](uint32_t(&words)[3], int i) {
                layer_digits(words, unpack_normal(bits[i * PARTS + part]), drop_of(heights[i * PARTS + part], scale),
                             layer);
            });
        }
    }
};

// `wanted` has a bit for each of the warp's patches.
template <int PARTS> SHARED_FN uint32_t split_quickly(const job &job, LocalMemory &memory, int step, uint32_t wanted) {
    UNROLL for (int side = 0; side < 2; side++) {
        if (is_split_ahead(job, side)) Splitter<PARTS>(memory, side).copy_split_step(step);
    }
    commit_copies();
#pragma unroll 1
    for (int side = 0; side < 2; side++) {
        // No patch that is wanted has this warp's lines, if theirs starts past the edge.
        if (is_split_ahead(job, side) || memory.task.at.first[side] + patch_row() / PARTS >= job.side[side].count)
            continue;
        const Splitter<PARTS> splitter(memory, side);
        uint64_t bits[GROUP] = {};
        splitter.reader(job).load(bits, step);
        UNROLL for (int part = 0; part < PARTS; part++) splitter.split_quickly(bits, part, job.rules.norm_bound);
    }
    wait_for_copies<0>();
    __syncthreads();
    const rules &t = job.rules;
    const int32_t threshold = quick_threshold(t.precision, t.norm_bound, charged_positions(&t, step));
    uint32_t levels = 0;
    UNROLL for (int patch = 0; patch < PATCHES; patch++) {
        uint32_t sums[1][PATCH_FRAGMENTS][MMA_SUMS] = {};
        PatchAddresses(memory, patch).multiply_plane(sums, MAGNITUDE_PLANE);
        uint32_t least = UINT32_MAX;
        UNROLL for (int e = 0; e < PATCH_SUMS; e++) least = min(least, sums[0][e / MMA_SUMS][e % MMA_SUMS]);
        const uint32_t level = __all_sync(ALL_LANES, least >= threshold) ? usual_level(t.precision) : NOT_YET;
        levels |= (wanted >> patch & 1 ? level : NOT_WANTED) << 8 * patch;
    }
    return levels;
}

SHARED_FN int careful_level(const job &job, LocalMemory &memory, int patch, int step) {
    const rules &t = job.rules;
    float sums[1][PATCH_FRAGMENTS][MMA_SUMS] = {};
    PatchAddresses from(memory, patch);
    UNROLL for (int half = 0; half < 2; half++) from.multiply_plane(sums, half);
    const Scales scales(memory, patch);
    const int positions = charged_positions(&t, step);
    const demands asked = demands_of(t.precision, t.norm_bound, positions, memory.task.cushion);
    int bits = 0;
    bool has_huge = false;
    UNROLL for (int e = 0; e < PATCH_SUMS; e++) {
        const float sum = sums[0][e / MMA_SUMS][e % MMA_SUMS];
        bits = max(bits, needed_bits(asked, positions, sum, scales.row(e), scales.column(e)));
        has_huge |= is_huge(sum, scales.sum(e));
    }
    if (has_huge) memory.is_huge = true;
    return level_for(warp_max(bits), positions_in_step(&t, step), t.deepest_level);
}

// A bit for each level from `first` to `last`.
SHARED_FN constexpr uint32_t levels_from(int first, int last) { return (2U << last) - (1U << first); }

// By the whole block, once each warp has its `levels`. Returns whether the step is left to FP64.
SHARED_FN bool weigh_step(LocalMemory &memory, int step, uint32_t levels) {
    const int lane = fresh_thread() % WARP_SIZE;
    const int in_fp64 = __syncthreads_count(lane < PATCHES && level_of(levels, lane) == FP64_LEVEL);
    const bool gives_up = is_hopeless(in_fp64, __popcll(*(const uint64_t *)memory.present));
    if (fresh_thread() == 0) {
        memory.hopeless = gives_up ? memory.hopeless + 1 : 0;
        memory.next_check = step + 1 + unchecked_steps(memory.hopeless);
    }
    return gives_up;
}

// What the careful check leaves for writing the digits.
struct Checked {
    uint32_t levels; // of the warp's patches
    uint32_t drops[2][GROUP / 4];
    int fall; // of the steeper profile
};

template <int PARTS> SHARED_FN Checked check_carefully(const job &job, LocalMemory &memory, int step, uint32_t wanted) {
    using S = Splitter<PARTS>;
    if (fresh_thread() < 2 * STEP) memory.profile[fresh_thread() / STEP][fresh_thread() % STEP] = ZERO_EXPONENT;
    if (fresh_thread() == 0) memory.levels = 1 << NO_LEVEL;
    int32_t heights[2][GROUP];
    UNROLL for (int side = 0; side < 2; side++) S{memory, side}.read_heights(heights[side], job, step);
    __syncthreads();
    UNROLL for (int side = 0; side < 2; side++) S{memory, side}.add_to_profile(heights[side]);
    __syncthreads();

    const Shifts shifts(memory);
    Checked found;
    found.levels = 0;
    found.fall = shifts.fall;
    UNROLL for (int side = 0; side < 2; side++) {
        shifts.apply<PARTS>(heights[side], side);
        S{memory, side}.write_magnitudes(found.drops[side], heights[side]);
    }
    __syncthreads();

#pragma unroll 1
    for (int patch = 0; patch < PATCHES; patch++) {
        const int level = wanted >> patch & 1 ? careful_level(job, memory, patch, step) : NOT_WANTED;
        if (leads_warp() && level != NOT_WANTED) atomicOr(&memory.levels, 1 << level);
        found.levels |= level << 8 * patch;
    }
    return found;
}

// The numbers are read twice, since the registers cannot hold them meanwhile.
template <int PARTS>
SHARED_FN uint32_t split_carefully(const job &job, LocalMemory &memory, int step, uint32_t wanted) {
    auto [levels, drops, fall] = check_carefully<PARTS>(job, memory, step, wanted);
    if (weigh_step(memory, step, levels)) return all_in_fp64(wanted);
    constexpr uint32_t PLAIN_LEVELS = levels_from(LOWEST_LEVEL, DEEPEST_LEVEL);
    constexpr uint32_t DEEP_LEVELS = levels_from(QUICK_LEVEL + 1, DEEPEST_LEVEL);
    constexpr uint32_t LEVELS_IN_LAYERS = levels_from(DEEPEST_LEVEL + 1, DEEPEST_IN_LAYERS);
    const uint32_t taken = memory.levels;
    if (!is_calm(&job.rules, 31 - leading_zeros(taken), fall)) levels |= NOT_CALM;
    if (taken & LEVELS_IN_LAYERS) levels |= HAS_LAYERS;
    if (taken >> FP64_LEVEL) levels |= HAS_FP64;
#pragma unroll 1
    for (int side = 0; side < 2 && taken & PLAIN_LEVELS; side++) {
        Splitter<PARTS>(memory, side).write_digits(job, step, drops[0], taken & DEEP_LEVELS);
        UNROLL for (int i = 0; i < GROUP / 4; i++) drops[0][i] = drops[1][i];
    }
    __syncthreads();
    return levels;
}
