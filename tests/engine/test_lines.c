// The steps of the proof that concern lines, each against MPFR: what the scan says of one, and the two lower bounds on
// |a|.|b|. mutants.py shows that these fail when a bound is weakened.
#include <float.h>

#include "ptx/math/needs.h"
#include "tests/engine/scales.h"

struct vector {
    double *x;
    int depth, parts;
};

static struct vector zeros(int depth, int parts) {
    const struct vector v = {calloc((size_t)depth * parts, sizeof(double)), depth, parts};
    assert_non_null(v.x);
    return v;
}

static struct vector drawn(const struct family *family, struct spot s, int parts) {
    const struct vector v = zeros(s.depth, parts);
    for (s.position = 0; s.position < s.depth; s.position++)
        for (s.part = 0; s.part < parts; s.part++) v.x[s.position * parts + s.part] = family->entry(&s);
    return v;
}

static struct description scan(struct vector v) {
    struct sums sums[2] = {no_sums(), no_sums()};
    for (int first = 0; first < v.depth * v.parts; first += GROUP) {
        struct number x[GROUP];
        for (int i = 0; i < GROUP; i++) x[i] = unpack(first + i < v.depth * v.parts ? double_bits(v.x[first + i]) : 0);
        for (int part = 0; part < v.parts; part++) sums[part] = merge_sums(sums[part], sum_group(x, v.parts, part));
    }
    return describe_parts(sums, v.parts, v.depth);
}

struct truth {
    long double norm, sum; // the 2-norm, rounded up, and the 1-norm, rounded down
    int length, nonzeros;
    int low; // the exponent of the lowest set bit
    bool powers_of_two;
};

static struct truth truth_of(struct vector v, int reading) {
    MPFR_DECL_INIT(x, 53);
    MPFR_DECL_INIT(squares, REFERENCE_BITS);
    MPFR_DECL_INIT(sum, REFERENCE_BITS);
    mpfr_set_zero(squares, 1);
    mpfr_set_zero(sum, 1);
    struct truth t = {.low = INT32_MAX, .powers_of_two = true};
    for (int at = 0; at < v.depth * v.parts; at++) {
        if (reading != BOTH_PARTS && at % v.parts != reading) continue;
        t.length++;
        mpfr_set_d(x, fabs(v.x[at]), MPFR_RNDN);
        mpfr_fma(squares, x, x, squares, MPFR_RNDU);
        mpfr_add(sum, sum, x, MPFR_RNDD);
        if (!mpfr_regular_p(x)) continue;
        t.nonzeros++;
        t.low = min_int(t.low, (int)(mpfr_get_exp(x) - mpfr_min_prec(x)));
        t.powers_of_two &= mpfr_min_prec(x) == 1;
    }
    mpfr_sqrt(squares, squares, MPFR_RNDU);
    t.norm = mpfr_get_ld(squares, MPFR_RNDU);
    t.sum = mpfr_get_ld(sum, MPFR_RNDD);
    return t;
}

// Frees the vector.
static void check_scan(struct vector v) {
    const struct description d = scan(v);
    for (int reading = 0; reading < (v.parts == 2 ? COMPLEX_READINGS : 1); reading++) {
        const struct truth t = truth_of(v, reading);
        const struct line line = d.line[reading];
        const struct belt belt = d.belt[reading == BOTH_PARTS];
        assert_int_equal(line.norm == ZERO_NORM, t.sum == 0);
        assert_int_equal(line.norm == NONFINITE_NORM, !isfinite(t.sum));
        expect_at_most(line.norm, belt.norm);
        if (!is_regular(line.norm)) continue;
        const long double norm = norm_value(line.norm);
        expect_at_most(t.norm, norm);
        expect_at_most(norm, 1.02 * t.norm);
        expect_at_most(line.cosine, t.sum / (sqrtl(t.length) * norm));
        expect_at_most(belt.cosine, line.cosine);
        expect_at_most(ldexpl(norm, -t.low), norm_value(belt.whole));
        if (v.parts == 1 || reading == BOTH_PARTS)
            assert_int_equal(!(belt.flags & MIXES), t.nonzeros == 1 && t.powers_of_two);
    }
    free(v.x);
}

static void the_scan_errs_on_the_safe_side(void **state) {
    (void)state;
    uint64_t random = 1;
    for (const struct family *family = FAMILIES; family->name; family++)
        for (int row = 0; row < 40; row++) {
            const struct spot s = {row % 2, row, .depth = random_size(&random, 9), .random = &random};
            check_scan(drawn(family, s, 1 + row / 2 % 2));
        }
}

// Entries just under a multiple of the sums' unit lose the most by truncation, and those on one lose nothing.
static void the_scan_is_safe_where_it_is_tightest(void **state) {
    (void)state;
    uint64_t random = 2;
    for (int round = 0; round < 4000; round++) {
        const struct vector v = zeros(GROUP * (1 + round % 3), 1);
        for (int at = 0; at < v.depth; at++) {
            const double multiple = (1 << SUM_BITS) + 1 + random_below(&random, (1 << SUM_BITS) - 1);
            v.x[at] = round % 2 ? nextafter(multiple, 0) : multiple;
        }
        check_scan(v);
    }
    // After the first, each group's squares come to just under one unit of the total.
    const struct vector v = zeros(GROUP * 20000, 1);
    v.x[0] = nextafter(1 + ldexp(1, -SUM_BITS), 0);
    for (int at = GROUP; at < v.depth; at += GROUP) v.x[at] = ldexp(0.99, -SUM_BITS);
    check_scan(v);
}

static int by_size(const void *x, const void *y) {
    const double first = fabs(*(const double *)x);
    const double second = fabs(*(const double *)y);
    return (first > second) - (first < second);
}

// The least |a|.|b| over all the orders in which the entries might meet. That covers a complex product's two parts.
static long double least_product(struct vector a, struct vector b) {
    const int length = a.depth * a.parts;
    MPFR_DECL_INIT(term, REFERENCE_BITS);
    MPFR_DECL_INIT(sum, REFERENCE_BITS);
    mpfr_set_zero(sum, 1);
    qsort(a.x, length, sizeof *a.x, by_size);
    qsort(b.x, length, sizeof *b.x, by_size);
    for (int at = 0; at < length; at++) {
        mpfr_set_d(term, fabs(a.x[at]), MPFR_RNDN);
        mpfr_mul_d(term, term, fabs(b.x[length - 1 - at]), MPFR_RNDN);
        mpfr_add(sum, sum, term, MPFR_RNDD);
    }
    return mpfr_get_ld(sum, MPFR_RNDD);
}

// Two lines of length 2 lie in one plane with the all-ones vector, so for them the bound is attained.
static void the_angles_bound_the_product_in_any_order(void **state) {
    (void)state;
    uint64_t random = 3;
    long double closest = 0;
    for (const struct family *family = FAMILIES; family->name; family++)
        for (int round = 0; round < 40; round++) {
            const int parts = 1 + round % 2;
            const int depth = random_size(&random, 7);
            const struct vector a = drawn(family, (struct spot){0, round, .depth = depth, .random = &random}, parts);
            const struct vector b = drawn(family, (struct spot){1, round, .depth = depth, .random = &random}, parts);
            const struct belt row = scan(a).belt[parts - 1];
            const struct belt column = scan(b).belt[parts - 1];
            if (is_regular(row.norm) && is_regular(column.norm)) {
                const long double bound = angle_bound(row, column) * norm_value(row.norm) * norm_value(column.norm);
                const long double least = least_product(a, b);
                expect_at_most(bound, least);
                if (depth * parts > 1 && least > 0) closest = fmaxl(closest, bound / least);
            }
            free(a.x);
            free(b.x);
        }
    expect_at_most(0.99, closest);
}

// The scan's norm is too large by 2^-17 or more, which keeps a cosine that far under 1.
static void the_angle_bound_outweighs_its_roundings(void **state) {
    (void)state;
    uint64_t random = 4;
    MPFR_DECL_INIT(s, 100);
    MPFR_DECL_INIT(t, 100);
    for (int round = 0; round < 4000; round++) {
        const struct belt a = {.cosine = (float)(1 - exp2(-17 * random_fraction(&random)))};
        const struct belt b = {.cosine = (float)(1 - exp2(-17 * random_fraction(&random)))};
        mpfr_set_flt(s, a.cosine, MPFR_RNDN);
        mpfr_set_flt(t, b.cosine, MPFR_RNDN);
        mpfr_acos(s, s, MPFR_RNDU);
        mpfr_acos(t, t, MPFR_RNDU);
        mpfr_add(s, s, t, MPFR_RNDU);
        mpfr_cos(s, s, MPFR_RNDD);
        expect_at_most(angle_bound(a, b), mpfr_get_ld(s, MPFR_RNDD));
    }
}

// Magnitudes are scaled by 2^60, and none that is not zero lies under the floor.
#define MAGNITUDE_SCALE 0x1p60L
#define MAGNITUDE_FLOOR 0x1p-60L

static void a_magnitude_is_rounded_down_but_never_vanishes(void **state) {
    (void)state;
    uint64_t random = 5;
    MPFR_DECL_INIT(ratio, REFERENCE_BITS);
    MPFR_DECL_INIT(divisor, REFERENCE_BITS);
    for (int round = 0; round < 40000; round++) {
        const int32_t norm = random_below(&random, 1600 * OCTAVE) - 600 * OCTAVE;
        // A hair under a BF16 number times the norm, where a rounding upwards would show.
        const long double share = ldexpl(128 + random_below(&random, 128), -8 - random_below(&random, 200));
        const double x = nextafter((double)(share * norm_value(norm)), 0);
        mpfr_set_ld(divisor, norm_value(norm) / MAGNITUDE_SCALE, MPFR_RNDN);
        mpfr_d_div(ratio, x, divisor, MPFR_RNDD);
        const long double want = mpfr_get_ld(ratio, MPFR_RNDD);
        const float got = bits_float(magnitude(unpack(double_bits(round % 2 ? x : -x)), norm) << 16);
        expect_at_most(got, fmaxl(want, MAGNITUDE_FLOOR));
        expect_at_most(0.98 * want, got);
        expect_at_most(FLT_MIN, got * got);
        assert_int_equal(magnitude(unpack(0), norm), 0);
    }
}

// The largest sum that the tensor cores may make of lines whose |a|.|b| is `exact` times their norms.
static float worst_sum(long double exact, int length) {
    MPFR_DECL_INIT(growth, REFERENCE_BITS);
    mpfr_set_d(growth, 1 + 0x1p-22, MPFR_RNDN);
    mpfr_pow_ui(growth, growth, length, MPFR_RNDD);
    const long double from_floors = 2 * sqrtl(length) * MAGNITUDE_FLOOR * MAGNITUDE_SCALE;
    const long double terms = exact * MAGNITUDE_SCALE * MAGNITUDE_SCALE + from_floors;
    return (float)(terms * fminl(mpfr_get_ld(growth, MPFR_RNDD), 2));
}

// Each magnitude is a 2^-20th too small, which pays for the few roundings here.
static void a_sum_of_magnitudes_allows_for_its_accumulator(void **state) {
    (void)state;
    uint64_t random = 6;
    for (int round = 0; round < 20000; round++) {
        const struct scheme s = {.length = random_size(&random, 30)};
        const long double exact = exp2(-140 * random_fraction(&random));
        expect_at_most(magnitude_bound(&s, worst_sum(exact, s.length)), exact * (1 + 0x1p-20L));
    }
}

// The real part has the terms re re and im im, and the imaginary part re im and im re.
static void paired_magnitudes_are_summed_for_each_part(void **state) {
    (void)state;
    const struct scheme s = usual_scheme(&(struct rules){.depth = 7, .parts = 2});
    assert_int_equal(s.length, 14);
    assert_int_equal(s.products, 2);
    assert_int_equal(magnitude_segments(&s), 2);
    for (int part = 0; part < 2; part++) {
        assert_int_not_equal(magnitude_plane(&s, 0, part, 0), magnitude_plane(&s, 0, part, 1));
        for (int segment = 0; segment < 2; segment++)
            assert_int_equal(magnitude_plane(&s, 0, part, segment) ^ magnitude_plane(&s, 1, part, segment), part);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_scan_errs_on_the_safe_side),
        cmocka_unit_test(the_scan_is_safe_where_it_is_tightest),
        cmocka_unit_test(the_angles_bound_the_product_in_any_order),
        cmocka_unit_test(the_angle_bound_outweighs_its_roundings),
        cmocka_unit_test(a_magnitude_is_rounded_down_but_never_vanishes),
        cmocka_unit_test(a_sum_of_magnitudes_allows_for_its_accumulator),
        cmocka_unit_test(paired_magnitudes_are_summed_for_each_part),
    };
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
