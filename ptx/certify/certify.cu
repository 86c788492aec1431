// From the scan to a decision, or to the second check's magnitudes, in one launch. The work comes in phases. Blocks
// claim a phase's tasks, and the one that finishes the last concludes it. A block waits only for tasks that running
// blocks hold, so it does not matter how many of the grid's are on the card.
#define WITH_WINDOWS
#include "ptx/certify/assess.cuh"
#include "ptx/certify/guess.cuh"

// Zero if the phase is passed over. The findings that this reads were final before the phase began.
SHARED_FN uint32_t task_count(const job &job, int phase) {
    const findings &found = job.control->found;
    switch (phase) {
    case DESCRIBE: return all_belts(job) + probe_tasks(job);
    case SOUND: return found.skips ? sounding_tasks(job) + extent_tasks(job) : 0;
    case FIND_LIVE: return found.skips ? live_tasks(job) : 0;
    case SET_CEILINGS: return found.masked ? all_belts(job) * CEILING_SHARES : 0;
    case DESCRIBE_MASKED: return found.masked ? all_belts(job) : 0;
    case PROBE_MASKED: return found.masked ? probe_tasks(job) : 0;
    case SCAN_MASKED: return found.masked ? scan_portions(job).count() : 0;
    case CLEAR_PROFILES:
    case SHIFT: return found.wants_balance ? position_tasks(job) : 0;
    case PROFILE: return found.wants_balance ? profile_portions(job).count() : 0;
    case SCAN_BALANCED: return found.rebalanced ? scan_portions(job).count() : 0;
    default: return found.rebalanced ? all_belts(job) + probe_tasks(job) : 0;
    }
}

template <int PARTS> SHARED_FN void do_task(const job &job, int phase, uint32_t task) {
    const uint32_t first_merge = sounding_tasks(job);
    switch (phase) {
    case SOUND: return task < first_merge ? sound(job, task) : merge_strips(job, task - first_merge);
    case FIND_LIVE: return find_live_slabs(job, task);
    case SET_CEILINGS: return set_ceilings(job, task);
    case SCAN_MASKED:
    case SCAN_BALANCED: return scan_again<PARTS>(job, scan_portions(job).at(job, task), phase == SCAN_MASKED);
    case CLEAR_PROFILES: return clear_profiles(job, task);
    case PROFILE: return take_profile<PARTS>(job, profile_portions(job).at(job, task));
    case SHIFT: return set_shifts(job, task);
    default:
        const uint32_t probes = phase == DESCRIBE_MASKED ? 0 : probe_tasks(job);
        return task < probes ? fetch_probes(job, task) : describe_belt<PARTS>(job, Belt(job, task - probes), phase);
    }
}

template <int PARTS> SHARED_FN void conclude(const job &job, int phase) {
    if (phase == SOUND) sum_up_soundings(job);
    if (phase == SHIFT && threadIdx.x == 0) job.control->found.rebalanced = worth_rebalancing(job.control->spread);
    if (phase == DESCRIBE || phase == FIND_LIVE || phase == PROBE_MASKED || phase == DESCRIBE_BALANCED)
        assess<PARTS>(job, phase);
}

// A phase is over when its counter has passed its tasks. A block counts a task done and claims its next at once.
template <int PARTS> SHARED_FN void run_phase(const job &job, const struct job &guess, int phase, uint32_t tasks) {
    const bool guesses = phase == DESCRIBE && job.guessed_moduli;
    __shared__ uint32_t task;
    __shared__ bool is_last;
    counters &c = job.control->counters;
    if (threadIdx.x == 0) {
        task = atomicAdd(c.claimed + phase, 1);
        is_last = false;
    }
    __syncthreads();
    while (task < tasks) {
        if (guesses && task == 0 && threadIdx.x == 0) make_guess(guess);
        do_task<PARTS>(job, phase, task);
        __syncthreads();
        if (threadIdx.x == 0) {
            const uint32_t next = atomicAdd(c.claimed + phase, 1);
            is_last = add_in_order(c.done + phase, 1) + 1 == tasks;
            task = next;
        }
        __syncthreads();
    }
    if (is_last) {
        conclude<PARTS>(job, phase);
        __syncthreads();
        if (threadIdx.x == 0 && guesses) judge_guess(job, guess);
        if (threadIdx.x == 0) add_in_order(c.done + phase, 1);
    }
    if (!guesses) return wait_for_count(c.done + phase, tasks + 1);
    wait_for_count(c.done + DESCRIBE, tasks);
    split_on_a_guess<PARTS>(job, guess);
    wait_for_count(c.done + DESCRIBE, task_count(job, DESCRIBE) + 1);
}

// One plane for each part. A magnitude takes two bytes, so a step of the matrix fills two steps of this parcel.
template <int PARTS> SHARED_FN void write_magnitudes(const job &job) {
    const Refinement how(job);
    const Portions portions = parcel_portions<PARTS>(job, job.parcel.steps / 2);
    for (uint32_t index = blockIdx.x - 1; index < portions.count(); index += gridDim.x - 1) {
        const Share<PARTS> share(job, portions.at(job, index));
        const span parts = parts_of<PARTS>(job, share.portion.side);
        number x[GROUP];
        const Reader<PARTS> reader = share.reader(job);
        reader.read(x, share.portion.run);
        reader.refine(job, x, share.portion.run, reader.ceiling(job, how), how);
        UNROLL for (int part = 0; part < PARTS; part++) {
            if (part < parts.first || part >= parts.end) continue;
            const int32_t norm = share.scanned(job, part).norm;
            UNROLL for (int half = 0; half < 2; half++) {
                uint32_t words[4 / PARTS];
                UNROLL for (int i = 0; i < 4 / PARTS; i++) {
                    const number *two = x + half * GROUP / 2 + 2 * i * PARTS + part;
                    words[i] = magnitude(two[0], norm) | magnitude(two[PARTS], norm) << 16;
                }
                uint8_t *to = share.place(job, parts.end - parts.first, 2 * share.portion.run + half);
                store_words<PARTS>(to + (part - parts.first) * plane_bytes(job, share.portion.side), words);
            }
        }
    }
}

// A block that starts late may find the product settled at any phase, so all its threads must look at once.
SHARED_FN bool is_over(const job &job) { return __syncthreads_or(job.control->found.settled); }

// A launch for a later parcel of magnitudes only writes that.
template <int PARTS> SHARED_FN void certify(const job &job, const struct job &guess) {
    if (!begin(job.preamble, SUNZI_STAGE_CERTIFY)) return;
#pragma unroll 1
    for (int phase = job.first_parcel ? DESCRIBE : PHASES; phase < PHASES; phase++) {
        const uint32_t tasks = task_count(job, phase);
        if (!tasks) continue;
        run_phase<PARTS>(job, guess, phase, tasks);
        if (is_over(job)) return;
    }
    if (job.control->found.settled) return;
    if (job.guessed_moduli) wait_for_the_guess<PARTS>(job, guess);
    if (blockIdx.x == 0)
        list_units(job, NEED_MORE);
    else
        write_magnitudes<PARTS>(job);
}

#define CERTIFY_KERNEL(name)                                                                                           \
    extern "C" __global__ void __launch_bounds__(THREADS, 2)                                                           \
        sunzi_##name(const __grid_constant__ job job, const __grid_constant__ struct job guess)

CERTIFY_KERNEL(certify_real) { certify<1>(job, guess); }
CERTIFY_KERNEL(certify_complex) { certify<2>(job, guess); }
