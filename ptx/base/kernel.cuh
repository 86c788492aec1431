// What every kernel does on entry, and how the last block of a grid finds out that it is last.
#pragma once

#include "ptx/base/instructions.cuh"
#include "ptx/base/maps.h"

#define KERNEL(name, threads, blocks_per_sm)                                                                           \
    extern "C" __global__ void __launch_bounds__(threads, blocks_per_sm) sunzi_##name(const __grid_constant__ job job)

// Of an action that is not a product, whose arguments are a `struct type`.
#define ACTION_KERNEL(name, type, threads, blocks_per_sm)                                                              \
    extern "C" __global__ void __launch_bounds__(threads, blocks_per_sm) sunzi_##name(                                 \
        [[maybe_unused]] const __grid_constant__ struct preamble preamble, const __grid_constant__ struct type action)

SHARED_FN bool is_first_thread() { return blockIdx.x == 0 && threadIdx.x == 0; }

// Charges the time since the last call to the stage that was running.
SHARED_FN void enter_stage(const preamble &preamble, int stage) {
    tally &t = *preamble.tally;
    const uint64_t now = nanoseconds();
    if (preamble.opens_call) {
        t.outcome = {};
        t.outcome.error = -1;
    } else {
        t.outcome.stage_ns[t.stage] += now - t.stage_start;
    }
    t.stage = preamble.stage ? preamble.stage : stage;
    t.stage_start = now;
}

// False in a replay that has given way. That leaves the workspace alone, and its products to the understudy.
SHARED_FN bool has_workspace(const preamble &preamble) {
    return !preamble.turn.may_give_way || __ldcg(&preamble.turn.lock->holder) == preamble.turn.key;
}

// Every kernel waits here, even one with nothing to do: a kernel's end must imply the end of all before it. A call's
// first kernel waits before it lets the next start, so that the program's kernels around the call cannot overlap.
// Returns whether the call has its workspace.
SHARED_FN bool begin(const preamble &preamble, int stage) {
    if (preamble.opens_call) wait_for_previous_kernel();
    let_next_kernel_start();
    wait_for_previous_kernel();
    if (!has_workspace(preamble)) return false;
    if (preamble.tally && is_first_thread()) enter_stage(preamble, stage);
    return true;
}

SHARED_FN void add_terms(sunzi_outcome &outcome, int kind, uint64_t terms) {
    if (!terms) return;
    atomicAdd((unsigned long long *)&outcome.terms, terms);
    if (uint64_t *own = terms_of_kind(&outcome, kind)) atomicAdd((unsigned long long *)own, terms);
}

// For the log.
SHARED_FN void count_terms(const job &job, int kind, uint64_t terms) {
    if (job.preamble.tally) add_terms(job.preamble.tally->outcome, kind, terms);
}

// The workspace comes with any contents, so one block of a product's first kernel clears what later ones count in.
SHARED_FN void clear_control(control &c) {
    for (int at = threadIdx.x; at < MOST_FP64_SLOTS / 2; at += THREADS) c.arrivals[at] = 0;
    for (int at = threadIdx.x; at < SOUNDINGS * DEPTH_MARKS; at += THREADS)
        c.marks[at / DEPTH_MARKS][at % DEPTH_MARKS] = no_mark(at % DEPTH_MARKS);
    if (threadIdx.x) return;
    c.hard_tiles = 0;
    c.found = {};
    c.counters = {};
    c.spread = no_spread();
}

// The next value of a counter, for the whole block. The barriers also keep one task's shared memory from the next's.
SHARED_FN uint32_t claim(uint32_t *counter, uint32_t &notice) {
    __syncthreads();
    if (threadIdx.x == 0) notice = atomicAdd(counter, 1);
    __syncthreads();
    return notice;
}

// The whole block waits until other blocks have brought a counter to `least`, and then sees what they wrote.
SHARED_FN void wait_for_count(const uint32_t *counter, uint32_t least) {
    constexpr int NAP_NS = 100;
    while (threadIdx.x == 0 && load_acquired(counter) < least) __nanosleep(NAP_NS);
    __syncthreads();
}

SHARED_FN bool leads_warp() { return fresh_thread() % WARP_SIZE == 0; }

// True in the block that arrives last of `blocks`, which then sees what the others wrote. Leaves the counter at zero.
SHARED_FN bool arrives_last(uint32_t *counter, uint32_t blocks) {
    __syncthreads();
    bool last = false;
    if (threadIdx.x == 0) {
        __threadfence();
        last = atomicInc(counter, blocks - 1) == blocks - 1;
        __threadfence();
    }
    return __syncthreads_or(last);
}

// Merges the sums of neighbouring lanes pairwise, into all of them.
template <int LANES> SHARED_FN sums merge_lanes(sums s) {
    UNROLL for (int mask = 1; mask < LANES; mask *= 2) {
        s = merge_sums(s, {__shfl_xor_sync(ALL_LANES, s.top, mask), __shfl_xor_sync(ALL_LANES, s.low, mask),
                           __shfl_xor_sync(ALL_LANES, s.ones, mask), __shfl_xor_sync(ALL_LANES, s.squares, mask)});
    }
    return s;
}

SHARED_FN value load_entry(const double *from, int parts) {
    return {bits_double(load_double(from)), parts == 2 ? bits_double(load_double(from + 1)) : 0};
}

SHARED_FN void store_entry(double *to, int parts, value x) {
    if (parts == 2 && (uintptr_t)to % 16 == 0) return store_two_doubles(to, x.re, x.im);
    store_double(to, x.re);
    if (parts == 2) store_double(to + 1, x.im);
}
