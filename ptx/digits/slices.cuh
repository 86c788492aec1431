// How the blocks that share a square's k add up their sums.
#pragma once

#include "ptx/base/kernel.cuh"
#include "ptx/math/squares.h"

// One block's part of a square.
struct Slice {
    uint32_t index; // of the square
    int32_t slice, slices;
};

// The block that finishes a group's last slice adds them all, in order, and the one that finishes the last group adds
// the groups. A sum takes the slot of its first slice. Returns whether this block has the square's.
//
// `sum(i)` is one of the COUNT doubles of a thread. `is_last(counter, blocks)` arrives at one of the control block's.
template <int COUNT, int BLOCK_THREADS, class Sum, class IsLast>
SHARED_FN bool add_slices(const job &job, const Slice &own, Sum sum, IsLast is_last) {
    static_assert(MOST_LOCAL_SLICES <= GROUP_SLICES * GROUP_SLICES && 2 * LOCAL_SLOTS <= MOST_FP64_SLOTS / 2,
                  "the control block counts the arrivals of two rounds");
    constexpr int SLOT = SQUARE * SQUARE;
    static_assert(COUNT * BLOCK_THREADS <= SLOT, "the sums must fit their slot");
    const uint32_t first_slot = own.index * own.slices;
#pragma unroll 1
    for (int gap = 1; gap < own.slices; gap *= GROUP_SLICES) {
        const int group = own.slice / GROUP_SLICES * GROUP_SLICES;
        const int first = gap == 1 ? group : 0;
        const int count = gap == 1 ? min(own.slices - group, GROUP_SLICES) : ceil_div(own.slices, GROUP_SLICES);
        double *to = job.partials + (first_slot + (gap == 1 ? own.slice : group)) * SLOT + fresh_thread();
        UNROLL for (int i = 0; i < COUNT; i++) to[i * BLOCK_THREADS] = sum(i);
        if (!is_last((gap > 1) * LOCAL_SLOTS + first_slot + first, count)) return false;
        double totals[COUNT] = {};
        const double *from = job.partials + (first_slot + first) * SLOT + fresh_thread();
#pragma unroll 2
        for (int slice = 0; slice < count; slice++, from += gap * SLOT) {
            UNROLL for (int i = 0; i < COUNT; i++) totals[i] = add_doubles(totals[i], __ldcg(from + i * BLOCK_THREADS));
        }
        UNROLL for (int i = 0; i < COUNT; i++) sum(i) = totals[i];
    }
    return true;
}
