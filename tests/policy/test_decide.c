// Cards, the cost model and the decision.
#include <math.h>
#include <stdlib.h>

#include "tests/policy/support.h"
#include "tools/sunzi/prediction.h"

static const struct sunzi_hardware h100 = {"NVIDIA H100 80GB HBM3", 90, 132, 1980000, 2619000, 5120, 2,
                                           (size_t)80 << 30};
static const struct sunzi_hardware rtx4060 = {
    "NVIDIA GeForce RTX 4060", 89, 24, 2460000, 8501000, 128, 64, (size_t)8 << 30};

static struct sunzi_card card_of(struct sunzi_hardware hardware) {
    struct sunzi_card card;
    sunzi_card_resolve(&card, &config, &hardware);
    return card;
}

static int break_even(struct sunzi_card card) { return sunzi_tuning_of(&card).break_even; }

static struct sunzi_shape gemm(int64_t m, int64_t n, int64_t k) {
    return (struct sunzi_shape){m, n, k, 1, SUNZI_ROUTINE_GEMM, .is_complex = false};
}

static const struct sunzi_shape gemv = {16384, 1, 16384, 1, SUNZI_ROUTINE_GEMV, .is_complex = true};

// As the shim asks.
static const char *decision(struct sunzi_hardware hardware, struct sunzi_shape shape) {
    enum sunzi_reason reason;
    struct sunzi_card card = card_of(hardware);
    if (sunzi_forward_early(&config, &shape, &reason)) return sunzi_reason_word(reason);
    struct prediction prediction = predict_call(&card, &shape);
    bool emulate = prediction.emulate;
    reason = prediction.reason;
    assert_int_equal(emulate, reason == SUNZI_REASON_FASTER || reason == SUNZI_REASON_FORCED ||
                                  reason == SUNZI_REASON_PRECISION);
    return sunzi_reason_word(reason);
}

static void assert_near(double value, double expected, double tolerance) {
    if (!(fabs(value / expected - 1) <= tolerance)) fail_msg("%g is not within %g of %g", value, tolerance, expected);
}

static void an_unknown_card_gets_rates_like_its_kin(void **state) {
    (void)state;
    load("", NULL);
    const struct sunzi_hardware known[] = {h100, rtx4060};
    for (size_t i = 0; i < COUNT(known); i++) {
        struct sunzi_hardware unknown = known[i];
        unknown.name = "Prototype";
        struct sunzi_card derived = card_of(unknown), listed = card_of(known[i]);
        assert_null(derived.builtin);
        assert_near(derived.fp64_rate, listed.fp64_rate, 0.15);
        assert_near(derived.int8_rate, listed.int8_rate, 0.15);
        assert_near(derived.bandwidth, listed.bandwidth, 0.15);
        assert_int_equal(derived.workspace, known[i].memory / 4);
    }
    const struct sunzi_shape large = gemm(4096, 4096, 4096);
    assert_string_equal(decision((struct sunzi_hardware){.sm = 150, .fp32_per_fp64 = 64}, large), "faster");
    assert_string_equal(decision((struct sunzi_hardware){.sm = 150, .fp32_per_fp64 = 2}, large), "slower");
    assert_string_equal(decision((struct sunzi_hardware){.sm = 70}, large), "no-kernel");
    assert_string_equal(decision((struct sunzi_hardware){.sm = 75, .multiprocessors = 24}, large), "no-kernel");
    assert_string_equal(decision((struct sunzi_hardware){.sm = 75, .multiprocessors = 30}, large), "faster");
}

static void the_users_figures_win(void **state) {
    (void)state;
    load("", NULL);
    struct sunzi_card listed = card_of(h100);
    assert_in_range(break_even(card_of(h100)), 20, 25);
    load("", "sm = 90\nfp64_ratio = 1:64\n");
    assert_near(card_of(h100).fp64_rate, listed.fp32_rate / 64, 0.15);
    assert_near(card_of(h100).int8_rate, listed.int8_rate, 0);
    assert_in_range(break_even(card_of(h100)), 500, 1000);
    assert_string_equal(decision(h100, gemm(1024, 1024, 1024)), "faster");
    load("", "sm = 90\nfp64_ratio = 1:1\n");
    assert_near(card_of(h100).fp64_rate, listed.fp64_rate, 0);
    load("", "sm = 90\nfp64_ratio = 1:64\nfp64_tflops = 10\nint8_tops = 500\nbandwidth_gbs = 1000\n");
    assert_near(card_of(h100).bandwidth, 1e12, 0);
    assert_int_equal(break_even(card_of(h100)), 37);
}

static void a_slice_gets_its_share(void **state) {
    (void)state;
    load("", NULL);
    struct sunzi_card slice =
        card_of((struct sunzi_hardware){"NVIDIA H100 80GB HBM3 MIG 2g.20gb", .sm = 90, .multiprocessors = 33});
    assert_near(slice.int8_rate, card_of(h100).int8_rate / 4, 1e-12);
    assert_int_equal(break_even(slice), break_even(card_of(h100)));
}

static void the_environment_overrides_the_file(void **state) {
    (void)state;
    const char *file = "sm = 90\nfp64_ratio = 1:1\nmode = force\nworkspace = 1G\n";
    load("", file);
    assert_string_equal(decision(h100, gemm(2, 2, 2)), "forced");
    assert_string_equal(decision(rtx4060, gemm(2, 2, 2)), "slower");
    load("SUNZI_MODE=auto", file);
    assert_string_equal(decision(h100, gemm(2, 2, 2)), "slower");
    assert_int_equal(card_of(h100).workspace, 1 << 30);
    load("", "sm = 89\nfp64_ratio = 1:64\nmode = off\n");
    assert_string_equal(decision(rtx4060, gemm(8192, 8192, 8192)), "off");
}

static void auto_follows_the_card_and_the_shape(void **state) {
    (void)state;
    load("", NULL);
    assert_string_equal(decision(h100, gemm(8192, 8192, 8192)), "faster");
    assert_string_equal(
        decision(h100, (struct sunzi_shape){4096, 4096, 4096, 1, SUNZI_ROUTINE_GEMM, .is_complex = true}), "faster");
    assert_string_equal(decision(h100, gemm(16384, 16384, 1024)), "faster");
    assert_string_equal(decision(h100, gemm(16384, 16384, 512)), "slower");
    assert_string_equal(decision(h100, gemm(2048, 2048, 2048)), "slower");
    assert_string_equal(decision(h100, gemm(8192, 8192, 128)), "slower");
    assert_string_equal(decision(h100, gemm(8192, 32, 8192)), "slower");
    assert_string_equal(decision(rtx4060, gemm(8192, 8192, 128)), "faster");
    assert_string_equal(decision(rtx4060, gemm(32, 32, 32)), "slower");
    assert_string_equal(
        decision(rtx4060, (struct sunzi_shape){128, 128, 128, 1000, SUNZI_ROUTINE_GEMM, .is_complex = false}),
        "faster");
    assert_string_equal(decision(rtx4060, gemv), "memory-bound");
    assert_string_equal(decision(rtx4060, gemm(1, 16384, 16384)), "memory-bound");
    load("SUNZI_WORKSPACE=100M", NULL);
    assert_string_equal(decision(h100, gemm(8192, 8192, 8192)), "slower");
    load("SUNZI_KERNEL=mma", NULL);
    assert_string_equal(decision(h100, gemm(4096, 4096, 4096)), "slower");
    load("", "sm = 89\nfp64_ratio = 1:100000\n");
    assert_string_equal(decision(rtx4060, gemv), "faster");
}

static bool asks_the_engine(struct sunzi_hardware hardware, struct sunzi_shape shape) {
    enum sunzi_reason reason;
    struct sunzi_card card = card_of(hardware);
    return !sunzi_forward_early(&config, &shape, &reason) && sunzi_needs_forecast(&card, &shape);
}

static void only_a_call_that_cannot_gain_goes_without_a_forecast(void **state) {
    (void)state;
    load("", NULL);
    assert_true(asks_the_engine(rtx4060, gemm(80, 80, 80)));
    assert_true(
        asks_the_engine(rtx4060, (struct sunzi_shape){32, 32, 32, 16, SUNZI_ROUTINE_GEMM, .is_complex = false}));
    assert_false(asks_the_engine(rtx4060, gemm(48, 48, 48)));
    assert_false(asks_the_engine(rtx4060, gemv));
    assert_false(asks_the_engine(h100, gemm(256, 256, 256)));
    assert_false(asks_the_engine(h100, gemm(16384, 16384, 16)));
}

static void settings_and_limits_override_the_model(void **state) {
    (void)state;
    load("SUNZI_MODE=force", NULL);
    assert_string_equal(decision(h100, gemv), "forced");
    load("SUNZI_MODE=force|SUNZI_MODULI=1", NULL);
    assert_string_equal(decision(h100, gemv), "bad-config");
    load("SUNZI_MODE=off|SUNZI_PRECISION=60", NULL);
    assert_string_equal(decision(h100, gemm(8192, 8192, 8192)), "off");
    load("SUNZI_PRECISION=60", NULL);
    assert_string_equal(decision(h100, gemm(2, 2, 2)), "precision");
    load("SUNZI_PRECISION=60|SUNZI_MODULI=14", NULL);
    assert_string_equal(decision(h100, gemm(2, 2, 2)), "slower");
    load("", "sm = 89\nfp64_ratio = 1:64\nmin_size = 1024\n");
    assert_string_equal(decision(rtx4060, gemm(4096, 4096, 1023)), "limit");
    assert_string_equal(decision(rtx4060, gemm(4096, 4096, 1024)), "faster");
    load("", "sm = 89\nfp64_ratio = 1:64\nmax_moduli = 13\n");
    assert_string_equal(decision(rtx4060, gemm(4096, 4096, 4096)), "limit");
    assert_int_equal(card_of(rtx4060).max_moduli, 13);
}

static void each_routine_has_its_share_of_gemms_work(void **state) {
    (void)state;
    static const double shares[SUNZI_ROUTINES] = {
        [SUNZI_ROUTINE_GEMM] = 1,        [SUNZI_ROUTINE_SYMM] = 1,        [SUNZI_ROUTINE_HEMM] = 1,
        [SUNZI_ROUTINE_TRMM] = 0.5,      [SUNZI_ROUTINE_TRSM] = 0.5,      [SUNZI_ROUTINE_SYRK] = 0.5,
        [SUNZI_ROUTINE_HERK] = 0.5,      [SUNZI_ROUTINE_SYRKX] = 0.5,     [SUNZI_ROUTINE_HERKX] = 0.5,
        [SUNZI_ROUTINE_SYR2K] = 1,       [SUNZI_ROUTINE_HER2K] = 1,       [SUNZI_ROUTINE_POTRF] = 1.0 / 6,
        [SUNZI_ROUTINE_POTRS] = 1,       [SUNZI_ROUTINE_POTRI] = 1.0 / 3, [SUNZI_ROUTINE_TRTRI] = 1.0 / 6,
        [SUNZI_ROUTINE_GETRF] = 1.0 / 3, [SUNZI_ROUTINE_GETRS] = 1,       [SUNZI_ROUTINE_GETRI] = 2.0 / 3,
        [SUNZI_ROUTINE_GEQRF] = 2.0 / 3, [SUNZI_ROUTINE_ORGQR] = 2.0 / 3, [SUNZI_ROUTINE_UNGQR] = 2.0 / 3,
        [SUNZI_ROUTINE_ORMQR] = 1,       [SUNZI_ROUTINE_UNMQR] = 1,       [SUNZI_ROUTINE_POSV] = 7.0 / 6,
        [SUNZI_ROUTINE_TRTRS] = 0.5,     [SUNZI_ROUTINE_GESV] = 4.0 / 3,  [SUNZI_ROUTINE_GELS] = 13.0 / 6,
        [SUNZI_ROUTINE_GELSD] = 3.5,     [SUNZI_ROUTINE_SYGST] = 0.5,     [SUNZI_ROUTINE_HEGST] = 0.5};
    load("", NULL);
    struct sunzi_card card = card_of(rtx4060);
    struct sunzi_shape full = {8192, 8192, 8192, 1, SUNZI_ROUTINE_GEMM, .is_complex = true};
    assert_near(sunzi_flops(&full), 8 * 0x1p39, 0);
    for (int routine = 0; routine < SUNZI_ROUTINES; routine++) {
        if (routine == SUNZI_ROUTINE_GEMV || sunzi_is_spectral(routine)) continue;
        struct sunzi_shape shape = full;
        shape.routine = routine;
        assert_near(sunzi_flops(&shape), shares[routine] * sunzi_flops(&full), 0.001);
        if (sunzi_is_lapack(routine)) continue;
        assert_near(sunzi_native_time(&card, &shape), shares[routine] * sunzi_native_time(&card, &full), 0.001);
        assert_string_equal(decision(rtx4060, shape), "faster");
        shape.m = shape.n = shape.k = 64;
        assert_string_equal(decision(h100, shape), "slower");
    }
}

static struct sunzi_shape square(enum sunzi_routine routine, int64_t order, int64_t batch) {
    return (struct sunzi_shape){order, order, order, batch, routine, .is_complex = false};
}

static void a_lapack_routine_must_beat_the_forwarded_call(void **state) {
    (void)state;
    load("", NULL);
    const struct sunzi_card card = card_of(rtx4060);
    for (int routine = 0; routine < SUNZI_ROUTINES && !sunzi_is_cpu_only(routine); routine++) {
        for (int64_t order = 64; order <= 4096; order *= 4) {
            const struct sunzi_shape shape = square(routine, order, 1), batch = square(routine, order, 2);
            const struct prediction call = predict_call(&card, &shape);
            if (!sunzi_is_lapack(routine)) assert_near(call.forwarded_time, call.native_time, 0);
            assert_true(call.forwarded_time <= call.native_time * (1 + 1e-12));
            assert_true(!call.emulate || call.emulated_time < call.forwarded_time);
            assert_near(sunzi_forwarded_time(&card, &batch), sunzi_native_time(&card, &batch), 0);
        }
    }
    const struct sunzi_shape lu = square(SUNZI_ROUTINE_GETRF, 8192, 1);
    assert_true(sunzi_forwarded_time(&card, &lu) < sunzi_native_time(&card, &lu) / 4);
    assert_string_equal(decision(rtx4060, square(SUNZI_ROUTINE_POTRF, 2048, 1)), "faster");
    assert_string_equal(decision(rtx4060, square(SUNZI_ROUTINE_POTRF, 8192, 1)), "faster");
    assert_string_equal(decision(rtx4060, square(SUNZI_ROUTINE_POTRF, 1024, 64)), "faster");
    assert_string_equal(decision(rtx4060, square(SUNZI_ROUTINE_GEQRF, 8192, 1)), "faster");
    assert_string_equal(decision(rtx4060, square(SUNZI_ROUTINE_GETRF, 16, 40)), "slower");
    assert_string_equal(decision(h100, square(SUNZI_ROUTINE_GETRS, 1024, 1)), "slower");
}

// The figures are cuSOLVER's on an H200, and the same with its FP64 flops at 2 TFLOP/s added.
static void the_spectral_model_fits_what_was_measured(void **state) {
    (void)state;
    load("", NULL);
    struct sunzi_card card = card_of(h100);
    card.bandwidth = 4.18e12;
    struct sunzi_shape eigen = square(SUNZI_ROUTINE_SYEVD, 8192, 1), svd = square(SUNZI_ROUTINE_GESVDJ, 2048, 1);
    eigen.vectors = eigen.n;
    svd.vectors = svd.n;
    assert_near(sunzi_native_time(&card, &eigen), 0.545, 0.1);
    card.fp64_rate = 1 / (1 / card.fp64_rate + 1 / 2e12);
    assert_near(sunzi_native_time(&card, &eigen), 1.830, 0.1);
    assert_near(sunzi_forwarded_time(&card, &eigen), 0.954, 0.1);
    assert_near(sunzi_forwarded_time(&card, &svd), 1.362, 0.1);
}

static void a_spectral_routine_needs_a_clear_gain_and_a_large_order(void **state) {
    (void)state;
    load("", NULL);
    const struct sunzi_card card = card_of(rtx4060);
    const struct sunzi_shape large = square(SUNZI_ROUTINE_SYEVD, 512, 1), small = square(SUNZI_ROUTINE_SYEVD, 511, 1);
    const double forwarded = sunzi_forwarded_time(&card, &large);
    enum sunzi_reason reason;
    assert_true(sunzi_decide(&card, &large, 14, 0.8 * forwarded, &reason));
    assert_false(sunzi_decide(&card, &large, 14, 0.9 * forwarded, &reason));
    assert_false(sunzi_decide(&card, &small, 14, 0, &reason));
}

static void the_margin_is_over_the_native_call_alone(void **state) {
    (void)state;
    load("", NULL);
    const struct sunzi_card card = card_of(rtx4060);
    const struct sunzi_shape large = square(SUNZI_ROUTINE_SYEVD, 16384, 1);
    const double forwarded = sunzi_forwarded_time(&card, &large);
    enum sunzi_reason reason;
    assert_true(sunzi_decide(&card, &large, 14, 0.99 * forwarded, &reason));
    assert_false(sunzi_decide(&card, &large, 14, 1.01 * forwarded, &reason));
}

static void a_triangle_costs_about_half(void **state) {
    (void)state;
    load("", NULL);
    struct sunzi_card card = card_of(h100);
    struct sunzi_shape full = gemm(8192, 8192, 8192), half = full;
    half.routine = SUNZI_ROUTINE_SYRK;
    assert_near(predict_call(&card, &half).emulated_time, predict_call(&card, &full).emulated_time / 2, 0.15);
}

// Over random shapes up to the largest: times are finite, and no call beats the INT8 roofline or the native one.
static void predictions_are_orderly(void **state) {
    (void)state;
    load("", NULL);
    const struct sunzi_card cards[] = {card_of(h100), card_of(rtx4060)};
    unsigned short seed[3] = {1, 2, 3};
    for (int trial = 0; trial < 4000; trial++) {
        const struct sunzi_card *card = &cards[trial % 2];
        int64_t size[4];
        for (int i = 0; i < 4; i++) size[i] = (int64_t)exp2(erand48(seed) * (trial % 7 ? 12 : 31));
        struct sunzi_shape shape = {
            size[0], size[1], size[2], size[3], SUNZI_ROUTINE_GEMM, .is_complex = trial % 3 == 0};
        struct sunzi_shape larger = shape;
        *(int64_t *[]){&larger.m, &larger.n, &larger.batch}[trial / 6 % 3] *= 2;
        assert_true(sunzi_native_time(card, &larger) >= sunzi_native_time(card, &shape));
        struct prediction prediction = predict_call(card, &shape);
        assert_true(isfinite(prediction.emulated_time) &&
                    prediction.native_time > sunzi_flops(&shape) / card->fp64_rate * 0.999);
        if (prediction.emulated_time == 0)
            assert_false(prediction.emulate);
        else
            assert_true(prediction.emulated_time > stage_work_of(&shape, prediction.moduli).multiply / card->int8_rate);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_unknown_card_gets_rates_like_its_kin),
        cmocka_unit_test(the_users_figures_win),
        cmocka_unit_test(a_slice_gets_its_share),
        cmocka_unit_test(the_environment_overrides_the_file),
        cmocka_unit_test(auto_follows_the_card_and_the_shape),
        cmocka_unit_test(only_a_call_that_cannot_gain_goes_without_a_forecast),
        cmocka_unit_test(settings_and_limits_override_the_model),
        cmocka_unit_test(each_routine_has_its_share_of_gemms_work),
        cmocka_unit_test(a_lapack_routine_must_beat_the_forwarded_call),
        cmocka_unit_test(the_spectral_model_fits_what_was_measured),
        cmocka_unit_test(a_spectral_routine_needs_a_clear_gain_and_a_large_order),
        cmocka_unit_test(the_margin_is_over_the_native_call_alone),
        cmocka_unit_test(a_triangle_costs_about_half),
        cmocka_unit_test(predictions_are_orderly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
