// The host decides from the shape, and the GPU from the data. On ordinary data they must not disagree.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "emu/model.h"
#include "tests/policy/support.h"
#include "tools/sunzi/prediction.h"

// The certificate judges a tile by its lines, so a corner of C with the whole of k stands for a large product.
enum { CORNER = 16, LARGE = 32768, DEEPEST = 4096 };

static double *normal_matrix(unsigned short seed) {
    enum { DOUBLES = 2 * CORNER * DEEPEST };
    unsigned short state[3] = {seed, 2, 3};
    double *matrix = malloc(DOUBLES * sizeof *matrix);
    for (int i = 0; i < DOUBLES; i++) {
        double radius = sqrt(-2 * log(1 - erand48(state)));
        matrix[i] = radius * cos(2 * M_PI * erand48(state));
    }
    return matrix;
}

static void assert_the_model_emulates(const struct sunzi_card *card, int64_t k, bool is_complex) {
    struct sunzi_product product =
        packed_product(&(struct sunzi_shape){CORNER, CORNER, k, 1, SUNZI_ROUTINE_GEMM, .is_complex = is_complex});
    double *a = normal_matrix(1), *b = normal_matrix(2), *c = normal_matrix(3);
    product.a.data = a;
    product.b.data = b;
    product.c.data = product.d.data = c;
    struct sunzi_tuning tuning = sunzi_tuning_of(card);
    struct sunzi_request request = sunzi_one_product(&product);
    struct sunzi_outcome outcome;
    assert_int_equal(sunzi_model(&request, &tuning, &outcome), SUNZI_OK);
    free(a);
    free(b);
    free(c);
    if (outcome.fp64_terms) fail_msg("break_even=%d refuses k=%d, complex=%d", tuning.break_even, (int)k, is_complex);
}

// Only the lowest rate at which `auto` emulates is run on the model, since break_even grows with the rate.
static void sweep_rates(const char *settings, int64_t k, bool is_complex) {
    for (int tops = 500; tops <= 8000; tops += 25) {
        char policy[128];
        snprintf(policy, sizeof policy,
                 "[Lab]\nsm = 90\nfp64_ratio = 1:1\nfp64_tflops = 55\nint8_tops = %d\nbandwidth_gbs = 9000\n", tops);
        load(settings, policy);
        struct sunzi_card card;
        assert_true(sunzi_card_named(&card, &config, "Lab"));
        if (!predict_call(&card,
                          &(struct sunzi_shape){LARGE, LARGE, k, 1, SUNZI_ROUTINE_GEMM, .is_complex = is_complex})
                 .emulate)
            continue;
        assert_the_model_emulates(&card, k, is_complex);
        return;
    }
    fail_msg("no rate is emulated under \"%s\" at k=%d", settings, (int)k);
}

static void whenever_auto_emulates_so_does_the_model(void **state) {
    (void)state;
    static const char *const settings[] = {"", "SUNZI_KERNEL=mma", "SUNZI_PRECISION=40"};
    for (size_t i = 0; i < COUNT(settings); i++)
        for (int64_t k = 1024; k <= DEEPEST; k *= 2) {
            sweep_rates(settings[i], k, false);
            sweep_rates(settings[i], k, true);
        }
}

static int break_even(const char *settings, const char *policy) {
    struct sunzi_card card;
    load(settings, policy);
    assert_true(sunzi_card_named(&card, &config, "H100 SXM"));
    return sunzi_tuning_of(&card).break_even;
}

static void break_even_follows_the_kernel_down_to_the_usual_count(void **state) {
    (void)state;
    const char *slow = "sm = 90\nfp64_ratio = 1:1\nfp64_tflops = 10\nint8_tops = 1000\n";
    assert_int_equal(break_even("", slow), 75);
    assert_in_range(break_even("SUNZI_KERNEL=mma", slow), 40, 60);
    assert_int_equal(break_even("", "sm = 90\nfp64_ratio = 1:1\nfp64_tflops = 55\nint8_tops = 1000\n"),
                     sunzi_usual_moduli(false, 53, 0) + 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(whenever_auto_emulates_so_does_the_model),
                                       cmocka_unit_test(break_even_follows_the_kernel_down_to_the_usual_count)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
