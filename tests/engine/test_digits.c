// The steps of the local path's proof, each on its own: the digits, the sum of their products, and the test of a step.
// mutants.py shows that these fail when a bound is weakened.
#include <float.h>

#include "ptx/math/digits.h"
#include "tests/engine/scales.h"

// What docs/accuracy.md says that a term may lose at level L, in units of 2^(-8 L) of its two scales.
#define STATED_TERM_ERROR 18.0L

enum { POSITIONS = 64 };

// The fraction is often at an edge: just under 2, where digits run out of room, or of bytes that make the greatest
// ones.
static double any_double(uint64_t *random, int exponent) {
    static const uint64_t bytes[] = {0x7f, 0x80, 0xff, 0};
    uint64_t fraction = next_random(random);
    if (random_below(random, 2)) fraction = bytes[random_below(random, 4)] * 0x0101010101010101U << fraction % 8;
    if (!random_below(random, 3))
        fraction = ~((uint64_t)random_below(random, 4) << 56 | fraction >> (7 + fraction % 20));
    const double x = ldexp(bits_double((uint64_t)0x3ff << 52 | fraction >> 12), exponent);
    return random_below(random, 2) ? x : -x;
}

struct split {
    double x;
    int scale;
    int8_t digits[DEEPEST_LEVEL];
};

static struct split quick_split(double x, double largest) {
    const int field = quick_field(upper_size(double_bits(largest)));
    const uint64_t word = quick_digits(double_bits(x), quick_size(double_bits(x), field));
    struct split s = {x, field - 1022, {0}};
    for (int i = 0; i < QUICK_LEVEL; i++) s.digits[i] = (int8_t)(word >> (56 - 8 * i));
    return s;
}

static struct split split_layer(double x, double largest, int layer) {
    const struct number unpacked = unpack(double_bits(x));
    struct split s = {x, scale_of(height_of(unpack(double_bits(largest)))), {0}};
    uint32_t words[3];
    layer_digits(words, unpacked, drop_of(height_of(unpacked), s.scale), layer);
    for (int i = 0; i < DEEPEST_LEVEL; i++) s.digits[i] = (int8_t)(words[2 - i / 4] >> (24 - 8 * (i % 4)));
    return s;
}

static struct split careful_split(double x, double largest) { return split_layer(x, largest, WHOLE_ENTRY); }

// The digits must be the entry over its scale, cut off after `count` of them.
static void expect_truncation(struct split s, int count) {
    __int128 value = 0;
    for (int i = 0; i < count; i++) value = value * 256 + s.digits[i];
    assert_true(value == (__int128)ldexpl(s.x, 8 * count - 1 - s.scale));
}

// An entry of the line whose largest one is given.
static double any_under(uint64_t *random, double largest) {
    const double x = any_double(random, ilogb(largest) - random_size(random, 9) + 1);
    return fabs(x) > fabs(largest) ? largest : x;
}

static void digits_and_magnitudes_are_truncations(void **state) {
    (void)state;
    uint64_t random = 1;
    for (int round = 0; round < 100000; round++) {
        const int exponent = round % 4 ? random_below(&random, 2098) - 1074 : random_below(&random, 90) - 1030;
        const double largest = any_double(&random, exponent);
        const double x = any_under(&random, largest);
        const struct split careful = careful_split(x, largest);
        expect_truncation(careful, DEEPEST_LEVEL);
        expect_at_most(ldexpl(1, careful.scale), 2.02L * fabs(largest));
        const float magnitude = bits_float(local_magnitude(height_of(unpack(double_bits(x))), careful.scale) << 16);
        expect_at_most(magnitude, fmaxl(ldexpl(fabs(x), 60 - careful.scale), 0x1p-62L));
        assert_true(x == 0 ? magnitude == 0 : magnitude * magnitude >= FLT_MIN);

        const int field = quick_field(upper_size(double_bits(largest)));
        if (!is_quick(field)) continue;
        const struct split quick = quick_split(x, largest);
        expect_truncation(quick, QUICK_LEVEL);
        expect_at_most(ldexpl(1, quick.scale), 2.02L * fabs(largest));
        expect_at_most(quick_size(double_bits(x), field) >> 56, ldexpl(fabs(x), 7 - quick.scale));
    }
}

// Exactly, times 2^scales.
static void add_up(mpfr_t sum, const int32_t diagonals[DEEPEST_LEVEL], int scales) {
    mpfr_set_zero(sum, 1);
    for (int t = 0; t < DEEPEST_LEVEL; t++) mpfr_add_d(sum, sum, ldexp(diagonals[t], -14 - 8 * t), MPFR_RNDN);
    mpfr_mul_2si(sum, sum, scales, MPFR_RNDN);
}

static void a_term_loses_no_more_than_its_level_allows(void **state) {
    (void)state;
    uint64_t random = 2;
    MPFR_DECL_INIT(error, REFERENCE_BITS);
    MPFR_DECL_INIT(term, REFERENCE_BITS);
    double worst = 0;
    for (int round = 0; round < 30000; round++) {
        const int level = LOWEST_LEVEL + round % 5 * 2;
        struct split s[2];
        for (int side = 0; side < 2; side++) {
            const double largest = any_double(&random, 0);
            s[side] =
                (level <= QUICK_LEVEL && round % 2 ? quick_split : careful_split)(any_under(&random, largest), largest);
        }
        int32_t diagonals[DEEPEST_LEVEL] = {0};
        for (int i = 0; i < level; i++)
            for (int j = 0; i + j < level; j++) diagonals[i + j] += s[0].digits[i] * s[1].digits[j];
        add_up(error, diagonals, s[0].scale + s[1].scale);
        mpfr_set_d(term, s[0].x, MPFR_RNDN);
        mpfr_mul_d(term, term, s[1].x, MPFR_RNDN);
        mpfr_sub(error, error, term, MPFR_RNDN);
        worst = fmax(worst, ldexp(fabs(mpfr_get_d(error, MPFR_RNDA)), 8 * level - s[0].scale - s[1].scale));
    }
    expect_at_most(worst, STATED_TERM_ERROR);
    expect_at_most(4, worst);
}

// Of a term, relative to its scales. With no level it is lost whole, and in layers each of two products loses its
// share.
static long double term_error(int level) {
    if (is_in_layers(level)) return 2 * ldexpl(STATED_TERM_ERROR, -8 * (level - 6) - 46);
    return level == NO_LEVEL ? 1 : ldexpl(STATED_TERM_ERROR, -8 * level);
}

// The three products must also have the term's sign or be negligible, or their roundings could outweigh it.
static void a_term_in_layers_loses_no_more_than_its_level_allows(void **state) {
    (void)state;
    uint64_t random = 5;
    MPFR_DECL_INIT(error, REFERENCE_BITS);
    MPFR_DECL_INIT(product, REFERENCE_BITS);
    for (int round = 0; round < 20000; round++) {
        const int level = DEEPEST_LEVEL + 2 + round % 3 * 2;
        const double largest[2] = {any_double(&random, 0), any_double(&random, 0)};
        const double x[2] = {any_under(&random, largest[0]), any_under(&random, largest[1])};
        const int scales = careful_split(x[0], largest[0]).scale + careful_split(x[1], largest[1]).scale;
        const long double allowed = ldexpl(term_error(level), scales);
        mpfr_set_d(error, x[0], MPFR_RNDN);
        mpfr_mul_d(error, error, x[1], MPFR_RNDN);
        for (int layering = PLAIN; layering < LAYERINGS; layering++) {
            const struct split a = split_layer(x[0], largest[0], layer_in(layering, 0));
            const struct split b = split_layer(x[1], largest[1], layer_in(layering, 1));
            int32_t diagonals[DEEPEST_LEVEL] = {0};
            for (int i = 0; i < level_in(layering, level); i++)
                for (int j = 0; i + j < level_in(layering, level); j++) diagonals[i + j] += a.digits[i] * b.digits[j];
            add_up(product, diagonals, scales - layering_bits(layering));
            expect_at_most(mpfr_get_ld(product, MPFR_RNDN) * (x[0] * x[1] < 0 ? 1 : -1), allowed);
            mpfr_sub(error, error, product, MPFR_RNDN);
        }
        expect_at_most(fabsl(mpfr_get_ld(error, MPFR_RNDA)), allowed);
    }
}

// To nearest, or within (1 + 2^-9) u. So a number that a double can hold is exact.
static void expect_rounded(double got, mpfr_t exact) {
    MPFR_DECL_INIT(error, REFERENCE_BITS);
    if (got == mpfr_get_d(exact, MPFR_RNDN)) return;
    assert_true(mpfr_min_prec(exact) > DBL_MANT_DIG);
    mpfr_sub_d(error, exact, got, MPFR_RNDN);
    mpfr_div(error, error, exact, MPFR_RNDN);
    expect_at_most(fabsl(mpfr_get_ld(error, MPFR_RNDA)), (1 + 0x1p-9L) * 0x1p-53L);
}

// Diagonal t has t + 1 products of bytes at each position. Some rounds take them all at their greatest, and some
// cancel.
static void diagonals_add_up_exactly_and_round_once(void **state) {
    (void)state;
    uint64_t random = 3;
    MPFR_DECL_INIT(exact, REFERENCE_BITS);
    for (int round = 0; round < 30000; round++) {
        int32_t d[DEEPEST_LEVEL] = {0};
        for (int t = round % 3 ? 0 : random_below(&random, DEEPEST_LEVEL); t < DEEPEST_LEVEL; t++) {
            const int most = (t + 1) * POSITIONS * 128 * 128;
            d[t] = round % 2 ? random_below(&random, 2 * most + 1) - most : (random_below(&random, 3) - 1) * most;
        }
        for (int t = 1 + round % 5; t < DEEPEST_LEVEL && round % 7 == 0; t++) d[t] = 0;
        const int scales = round % 5 ? LARGEST_SCALES - random_below(&random, 2150) : -900 - random_below(&random, 200);
        add_up(exact, d, scales);
        uint32_t deep;
        int32_t lowest_pair;
        uint32_t words[4];
        d[7] += add_deep_diagonals(&deep, d + 8);
        const int32_t carry = add_middle_diagonals(&lowest_pair, d + 4);
        add_top_diagonals(words, d, carry, lowest_pair, deep);
        expect_rounded(round_diagonals(words, scales), exact);
    }
}

static long double step_error(int level, int positions) { return positions * term_error(level); }

static long double allowed_error(int precision, int positions, long double terms) {
    return ldexpl((positions - 2.5L) * terms, -precision);
}

static void a_step_that_passes_the_quick_check_is_within_its_bound(void **state) {
    (void)state;
    for (int precision = 16; precision <= 53; precision++) {
        const int level = usual_level(precision);
        assert_in_range(level, LOWEST_LEVEL, QUICK_LEVEL);
        assert_true(8 * level >= precision + 7); // on which the norm bound rests
        for (int n = 1; n <= POSITIONS; n++) {
            const int32_t threshold = quick_threshold(precision, false, n);
            assert_true(quick_threshold(precision, true, n) > 0); // a line that cannot be split has a sum of zero
            if (threshold > n * GREATEST_MAGNITUDE * GREATEST_MAGNITUDE) continue;
            expect_at_most(step_error(level, n), allowed_error(precision, n, ldexpl(threshold, -14)));
        }
    }
}

// The tensor cores' sum may be too large by their rounding, and by the floor on magnitudes.
static void a_careful_step_is_within_its_bound_or_underflows(void **state) {
    (void)state;
    uint64_t random = 4;
    int seen[FP64_LEVEL + 1] = {0};
    for (int round = 0; round < 100000; round++) {
        const int precision = round % 2 ? 53 : 16 + random_below(&random, 38);
        const int n = random_size(&random, 6) + random_below(&random, 2);
        const int scales = round % 3 ? -950 - random_below(&random, 150) : random_below(&random, 2100) - 1050;
        const int fall = round % 11 < 4 ? random_below(&random, 100) : random_size(&random, 8);
        const float sum = ldexpf(round % 5 ? 1 : 1 + (float)random_fraction(&random), 126 - fall);
        const bool norm_bound = round % 7 == 0;
        const int most = min_int(usual_level(precision) + 2 * random_below(&random, 8), DEEPEST_IN_LAYERS);
        const int cushion = round % 4 ? ZERO_EXPONENT : scales + 10 - random_below(&random, 100);
        const int level =
            level_for(needed_bits(demands_of(precision, norm_bound, n, cushion), n, sum, scales, 0), n, most);
        seen[level]++;
        if (level == FP64_LEVEL) continue;
        assert_true(level <= most);
        expect_at_most(ldexpl(1, scales + 40), DBL_MAX / 4);
        // Of the 2^-1075 that each term may lose, each of the step's own roundings takes one.
        const int more_roundings = is_in_layers(level) ? 2 : 0;
        if (ldexpl(step_error(level, n), scales) <= (n - 1 - more_roundings) * 0x1p-1075L) continue;
        const long double terms = ldexpl(sum, -120) * (1 - POSITIONS * 0x1p-22L) - POSITIONS * 0x1p-122L;
        if (norm_bound)
            assert_true(level >= usual_level(precision));
        else
            expect_at_most(step_error(level, n),
                           allowed_error(precision, n - more_roundings, fmaxl(terms, ldexpl(1, cushion - scales))));
    }
    for (int level = LOWEST_LEVEL; level <= FP64_LEVEL; level += 2) assert_true(seen[level] > 100);
    assert_true(seen[NO_LEVEL] > 100);
}

static void no_step_by_digits_is_near_overflow_or_meets_nan(void **state) {
    (void)state;
    for (int field = 0; field <= 2048; field++)
        if (is_quick(field)) expect_at_most(ldexpl(1, 2 * (field - 1022) + 40), DBL_MAX / 4);
    const int with_nan =
        needed_bits(demands_of(53, true, POSITIONS, 1000), POSITIONS, 0, NONFINITE_EXPONENT, ZERO_EXPONENT);
    assert_int_equal(level_for(with_nan, POSITIONS, DEEPEST_IN_LAYERS), FP64_LEVEL);
    assert_int_equal(scale_of(height_of(unpack(double_bits(NAN)))), NONFINITE_EXPONENT);
    assert_int_equal(scale_of(height_of(unpack(double_bits(-INFINITY)))), NONFINITE_EXPONENT);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(digits_and_magnitudes_are_truncations),
        cmocka_unit_test(a_term_loses_no_more_than_its_level_allows),
        cmocka_unit_test(a_term_in_layers_loses_no_more_than_its_level_allows),
        cmocka_unit_test(diagonals_add_up_exactly_and_round_once),
        cmocka_unit_test(a_step_that_passes_the_quick_check_is_within_its_bound),
        cmocka_unit_test(a_careful_step_is_within_its_bound_or_underflows),
        cmocka_unit_test(no_step_by_digits_is_near_overflow_or_meets_nan),
    };
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
