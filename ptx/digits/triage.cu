// Sorts a product's hard tiles. Where digits are hopeless, the FP64 kernel is three times as fast as the local kernel
// in all but the arithmetic itself. Either keeps the bound, so a wrong destination costs only time.
#include "ptx/digits/local_split.cuh"
#include "ptx/math/needs.h"

template <int PARTS> SHARED_FN bool seems_hopeless(const job &job, LocalMemory &memory, tile t) {
    const square at = first_square(t);
    const uint32_t present = patches_with_entries<PARTS>(job, at);
    __syncthreads();
    if (leads_warp()) present_patches(memory) = present;
    if (threadIdx.x == 0) {
        memory.task.at = at;
        memory.task.cushion = square_cushion(&job, at);
        memory.hopeless = 0;
        UNROLL for (int side = 0; side < 2 && has_terms(&job); side++) {
            memory.task.members[side] = member_of(&job.side[side].matrix, PARTS, at.member);
        }
    }
#pragma unroll 1
    for (int sample = 0; sample < TRIAGED_STEPS; sample++) {
        __syncthreads();
        const int step = triaged_step(&job, t, sample);
        if (step < 0) return false;
        if (!weigh_step(memory, step, check_carefully<PARTS>(job, memory, step, present).levels)) return false;
    }
    return true;
}

// By one thread.
SHARED_FN void list_tile(const job &job, uint32_t index, destination own) {
    counters &c = job.control->counters;
    hard_list_for(&job, own)[atomicAdd(c.triaged + own, 1)] = index;
    if (own == TO_DIGITS) return;
    if (job.needs[index] == NEED_FP64) atomicOr(&c.may_overflow, 1);
    const tile_terms terms = terms_of_tile(&job, tile_at(&job, index), true);
    count_terms(job, FP64_TERMS, terms.done);
    count_terms(job, SKIPPED_TERMS, terms.skipped);
}

template <int PARTS> SHARED_FN void triage(const job &job) {
    extern __shared__ __align__(128) uint8_t shared[];
    if (!begin(job.preamble, SUNZI_STAGE_FP64)) return;
    control &c = *job.control;
    if (!c.hard_tiles) return;
    for (uint32_t at = blockIdx.x; at < c.hard_tiles; at += gridDim.x) {
        const uint32_t index = job.hard_list[at];
        const bool is_hopeless = seems_hopeless<PARTS>(job, *(LocalMemory *)shared, tile_at(&job, index));
        if (threadIdx.x == 0) list_tile(job, index, is_hopeless ? TO_FP64 : TO_DIGITS);
    }
    if (arrives_last(&c.counters.finished, gridDim.x) && threadIdx.x == 0)
        c.fp64_slices = fp64_slices(&job.rules, __ldcg(c.counters.triaged + TO_FP64), __ldcg(&c.counters.may_overflow));
}

// Turing never goes by digits.
KERNEL(triage_real, THREADS, 1) {
    if (!ON_TURING) triage<1>(job);
}

KERNEL(triage_complex, THREADS, 1) {
    if (!ON_TURING) triage<2>(job);
}
