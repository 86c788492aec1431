// The certificate, on the C model: hard matrices against exact arithmetic, with and without it.
#include <math.h>

#include "tests/engine/decision.h"
#include "tests/engine/promise.h"

static struct grade run(struct recipe recipe, struct sunzi_tuning tuning, struct sunzi_outcome *outcome) {
    struct problem problem = make_problem(recipe);
    const struct grade g = grade_model(&problem, tuning, outcome);
    free(problem.memory);
    return g;
}

static void expect_the_promise_of(struct recipe r, struct sunzi_tuning tuning) {
    struct problem problem = make_problem(r);
    expect_the_promise(r.family, &problem, tuning);
    free(problem.memory);
}

static void every_family_keeps_the_promise(void **state) {
    (void)state;
    static const int depths[] = {1, 2, 5, 40, 330, 1100};
    for (const struct family *family = FAMILIES; family->name; family++)
        for (int round = 0; round < 12; round++) {
            const int depth = depths[round / 2];
            const struct recipe r = {family->name, depth < 100 ? 13 : 9,    depth < 100 ? 11 : 4,
                                     depth,        .is_complex = round % 2, .seed = round};
            struct sunzi_tuning tuning = default_tuning();
            tuning.break_even = round % 3 ? tuning.break_even : 18;
            expect_the_promise_of(r, tuning);
            expect_the_promise_of(r, tuning_by(SUNZI_BY_DIGITS));
        }
}

static void without_it_the_promise_breaks(void **state) {
    (void)state;
    static const char *const hard[] = {"wild_tails", "graded", "spike", "complementary", "rotated"};
    struct sunzi_tuning fixed = default_tuning();
    fixed.moduli = 14;
    for (size_t i = 0; i < sizeof hard / sizeof *hard; i++) {
        const struct recipe r = {hard[i], 13, 11, 330, .seed = i};
        struct sunzi_outcome outcome;
        const struct grade g = run(r, fixed, &outcome);
        if (g.result.max <= r.k) fail_msg("%s holds without a certificate", hard[i]);
    }
}

static void expect_moduli(struct recipe r, int fewest, int most, bool exact) {
    struct sunzi_outcome outcome;
    const struct grade g = run(r, default_tuning(), &outcome);
    assert_in_range(outcome.moduli, fewest, most);
    assert_int_equal(outcome.fp64_terms, 0);
    if (exact) assert_int_equal(g.misrounded, 0);
}

static void ordinary_data_takes_the_usual_count(void **state) {
    (void)state;
    assert_int_equal(sunzi_usual_moduli(false, 53, 0), 14);
    assert_int_equal(sunzi_usual_moduli(true, 53, 0), 15);
    expect_moduli((struct recipe){"normal", 2, 600, 2048, .seed = 1}, 14, 14, false);
    expect_moduli((struct recipe){"normal", 10, 10, 2048, .is_complex = true}, 15, 15, false);
    expect_moduli((struct recipe){"scaled_lines", 2, 600, 2048, .seed = 1}, 14, 14, false);
}

static void exact_inputs_take_only_what_they_need(void **state) {
    (void)state;
    expect_moduli((struct recipe){"integer", 10, 10, 1000, .seed = 1}, 3, 3, true);
    expect_moduli((struct recipe){"integer", 10, 10, 1000, .is_complex = true}, 3, 4, true);
    expect_moduli((struct recipe){"identity", 40, 10, 40, .seed = 1}, 2, 12, true);
}

static void equal_entries_do_not_pile_up_their_errors(void **state) {
    (void)state;
    struct sunzi_outcome outcome;
    const struct grade g = run((struct recipe){"constant", 2, 2, 50000, .seed = 1}, default_tuning(), &outcome);
    assert_true(g.result.max < 6 && g.plain.max > 1000);
    assert_in_range(outcome.moduli, 14, 15);
}

// The second check would find the usual count, but is left out where it would cost as much as the moduli that it saves.
static void grading_along_k_is_undone(void **state) {
    (void)state;
    static const char *const graded[] = {"graded", "graded_twice", "graded_gaps"};
    for (int i = 0; i < 3; i++) {
        const struct recipe r = {graded[i], 30, 30, 300, .is_complex = i == 2, .seed = i};
        const struct sunzi_tuning tuning = default_tuning();
        struct problem problem = make_problem(r);
        struct job *job = decided(undecided(&problem.product, &tuning));
        assert_true(job->control->found.rebalanced);
        expect_moduli(r, 14, r.is_complex ? 22 : 20, false);
        free(job);
        free(problem.memory);
    }
}

// One row among many belts rests on entries 2^600 below its largest. With so many tiles, that one is worth leaving out.
static void only_the_tiles_that_fail_leave_the_residues(void **state) {
    (void)state;
    const struct recipe r = {"normal", 3 * TILE, 2, 20, .batch = 10, .seed = 1};
    struct problem problem = make_problem(r);
    *entry(&problem.product, &problem.product.a, 4, TILE + 2, 7) = 0x1p600;
    *entry(&problem.product, &problem.product.b, 4, 7, 1) = 0;
    const struct sunzi_outcome outcome = expect_the_promise(r.family, &problem, default_tuning());
    assert_int_equal(outcome.fp64_terms + outcome.local_terms, TILE * r.n * r.k);
    assert_in_range(outcome.fp64_terms, 1, outcome.local_terms);
    free(problem.memory);
}

static void several_tiles_keep_the_promise(void **state) {
    (void)state;
    for (const struct family *family = FAMILIES; family->name; family++)
        for (int round = 0; round < 4; round++) {
            const struct recipe r = {family->name, round < 2 ? 260 : 2,     round < 2 ? 2 : 260,
                                     24,           .is_complex = round % 2, .seed = round};
            expect_the_promise_of(r, default_tuning());
        }
}

// Its entries may be any powers of two. The other operand's lines have more bits than any count of moduli can hold, or
// few enough, or so few of them matter that a bound on the error alone would let the rest go. Only the
// residues keep this up at a lower precision.
static void a_permutation_hands_on_the_other_operands_bits(void **state) {
    (void)state;
    enum { OTHERS = 5 };
    static const char *const others[] = {"normal", "heavy_tails", "wild_tails", "graded", "lopsided", "sparse"};
    for (int round = 0; round < 48; round++) {
        const int order = round % 5 < 2 ? 140 : 40; // long enough to be masked, or not
        const int side = round / 2 % 2;
        const struct recipe r = {others[round / 8],       side ? OTHERS : order, side ? order : OTHERS, order,
                                 .is_complex = round % 2, .seed = round};
        struct problem problem = make_problem(r);
        const struct sunzi_product *p = &problem.product;
        for (int at = 0; at < order * order; at++) {
            double *x = entry(p, side ? &p->b : &p->a, 0, at % order, at / order);
            x[r.is_complex] = 0;
            x[0] = at % order != at / order * 11 % order ? 0 : round % 3 ? 1 : -ldexp(1, at % 9);
        }
        struct sunzi_tuning tuning = round / 4 % 2 ? fast_fp64_tuning() : default_tuning();
        tuning.precision = round / 4 % 2 ? 24 : 53;
        struct sunzi_outcome outcome;
        assert_int_equal(grade_model(&problem, tuning, &outcome).misrounded, 0);
        tuning = tuning_by(SUNZI_BY_DIGITS);
        assert_int_equal(grade_model(&problem, tuning, &outcome).misrounded, 0);
        free(problem.memory);
    }
}

// Rounded to nearest, these would have an rms error that grows with the root of k, to tens of units here.
static void entries_that_share_their_low_bits_keep_the_usual_error(void **state) {
    (void)state;
    static const char *const alike[] = {"centred_floats", "centred_flags", "cosines"};
    for (int i = 0; i < 3; i++) {
        struct sunzi_outcome outcome;
        const struct grade g = run((struct recipe){alike[i], 10, 6, 16384, .seed = i}, default_tuning(), &outcome);
        if (g.result.rms > 0.6) fail_msg("%s has an rms error of %g", alike[i], g.result.rms);
        assert_in_range(outcome.moduli, 14, 15);
        assert_int_equal(outcome.fp64_terms, 0);
    }
}

// Each part is graded against its own terms, so an imaginary part of 1e-20 must have all its digits.
static void a_tiny_part_keeps_its_digits_on_the_tensor_cores(void **state) {
    (void)state;
    static const char *const tiny[] = {"complex_step", "lopsided", "one_lopsided", "mixed_lopsided", "real_only"};
    for (size_t i = 0; i < sizeof tiny / sizeof *tiny; i++) {
        struct sunzi_outcome outcome;
        const struct recipe r = {tiny[i], 12, 12, 500, .is_complex = true, .seed = i};
        const struct grade g = run(r, default_tuning(), &outcome);
        if (g.result.max > 3) fail_msg("%s has an error of %g", tiny[i], g.result.max);
        assert_in_range(outcome.moduli, 14, 16);
        assert_int_equal(outcome.fp64_terms, 0);
    }
}

static void a_limit_on_moduli_is_kept_at_no_cost_in_accuracy(void **state) {
    (void)state;
    for (int round = 0; round < 4; round++) {
        const struct recipe r = {"heavy_tails", 12, 12, 300, .is_complex = round % 2};
        struct sunzi_tuning tuning = default_tuning();
        struct problem problem = make_problem(r);
        struct sunzi_outcome outcome = expect_the_promise(r.family, &problem, tuning);
        assert_true(outcome.moduli > 14);
        tuning.max_moduli = round < 2 ? outcome.moduli - 1 : 13;
        outcome = expect_the_promise(r.family, &problem, tuning);
        free(problem.memory);
        assert_true(outcome.moduli <= tuning.max_moduli);
        if (round >= 2) assert_int_equal(outcome.fp64_terms, outcome.terms);
    }
}

static void each_precision_is_met_with_fewer_moduli_when_lower(void **state) {
    (void)state;
    int before = 0;
    for (int bits = 16; bits <= 80; bits += 8) {
        struct sunzi_tuning tuning = default_tuning();
        tuning.precision = bits;
        tuning.break_even = bits > 53 ? 18 : tuning.break_even;
        struct sunzi_outcome outcome;
        const struct grade g = run((struct recipe){"heavy_tails", 20, 20, 300, .seed = 1}, tuning, &outcome);
        assert_true(g.result.max <= 1 + 4 * ldexp(1, 53 - bits));
        assert_true(outcome.moduli > before || (outcome.moduli == before && !g.misrounded));
        if (bits == 80) assert_int_equal(g.misrounded, 0);
        before = outcome.moduli;
    }
}

// Complex moduli do not reach 80 bits, and no count certifies the hardest families.
static void what_is_not_certified_above_53_bits_is_as_accurate(void **state) {
    (void)state;
    struct sunzi_tuning tuning = default_tuning();
    tuning.precision = 80;
    int fell_back = 0;
    for (const struct family *family = FAMILIES; family->name; family++)
        for (int round = 0; round < 4; round++) {
            const struct recipe r = {family->name, 7, 5, round < 2 ? 40 : 1100, .is_complex = round % 2, .seed = round};
            struct sunzi_outcome outcome;
            const struct grade g = run(r, tuning, &outcome);
            if (g.wrong_class || g.stray || g.result.max > 1 + ldexp(2 * r.k, 53 - 80))
                fail_msg("%s, round %d: max %g, %d in the wrong class", family->name, round, g.result.max,
                         g.wrong_class);
            fell_back += outcome.fp64_terms > 0;
        }
    assert_true(fell_back > 20);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_family_keeps_the_promise),
        cmocka_unit_test(without_it_the_promise_breaks),
        cmocka_unit_test(ordinary_data_takes_the_usual_count),
        cmocka_unit_test(exact_inputs_take_only_what_they_need),
        cmocka_unit_test(equal_entries_do_not_pile_up_their_errors),
        cmocka_unit_test(grading_along_k_is_undone),
        cmocka_unit_test(only_the_tiles_that_fail_leave_the_residues),
        cmocka_unit_test(several_tiles_keep_the_promise),
        cmocka_unit_test(a_permutation_hands_on_the_other_operands_bits),
        cmocka_unit_test(entries_that_share_their_low_bits_keep_the_usual_error),
        cmocka_unit_test(a_tiny_part_keeps_its_digits_on_the_tensor_cores),
        cmocka_unit_test(a_limit_on_moduli_is_kept_at_no_cost_in_accuracy),
        cmocka_unit_test(each_precision_is_met_with_fewer_moduli_when_lower),
        cmocka_unit_test(what_is_not_certified_above_53_bits_is_as_accurate),
    };
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
