// While one block weighs the first check, the others split A and B as ordinary data would have them. `guess` is the job
// of that split, with a control block of its own.
#pragma once

#include "ptx/residues/split.cuh"

// By one thread.
SHARED_FN void make_guess(const job &guess) {
    control &c = *guess.control;
    c.scheme = usual_scheme(&guess.rules);
    c.limit[0] = c.limit[1] = RANGES[c.scheme.paired][guess.guessed_moduli].root;
    c.found = {};
}

// By one thread, once the first check has counted.
SHARED_FN void judge_guess(const job &job, const struct job &guess) {
    control &c = *job.control;
    const control &hoped = *guess.control;
    const bool holds = c.found.settled && c.moduli == guess.guessed_moduli && c.scheme.paired == hoped.scheme.paired &&
                       c.limit[0] == hoped.limit[0] && c.limit[1] == hoped.limit[1];
    if (!holds) atomicOr(&c.counters.guess_failed, 1);
}

// Once the guess has failed, the next claim takes all the portions that are left, and drops them.
SHARED_FN uint32_t claim_portion(counters &c, uint32_t portions) {
    const bool failed = __ldcv(&c.guess_failed);
    const uint32_t claimed = atomicAdd(&c.guess_claimed, failed ? portions : 1);
    if (failed && claimed < portions) add_in_order(&c.guess_done, portions - claimed);
    return failed ? portions : claimed;
}

// A block claims each portion while it works on the one before.
template <int PARTS> SHARED_FN void split_on_a_guess(const job &job, const struct job &guess) {
    __shared__ uint32_t notice;
    counters &c = job.control->counters;
    const Portions portions = parcel_portions<PARTS>(guess, guess.parcel.steps);
    uint32_t next = threadIdx.x ? 0 : claim_portion(c, portions.count());
    for (;;) {
        if (threadIdx.x == 0) notice = next;
        __syncthreads();
        const uint32_t index = notice;
        if (index >= portions.count()) return;
        if (threadIdx.x == 0) next = claim_portion(c, portions.count());
        split_portion<PARTS, PARTS == 2, false>(guess, portions.at(guess, index), guess.guessed_moduli, {false, false});
        __syncthreads();
        if (threadIdx.x == 0) add_in_order(&c.guess_done, 1);
    }
}

// The magnitudes lie over the planes of the guess.
template <int PARTS> SHARED_FN void wait_for_the_guess(const job &job, const struct job &guess) {
    wait_for_count(&job.control->counters.guess_done, parcel_portions<PARTS>(guess, guess.parcel.steps).count());
}
