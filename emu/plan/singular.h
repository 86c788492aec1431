// How the SVD's actions run, and what they cost. It is a part of launches.c, and like spectra.h is not fitted.
#ifndef SUNZI_EMU_PLAN_SINGULAR_H
#define SUNZI_EMU_PLAN_SINGULAR_H

#include "emu/plan/spectra.h"

static inline struct action_launch launch_of_column_norms(const struct column_norms *x,
                                                          const struct sunzi_tuning *tuning) {
    const int instructions = (x->divisors ? 3 : 2) * parts_of_view(&x->matrix);
    const struct errand_cost cost = {turns_for(x->matrix.rows), instructions, DIVISION + 5};
    return launch_of_errands(KERNEL_column_norms, x->matrix.columns, cost, tuning);
}

static inline struct action_launch launch_of_sizing(const struct sizing *x, const struct sunzi_tuning *tuning) {
    const struct errand_cost cost = {turns_for(x->count) / 2, 0, 0};
    return launch_of_errands(KERNEL_sizing, COUNTED_OCTAVES + 1, cost, tuning);
}

static inline struct action_launch launch_of_blending(const struct blending *x, const struct sunzi_tuning *tuning) {
    return launch_of_strands(KERNEL_blending, &x->to, 4, tuning);
}

// Half of the entries have two divisions and some twenty other instructions.
static inline struct action_launch launch_of_twisting(const struct twisting *x, const struct sunzi_tuning *tuning) {
    return launch_of_strands(KERNEL_twisting, &x->middle, DIVISION + 10, tuning);
}

static inline struct action_launch launch_of_arranging(const struct arranging *x, const struct sunzi_tuning *tuning) {
    const struct errand_cost cost = {turns_for(x->from.columns) / 4 + turns_for(x->from.rows), 0, 0};
    return launch_of_errands(KERNEL_arranging, x->from.columns, cost, tuning);
}

#endif
