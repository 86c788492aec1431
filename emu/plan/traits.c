#include "emu/plan/traits.h"

const struct kernel_traits sunzi_kernels[KERNELS] = {
#define KERNEL(name, image, ...) {"sunzi_" #name, __VA_ARGS__},
#include "emu/plan/kernels.def"
};

// The first that suits the card serves it.
static const struct multiplier multipliers[] = {
    {.sm = 90, .kernel = KERNEL_multiply_wgmma, .int8_share = 1, .task_seconds = 1.35e-6},
    {.sm = 90, .kernel = KERNEL_multiply_mma, .int8_share = 0.63, .task_seconds = 1.2e-6},
    {.sm = 0, .kernel = KERNEL_multiply_mma, .int8_share = 1, .task_seconds = 1.2e-6},
};

#define LOCAL_TIMES .step_seconds = 2.75e-6, .split_seconds = 1.6e-6, .task_seconds = 1.7e-6, .slice_seconds = 0.4e-6
#define QUICK_TIMES .step_seconds = 4.25e-6, .split_seconds = 2.2e-6, .task_seconds = 3.7e-6, .slice_seconds = 1.2e-6

static const struct local_traits local_kernels[] = {
    {.sm = 90, LOCAL_TIMES, .int8_share = 0.8, .blocks = 2, .overlap = 0.4},
    {.sm = 0, LOCAL_TIMES, .int8_share = 1, .blocks = 1},
};

static const struct local_traits quick_kernels[] = {
    {.sm = 90, QUICK_TIMES, .int8_share = 0.8, .blocks = QUICK_BLOCKS_TOGETHER, .overlap = 0.6},
    {.sm = 120, QUICK_TIMES, .int8_share = 1, .blocks = QUICK_BLOCKS_TOGETHER - 1, .overlap = 0.6},
    {.sm = 0, QUICK_TIMES, .int8_share = 1, .blocks = QUICK_BLOCKS_TOGETHER, .overlap = 0.6},
};

const struct timing sunzi_timing = {
    .product_seconds = 52e-6,
    .parcel_seconds = 30e-6,
    .launch_seconds = 4e-6,
    .scan = {.bandwidth_share = 0.95},
    .split = {.bandwidth_share = 0.85, .seconds = 0.30e-9, .a_modulus = 0.048e-9},
    .split_ahead = {.bandwidth_share = 0.8, .seconds = 0.25e-9},
    .add_slices = {.bandwidth_share = 0.8},
    .reconstruct = {.bandwidth_share = 0.8, .seconds = 0.5e-9, .a_modulus = 0.048e-9},
    .copy = {.bandwidth_share = 0.8},
    .substitute = {.fp64_share = 0.75, .top_rate = 0.12e12, .seconds_a_step = {0.1e-6, 0.2e-6}},
    .cholesky = {.fp64_share = 0.75, .top_rate = 0.12e12, .seconds_a_step = {0.25e-6, 0.4e-6}},
    .lu = {.fp64_share = 0.75, .top_rate = 0.03e12, .seconds_a_step = {1.35e-6, 1.6e-6}},
    .qr = {.fp64_share = 0.6, .top_rate = 0.05e12, .seconds_a_step = {2.7e-6, 3.0e-6}},
    .swap_seconds = 20e-9,
    .fp64_share = 1.05,
    .fp64_task_seconds = 10e-6,
    .second_check_share = 0.35,
};

const struct multiplier *sunzi_multiplier(const struct sunzi_tuning *tuning) {
    const struct multiplier *m = multipliers;
    while ((m->sm && m->sm != tuning->rates.sm) || (tuning->mma_only && m->kernel != KERNEL_multiply_mma)) m++;
    return m;
}

const struct local_traits *sunzi_local_traits(const struct sunzi_tuning *tuning, bool is_quick) {
    const struct local_traits *kernel = is_quick ? quick_kernels : local_kernels;
    while (kernel->sm && kernel->sm != tuning->rates.sm) kernel++;
    return kernel;
}

double sunzi_int8_rate(const struct sunzi_tuning *tuning) {
    return tuning->rates.int8 * sunzi_multiplier(tuning)->int8_share;
}
