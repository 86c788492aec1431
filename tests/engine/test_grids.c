// The steps of the proof that concern grids: scaling, rounding, the range of the moduli, and the test of a tile.
// mutants.py shows that these fail when a bound is weakened.
#include <float.h>

#include "ptx/math/residue.h"
#include "tests/engine/scales.h"

// Any product, with the grids of all its counts.
struct setting {
    struct rules rules;
    struct scheme scheme;
    int32_t whole[2];
    struct grid grids[MOST_MODULI + 1];
};

static struct setting random_setting(uint64_t *random) {
    struct setting s = {.rules = {.depth = random_size(random, random_below(random, 2) ? 6 : 29), .usual_error = 0.7F}};
    s.rules.parts = 1 + random_below(random, 2);
    s.rules.precision = 16 + random_below(random, 65);
    s.rules.refines = s.rules.depth >= SHORTEST_REFINED_DEPTH;
    s.rules.most = most_moduli(s.rules.parts == 2);
    s.scheme = usual_scheme(&s.rules);
    for (int side = 0; side < 2; side++)
        s.whole[side] = random_below(random, (random_below(random, 2) ? 30 : 400) * OCTAVE);
    for (int n = FEWEST_MODULI; n <= s.scheme.most; n++) s.grids[n] = make_grid(&s.rules, &s.scheme, n, s.whole);
    return s;
}

static int length_of(const struct setting *s) { return s->rules.depth * s->rules.parts; }

// The most that rounding can make of a line whose norm is `norm` steps. Dithering moves each entry by under a step.
// Rounding to nearest moves it by half of one, and at most doubles it.
static long double rounded_norm(const struct setting *s, int count, int side, long double norm) {
    const int32_t limit = s->grids[count].limit[side];
    const long double root = sqrtl(length_of(s));
    if (s->whole[side] <= limit) return norm;
    return norm + (is_dithered(&s->scheme, limit) ? root : fminl(root / 2, norm));
}

// test_arithmetic.c shows that an integer under 0.499 P is reconstructed.
static void rounded_lines_stay_within_the_range(void **state) {
    (void)state;
    uint64_t random = 1;
    MPFR_DECL_INIT(range, REFERENCE_BITS);
    for (int round = 0; round < 3000; round++) {
        const struct setting s = random_setting(&random);
        mpfr_set_d(range, 0.499, MPFR_RNDD);
        for (int n = 1; n <= s.scheme.most; n++) {
            mpfr_mul_ui(range, range, MODULI[s.scheme.paired][n - 1].value, MPFR_RNDD);
            if (n < FEWEST_MODULI) continue;
            const long double a = rounded_norm(&s, n, 0, norm_value(s.grids[n].limit[0]));
            const long double b = rounded_norm(&s, n, 1, norm_value(s.grids[n].limit[1]));
            expect_at_most(a * b, mpfr_get_ld(range, MPFR_RNDD));
        }
    }
}

// A step is largest, and a norm grows the most, when the line is scaled to only half the limit.
static void a_grids_error_covers_its_step_and_the_growth(void **state) {
    (void)state;
    uint64_t random = 2;
    for (int round = 0; round < 3000; round++) {
        const struct setting s = random_setting(&random);
        for (int n = FEWEST_MODULI; n <= s.scheme.most; n++)
            for (int side = 0; side < 2; side++) {
                const long double step = 2 / norm_value(s.grids[n].limit[side]);
                const long double other = norm_value(s.grids[n].limit[1 - side]) / 2;
                const long double growth = rounded_norm(&s, n, 1 - side, other) / other;
                expect_at_most(ldexpl(step * growth, s.rules.precision), s.grids[n].error[side]);
            }
    }
}

static void a_line_is_scaled_into_the_limits_top_octave(void **state) {
    (void)state;
    uint64_t random = 3;
    for (int round = 0; round < 20000; round++) {
        const int32_t limit = random_below(&random, 240 * OCTAVE);
        const int32_t offset = round % 2 ? random_below(&random, OCTAVE) : limit % OCTAVE + round % 3 - 1;
        const int32_t norm = (random_below(&random, 4000) - 2000) * OCTAVE + offset;
        const long double scaled = ldexpl(norm_value(norm), split_shift(limit, norm));
        assert_true(norm_value(limit) / 2 < scaled && scaled <= norm_value(limit));
    }
}

// Equal entries are the hardest case: rounded to nearest, they would all err alike.
static void dithering_is_unbiased_along_any_line(void **state) {
    (void)state;
    enum { LENGTH = 4096, LINES = 200 };
    uint64_t random = 4;
    double squares = 0;
    for (int line = 0; line < LINES; line++) {
        const struct line scanned = {random_below(&random, 9 * OCTAVE), (float)random_fraction(&random)};
        const double x = 5 + random_fraction(&random);
        const int stride = 1 << line % 4; // a line may have zeros at regular places
        double sum = 0;
        for (int at = 0; at < LENGTH * stride; at += stride) {
            const uint32_t fraction = dither_fraction(dither_of(scanned, true), at);
            const double error = to_digits(unpack(double_bits(x)), 0, fraction, false).low - x;
            assert_true(fabs(error) < 1);
            sum += error;
        }
        squares += sum * sum;
        assert_int_equal(dither_fraction(dither_of(scanned, false), line), 1U << 31);
    }
    expect_at_most(squares / (LINES * LENGTH), 1.3 / 6); // independent errors give a sixth
}

// Besides the result's own: adding the spikes' terms, what dead slabs lose, and adding a far scheme's two products.
static long double spare_roundings(const struct setting *s) {
    return s->rules.refines ? 1.0625L + s->scheme.paired : 0;
}

// With the grids' errors as tested above, this is the proof's last step.
static void an_accepted_tile_meets_both_bounds(void **state) {
    (void)state;
    uint64_t random = 5;
    int rounded = 0;
    for (int round = 0; round < 20000; round++) {
        const struct setting s = random_setting(&random);
        const float lower = (float)exp2(-12 * random_fraction(&random));
        const float likely = (float)random_fraction(&random);
        const struct belt a = {0, s.whole[0] / (1 + round % 2), 1, MIXES};
        const struct belt b = {0, s.whole[1] / (1 + round % 3), 1, MIXES};
        const struct allowance allowed = allowance_for(&s.rules, &s.scheme, lower, likely);
        const long double roundings = length_of(&s) - 1 - spare_roundings(&s);
        expect_at_most(sqrtl(length_of(&s)) * allowed.steps, roundings * lower);
        for (int n = tile_need(&s.rules, &s.scheme, s.grids, a, b, allowed); n <= s.scheme.most; n++) {
            const long double of_a = a.whole > s.grids[n].limit[0] ? s.grids[n].error[0] : 0;
            const long double of_b = b.whole > s.grids[n].limit[1] ? s.grids[n].error[1] : 0;
            const long double rms = sqrtl((of_a * of_a + of_b * of_b) / 6);
            expect_at_most(sqrtl(length_of(&s)) * (of_a + of_b), roundings * lower);
            expect_at_most(rms, 1.0001 * STATED_WORST_RMS * lower);
            expect_at_most(rms, 1.0001 * s.rules.usual_error * fmaxl(lower, likely));
            rounded += of_a + of_b > 0;
        }
    }
    assert_true(rounded > 10000);
}

static void under_the_norm_bound_every_tile_is_accepted_within_it(void **state) {
    (void)state;
    uint64_t random = 7;
    for (int round = 0; round < 3000; round++) {
        struct setting s = random_setting(&random);
        s.rules.norm_bound = true;
        const struct belt a = {0, s.whole[0], 0, MIXES};
        const struct belt b = {0, s.whole[1], 0, MIXES};
        const int need = tile_need(&s.rules, &s.scheme, s.grids, a, b, allowance_for(&s.rules, &s.scheme, 0, 0));
        assert_true(need <= s.scheme.most || s.rules.precision > 53);
        for (int n = need; n <= s.scheme.most; n++) {
            const long double of_a = a.whole > s.grids[n].limit[0] ? s.grids[n].error[0] : 0;
            const long double of_b = b.whole > s.grids[n].limit[1] ? s.grids[n].error[1] : 0;
            expect_at_most(of_a + of_b, 1.0001L * STATED_NORM_STEPS);
        }
    }
}

// Each norm may double by rounding, and a part of a complex entry adds two products.
static void no_accepted_tile_can_overflow(void **state) {
    (void)state;
    uint64_t random = 6;
    const struct allowance any = {INFINITY, INFINITY};
    const struct setting s = random_setting(&random);
    for (int exponent = 1000; exponent < 1030; exponent++) {
        const struct belt a = {500 * OCTAVE + OCTAVE - 1, 0, 1, MIXES};
        const struct belt b = {(exponent - 500) * OCTAVE + OCTAVE - 1, 0, 1, MIXES};
        const bool accepted = tile_need(&s.rules, &s.scheme, s.grids, a, b, any) != NEED_FP64;
        if (accepted) expect_at_most(8 * norm_value(a.norm) * norm_value(b.norm), DBL_MAX);
        assert_true(accepted || exponent > 1010);
        // The same norm may hide in the spikes of a belt.
        const struct belt masked = {0, 0, 1, MIXES | MASKED};
        if (tile_need(&s.rules, &s.scheme, s.grids, masked, b, any) != NEED_FP64)
            expect_at_most(8 * ldexpl(2, LARGEST_MASKED_NORM) * norm_value(b.norm), DBL_MAX);
    }
    const struct belt zero = {.norm = ZERO_NORM};
    const struct belt nonfinite = {.norm = NONFINITE_NORM};
    assert_int_equal(tile_need(&s.rules, &s.scheme, s.grids, zero, nonfinite, any), NEED_FP64);
    assert_int_equal(tile_need(&s.rules, &s.scheme, s.grids, nonfinite, zero, any), NEED_FP64);
}

static void a_cushion_allows_no_more_than_terms_of_its_size_would(void **state) {
    (void)state;
    uint64_t random = 9;
    for (int round = 0; round < 3000; round++) {
        const struct setting s = random_setting(&random);
        const struct belt a = {.norm = random_below(&random, 2000 * OCTAVE) - 1000 * OCTAVE};
        const struct belt b = {.norm = random_below(&random, 2000 * OCTAVE) - 1000 * OCTAVE};
        const int cushion = (a.norm + b.norm) / OCTAVE + 10 - random_below(&random, 150);
        const long double share = ldexpl(1, cushion) / (norm_value(a.norm) * norm_value(b.norm));
        const struct allowance got = cushion_allowance(&s.rules, &s.scheme, a, b, cushion);
        const struct allowance most = allowance_for(&s.rules, &s.scheme, (float)fminl(share, 1), 0);
        expect_at_most(got.steps, fmaxf(most.steps, 0));
        expect_at_most(got.rms, most.rms);
        if (share > 0x1p-100L) expect_at_most(most.rms, 4.1F * got.rms);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rounded_lines_stay_within_the_range),
        cmocka_unit_test(a_grids_error_covers_its_step_and_the_growth),
        cmocka_unit_test(a_line_is_scaled_into_the_limits_top_octave),
        cmocka_unit_test(dithering_is_unbiased_along_any_line),
        cmocka_unit_test(an_accepted_tile_meets_both_bounds),
        cmocka_unit_test(under_the_norm_bound_every_tile_is_accepted_within_it),
        cmocka_unit_test(no_accepted_tile_can_overflow),
        cmocka_unit_test(a_cushion_allows_no_more_than_terms_of_its_size_would),
    };
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
