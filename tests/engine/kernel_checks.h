// How the tests of the kernels run a problem against the C model, and the tunings that they do it under.
#ifndef SUNZI_TESTS_ENGINE_KERNEL_CHECKS_H
#define SUNZI_TESTS_ENGINE_KERNEL_CHECKS_H

#include "emu/plan/describe.h"
#include "emu/plan/plan.h"
#include "emu/plan/prepare.h"
#include "tests/engine/on_gpu.h"
#include "tests/engine/testing.h"

// A power of two of MiB, so that the pools are few.
static inline size_t tightest_workspace(const struct trial *trial, struct sunzi_tuning tuning) {
    const struct sunzi_request request = request_of(&trial->before, &trial->product, trial->memory);
    for (tuning.workspace = 1 << 20; sunzi_predict(&request, &tuning).status != SUNZI_OK;) tuning.workspace *= 2;
    return tuning.workspace;
}

// As with the log off. A call then clears less, and may have no workspace at all.
static inline void expect_its_bits_unreported(const struct trial *trial, const struct sunzi_tuning *tuning) {
    upload(trial);
    assert_int_equal(run_trial(trial, tuning, NULL, NULL), SUNZI_OK);
    assert_int_equal(differences(trial), 0);
}

// On both multiply kernels, in one parcel and in many.
static inline void check_problem(struct problem problem, struct sunzi_tuning tuning) {
    struct trial trial = begin_trial(problem, &tuning);
    const size_t tight = tightest_workspace(&trial, tuning_on_this_card(tuning));
    const size_t sizes[] = {tuning.workspace, 4 * tight, tight};
    for (int way = 0; way < 6; way++) {
        tuning.mma_only = way % 2;
        tuning.workspace = sizes[way / 2];
        expect_the_model(&trial, &tuning);
        if (way % 2) expect_its_bits_unreported(&trial, &tuning);
    }
    end_trial(&trial);
}

// In a workspace for which the plan has a lean pass.
static inline void check_in_two_passes(struct problem problem, bool takes_the_lean_one) {
    struct sunzi_tuning tuning = default_tuning();
    struct trial trial = begin_trial(problem, &tuning);
    struct job job;
    struct plan plan;
    tuning.workspace = tightest_workspace(&trial, tuning_on_this_card(tuning));
    const struct sunzi_tuning on_card = tuning_on_this_card(tuning);
    const struct sunzi_request request = request_of(&trial.before, &trial.product, trial.memory);
    const size_t bytes = sunzi_predict(&request, &on_card).bytes - sunzi_head_bytes();
    assert_true(sunzi_describe(&job, &trial.product, &on_card));
    assert_true(sunzi_plan(&plan, &job, &on_card, bytes, AIM_FASTEST) && plan.lean.members);
    const struct sunzi_outcome outcome = expect_the_model(&trial, &tuning);
    assert_int_equal(outcome.local_terms + outcome.fp64_terms, 0);
    assert_int_equal(outcome.moduli * job.rules.parts <= plan.lean.residue_planes, takes_the_lean_one);
    end_trial(&trial);
}

static inline void check(struct recipe recipe, struct sunzi_tuning tuning) {
    check_problem(make_problem(recipe), tuning);
}

static inline enum sunzi_status run_product(const struct sunzi_product *product, const struct sunzi_tuning *tuning) {
    const struct sunzi_request request = sunzi_one_product(product);
    return sunzi_run(&request, tuning, NULL, NULL);
}

static inline struct sunzi_matrix view(const double *data, int64_t row_stride, int64_t column_stride) {
    return (struct sunzi_matrix){.data = data, .row_stride = row_stride, .column_stride = column_stride};
}

static inline struct sunzi_tuning with_moduli(int moduli) {
    struct sunzi_tuning tuning = default_tuning();
    tuning.moduli = moduli;
    return tuning;
}

static inline struct sunzi_tuning with_break_even(int break_even) {
    struct sunzi_tuning tuning = default_tuning();
    tuning.break_even = break_even;
    return tuning;
}

static inline struct sunzi_tuning by(enum sunzi_method method) {
    struct sunzi_tuning tuning = default_tuning();
    tuning.method = method;
    return tuning;
}

static inline struct sunzi_tuning quickly(void) {
    struct sunzi_tuning tuning = by(SUNZI_BY_DIGITS);
    tuning.acts_large = true;
    return tuning;
}

static inline void check_shapes(struct sunzi_tuning tuning, uint64_t seed) {
    static const int shapes[][4] = {{1, 1, 1, 1},      {3, 5, 7, 1},      {128, 256, 128, 1},
                                    {257, 130, 65, 1}, {1, 700, 513, 1},  {513, 1, 300, 1},
                                    {530, 270, 9, 1},  {40, 33, 1500, 1}, {70, 20, 100, 9}};
    need_gpu();
    for (size_t i = 0; i < 2 * sizeof shapes / sizeof *shapes; i++) {
        const int *s = shapes[i / 2];
        check((struct recipe){"normal", s[0], s[1], s[2], s[3], .is_complex = i % 2, .awkward = true, .seed = seed + i},
              tuning);
    }
}

#endif
