// The local kernel's two ways of splitting a step, each with its check of the levels that the patches need.
#pragma once

#include "ptx/digits/local_splitter.cuh"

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
