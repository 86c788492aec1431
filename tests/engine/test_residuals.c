// SUNZI_VERIFY on the LAPACK routines, in the C model.
#include "emu/model/actions.h"
#include "tests/engine/problem.h"
#include "tests/engine/systems.h"
#include "tests/engine/testing.h"

enum { SIDES = 3, LARGE_ERROR = 1000 };

static const double USUAL_ERROR = 1.5;

// The linker sends the model's probes here. The first one to find the entry written multiplies it by `factor`.
static struct {
    double *entry;
    uint64_t bits_before;
    double factor;
} fault;

void __real_sunzi_model_probe_product(const struct probe_product *action);

void __wrap_sunzi_model_probe_product(const struct probe_product *action) {
    if (fault.entry && double_bits(*fault.entry) != fault.bits_before) {
        *fault.entry *= fault.factor;
        fault.entry = NULL;
    }
    __real_sunzi_model_probe_product(action);
}

static struct sunzi_tuning verifying(enum sunzi_method method) {
    struct sunzi_tuning tuning = tuning_by(method);
    tuning.verify = true;
    return tuning;
}

static double error_of(struct shape shape, struct sunzi_tuning tuning) {
    const struct system x = make_system(shape);
    const double error = model_system(&x, &tuning).error;
    free(x.memory);
    return error;
}

static void expect_no_alarm(struct shape shape) {
    for (int is_complex = 0; is_complex < 2; is_complex++) {
        shape.is_complex = is_complex;
        const double error = error_of(shape, verifying(SUNZI_IN_FP64));
        if (!(error >= 0 && error <= USUAL_ERROR)) fail_msg("%s reads %g", shape_text(&shape), error);
    }
}

static void a_good_result_reads_about_1_or_less(void **state) {
    static const int orders[] = {1, 2, 5, 35};
    (void)state;
    FOR_EACH_OPERATION(operation) {
        for (int i = 0; i < 2 * COUNT(orders); i++)
            expect_no_alarm(shape_for(operation, (struct shape){.m = orders[i / 2],
                                                                .k = SIDES,
                                                                .batch = 2,
                                                                .upper = i % 2,
                                                                .unit = i % 2 && operation == SUNZI_TRIANGLE_INVERT,
                                                                .indirect = i % 2,
                                                                .pivoting = i % (NO_PIVOTS + 1)}));
    }
    for (int i = 0; i < 4; i++) {
        expect_no_alarm((struct shape){i % 2 ? SUNZI_LU : SUNZI_QR, i / 2 ? 2000 : 7, .n = i / 2 ? 7 : 2000});
        expect_no_alarm((struct shape){SUNZI_LU_SOLVE, 140, .k = SIDES, .transposes = i % 2, .conjugates = i / 2});
        expect_no_alarm((struct shape){SUNZI_APPLY_Q, 200, 20, SIDES, .transposes = i % 2, .conjugates = i / 2,
                                       .on_the_right = true});
    }
    expect_no_alarm((struct shape){SUNZI_FORM_Q, 500, 20, .k = 12});
}

static void hard_input_and_failure_raise_no_alarm(void **state) {
    static const double scales[] = {1e-300, 1e300, 1e-315, 3e307};
    enum { ORDER = 12 };
    (void)state;
    FOR_EACH_OPERATION(operation) {
        for (enum content content = SMOOTH; content < CONTENTS; content++)
            expect_no_alarm(shape_for(operation, (struct shape){.m = ORDER, .k = SIDES, .content = content}));
        for (int i = 0; i < COUNT(scales); i++)
            expect_no_alarm(shape_for(operation, (struct shape){.m = ORDER, .k = SIDES, .scale = scales[i]}));
    }
}

// In the last member of a batch whose middle one fails, or is singular.
static double error_with_fault(enum sunzi_operation operation, bool is_complex, double factor) {
    enum { ORDER = 20, BATCH = 3, PLACE = 2 };
    const struct sunzi_tuning tuning = verifying(SUNZI_IN_FP64);
    const struct system x = make_system(shape_for(operation, (struct shape){.m = ORDER,
                                                                            .k = SIDES,
                                                                            .batch = BATCH,
                                                                            .content = ZERO_COLUMN,
                                                                            .is_complex = is_complex,
                                                                            .only_odd_members = true}));
    const struct sunzi_view result = result_of(&x);
    fault.entry = entry_at(&result, BATCH - 1, ORDER - 1, PLACE) + is_complex;
    fault.bits_before = double_bits(*fault.entry);
    fault.factor = factor;
    const double error = model_system(&x, &tuning).error;
    assert_null(fault.entry);
    free(x.memory);
    return error;
}

static void one_wrong_entry_reads_large(void **state) {
    (void)state;
    FOR_EACH_OPERATION(operation) {
        for (int is_complex = 0; is_complex < 2; is_complex++) {
            assert_true(error_with_fault(operation, is_complex, 1 + 1e-7) > LARGE_ERROR);
            if (operation == SUNZI_CHOLESKY || operation == SUNZI_LU || operation >= SUNZI_QR)
                assert_true(isinf(error_with_fault(operation, is_complex, NAN)));
        }
    }
}

static void a_low_precision_reads_large(void **state) {
    struct sunzi_tuning tuning = verifying(SUNZI_BY_RESIDUES);
    (void)state;
    tuning.precision = 24;
    assert_true(error_of((struct shape){SUNZI_LU, .m = 80}, tuning) > LARGE_ERROR);
    assert_true(error_of((struct shape){SUNZI_APPLY_Q, 80, .k = SIDES}, tuning) > LARGE_ERROR);
}

static void checking_changes_no_bit_and_no_forecast(void **state) {
    const struct sunzi_tuning plain = tuning_by(SUNZI_BY_RESIDUES);
    const struct sunzi_tuning checking = verifying(SUNZI_BY_RESIDUES);
    (void)state;
    FOR_EACH_OPERATION(operation) {
        const struct system x =
            make_system(shape_for(operation, (struct shape){.m = 36, .k = SIDES, .is_complex = true}));
        const struct system y = copy_system(&x, NULL);
        assert_true(model_system(&x, &plain).error < 0);
        const double error = model_system(&y, &checking).error;
        assert_true(error > 0 && error <= USUAL_ERROR);
        assert_memory_equal(x.memory, y.memory, x.doubles * sizeof(double));
        assert_true(sunzi_predict(&x.request, &plain).seconds == sunzi_predict(&x.request, &checking).seconds);
        free(x.memory);
        free(y.memory);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_good_result_reads_about_1_or_less),
        cmocka_unit_test(hard_input_and_failure_raise_no_alarm),
        cmocka_unit_test(one_wrong_entry_reads_large),
        cmocka_unit_test(a_low_precision_reads_large),
        cmocka_unit_test(checking_changes_no_bit_and_no_forecast),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
