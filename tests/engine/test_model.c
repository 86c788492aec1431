// The C model against exact arithmetic: layouts, scalars, fixed counts and special values.
#include <math.h>

#include "ptx/math/tables.h"
#include "tests/engine/exact.h"
#include "tests/engine/testing.h"

static struct sunzi_outcome expect_error_within(struct problem problem, struct sunzi_tuning tuning, double most) {
    struct sunzi_outcome outcome;
    const struct grade g = grade_model(&problem, tuning, &outcome);
    free(problem.memory);
    assert_int_equal(g.stray, 0);
    assert_int_equal(g.wrong_class, 0);
    if (g.result.max > most) fail_msg("an error of %g, over %g, with %d moduli", g.result.max, most, outcome.moduli);
    return outcome;
}

static void any_layout_gives_the_product(void **state) {
    (void)state;
    uint64_t random = 1;
    for (int round = 0; round < 150; round++) {
        struct recipe r = {"normal", .is_complex = round % 2, .awkward = true, .twins = round % 3 == 0, .seed = round};
        r.m = 1 + random_below(&random, 20);
        r.n = r.twins ? r.m : 1 + random_below(&random, 20);
        r.k = 1 + random_below(&random, round % 5 ? 150 : 3);
        r.batch = 1 + random_below(&random, 2);
        r.triangle = r.twins ? random_below(&random, 3) : SUNZI_FULL;
        struct sunzi_tuning tuning = default_tuning();
        tuning.break_even = round % 7 ? tuning.break_even : 1; // every seventh runs in FP64
        const struct sunzi_outcome outcome = expect_error_within(make_problem(r), tuning, round % 7 ? 4 : r.k + 4);
        assert_int_equal(outcome.terms, r.k * r.batch * (r.triangle ? r.m * (r.m + 1) / 2 : r.m * r.n));
        assert_int_equal(outcome.fp64_terms, round % 7 ? 0 : outcome.terms);
    }
}

// Each modulus adds over 3 bits to either operand, until the result is the correctly rounded one.
static void every_fixed_count_gives_its_bits(void **state) {
    (void)state;
    for (int is_complex = 0; is_complex < 2; is_complex++)
        for (int moduli = 2; moduli <= MOST_MODULI; moduli++) {
            struct sunzi_tuning tuning = default_tuning();
            struct sunzi_outcome outcome;
            tuning.moduli = moduli;
            struct problem problem =
                make_problem((struct recipe){"normal", 9, 7, 200, .is_complex = is_complex, .seed = moduli});
            const struct grade g = grade_model(&problem, tuning, &outcome);
            free(problem.memory);
            assert_int_equal(outcome.moduli, is_complex ? sunzi_usual_moduli(true, 53, moduli) : moduli);
            assert_true(g.result.max < 1 + exp2(57 - 3.9 * moduli));
            if (moduli >= 20) assert_int_equal(g.misrounded, 0);
            if (moduli <= 12) assert_true(g.result.max > 4);
        }
}

static void nan_and_inf_stay_right_with_a_fixed_count(void **state) {
    (void)state;
    struct sunzi_tuning tuning = default_tuning();
    tuning.moduli = 14;
    const struct sunzi_outcome outcome =
        expect_error_within(make_problem((struct recipe){"nonfinite", 140, 135, 20, .seed = 1}), tuning, 8);
    assert_int_equal(outcome.terms - outcome.fp64_terms, 12 * 7 * 20); // the one tile that meets neither
}

static void alpha_zero_keeps_a_and_b_out(void **state) {
    (void)state;
    for (int is_complex = 0; is_complex < 2; is_complex++) {
        struct problem problem = make_problem((struct recipe){"nonfinite", 9, 8, 600, .is_complex = is_complex});
        problem.product.alpha.value[0] = 0;
        expect_error_within(problem, default_tuning(), 0);
    }
}

// Equal residues all along k take the INT32 sums as far as they go.
static void k_may_exceed_what_int32_can_sum(void **state) {
    (void)state;
    struct sunzi_tuning tuning = default_tuning();
    tuning.moduli = 18;
    expect_error_within(make_problem((struct recipe){"constant", 1, 2, 300001, .seed = 1}), tuning, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_layout_gives_the_product),
        cmocka_unit_test(every_fixed_count_gives_its_bits),
        cmocka_unit_test(nan_and_inf_stay_right_with_a_fixed_count),
        cmocka_unit_test(alpha_zero_keeps_a_and_b_out),
        cmocka_unit_test(k_may_exceed_what_int32_can_sum),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
