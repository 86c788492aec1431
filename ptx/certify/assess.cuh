// The certificate's first check, by one block, once the belts are described.
#pragma once

#include "ptx/certify/refine.cuh"
#include "ptx/certify/settle.cuh"

// A warp takes one side, in one kind of scale.
SHARED_FN void find_worst_belts(const job &job, Tally &tally) {
    const int side = threadIdx.x / WARP_SIZE % 2;
    const int shares_scale = threadIdx.x / WARP_SIZE / 2;
    if (shares_scale < job.rules.parts) {
        belt all = {ZERO_NORM, 0, 1, 0};
#pragma unroll 2
        for (int at = threadIdx.x % WARP_SIZE; at < job.product.batch * job.side[side].belt_count; at += WARP_SIZE)
            all = merge_belts(all, *belt_of_side(&job, side, at, shares_scale));
        all = merge_warp(all);
        if (leads_warp()) tally.worst[shares_scale][side] = all;
    }
    __syncthreads();
}

template <int PARTS> SHARED_FN scheme pick_scheme(const job &job, Tally &tally) {
    if (PARTS == 1) return usual_scheme(&job.rules);
    const uint32_t flags[2] = {tally.worst[0][0].flags, tally.worst[0][1].flags};
    if (flags[0] & flags[1] & LOPSIDED) {
        int lopsided = 0;
        for (int index = threadIdx.x; index < job.tile_count; index += THREADS) lopsided += is_lopsided(&job, index);
        if (lopsided) atomicAdd(&tally.lopsided_tiles, lopsided);
        __syncthreads();
    }
    return choose_scheme(&job.rules, flags, tally.lopsided_tiles, job.tile_count);
}

// Each probe's loads go out a round before its value is taken. Every product waits for this, and code that runs once
// costs more to fetch than to run, so the loop stays rolled.
SHARED_FN void count_probes(const job &job, Tally &tally, const scheme &how) {
    int sum = 0;
    int valid = 0;
    probed_term term = {{}, {{ZERO_NORM}, {ZERO_NORM}}};
#pragma unroll 1
    for (int index = threadIdx.x; index < PROBES + THREADS; index += THREADS) {
        const probed_term next = index < PROBES ? probed_term_at(&job, &how, index) : term;
        const int found = probe(&how, term);
        sum += max(found, 0);
        valid += found >= 0;
        term = next;
    }
    sum = warp_sum(sum);
    valid = warp_sum(valid);
    if (!leads_warp()) return;
    atomicAdd(&tally.probe_sum, sum);
    atomicAdd(&tally.probe_count, valid);
}

template <int PARTS> SHARED_FN void take_overview(const job &job, Tally &tally) {
    find_worst_belts(job, tally);
    const scheme how = pick_scheme<PARTS>(job, tally);
    const belt(&worst)[2] = tally.worst[how.shares_scale];
    make_grids(tally.seen.grids, job, how, {worst[0].whole, worst[1].whole});
    if (!job.rules.fixed) count_probes(job, tally, how);
    __syncthreads();
    if (threadIdx.x == 0) {
        tally.seen.scheme = how;
        tally.seen.worst[0] = worst[0];
        tally.seen.worst[1] = worst[1];
        tally.seen.agreement = agreement_of(tally.probe_sum, tally.probe_count);
    }
    __syncthreads();
}

// As tile_need() would, but a warp takes each of the two, and a lane a count.
SHARED_FN needs find_worst_needs(const job &job, Tally &tally) {
    const overview &o = tally.seen;
    if (const int hoped = threadIdx.x / WARP_SIZE; hoped < 2) {
        const allowance allowed = worst_allowance(&job.rules, &o, hoped);
        int failing = FEWEST_MODULI - 1; // the greatest count that does
#pragma unroll 1
        for (int n = FEWEST_MODULI + threadIdx.x % WARP_SIZE; n <= o.scheme.most; n += WARP_SIZE)
            failing = tile_holds(&job.rules, o.grids[n], o.worst[0], o.worst[1], allowed) ? failing : n;
        failing = warp_max(failing);
        const int plain = plain_need(&job.rules, &o.scheme, o.worst[0], o.worst[1]);
        if (leads_warp()) tally.worst_needs[hoped] = plain ? plain : failing < o.scheme.most ? failing + 1 : NEED_MORE;
    }
    __syncthreads();
    return {tally.worst_needs[0], tally.worst_needs[1]};
}

// Returns whether that settles the product.
SHARED_FN bool count_needs(const job &job, Tally &tally) {
    const int fall = sounded_fall(&job);
    for (int index = threadIdx.x; index < job.tile_count; index += THREADS) {
        const tile t = tile_at(&job, index);
        const needs found = first_needs(&job, &tally.seen, t, fall);
        const int weight = found.now == NEED_NOTHING ? 0 : tile_weight(&job, index, t);
        job.needs[index] = found.now;
        job.least[index] = INFINITY;
        count(tally.counts[0], found.now, weight);
        count(tally.counts[1], found.hoped, weight);
    }
    weigh(job, tally, tally.seen.scheme);
    const bool is_cheapest = is_settled(&job.rules, &tally.seen.scheme, tally.choices[0], tally.choices[1]);
    const findings next = next_findings(&job, &tally.seen, is_cheapest);
    __syncthreads();
    if (threadIdx.x == 0) {
        control &c = *job.control;
        c.scheme = tally.seen.scheme;
        c.whole[0] = tally.seen.worst[0].whole;
        c.whole[1] = tally.seen.worst[1].whole;
        c.found = next;
    }
    return next.settled;
}

SHARED_FN void copy_overview(overview *to, const overview *from) {
    for (int at = threadIdx.x; at < sizeof *to / 4; at += THREADS) ((uint32_t *)to)[at] = ((const uint32_t *)from)[at];
    __syncthreads();
}

// Finding the live slabs changes no line, so the overview from before that still holds.
template <int PARTS> SHARED_FN void assess(const job &job, int phase) {
    __shared__ Tally tally;
    const bool at_first_sight = phase == DESCRIBE;
    clear(tally);
    if (phase == FIND_LIVE)
        copy_overview(&tally.seen, &job.control->seen);
    else
        take_overview<PARTS>(job, tally);
    const int for_all = at_first_sight ? glance(&job, &tally.seen, find_worst_needs(job, tally)) : 0;
    if (for_all) {
        for (int index = threadIdx.x; index < job.tile_count; index += THREADS) {
            const bool written = job.product.triangle == SUNZI_FULL || tile_entries(&job, tile_at(&job, index));
            job.needs[index] = written ? for_all : NEED_NOTHING;
        }
        if (threadIdx.x == 0) job.control->found.settled = true;
    } else if (at_first_sight && looks_closer(&job)) {
        if (threadIdx.x == 0) {
            job.control->found.skips = true;
            job.control->found.is_real = is_real_at_heart(&job.rules, &tally.seen);
        }
        copy_overview(&job.control->seen, &tally.seen);
        return;
    } else if (!count_needs(job, tally)) {
        return;
    }
    settle(job, tally, tally.seen.scheme, tally.seen.grids, for_all ? for_all : tally.choices[0].moduli,
           for_all ? nullptr : &tally.counts[0]);
}
