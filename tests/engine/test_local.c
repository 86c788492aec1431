// The local path as a whole, on the C model against exact arithmetic.
#include "ptx/math/squares.h"
#include "tests/engine/promise.h"
#include "tests/engine/scales.h"

static struct sunzi_outcome expect_by_digits(const char *name, struct problem problem) {
    const struct sunzi_outcome outcome = expect_the_promise(name, &problem, tuning_by(SUNZI_BY_DIGITS));
    free(problem.memory);
    return outcome;
}

// A last step of one or two positions is too short for digits. Few squares are cut into slices.
static void any_shape_and_layout_gives_the_product(void **state) {
    (void)state;
    static const int last_steps[] = {1, 2, 3, 5, 6, 17, 63, 64};
    uint64_t random = 1;
    for (int round = 0; round < 32; round++) {
        struct recipe r = {"normal", .is_complex = round / 8 % 2, .awkward = true, .twins = round % 5 == 0,
                           .seed = round};
        const int last = last_steps[round % 8];
        r.m = r.twins ? 35 : round % 3 ? 3 : 70;
        r.n = r.twins ? r.m : 73 - r.m;
        r.k = STEP * random_below(&random, 3) + last;
        r.batch = 1 + (round % 7 == 0);
        r.triangle = r.twins ? random_below(&random, 3) : SUNZI_FULL;
        const struct sunzi_outcome outcome = expect_by_digits(r.family, make_problem(r));
        const int entries = r.batch * (r.triangle ? r.m * (r.m + 1) / 2 : r.m * r.n);
        assert_int_equal(outcome.terms, entries * r.k);
        assert_int_equal(outcome.fp64_terms, r.k < SHORTEST_STEP ? entries * r.k : 0);
        assert_int_equal(outcome.local_terms, outcome.terms - outcome.fp64_terms);
    }
}

// With this many members no square is sliced, so quick and careful steps follow one another.
static double calm_and_wild_by_turns(const struct spot *s) {
    const bool wild = s->position / STEP % 3 == 1;
    return ldexp(random_fraction(s->random) - 0.5, wild ? random_below(s->random, 40) - 35 : 0);
}

static void quick_and_careful_steps_mix_in_one_chain(void **state) {
    (void)state;
    struct problem problem = make_problem((struct recipe){"constant", 2, 2, 3 * STEP + 9, .batch = 130});
    refill(&problem, calm_and_wild_by_turns, 1, 0);
    assert_true(expect_by_digits("by turns", problem).moduli > moduli_like(QUICK_LEVEL));
}

static double integer_of_bits(const struct spot *s) {
    const int bits = s->line % 2 ? s->parameter : 1 + random_below(s->random, s->parameter);
    return random_below(s->random, 4) ? random_below(s->random, 2 << bits) - (1 << bits) : 0;
}

static void integers_are_exact_while_their_sums_fit_a_double(void **state) {
    (void)state;
    for (int round = 0; round < 24; round++) {
        const int depth = round % 3 ? 1000 : 7;
        struct problem problem = make_problem((struct recipe){"constant", 5, 4, depth, .is_complex = round % 2});
        refill(&problem, integer_of_bits, round, round % 3 ? min_int(1 + round, 21) : 24);
        for (int way = 0; way < WAYS; way++) {
            struct sunzi_outcome outcome;
            assert_int_equal(grade_model(&problem, tuning_of_way(way), &outcome).misrounded, 0);
        }
        free(problem.memory);
    }
}

static double own_constant(const struct spot *s) {
    uint64_t key = 2UL * s->line + s->side;
    return 1 + random_fraction(&key);
}

// In each step, a line's largest entry meets a zero, and pushes the rest `parameter` bits down its digits.
static double under_a_peak(const struct spot *s, double x) {
    return s->position % STEP == s->side ? ldexp(own_constant(s), s->parameter) : s->position % STEP < 2 ? 0 : x;
}

// Every three terms cancel, so FP64 makes next to no error, while the digits lose the same in each three. A
// third has large digits throughout.
static double cancelling(const struct spot *s) {
    return under_a_peak(s, s->side ? own_constant(s) * (s->position % 3 ? -1 : 2) : 4.0 / 3);
}

static double of_one_sign(const struct spot *s) { return under_a_peak(s, random_fraction(s->random)); }

static double centred_floats(const struct spot *s) { return under_a_peak(s, family_named("centred_floats")->entry(s)); }

static double rare_flags(const struct spot *s) {
    const double share = ldexp(own_constant(s), -2 - s->parameter % 8);
    return (random_fraction(s->random) < share) - share;
}

// The peaks take each level to the edge at which the next one starts.
static void errors_that_are_alike_stay_under_the_usual_error(void **state) {
    (void)state;
    static const struct family alike[] = {
        {"cancelling", cancelling}, {"one sign", of_one_sign}, {"floats", centred_floats}, {"flags", rare_flags}};
    static const int depths[] = {17, 32, 64, 8, 700};
    for (int round = 0; round < 20; round++)
        for (int peak = 1; peak <= 22; peak += round < 3 ? 1 : 4) {
            const int lines = round < 3 ? 12 : 5;
            struct problem problem =
                make_problem((struct recipe){"constant", lines, lines, depths[round % 5], .seed = 1});
            refill(&problem, alike[round / 5].entry, round, peak);
            expect_by_digits(alike[round / 5].name, problem);
        }
}

static double near_underflow(const struct spot *s) {
    const int exponent = s->side ? s->parameter : -1074 + 12 * s->line;
    return ldexp(random_fraction(s->random) - 0.5, exponent + random_below(s->random, 8));
}

// Lines run from subnormal to normal, and their products from nothing at all to normal.
static void subnormals_lose_only_what_underflow_may(void **state) {
    (void)state;
    uint64_t skipped = 0;
    for (int exponent = -200; exponent <= 100; exponent += 15) {
        struct problem problem = make_problem((struct recipe){"constant", 12, 3, 70, .is_complex = exponent % 2});
        refill(&problem, near_underflow, 1, exponent);
        const struct sunzi_outcome outcome = expect_by_digits("near underflow", problem);
        assert_int_equal(outcome.fp64_terms, 0);
        skipped += outcome.skipped_terms;
    }
    assert_true(skipped);
}

// A few terms of three quarters of the greatest double, or far over it. Whether their sum is finite, and which Inf it
// is otherwise, depends on their order.
static void overflow_keeps_the_order_of_k_across_slices(void **state) {
    (void)state;
    enum { LINES = 4, DEPTH = 10 * STEP, GREAT_TERMS = 5 };
    uint64_t random = 2;
    for (int round = 0; round < 12; round++) {
        struct problem problem = make_problem((struct recipe){"normal", LINES, LINES, DEPTH, .seed = round});
        const int of_a = round % 2 ? 512 : 1000;
        for (int term = 0; term < GREAT_TERMS; term++) {
            const int position = random_below(&random, DEPTH);
            for (int line = 0; line < 2 * LINES; line++)
                *element(&problem, line % 2, line / 2, position) =
                    ldexp(random_below(&random, 2) ? 1.25 : -1.25, line % 2 ? 1023 - of_a + round / 8 * 90 : of_a);
        }
        for (int way = 0; way < 2 * WAYS; way++) {
            struct sunzi_tuning tuning = tuning_of_way(way / 2);
            struct sunzi_outcome outcome;
            tuning.norm_bound = way % 2;
            const struct grade g = grade_model(&problem, tuning, &outcome);
            assert_true(g.nonfinite && !g.wrong_class && g.result.max < 4);
        }
        free(problem.memory);
    }
}

static void a_nan_costs_its_own_patches_in_one_step(void **state) {
    (void)state;
    const struct recipe r = {"normal", 70, 20, 3 * STEP, .seed = 1};
    struct problem problem = make_problem(r);
    *element(&problem, 0, 20, 100) = NAN;
    assert_int_equal(expect_by_digits("one NaN", problem).fp64_terms, PATCH * r.n * STEP);
}

static void noise_in_place_of_zeros_stays_out_of_fp64(void **state) {
    (void)state;
    for (int round = 0; round < 4; round++) {
        const struct recipe r = {"zero_by_symmetry",      24,           20, round < 2 ? 58 : 184,
                                 .is_complex = round % 2, .seed = round};
        const struct sunzi_outcome outcome = expect_by_digits(r.family, make_problem(r));
        assert_int_equal(outcome.fp64_terms, 0);
        assert_true(outcome.moduli > moduli_like(DEEPEST_LEVEL));
    }
}

// A is the identity, and each line of B has entries that lie across the end of the head.
static double identity_by_wide_span(const struct spot *s) {
    if (!s->side) return s->line == s->position;
    return ldexp(1 + random_fraction(s->random), -random_below(s->random, s->parameter));
}

static void an_identity_is_exact_in_layers(void **state) {
    (void)state;
    for (int span = 45; span <= 75; span += 10) {
        struct problem problem = make_problem((struct recipe){"constant", 32, 32, 32, .seed = 1});
        struct sunzi_outcome outcome;
        refill(&problem, identity_by_wide_span, span, span);
        assert_int_equal(grade_model(&problem, tuning_by(SUNZI_BY_DIGITS), &outcome).misrounded, 0);
        assert_true(outcome.moduli > moduli_like(DEEPEST_LEVEL) && !outcome.fp64_terms);
        free(problem.memory);
    }
}

// No level will do for the first `parameter` steps.
static double hopeless_at_first(const struct spot *s) {
    const bool is_small = s->position / STEP < s->parameter && s->position % 2 == (s->line + s->side) % 2;
    return ldexp(random_fraction(s->random) - 0.5, is_small ? -200 * (1 + s->position / 2 % 2) : 0);
}

// With this many members no square is sliced.
static void hopeless_steps_are_checked_ever_more_rarely(void **state) {
    (void)state;
    enum { LINES = 2, STEPS = 7, MEMBERS = 130 };
    static const int steps_in_fp64[] = {0, 1, 4, 4, 4, STEPS};
    for (int hopeless = 0; hopeless < 6; hopeless++) {
        struct problem problem =
            make_problem((struct recipe){"constant", LINES, LINES, STEPS * STEP, MEMBERS, .seed = 1});
        refill(&problem, hopeless_at_first, 1, hopeless);
        assert_int_equal(expect_by_digits("hopeless", problem).fp64_terms,
                         MEMBERS * LINES * LINES * STEP * steps_in_fp64[hopeless]);
    }
}

// The first two steps of each slice are hopeless. The huge terms lie in a third, and overflow only in the order of k.
static void overflow_keeps_its_order_in_steps_that_are_not_checked(void **state) {
    (void)state;
    enum { LINES = 2, STEPS = 8, MEMBERS = 128 };
    static const int steps[] = {2, 6, 7};
    struct problem problem = make_problem((struct recipe){"constant", LINES, LINES, STEPS * STEP, MEMBERS, .seed = 1});
    struct sunzi_outcome outcome;
    refill(&problem, hopeless_at_first, 1, STEPS);
    for (int term = 0; term < 3; term++) {
        *element(&problem, 0, 0, steps[term] * STEP) = term == 2 ? -0x1.8p511 : 0x1.8p511;
        *element(&problem, 1, 0, steps[term] * STEP) = 0x1p512;
    }
    const struct grade g = grade_model(&problem, tuning_by(SUNZI_BY_DIGITS), &outcome);
    assert_true(g.nonfinite && !g.wrong_class);
    free(problem.memory);
}

static void each_lower_precision_is_met(void **state) {
    (void)state;
    static const char *const names[] = {"normal", "uniform", "heavy_tails", "wild_tails", "decaying", "rotated"};
    for (int bits = 16; bits < 53; bits++) {
        const struct recipe r = {names[bits % 6], 9, 9, bits % 4 ? 70 : 4, .is_complex = bits % 5 == 0, .seed = bits};
        struct problem problem = make_problem(r);
        struct sunzi_tuning tuning = tuning_by(SUNZI_BY_DIGITS);
        struct sunzi_outcome outcome;
        tuning.precision = bits;
        expect_at_most(grade_model(&problem, tuning, &outcome).result.max, ldexp(4, 53 - bits));
        free(problem.memory);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_shape_and_layout_gives_the_product),
        cmocka_unit_test(quick_and_careful_steps_mix_in_one_chain),
        cmocka_unit_test(integers_are_exact_while_their_sums_fit_a_double),
        cmocka_unit_test(errors_that_are_alike_stay_under_the_usual_error),
        cmocka_unit_test(subnormals_lose_only_what_underflow_may),
        cmocka_unit_test(overflow_keeps_the_order_of_k_across_slices),
        cmocka_unit_test(a_nan_costs_its_own_patches_in_one_step),
        cmocka_unit_test(noise_in_place_of_zeros_stays_out_of_fp64),
        cmocka_unit_test(an_identity_is_exact_in_layers),
        cmocka_unit_test(hopeless_steps_are_checked_ever_more_rarely),
        cmocka_unit_test(overflow_keeps_its_order_in_steps_that_are_not_checked),
        cmocka_unit_test(each_lower_precision_is_met),
    };
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
