// How the eigensolver's actions run, and what they cost. It is a part of launches.c. The chase's step is fitted to an
// H200, and the other latencies are estimates.
#ifndef SUNZI_EMU_PLAN_SPECTRA_H
#define SUNZI_EMU_PLAN_SPECTRA_H

#include <sys/param.h>

#include "emu/plan/cost.h"
#include "emu/plan/launches.h"

enum { DIVISION = 10 }; // FP64 instructions, or a square root

// For one multiprocessor to issue so many FP64 instructions of a warp, however few of its lanes work.
static inline double issue_seconds(double instructions, const struct sunzi_tuning *tuning) {
    return instructions * WARP_SIZE * REAL_FLOPS * tuning->rates.multiprocessors / tuning->rates.fp64;
}

// A warp's errand: a loop whose turns each wait for the cache, and what comes before and after it.
struct errand_cost {
    double turns, instructions_a_turn, other_instructions;
};

static inline struct action_launch launch_of_errands(enum kernel kernel, int64_t count, struct errand_cost cost,
                                                     const struct sunzi_tuning *tuning) {
    enum { RESIDENT_BLOCKS = 4 };
    const double TURN_SECONDS = 0.25e-6;
    const int64_t blocks = howmany(count, WARPS);
    const int64_t busiest = howmany(blocks, sunzi_multiprocessors(tuning));
    const int64_t waves = howmany(busiest, RESIDENT_BLOCKS);
    const double instructions = cost.turns * cost.instructions_a_turn + cost.other_instructions;
    const double issuing = issue_seconds((double)MIN(busiest * WARPS, count) * instructions, tuning);
    return (struct action_launch){kernel, blocks, (uint64_t)((double)count * instructions * WARP_SIZE),
                                  issuing + (double)waves * cost.turns * TURN_SECONDS};
}

static inline double turns_for(int64_t count) { return ceil_div((int)count, WARP_SIZE); }

// `instructions` for each part of each entry.
static inline struct action_launch launch_of_strands(enum kernel kernel, const struct sunzi_view *x,
                                                     double instructions, const struct sunzi_tuning *tuning) {
    const struct errand_cost cost = {turns_for(MIN(x->rows, STRAND_ROWS)), instructions * parts_of_view(x), 0};
    struct action_launch launch = launch_of_errands(kernel, strands_of(x), cost, tuning);
    const double bytes = 2.0 * (double)entries_of(x) * parts_of_view(x) * DOUBLE_BYTES;
    launch.seconds = MAX(launch.seconds, sunzi_copy_seconds(bytes, tuning));
    return launch;
}

static inline struct action_launch launch_of_pack_band(const struct pack_band *x, const struct sunzi_tuning *tuning) {
    return launch_of_strands(KERNEL_pack_band, &x->band, 0, tuning);
}

// A sweep starts two steps after the one before, unless it has to wait for a multiprocessor.
static inline struct action_launch launch_of_chase(const struct chase *x, const struct sunzi_tuning *tuning) {
    enum { PASSES = 7, LAG = 2 }; // over a square: four for C, and three for D with its idle lanes
    static const double STEP_SECONDS[2] = {3.85e-6, 3.0e-6};
    const int parts = 1 + x->is_complex;
    const int order = x->trail.order;
    const double terms = PASSES * band_width(parts) * band_width(parts);
    const int longest = steps_of_sweep(parts, order, 0);
    const double steps = (double)order * (longest + 1) / 2;
    const int blocks = longest / LAG + 2;
    const double issuing = issue_seconds(terms * parts * parts / WARP_SIZE, tuning);
    const double chain = MAX((double)LAG * order, steps / sunzi_multiprocessors(tuning));
    return (struct action_launch){KERNEL_chase_real + x->is_complex, blocks, (uint64_t)(steps * terms),
                                  chain * (STEP_SECONDS[x->is_complex] + issuing)};
}

static inline struct action_launch launch_of_weave(const struct weave *x, const struct sunzi_tuning *tuning) {
    const double SWATCH_SECONDS = 20e-6;
    const int parts = parts_of_view(&x->swatches);
    const double terms = 4.0 * band_width(parts) * band_width(parts) * band_width(parts);
    const int64_t count = x->swatches.members;
    const int64_t busiest = howmany(count, sunzi_multiprocessors(tuning));
    const double each = SWATCH_SECONDS + issue_seconds(terms * parts * parts / WARP_SIZE, tuning);
    return (struct action_launch){KERNEL_weave_real + x->swatches.is_complex, count, (uint64_t)(terms * (double)count),
                                  (double)busiest * each};
}

// With nothing deflated.
static inline struct action_launch launch_of_merging(const struct merging *x, const struct sunzi_tuning *tuning) {
    enum { FITS = 3, STRINGS_A_TURN = 3 }; // the usual for a root; and what the scan passes in a turn's time
    const double slot = slot_at(x->tree.order, x->depth);
    const double turns = turns_for((int64_t)slot);
    const struct errand_cost costs[MERGING_PASSES] = {
        [TEAR] = {1, 2, 0},
        [SORT_STRINGS] = {turns / 4, 0, 1},
        [DEFLATE] = {slot / STRINGS_A_TURN, STRINGS_A_TURN * 12, 2},
        [FIND_ROOTS] = {FITS * turns, DIVISION + 8, FITS * (5 * DIVISION + 50)},
        [CORRECT_WEIGHTS] = {turns, DIVISION + 4, 3 * DIVISION + 8},
        [NORMALISE] = {turns, DIVISION + 6, 2 * DIVISION + 18},
    };
    return launch_of_errands(KERNEL_tear + x->pass, merging_errands(x), costs[x->pass], tuning);
}

static inline struct action_launch launch_of_mixing(const struct mixing *x, const struct sunzi_tuning *tuning) {
    return launch_of_strands(KERNEL_mixing, &x->amplitudes, DIVISION + 4, tuning);
}

static inline struct action_launch launch_of_small_product(const struct small_product *x,
                                                           const struct sunzi_tuning *tuning) {
    enum { TERMS_A_TURN = 8 };
    const struct errand_cost cost = {(double)x->a.columns / TERMS_A_TURN, TERMS_A_TURN, 0};
    return launch_of_errands(KERNEL_small_product, small_product_errands(x), cost, tuning);
}

static inline struct action_launch launch_of_ordering(const struct ordering *x, const struct sunzi_tuning *tuning) {
    return launch_of_errands(KERNEL_ordering, x->count, (struct errand_cost){turns_for(x->count) / 4, 0, 0}, tuning);
}

static inline struct action_launch launch_of_measure(const struct measure *x, const struct sunzi_tuning *tuning) {
    return launch_of_strands(KERNEL_measure, &x->matrix, 0, tuning);
}

static inline struct action_launch launch_of_rescale(const struct rescale *x, const struct sunzi_tuning *tuning) {
    return launch_of_strands(KERNEL_rescale, &x->to, 1, tuning);
}

static inline struct action_launch launch_of_column_moments(const struct column_moments *x,
                                                            const struct sunzi_tuning *tuning) {
    const struct errand_cost cost = {turns_for(x->matrix.rows), parts_of_view(&x->matrix), 5};
    return launch_of_errands(KERNEL_column_moments, x->matrix.columns, cost, tuning);
}

static inline struct action_launch launch_of_centring(const struct centring *x, const struct sunzi_tuning *tuning) {
    return launch_of_errands(KERNEL_centring, 1, (struct errand_cost){3 * turns_for(x->matrix.rows), 2, 10}, tuning);
}

static inline struct action_launch launch_of_summary(const struct summary *x, const struct sunzi_tuning *tuning) {
    return launch_of_errands(KERNEL_summary, 1, (struct errand_cost){turns_for(x->count), 8, 15}, tuning);
}

static inline struct action_launch launch_of_probing(const struct probing *x, const struct sunzi_tuning *tuning) {
    return launch_of_strands(KERNEL_probing, &x->probes, 0, tuning);
}

static inline struct action_launch launch_of_judging(const struct judging *x, const struct sunzi_tuning *tuning) {
    return launch_of_errands(KERNEL_judging, x->dots.columns,
                             (struct errand_cost){turns_for(x->dots.rows / PROBED_KINDS), 10, 10}, tuning);
}

static inline struct action_launch launch_of_turning(const struct turning *x, const struct sunzi_tuning *tuning) {
    return launch_of_strands(KERNEL_turning, &x->square, DIVISION / 2.0 + 2, tuning);
}

#endif
