// The local path: a whole product in one launch, or the hard tiles of one by residues. Nothing but A, B and D passes
// through memory. Each step is first split quickly. A patch that then fails its check has the step split again with
// care, and one that still fails takes that step in layers, or else in FP64.
#include "ptx/base/writer.cuh"
#include "ptx/digits/local_fp64.cuh"

// Diagonal d is the sum of the products of digits i and j with i + j = d. The registers hold this many diagonals.
constexpr int HELD_DIAGONALS = 4;

// Adds COUNT diagonals from FIRST on. Each digit of A meets a window of B's, which slides down as the digit goes up.
template <int FIRST, int COUNT, int HALVES_AT_ONCE>
SHARED_FN void add_diagonals(int32_t (&sums)[HELD_DIAGONALS][PATCH_FRAGMENTS][MMA_SUMS], PatchAddresses from) {
#pragma unroll HALVES_AT_ONCE
    for (int half = 0; half < 2; half++, from.flip()) {
        uint32_t b[FIRST + COUNT][MMA_WORDS];
        UNROLL for (int j = FIRST + 1; j < FIRST + COUNT; j++) load_matrices(b[j], from.b + j * LOCAL_PLANE_BYTES);
        UNROLL for (int i = 0; i < FIRST + COUNT; i++) {
            uint32_t a[MMA_WORDS];
            load_matrices(a, from.a + i * LOCAL_PLANE_BYTES);
            if (i <= FIRST) load_matrices(b[FIRST - i], from.b + (FIRST - i) * LOCAL_PLANE_BYTES);
            UNROLL for (int d = COUNT - 1; d >= 0; d--) {
                if (FIRST + d < i) continue;
                UNROLL for (int j = 0; j < PATCH_FRAGMENTS; j++) mma(sums[d][j], a, b[FIRST + d - i] + 2 * j);
            }
        }
    }
}

// The four diagonals from FIRST on, as far as the level goes, with a carry into the last.
template <int FIRST, int HALVES_AT_ONCE> SHARED_FN void make_diagonals(int32_t (&out)[PATCH_SUMS][HELD_DIAGONALS],
                                                                       PatchAddresses from, int level,
                                                                       const int32_t (&carry)[PATCH_SUMS]) {
    int32_t sums[HELD_DIAGONALS][PATCH_FRAGMENTS][MMA_SUMS] = {};
    UNROLL for (int e = 0; e < PATCH_SUMS; e++) sums[HELD_DIAGONALS - 1][e / MMA_SUMS][e % MMA_SUMS] = carry[e];
    if (FIRST == 0 || level > FIRST + 2)
        add_diagonals<FIRST, HELD_DIAGONALS, HALVES_AT_ONCE>(sums, from);
    else if (level > FIRST)
        add_diagonals<FIRST, 2, HALVES_AT_ONCE>(sums, from);
    UNROLL for (int i = 0; i < PATCH_SUMS * HELD_DIAGONALS; i++) {
        const int e = i / HELD_DIAGONALS;
        out[e][i % HELD_DIAGONALS] = sums[i % HELD_DIAGONALS][e / MMA_SUMS][e % MMA_SUMS];
    }
}

template <bool UNROLLED, int PARTS> SHARED_FN void add_digit_products(Entries<PARTS> &sums, const job &job,
                                                                      const LocalMemory &memory, int patch, int level,
                                                                      int layering) {
    const PatchAddresses from(memory, patch);
    const int32_t none[PATCH_SUMS] = {};
    int32_t diagonals[PATCH_SUMS][HELD_DIAGONALS];
    int32_t carry[PATCH_SUMS] = {};
    int32_t lowest_pair[PATCH_SUMS];
    uint32_t deep[PATCH_SUMS] = {};
    if (level > QUICK_LEVEL) {
        make_diagonals<2 * HELD_DIAGONALS, 1>(diagonals, from, level, none);
        UNROLL for (int e = 0; e < PATCH_SUMS; e++) carry[e] = add_deep_diagonals(&deep[e], diagonals[e]);
    }
    make_diagonals<HELD_DIAGONALS, 1>(diagonals, from, level, carry);
    UNROLL for (int e = 0; e < PATCH_SUMS; e++) carry[e] = add_middle_diagonals(&lowest_pair[e], diagonals[e]);
    make_diagonals<0, 1 + UNROLLED>(diagonals, from, level, none);
    const Scales scales(memory, patch, layering_bits(layering));
    uint32_t words[PATCH_SUMS][4];
    bool plain = true;
    UNROLL for (int e = 0; e < PATCH_SUMS; e++) {
        add_top_diagonals(words[e], diagonals[e], carry[e], lowest_pair[e], deep[e]);
        plain &= is_plain(words[e], scales.sum(e));
    }
    if (plain) {
        UNROLL for (int e = 0; e < PATCH_SUMS; e++)
            sums.add(job.product, e, round_plain_diagonals(words[e], scales.sum(e)));
    } else {
        UNROLL for (int e = 0; e < PATCH_SUMS; e++) sums.add(job.product, e, round_diagonals(words[e], scales.sum(e)));
    }
}

// For the log.
template <int PARTS>
SHARED_FN void count_patch(const job &job, LocalMemory &memory, int patch, int positions, int level) {
    if (!memory.tally || !leads_warp()) return;
    atomicAdd(&memory.terms[kind_of_level(level)],
              (uint64_t)patch_entries<PARTS>(job, memory.task.at, patch) * positions);
    if (level != FP64_LEVEL) atomicMax(&memory.moduli, moduli_like(level));
}

// The task's first live step from `step` on, or its end.
template <int PARTS> SHARED_FN int skip_dead_steps(const job &job, LocalMemory &memory, int step) {
    const int live = next_live_step(&job, memory.task.at, span_of(step, memory.task.steps.end));
#pragma unroll 1
    for (int patch = 0; patch < PATCHES && live != step; patch++)
        count_patch<PARTS>(job, memory, patch, positions_in_steps(&job.rules, span_of(step, live)), NO_LEVEL);
    return live;
}

// A's heads are the same in the last two products.
template <int PARTS> SHARED_FN void write_layers(const job &job, LocalMemory &memory, int step, int layering) {
    __syncthreads();
#pragma unroll 1
    for (int side = layering == HEAD_BY_HEAD; side < 2; side++)
        Splitter<PARTS>(memory, side).write_layer(job, step, layer_in(layering, side));
    __syncthreads();
}

// Nearly every step has both patches at the quick level, so that case is written out.
template <int PARTS> SHARED_FN void add_patches(Entries<PARTS> (&sums)[PATCHES], const job &job, LocalMemory &memory,
                                                int step, uint32_t verdict) {
    if (memory.tally) {
#pragma unroll 1
        for (int patch = 0; patch < PATCHES; patch++) {
            const int level = level_of(verdict, patch);
            if (level < NOT_WANTED) count_patch<PARTS>(job, memory, patch, positions_in_step(&job.rules, step), level);
        }
    }
    if ((verdict & ~NOT_CALM) == (QUICK_LEVEL | QUICK_LEVEL << 8)) {
        UNROLL for (int patch = 0; patch < PATCHES; patch++) {
            add_digit_products<true>(sums[patch], job, memory, patch, QUICK_LEVEL, PLAIN);
        }
        return;
    }
#pragma unroll 1
    for (int layering = PLAIN; layering < (verdict & HAS_LAYERS ? LAYERINGS : PLAIN + 1); layering++) {
        if (layering != PLAIN) write_layers<PARTS>(job, memory, step, layering);
#pragma unroll 1
        for (int patch = 0; patch < PATCHES; patch++, rotate(sums)) {
            const int level = level_in(layering, level_of(verdict, patch));
            if (level != NO_LEVEL) add_digit_products<false>(sums[0], job, memory, patch, level, layering);
        }
    }
    if (verdict & HAS_FP64) add_in_fp64(sums, job, memory, step, verdict);
}

template <int PARTS> SHARED_FN void add_steps(Entries<PARTS> (&sums)[PATCHES], const job &job, LocalMemory &memory) {
    bool careful = job.method == SUNZI_BY_RESIDUES;
    uint32_t wanted = present_patches(memory);
    for (int step = memory.task.steps.first;;) {
        if (memory.skips) step = skip_dead_steps<PARTS>(job, memory, step);
        if (step >= memory.task.steps.end) return;
        const uint32_t verdict = !careful                   ? split_quickly<PARTS>(job, memory, step, wanted)
                                 : step < memory.next_check ? all_in_fp64(wanted)
                                                            : split_carefully<PARTS>(job, memory, step, wanted);
        add_patches(sums, job, memory, step, verdict);
        wanted = patches_at(verdict, NOT_YET);
        const bool again = __syncthreads_or(wanted);
        careful = again || verdict & NOT_CALM;
        if (again) continue;
        wanted = present_patches(memory);
        step++;
    }
}

// D may be complex where the sums are real. The registers hold the entries of C for only so many doubles.
template <int PARTS_OF_D, int PARTS>
SHARED_FN void write_patch(const Entries<PARTS> &sums, const job &job, square at, int patch, bool all_written) {
    using E = Entries<PARTS>;
    constexpr int COUNT = E::DOUBLES / PARTS_OF_D;
    const auto offset = [](int e) { return Displacement{e % E::ROWS * 8, e / E::ROWS / 2 * 8 + e / E::ROWS % 2}; };
    UNROLL for (int first = 0; first < E::COLUMNS; first += COUNT / E::ROWS) {
        value x[COUNT];
        UNROLL for (int e = 0; e < COUNT; e++) x[e] = sums.at[e % E::ROWS][first + e / E::ROWS];
        write_entries<PARTS_OF_D>(job.product, x, at.member, E::row(at, 0), E::column(at, patch, first), all_written,
                                  offset);
    }
}

// As arrives_last(), but the counter also gathers whether any of the blocks met huge terms. It is used only once.
SHARED_FN bool arrives_last_of(uint32_t *counter, uint32_t blocks, LocalMemory &memory) {
    constexpr uint32_t HUGE_MARK = 1 << 16;
    __syncthreads();
    bool last = false;
    if (fresh_thread() == 0) {
        const uint32_t before = add_in_order(counter, 1 + memory.is_huge * HUGE_MARK);
        last = before % HUGE_MARK + 1 == blocks;
        memory.is_huge |= before >= HUGE_MARK;
    }
    return __syncthreads_or(last);
}

template <int PARTS> SHARED_FN bool add_slices(Entries<PARTS> (&sums)[PATCHES], const job &job, LocalMemory &memory) {
    constexpr int DOUBLES = Entries<PARTS>::DOUBLES;
    const auto sum = [&](int i) -> double & { return sums[i / DOUBLES][i % DOUBLES]; };
    const auto is_last = [&](uint32_t counter, int blocks) {
        return arrives_last_of(memory.control->arrivals + counter, blocks, memory);
    };
    return add_slices<PATCHES * DOUBLES, THREADS>(job, memory.task, sum, is_last);
}

// Whether a sum overflows depends on its order. So if a slice had huge terms, the task becomes the whole square.
SHARED_FN bool must_do_over(const job &job, LocalMemory &memory) {
    LocalTask &task = memory.task;
    if (!memory.is_huge) return false;
    __syncthreads(); // every thread is done with the slices
    if (fresh_thread() == 0) {
        task.slices = 1;
        task.steps = slice_steps(&job, task.at, 0, 1);
        memory.hopeless = memory.next_check = 0;
    }
    __syncthreads();
    return true;
}

template <int PARTS> SHARED_FN bool is_all_written(const LocalMemory &memory) {
    return memory.task.entries == SQUARE / PARTS * SQUARE / PARTS;
}

template <int PARTS> SHARED_FN void do_task(const job &job, LocalMemory &memory) {
    const square &at = memory.task.at;
    const uint32_t present = is_all_written<PARTS>(memory) ? (1 << PATCHES) - 1 : patches_with_entries<PARTS>(job, at);
    if (leads_warp()) present_patches(memory) = present;
    __syncwarp();
    Entries<PARTS> sums[PATCHES];
    do {
        sums[0] = sums[1] = {};
        add_steps(sums, job, memory);
        if (memory.task.slices == 1) break;
        if (!add_slices(sums, job, memory)) return;
    } while (must_do_over(job, memory));
#pragma unroll 1
    for (int patch = 0; patch < PATCHES; patch++, rotate(sums)) {
        if (!(present_patches(memory) >> patch & 1)) continue;
        if (PARTS == 2 || job.product.is_complex)
            write_patch<2>(sums[0], job, at, patch, is_all_written<PARTS>(memory));
        else
            write_patch<1>(sums[0], job, at, patch, is_all_written<PARTS>(memory));
    }
}

SHARED_FN void describe_task(LocalTask &task, const job &job, const LocalMemory &memory, uint32_t number) {
    const uint32_t squares = memory.squares;
    task.slices = memory.slices;
    task.entries = -1;
    if (number >= squares * task.slices) return;
    task.slice = task.slices > 1 ? number / squares : 0;
    task.index = number - task.slice * squares;
    const square at = task.at = square_at(&job, follows_quick(&job) ? job.hard_list[task.index] : task.index);
    task.steps = slice_steps(&job, at, task.slice, task.slices);
    task.cushion = square_cushion(&job, at);
    task.entries = written_entries(&job, at.first[0], at.first[1], square_side(&job.rules));
    UNROLL for (int side = 0; side < 2 && has_terms(&job); side++) {
        task.members[side] = member_of(&job.side[side].matrix, job.rules.parts, at.member);
        if (is_split_ahead(job, side)) task.ahead[side] = split_step_at(&job, side, at.member, at.first[side], 0);
    }
}

// By the first warp. The host knows how many tasks a product by digits has, and the card deals their blocks out, so
// a block's are known ahead. Those of hard tiles are claimed one by one.
SHARED_FN void take_task(const job &job, LocalMemory &memory) {
    const bool claims = job.method == SUNZI_BY_RESIDUES;
    const uint32_t lane = fresh_thread();
    const uint32_t taken = memory.taken;
    const uint32_t place = claims ? 0 : taken % FOUND_TASKS;
    if (place == 0 && lane < (claims ? 1 : FOUND_TASKS)) {
        const uint32_t dealt = blockIdx.x + (taken + lane) * gridDim.x;
        describe_task(memory.found[lane], job, memory,
                      claims ? atomicAdd(&memory.control->counters.next_local_task, 1) : dealt);
    }
    __syncwarp();
    if (lane < sizeof(LocalTask) / 4) ((uint32_t *)&memory.task)[lane] = ((const uint32_t *)&memory.found[place])[lane];
    if (lane) return;
    memory.taken = taken + 1;
    memory.is_huge = false;
    memory.hopeless = memory.next_check = 0;
}

template <int PARTS> SHARED_FN void multiply(const job &job) {
    extern __shared__ __align__(128) uint8_t shared[];
    LocalMemory &memory = *(LocalMemory *)shared;
    if (!begin(job.preamble, job.method == SUNZI_BY_RESIDUES ? SUNZI_STAGE_FP64 : SUNZI_STAGE_MULTIPLY)) return;
    const uint32_t squares = follows_quick(&job) ? job.control->hard_tiles : square_count(&job);
    if (!squares) return;
    const bool shares_tiles = job.method == SUNZI_BY_RESIDUES && job.rules.may_be_real; // with the other type's kernel
    if (shares_tiles && job.control->found.is_real != (PARTS == 1)) return;
    if (fresh_thread() < TERM_KINDS) memory.terms[fresh_thread()] = 0;
    if (fresh_thread() == 0) {
        memory.tally = job.preamble.tally;
        memory.control = job.control;
        memory.moduli = 0;
        memory.taken = 0;
        memory.skips = skips_slabs(&job);
        memory.squares = squares;
        memory.slices = local_slices(&job.rules, square_count(&job));
    }
    for (;;) {
        __syncthreads();
        if (fresh_thread() < WARP_SIZE) take_task(job, memory);
        __syncthreads();
        if (memory.task.entries < 0) break;
        if (memory.task.entries) do_task<PARTS>(job, memory);
    }
    if (!memory.tally) return;
    if (fresh_thread() < TERM_KINDS) add_terms(memory.tally->outcome, fresh_thread(), memory.terms[fresh_thread()]);
    if (fresh_thread() == 0) atomicMax(&memory.tally->outcome.moduli, memory.moduli);
}

// Splits the sides that many squares share, once and ahead of them. A block takes one step of one square's lines.
template <int PARTS> SHARED_FN void split_ahead(const job &job) {
    const uint32_t steps = ceil_div(job.rules.depth, STEP);
    const uint32_t groups[2] = {job.side[0].planes ? squares_along(&job, 0) : 0,
                                splits_second_side(&job) ? squares_along(&job, 1) : 0};
    const Portions portions{{groups[0], groups[1]}, steps, (uint32_t)job.product.batch};
    for (uint32_t index = blockIdx.x; index < portions.count(); index += gridDim.x) {
        const auto [side, member, group, step] = portions.at(job, index);
        split_step &to = *split_step_at(&job, side, member, group * (SQUARE / PARTS), step);
        uint64_t bits[GROUP] = {};
        Reader<PARTS>(job, side, member, Reader<PARTS>::line_in(group)).load(bits, step);
        const DigitWriter<PARTS, SQUARE * STEP> writer{to.planes[0], to.scales};
        UNROLL for (int part = 0; part < PARTS; part++) writer.split_quickly(bits, part, job.rules.norm_bound);
    }
}

// The first kernel of a product by digits, if it needs one. On sm_120 a third block would make it spill.
KERNEL(split_ahead, THREADS, __CUDA_ARCH__ >= 1200 ? 2 : 4) {
    if (!begin(job.preamble, SUNZI_STAGE_SPLIT)) return;
    if (blockIdx.x == 0) clear_control(*job.control);
    if (job.product.is_complex)
        split_ahead<2>(job);
    else
        split_ahead<1>(job);
}

// Only sm_90, and sm_100 which shares its PTX, have the shared memory for a second block.
constexpr int BLOCKS = __CUDA_ARCH__ == 900 ? 2 : 1;

// Turing's shared memory is too small for the planes, so its traits never choose these.
KERNEL(local_real, THREADS, BLOCKS) {
    if (!ON_TURING) multiply<1>(job);
}

KERNEL(local_complex, THREADS, BLOCKS) {
    if (!ON_TURING) multiply<2>(job);
}
