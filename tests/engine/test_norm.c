// SUNZI_BOUND=norm, on the C model against exact arithmetic.
#include "ptx/base/maps.h"
#include "tests/engine/promise.h"
#include "tests/engine/scales.h"

// As docs/accuracy.md states it, in units of 2^-53 times the norms. The scan's bounds on those are a little over.
static double stated_bound(const struct sunzi_product *p, int precision, const struct sunzi_outcome *outcome) {
    const double length = (double)(p->k << p->is_complex);
    const double step = fmin((double)p->k, STEP);
    const double by_digits = ldexp(step * (precision == 53 ? 0.1 : 1.2), 53 - precision) + ceil(length / STEP) + 1;
    if (outcome->fp64_terms) return fmax(length, by_digits);
    return outcome->local_terms ? by_digits
                                : ldexp(1.01 * (double)STATED_NORM_STEPS * sqrt(length), 53 - precision) + 3;
}

static struct sunzi_outcome expect_the_norm_bound(struct recipe r, struct sunzi_tuning tuning) {
    struct problem problem = make_problem(r);
    struct sunzi_outcome outcome;
    tuning.norm_bound = true;
    const struct grade g = grade_model(&problem, tuning, &outcome);
    if (g.wrong_class || g.stray || g.normwise > stated_bound(&problem.product, tuning.precision, &outcome))
        fail_msg("%s, k = %d, method %d, %d bits: %g, with %d in the wrong class", r.family, r.k, tuning.method,
                 tuning.precision, g.normwise, g.wrong_class);
    free(problem.memory);
    return outcome;
}

static void every_family_meets_it(void **state) {
    (void)state;
    static const int depths[] = {1, 3, 40, 300};
    uint64_t random = 1;
    for (const struct family *family = FAMILIES; family->name; family++)
        for (int round = 0; round < 8; round++) {
            struct sunzi_tuning tuning = tuning_of_way(round % 2);
            if (!random_below(&random, 3)) tuning.precision = 16 + random_below(&random, 37);
            const struct recipe r = {family->name, 8, 5, depths[round / 2], .is_complex = random_below(&random, 2),
                                     .seed = round};
            expect_the_norm_bound(r, tuning);
        }
}

static void every_finite_family_costs_what_normal_data_does(void **state) {
    (void)state;
    for (const struct family *family = FAMILIES; family->name; family++) {
        if (family == family_named("overflowing") || family == family_named("scattered_nans")) continue;
        for (int round = 0; round < 4; round++) {
            const struct recipe r = {family->name, 8, 5, 200, .is_complex = round % 2, .seed = round};
            const struct sunzi_outcome outcome = expect_the_norm_bound(r, tuning_of_way(round / 2));
            const bool may_use_fp64 = round / 2 == DIGITS_ALONE && family == family_named("nonfinite");
            if (outcome.moduli > sunzi_usual_moduli(r.is_complex, 53, 0) || (outcome.fp64_terms && !may_use_fp64))
                fail_msg("%s, round %d: %d moduli, %lu terms in FP64", r.family, round, outcome.moduli,
                         outcome.fp64_terms);
        }
    }
}

// The reason that it is not the default.
static void it_lets_small_entries_go(void **state) {
    (void)state;
    struct problem problem = make_problem((struct recipe){"rotated", 8, 8, 200, .seed = 1});
    struct sunzi_tuning tuning = default_tuning();
    struct sunzi_outcome outcome;
    tuning.norm_bound = true;
    assert_true(grade_model(&problem, tuning, &outcome).result.max > 1e9);
    free(problem.memory);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_family_meets_it),
        cmocka_unit_test(every_finite_family_costs_what_normal_data_does),
        cmocka_unit_test(it_lets_small_entries_go),
    };
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
