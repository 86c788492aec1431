// Bulge chasing, and the dense squares that its reflectors make.
#include "ptx/eigen/errands.cuh"
#include "ptx/eigen/weave.h"

static_assert(CHASE_SHARED_BYTES <= TURING_SHARED_BYTES - 1024, "the desk must fit every card");

// Blocks claim the sweeps in order, so each waits only for one that is running or done.
template <int PARTS> SHARED_FN void chase_bulges(const preamble &preamble, const chase &action) {
    constexpr uint32_t ALL_STEPS = 1 << 30;
    extern __shared__ __align__(16) uint8_t memory[];
    __shared__ uint32_t notice;
    begin(preamble, SUNZI_STAGE_FP64);
    const int order = action.trail.order;
    for (int sweep; (sweep = claim(action.progress, notice)) < order - 1;) {
        uint32_t *own = action.progress + (sweep + 1) * PROGRESS_WORDS;
        const int steps = steps_of_sweep(PARTS, order, sweep);
        uint32_t ahead = sweep && threadIdx.x < THREADS ? 0 : ALL_STEPS;
        for (int step = 0; step < steps; step++) {
            while (ahead < step + 2) ahead = load_acquired(own - PROGRESS_WORDS);
            take_step(PARTS, &action, (chase_desk *)memory, sweep, step);
            if (threadIdx.x == THREADS) add_in_order(own, step + 1 < steps ? 1 : ALL_STEPS);
            __syncwarp();
        }
    }
}

ACTION_KERNEL(chase_real, chase, CHASE_THREADS, 1) { chase_bulges<1>(preamble, action); }
ACTION_KERNEL(chase_complex, chase, CHASE_THREADS, 1) { chase_bulges<2>(preamble, action); }

template <int PARTS> SHARED_FN void weave_swatches(const preamble &preamble, const weave &action) {
    __shared__ __align__(16) loom shared;
    begin(preamble, SUNZI_STAGE_FP64);
    for (int swatch = blockIdx.x; swatch < action.swatches.members; swatch += gridDim.x)
        weave_swatch(PARTS, &action, &shared, swatch);
}

ACTION_KERNEL(weave_real, weave, WEAVE_THREADS, 1) { weave_swatches<1>(preamble, action); }
ACTION_KERNEL(weave_complex, weave, WEAVE_THREADS / 2, 1) { weave_swatches<2>(preamble, action); }

ACTION_KERNEL(pack_band, pack_band, THREADS, 2) {
    run_errands<pack_band_errand>(preamble, action, strands_of(&action.band));
}
