// One block's counting of the tiles' needs, and the end of the decision: the modulus count and the list of hard tiles.
#pragma once

#include "ptx/base/kernel.cuh"
#include "ptx/math/needs.h"

// The deciding block's shared memory.
struct Tally {
    overview seen;
    census counts[2];
    choice choices[2];
    int32_t lopsided_tiles, probe_sum, probe_count;
    uint32_t hard_tiles;
    belt worst[2][2]; // [shares_scale][side]
    int32_t worst_needs[2];

    scheme far;
    grid far_grids[MOST_MODULI + 1];
};

SHARED_FN void clear(Tally &tally) {
    for (int at = threadIdx.x; at < sizeof tally / 4; at += THREADS) ((uint32_t *)&tally)[at] = 0;
    __syncthreads();
}

// A barrier must follow.
SHARED_FN void make_grids(grid *grids, const job &job, const scheme &how, const int32_t (&whole)[2]) {
    const int n = THREADS - 1 - threadIdx.x;
    if (n >= FEWEST_MODULI && n <= how.most) grids[n] = make_grid(&job.rules, &how, n, whole);
}

// Most tiles agree, so one thread counts for all in its warp that do.
SHARED_FN void count(census &tiles, int need, int weight) {
    const uint32_t alike = __match_any_sync(__activemask(), need + weight * NEEDS);
    if (threadIdx.x % WARP_SIZE != trailing_zeros(alike)) return;
    atomicAdd(tiles.tiles + need, set_bits(alike));
    atomicAdd(tiles.weight + need, set_bits(alike) * weight);
}

// Two warps weigh the two counts.
SHARED_FN void weigh(const job &job, Tally &tally, const scheme &second) {
    __syncthreads();
    if (const int which = threadIdx.x / WARP_SIZE; which < 2 && leads_warp())
        tally.choices[which] = choose_moduli(&job.rules, which ? &second : &tally.seen.scheme, &tally.counts[which]);
    __syncthreads();
}

SHARED_FN uint64_t sum_of_warp(uint64_t x) {
    UNROLL for (int mask = 1; mask < WARP_SIZE; mask *= 2) x += __shfl_xor_sync(ALL_LANES, x, mask);
    return x;
}

// Each thread reads back only the needs that it wrote.
SHARED_FN void count_settled_terms(const job &job, int moduli) {
    uint64_t by_residues = 0;
    uint64_t in_fp64 = 0;
    uint64_t skipped = 0;
    for (int index = threadIdx.x; index < job.tile_count; index += THREADS) {
        const int need = job.needs[index];
        if (need == NEED_NOTHING || (need > moduli && job.rules.hard_by_digits)) continue;
        const tile_terms own = terms_of_tile(&job, tile_at(&job, index), need > moduli);
        (need > moduli ? in_fp64 : by_residues) += own.done;
        skipped += own.skipped;
    }
    const uint64_t totals[3] = {sum_of_warp(by_residues), sum_of_warp(in_fp64), sum_of_warp(skipped)};
    if (!leads_warp()) return;
    count_terms(job, RESIDUE_TERMS, totals[0]);
    count_terms(job, FP64_TERMS, totals[1]);
    count_terms(job, SKIPPED_TERMS, totals[2]);
}

// `counted` is null if no tile is hard.
SHARED_FN void settle(const job &job, Tally &tally, const scheme &how, const grid *grids, int moduli,
                      const census *counted) {
#pragma unroll 4
    for (int index = threadIdx.x; index < (counted ? job.tile_count : 0); index += THREADS) {
        if (job.needs[index] > moduli) job.hard_list[atomicAdd(&tally.hard_tiles, 1)] = index;
    }
    if (job.preamble.tally) count_settled_terms(job, moduli);
    __syncthreads();
    if (threadIdx.x) return;
    control &c = *job.control;
    c.scheme = how;
    c.moduli = moduli;
    c.limit[0] = grids[moduli].limit[0];
    c.limit[1] = grids[moduli].limit[1];
    c.hard_tiles = tally.hard_tiles;
    c.fp64_slices = fp64_slices(&job.rules, tally.hard_tiles, counted && counted->tiles[NEED_FP64]);
    if (job.preamble.tally) job.preamble.tally->outcome.moduli = max(job.preamble.tally->outcome.moduli, moduli);
}

// The second check's verdict. A complex product whose pairs do not reach may go apart.
SHARED_FN void settle_by_magnitudes(const job &job, Tally &tally) {
    clear(tally);
    if (threadIdx.x == 0) {
        tally.seen.scheme = job.control->scheme;
        tally.far = may_go_far(&job, &job.control->scheme) ? far_scheme(&job.rules) : job.control->scheme;
    }
    __syncthreads();
    make_grids(tally.seen.grids, job, tally.seen.scheme, job.control->whole);
    make_grids(tally.far_grids, job, tally.far, job.control->whole);
    __syncthreads();
    const int schemes = 1 + may_go_far(&job, &tally.seen.scheme);
    const auto scheme_of = [&](int far) { return far ? &tally.far : &tally.seen.scheme; };
    const auto grids_of = [&](int far) { return far ? tally.far_grids : tally.seen.grids; };
    for (int index = threadIdx.x; index < job.tile_count; index += THREADS) {
#pragma unroll 1
        for (int far = 0; far < schemes; far++) {
            count(tally.counts[far], second_need(&job, scheme_of(far), grids_of(far), index),
                  tile_weight(&job, index, tile_at(&job, index)));
        }
    }
    weigh(job, tally, tally.far);
    const int far = schemes == 2 && tally.choices[1].price < tally.choices[0].price;
    for (int index = threadIdx.x; index < job.tile_count; index += THREADS)
        job.needs[index] = second_need(&job, scheme_of(far), grids_of(far), index);
    settle(job, tally, *scheme_of(far), grids_of(far), tally.choices[far].moduli, &tally.counts[far]);
}
