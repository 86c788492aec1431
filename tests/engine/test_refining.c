// What the residues do about hard matrices, on the C model against exact arithmetic: skipping, masking, going far and
// giving up.
#include "emu/plan/describe.h"
#include "ptx/math/spikes.h"
#include "tests/engine/decision.h"
#include "tests/engine/promise.h"
#include "tests/engine/scales.h"

static struct control control_of(const struct problem *problem, struct sunzi_tuning tuning) {
    struct job *job = decided(undecided(&problem->product, &tuning));
    const struct control control = *job->control;
    free(job);
    return control;
}

static void hard_families_keep_the_promise_over_several_tiles_and_slabs(void **state) {
    (void)state;
    static const char *const names[] = {"decaying", "periodic", "stencil",    "near_identity",
                                        "spike",    "sparse",   "triangular", "scattered_nans"};
    for (int round = 0; round < 16; round++) {
        const bool tall = round % 4 / 2;
        const struct recipe r = {names[round / 2],        tall ? 301 : 2,  tall ? 2 : 301, 3 * SLAB + 2,
                                 .is_complex = round % 2, .awkward = true, .seed = round};
        struct problem problem = make_problem(r);
        const struct sunzi_outcome outcome = expect_the_promise(
            r.family, &problem, tuning_of_way(round % 3 ? RESIDUES_THEN_DIGITS : RESIDUES_THEN_FP64));
        assert_int_equal(outcome.terms, r.m * r.n * r.k);
        free(problem.memory);
    }
}

// Sites on a square lattice, 12 wide.
static double decay_in_a_plane(const struct spot *s) {
    const int across = s->line % 12 - s->position % 12;
    const int down = (s->line + 200 * s->side) / 12 - s->position / 12;
    return (random_fraction(s->random) - 0.5) * exp(-s->parameter * hypot(across, down));
}

static double gaussian_kernel(const struct spot *s) {
    return exp(-pow((s->line + 200 * s->side - s->position) * s->parameter / 30.0, 2));
}

static void steep_decay_keeps_its_smallest_entries(void **state) {
    (void)state;
    for (int round = 0; round < 6; round++) {
        struct problem problem = make_problem((struct recipe){"constant", 18, 12, 4 * SLAB, .is_complex = round == 2});
        refill(&problem, round < 3 ? decay_in_a_plane : gaussian_kernel, round, 1 << round % 3);
        expect_the_promise_every_way("steep decay", &problem);
        free(problem.memory);
    }
}

enum { SITES = SLAB + STEP };

// x becomes linear x + quadratic x^2.
static void iterate(double x[SITES][SITES], double linear, double quadratic) {
    static double next[SITES][SITES];
    for (int i = 0; i < SITES; i++) {
        for (int j = 0; j < SITES; j++) next[i][j] = linear * x[i][j];
        for (int l = 0; l < SITES; l++)
            for (int j = 0; j < SITES && x[i][l] != 0; j++) next[i][j] += quadratic * x[i][l] * x[l][j];
    }
    memcpy(x, next, sizeof next);
}

// Squaring a chain that seldom moves gives tails that fall to underflow. Purification takes X^2 and 2 X - X^2 by turns.
static void iterates_of_markov_chains_and_purification_keep_the_promise(void **state) {
    (void)state;
    enum { LINES = 12, ITERATIONS = 8 };
    static double x[SITES][SITES];
    uint64_t random = 1;
    struct problem problem = make_problem((struct recipe){"constant", LINES, LINES, SITES, .seed = 1});
    for (int purifies = 0; purifies < 2; purifies++) {
        memset(x, 0, sizeof x);
        for (int i = 0; i < SITES; i++) {
            x[i][i] = purifies ? 0.3 + 0.5 * (i % 2) : 0.98;
            if (i) x[i][i - 1] = x[i - 1][i] = purifies ? 0.1 * (random_fraction(&random) - 0.5) : 0.01;
        }
        for (int turn = 0; turn < ITERATIONS; turn++) {
            const bool raises = purifies && turn % 2;
            iterate(x, raises ? 2 : 0, raises ? -1 : 1);
            for (int at = 0; at < LINES * SITES; at++) {
                const int column = SITES / LINES * (at / SITES);
                *element(&problem, 0, at / SITES, at % SITES) = x[STEP + at / SITES][at % SITES];
                *element(&problem, 1, at / SITES, at % SITES) = x[at % SITES][column];
            }
            expect_the_promise(purifies ? "purification" : "Markov", &problem, tuning_of_way(turn % WAYS));
        }
    }
    free(problem.memory);
}

static double blocks_of_zeros(const struct spot *s) {
    return !s->side && s->position / SLAB % 4 ? 0 : random_fraction(s->random) - 0.5;
}

static void slabs_of_zeros_are_skipped_and_counted(void **state) {
    (void)state;
    const struct recipe r = {"constant", 4, 3, 6 * SLAB + 9, .seed = 1};
    struct problem problem = make_problem(r);
    refill(&problem, blocks_of_zeros, 1, 0);
    for (int way = 0; way < WAYS; way++) {
        struct sunzi_tuning tuning = tuning_of_way(way);
        if (way == RESIDUES_THEN_FP64) tuning.break_even = 1;
        const struct sunzi_outcome outcome = expect_the_promise("zeros", &problem, tuning);
        const int kept = r.m * r.n * 2 * SLAB;
        assert_int_equal(outcome.terms, r.m * r.n * r.k);
        assert_true(outcome.skipped_terms + outcome.local_terms >= outcome.terms - kept);
        assert_int_equal(outcome.fp64_terms, way == RESIDUES_THEN_FP64 ? kept : 0);
        if (way != DIGITS_ALONE) assert_int_equal(outcome.skipped_terms, outcome.terms - kept);
    }
    free(problem.memory);
}

// The second slab dwarfs the first, but the first has already overflowed the other way.
static double overflowing_twice(const struct spot *s) {
    return s->position < SLAB ? (s->side ? -0x1p520 : 0x1p520) : s->position < 2 * SLAB ? 0x1p700 : 0;
}

static void a_slab_that_overflows_is_never_dead(void **state) {
    (void)state;
    struct problem problem = make_problem((struct recipe){"constant", 2, 2, 4 * SLAB, .seed = 1});
    refill(&problem, overflowing_twice, 1, 0);
    expect_the_promise_every_way("overflowing twice", &problem);
    free(problem.memory);
}

static void spikes_cost_about_no_moduli(void **state) {
    (void)state;
    static const char *const names[] = {"near_identity", "stencil", "spike"};
    for (int round = 0; round < 12; round++) {
        const struct recipe r = {names[round % 3],
                                 12,
                                 12,
                                 600,
                                 .is_complex = round % 2,
                                 .awkward = round >= 6,
                                 .twins = round % 5 == 0,
                                 .triangle = round == 10 ? SUNZI_LOWER : SUNZI_FULL,
                                 .seed = round};
        struct problem problem = make_problem(r);
        const struct sunzi_outcome outcome = expect_the_promise(r.family, &problem, default_tuning());
        assert_true(control_of(&problem, default_tuning()).found.masked);
        assert_in_range(outcome.moduli, 14, 16);
        assert_int_equal(outcome.fp64_terms + outcome.local_terms, 0);
        free(problem.memory);
    }
}

// Up to one more than a line may have. Those of A and of B often meet.
static void any_number_of_spikes_gives_the_product(void **state) {
    (void)state;
    uint64_t random = 2;
    for (int round = 0; round < 40; round++) {
        const struct recipe r = {
            round % 4 < 2 ? "normal" : "graded", 5, 5, 200, .is_complex = round % 2, .seed = round};
        struct problem problem = make_problem(r);
        for (int line = 0; line < 10; line++)
            for (int i = round % (MOST_SPIKES + 2); i > 0; i--)
                element(&problem, line % 2, line / 2, 3 * i + random_below(&random, 2))[i & r.is_complex] *= 0x1p40;
        expect_the_promise("spikes", &problem, default_tuning());
        free(problem.memory);
    }
}

// Spikes' terms are added A's first, so those that could overflow must not be masked.
static void spikes_overflow_in_the_order_of_k(void **state) {
    (void)state;
    for (int exponent = 490; exponent < 800; exponent += 30) {
        struct problem problem = make_problem((struct recipe){"uniform", 2, 1, 200, .seed = 1});
        for (int at = 0; at < 400; at++) *element(&problem, at % 2, 0, at / 2) *= 0x1p400;
        *element(&problem, 0, 1, 0) = NAN; // which calls for masks
        *element(&problem, 0, 0, 150) = ldexp(1, exponent);
        *element(&problem, 1, 0, 50) = -ldexp(1.5, exponent);
        expect_the_promise_every_way("great spikes", &problem);
        free(problem.memory);
    }
}

// Inf meets zeros, other Infs and spikes. One line has more of them than a mask can hold, with a NaN or without.
static void nan_and_inf_cost_only_their_own_lines(void **state) {
    (void)state;
    static const double planted[] = {INFINITY, -INFINITY, INFINITY, -INFINITY, NAN, 0, 0, 1e9};
    uint64_t random = 3;
    for (int round = 0; round < 36; round++) {
        const struct recipe r = {"normal",     8, 8, 150, .is_complex = round % 3 == 0, .awkward = round % 2,
                                 .seed = round};
        struct problem problem = make_problem(r);
        for (int i = 0; i < 12; i++)
            element(&problem, i % 2, random_below(&random, 6), 49 * random_below(&random, 4))[i / 2 & r.is_complex] =
                planted[random_below(&random, 8)];
        for (int at = 0; at < 20 && round >= 24; at++) *element(&problem, round % 2, 7, at) = INFINITY;
        if (round >= 30) *element(&problem, round % 2, 7, 140) = NAN;
        const struct sunzi_outcome outcome = expect_the_promise("NaN and Inf", &problem, default_tuning());
        if (round < 24 || round >= 30) assert_int_equal(outcome.fp64_terms + outcome.local_terms, 0);
        free(problem.memory);
    }
}

// A triangle's zeros are no terms, so even a line that is mostly NaN leaves some entries finite.
static void masks_respect_a_structured_operand(void **state) {
    (void)state;
    enum { ORDER = 140 };
    static const double planted[] = {NAN, INFINITY, 1e12};
    for (int round = 0; round < 24; round++) {
        const int side = round % 2;
        const struct recipe r = {"normal",
                                 side ? 3 : ORDER,
                                 side ? ORDER : 3,
                                 ORDER,
                                 .is_complex = round % 5 == 0,
                                 .seed = round,
                                 .structure = round % 4 == round / 6 ? SUNZI_HERMITIAN : SUNZI_TRIANGULAR + round / 12,
                                 .stored = round / 2 % 2 ? SUNZI_UPPER : SUNZI_LOWER,
                                 .structured_side = side};
        struct problem problem = make_problem(r);
        for (int i = 0; i < (round / 4 % 2 ? 2 * MOST_SPIKES : 2); i++)
            *element(&problem, !side, 1, 60 + 3 * i) = planted[round % 3];
        expect_the_promise_every_way("structured", &problem);
        free(problem.memory);
    }
}

// Lines fall by `parameter` bits, from one end or from the other, so no balancing helps.
static double falling_both_ways(const struct spot *s) {
    const int distance = s->line % 2 ? s->position : s->depth - 1 - s->position;
    return (random_fraction(s->random) - 0.5) * exp2(-1.0 * s->parameter * distance / s->depth);
}

static void the_last_moduli_reach_a_fall_of_100_bits(void **state) {
    (void)state;
    struct sunzi_tuning tuning = default_tuning();
    tuning.max_moduli = MOST_MODULI;
    for (int round = 0; round < 24; round++) {
        const int fall = 72 + round / 2 * 5;
        struct problem problem = make_problem((struct recipe){"constant", 6, 6, 1024, .is_complex = round % 2});
        refill(&problem, falling_both_ways, round, fall);
        const struct sunzi_outcome outcome = expect_the_promise("falling both ways", &problem, tuning);
        if (fall <= 102) assert_true(outcome.moduli > 32 && !outcome.fp64_terms && !outcome.local_terms);
        if (fall >= 122) assert_true(outcome.local_terms);
        free(problem.memory);
    }
}

static void only_a_large_product_has_room_for_every_modulus(void **state) {
    (void)state;
    const struct sunzi_tuning tuning = default_tuning();
    struct job job;
    assert_true(sunzi_describe(&job, &(struct sunzi_product){2048, 2048, 2048, .batch = 1}, &tuning));
    assert_int_equal(job.rules.most, MOST_MODULI);
    assert_true(sunzi_describe(&job, &(struct sunzi_product){8192, 8192, 512, .batch = 1}, &tuning));
    assert_int_equal(job.rules.most, 32);
}

// Each line has too many large entries to mask, and none of them meets another.
static double far_apart(const struct spot *s) {
    const bool large = s->position % 4 == s->side;
    return s->position % 4 == 1 - s->side ? 0 : ldexp(random_fraction(s->random) - 0.5, large ? s->parameter : 0);
}

static void complex_data_reaches_as_far_as_real(void **state) {
    (void)state;
    int far = 0;
    for (int round = 0; round < 12; round++) {
        struct problem problem = make_problem(
            (struct recipe){"constant", 6, 6, 200, .is_complex = round % 2, .awkward = true, .seed = round});
        refill(&problem, far_apart, round, 8 + round / 2 * 5);
        // A line of each side fills the gaps, so that balancing finds nothing to drop.
        for (int at = 0; at < 400; at++)
            element(&problem, at % 2, 0, at / 2)[0] = element(&problem, at % 2, 0, at / 2)[round % 2] = 1;
        const struct sunzi_outcome outcome = expect_the_promise("far apart", &problem, default_tuning());
        const struct scheme scheme = control_of(&problem, default_tuning()).scheme;
        assert_int_equal(outcome.fp64_terms + outcome.local_terms, 0);
        far += scheme.shares_scale && !scheme.paired;
        free(problem.memory);
    }
    assert_true(far >= 2);
}

// As if the product were large enough to be sounded.
static struct control sounded(const char *family, bool is_complex) {
    struct problem problem = make_problem((struct recipe){family, 48, 48, 1024, .is_complex = is_complex, .seed = 1});
    struct sunzi_product large = problem.product;
    large.m = large.n = 4096;
    const struct sunzi_tuning tuning = fast_fp64_tuning();
    struct job described;
    assert_true(sunzi_describe(&described, &large, &tuning) && described.rules.gives_up);
    struct job *job = undecided(&problem.product, &tuning);
    job->rules = described.rules;
    const struct control control = *decided(job)->control;
    free(job);
    free(problem.memory);
    return control;
}

static void soundings_give_up_only_on_hopeless_data(void **state) {
    (void)state;
    static const char *const hopeless[] = {"wild_tails", "complementary"};
    static const char *const hopeful[] = {"normal", "scaled_lines", "heavy_tails", "graded", "near_identity", "spike"};
    for (int round = 0; round < 4; round++) {
        const struct control c = sounded(hopeless[round / 2], round % 2);
        if (c.moduli || !c.found.settled || c.found.masked || c.found.rebalanced)
            fail_msg("%s was not given up at once", hopeless[round / 2]);
    }
    for (int round = 0; round < 12; round++)
        if (!sounded(hopeful[round / 2], round % 2).moduli) fail_msg("%s was given up", hopeful[round / 2]);
}

// One imaginary part, or a number that is not finite, makes a product complex after all.
static void a_triage_leaves_fp64_only_the_hopeless_tiles(void **state) {
    (void)state;
    enum { ROWS = TILE + 2, COLUMNS = 2, DEPTH = 300 };
    struct sunzi_tuning tuning = default_tuning();
    tuning.acts_large = true;
    for (int round = 0; round < 4; round++) {
        struct problem problem =
            make_problem((struct recipe){"constant", ROWS, COLUMNS, DEPTH, 1, round > 0, true, .seed = round});
        refill(&problem, hopeless_above_steep, round, true);
        if (round == 2) element(&problem, 0, TILE, 4)[1] = 1;
        if (round == 3) *element(&problem, 0, 5, 5) = INFINITY;
        assert_int_equal(control_of(&problem, tuning).found.is_real, round == 1);
        const struct sunzi_outcome outcome = expect_the_promise("hopeless above steep", &problem, tuning);
        assert_int_equal(outcome.fp64_terms, TILE * COLUMNS * DEPTH);
        assert_int_equal(outcome.local_terms, (ROWS - TILE) * COLUMNS * DEPTH);
        free(problem.memory);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hard_families_keep_the_promise_over_several_tiles_and_slabs),
        cmocka_unit_test(steep_decay_keeps_its_smallest_entries),
        cmocka_unit_test(iterates_of_markov_chains_and_purification_keep_the_promise),
        cmocka_unit_test(slabs_of_zeros_are_skipped_and_counted),
        cmocka_unit_test(a_slab_that_overflows_is_never_dead),
        cmocka_unit_test(spikes_cost_about_no_moduli),
        cmocka_unit_test(any_number_of_spikes_gives_the_product),
        cmocka_unit_test(spikes_overflow_in_the_order_of_k),
        cmocka_unit_test(nan_and_inf_cost_only_their_own_lines),
        cmocka_unit_test(masks_respect_a_structured_operand),
        cmocka_unit_test(the_last_moduli_reach_a_fall_of_100_bits),
        cmocka_unit_test(only_a_large_product_has_room_for_every_modulus),
        cmocka_unit_test(complex_data_reaches_as_far_as_real),
        cmocka_unit_test(soundings_give_up_only_on_hopeless_data),
        cmocka_unit_test(a_triage_leaves_fp64_only_the_hopeless_tiles),
    };
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
