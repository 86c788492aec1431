// Each integer step that the kernels share with the C model, against GMP and MPFR, up to the edges of its range.
#include <mpfr.h>

#include "ptx/math/certificate.h"
#include "ptx/math/crt.h"
#include "ptx/math/residue.h"
#include "tests/engine/problem.h"
#include "tests/engine/testing.h"

static int modulo(int64_t x, int p) { return (int)((x % p + p) % p); }

static void reductions_are_exact(void **state) {
    (void)state;
    uint64_t random = 1;
    for (int kind = 0; kind < 2; kind++)
        for (const struct modulus *p = MODULI[kind]; p < MODULI[kind] + most_moduli(kind); p++) {
            int wrong = 0;
            for (int32_t folded = -LARGEST_FOLDED; folded <= LARGEST_FOLDED; folded++)
                wrong += (int)plane_residue(&folded, 1, 0, p) != modulo(folded, p->value);
            assert_int_equal(wrong, 0);
            for (int round = 0; round < 6000; round++) {
                const uint32_t sum = round < 2000 ? UINT32_MAX - round : (uint32_t)next_random(&random) >> round % 32;
                assert_int_equal(sum_residue(sum, p), modulo(sum, p->value));
            }
        }
}

static void negated_weights_fold_to_the_opposite(void **state) {
    (void)state;
    for (const struct modulus *p = MODULI[1]; p < MODULI[1] + MOST_COMPLEX_MODULI; p++)
        for (int place = 0; place < 8; place++) {
            const uint64_t bytes = (uint64_t)1 << 8 * place;
            const struct digits d = {(uint32_t)bytes, (uint32_t)(bytes >> 32), 0};
            assert_int_equal(fold_digits(d, p->negated_weights[0], p->negated_weights[1]),
                             -fold_digits(d, p->window.weights[1][0], p->window.weights[1][1]));
        }
}

static void packed_sums_do_not_spill_into_neighbours(void **state) {
    (void)state;
    for (uint32_t p = 29; p <= 256; p += p < 250 ? 13 : 1)
        for (uint32_t a = 0; a < p; a++)
            for (uint32_t b = 0; b < p; b++) {
                const uint32_t x = a * 0x01000001 + (p - 1) * 0x100;
                const uint32_t y = b * 0x01000001 + (p - 1) * 0x10100;
                assert_int_equal(add_residues(x, y, p), (a + b) % p * 0x01000001 + (p - 2) * 0x100 + (p - 1) * 0x10000);
            }
}

static void digits_truncate_after_the_fraction(void **state) {
    (void)state;
    uint64_t random = 2;
    MPFR_DECL_INIT(scaled, 500);
    mpz_t want;
    mpz_init(want);
    for (int round = 0; round < 100000; round++) {
        uint64_t bits = next_random(&random) & ~(uint64_t)0 << random_below(&random, 53); // short ones make ties
        if (round % 8 == 0) bits = (bits & (uint64_t)1 << 63) | bits >> (12 + random_below(&random, 52));
        const struct number x = unpack(bits);
        if (x.exponent == NONFINITE_EXPONENT || !x.mantissa) continue;
        const bool wide = round % 2;
        const int shift = random_below(&random, wide ? 437 : 162) - 100 - x.exponent;
        const int n = random_below(&random, MOST_MODULI);
        mpfr_set_d(scaled, bits_double(bits), MPFR_RNDN);
        mpfr_mul_2si(scaled, scaled, shift, MPFR_RNDN);
        const uint32_t fraction = round % 5 ? (uint32_t)next_random(&random) : round % 3 * (UINT32_MAX / 2);
        mpfr_add_d(scaled, scaled, ldexp(x.negative ? -1.0 * fraction : fraction, -32), MPFR_RNDN);
        mpfr_get_z(want, scaled, MPFR_RNDZ);
        const struct digits d = to_digits(x, shift, fraction, wide);
        assert_in_range(d.offset, 0, MOST_OFFSETS - 1);
        const uint32_t *weights = WINDOWS[0][n][d.offset].weights[0];
        assert_int_equal(modulo(fold_digits(d, weights[0], weights[1]), MODULI[0][n].value),
                         mpz_fdiv_ui(want, MODULI[0][n].value));
    }
    mpz_clear(want);
}

static void check_reconstruction(int kind, int part, int count, const mpz_t x, int exponent) {
    const struct basis *basis = &BASES[kind][count];
    uint32_t sum[MOST_LIMBS] = {0};
    for (int plane = 0; plane < (1 + kind) * count; plane++) {
        const struct modulus *p = &MODULI[kind][plane % count];
        const int root = modulo((int8_t)p->window.weights[1][0], p->value) * (plane < count ? 1 : -1);
        const int own = (int)mpz_fdiv_ui(x, p->value);
        const int other = -1 - exponent * exponent; // any number will do for the other part
        const int64_t folded = !kind ? own : part ? other + (int64_t)root * own : own + (int64_t)root * other;
        crt_add(sum, basis->limbs, modulo(folded, p->value), WEIGHTS[kind][count][part].of_plane[plane]);
    }
    MPFR_DECL_INIT(want, 16L * MOST_LIMBS);
    mpfr_set_z_2exp(want, x, exponent, MPFR_RNDN);
    assert_int_equal(double_bits(crt_finish(sum, basis, exponent)), double_bits(mpfr_get_d(want, MPFR_RNDN)));
}

// Long runs of ones and zeros make ties and carries. The exponents reach both overflow and underflow.
static void reconstruction_rounds_once(void **state) {
    (void)state;
    uint64_t random = 3;
    gmp_randstate_t bits;
    mpz_t edge, x;
    gmp_randinit_default(bits);
    mpz_inits(edge, x, NULL);
    for (int kind = 0; kind < 2; kind++)
        for (int count = FEWEST_MODULI; count <= most_moduli(kind); count++) {
            int all = 0;
            for (int n = 0; n < count; n++) all += (1 + kind) * MODULI[kind][n].value;
            assert_true(all < 1 << 13); // as crt_add() assumes
            mpz_set_ui(edge, 499);
            for (int n = 0; n < count; n++) mpz_mul_ui(edge, edge, MODULI[kind][n].value);
            mpz_fdiv_q_ui(edge, edge, 1000);
            const int32_t allowed = RANGES[kind][count].product;
            assert_true(ldexp(scale_fraction(allowed), allowed >> 16) * (1 + 0x1p-10) < mpz_get_d(edge));
            for (int round = 0; round < 3000; round++) {
                mpz_rrandomb(x, bits, random_below(&random, (int)mpz_sizeinbase(edge, 2)));
                if (round % 5 == 0) mpz_sub(x, edge, x);
                if (round % 2) mpz_neg(x, x);
                const int centre[] = {0, -1050, 1024};
                const int size = (int)mpz_sizeinbase(x, 2);
                check_reconstruction(kind, kind && round % 7 < 3, count, x,
                                     centre[round % 3] + random_below(&random, 80) - 40 - size);
            }
        }
    gmp_randclear(bits);
    mpz_clears(edge, x, NULL);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reductions_are_exact),
        cmocka_unit_test(negated_weights_fold_to_the_opposite),
        cmocka_unit_test(packed_sums_do_not_spill_into_neighbours),
        cmocka_unit_test(digits_truncate_after_the_fraction),
        cmocka_unit_test(reconstruction_rounds_once),
    };
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
