// The LAPACK routines on the C model, against reference LAPACK. An argument picks tests by a pattern.
#include "emu/routines/views.h"
#include "ptx/lapack/moves.h"
#include "tests/engine/dense.h"
#include "tests/engine/problem.h"
#include "tests/engine/reference.h"
#include "tests/engine/testing.h"

enum { SIDES = 3 };

static struct sunzi_view member_view(struct sunzi_view x, int member) {
    x.at.data = entry_at(&x, member, 0, 0);
    x.at.indirect = false;
    x.at.offset = 0;
    return x;
}

static void expect_close(const struct system *x, struct sunzi_view ours, struct sunzi_view theirs, int member) {
    const double TOLERANCE = 1e-11; // these matrices are well conditioned
    if (is_empty(ours)) return;
    ours = dense_copy(member_view(ours, member));
    theirs = dense_copy(member_view(theirs, member));
    const double gap = distance(ours, theirs);
    if (!(gap <= TOLERANCE * one_norm(theirs)))
        fail_msg("%s: off by %g", shape_text(&x->shape), gap / one_norm(theirs));
    forget_matrices();
}

// Expects LAPACK's info, pivots and numbers, and that what it must not write keeps its bits. Frees the system.
static void expect_lapacks_result(struct system ours, enum sunzi_method method) {
    const struct system theirs = run_both(&ours, method);
    const struct sunzi_system *x = &ours.request.system;
    const struct sunzi_system *y = &theirs.request.system;
    if (memcmp(ours.memory, theirs.memory, ours.first_pointer * sizeof(double)) != 0)
        fail_msg("%s: other info or pivots", shape_text(&ours.shape));
    for (int member = 0; member < ours.shape.batch; member++) {
        if (x->info[member] && ours.shape.operation != SUNZI_LU) { // then the result means nothing
            for (int i = 0; i < y->a.rows; i++) write_view(&y->a, member, i, i, value_of(0, 0)); // and this is no gap
            continue;
        }
        expect_close(&ours, x->a, y->a, member);
        expect_close(&ours, x->b, y->b, member);
        expect_close(&ours, x->tau, y->tau, member);
    }
    for (size_t at = ours.first_entry; at < ours.doubles; at++)
        if (isnan(theirs.memory[at]) && double_bits(ours.memory[at]) != double_bits(theirs.memory[at]))
            fail_msg("%s: wrote in a gap", shape_text(&ours.shape));
    free(ours.memory);
    free(theirs.memory);
}

static void agree(struct shape shape) { expect_lapacks_result(make_system(shape), SUNZI_IN_FP64); }

static void agree_in_both_types(struct shape shape) {
    agree(shape);
    shape.is_complex = true;
    agree(shape);
}

static void every_routine_gives_lapacks_result(void **state) {
    static const int orders[] = {1, 2, 33, 65};
    (void)state;
    FOR_EACH_OPERATION(operation) {
        for (int i = 0; i < 2 * COUNT(orders); i++)
            agree_in_both_types(shape_for(operation, (struct shape){.m = orders[i / 2], .k = SIDES, .upper = i % 2}));
        agree(shape_for(operation, (struct shape){.m = 131, .k = SIDES, .is_complex = true, .upper = true}));
    }
}

static void every_op_diagonal_and_kind_of_pivot(void **state) {
    enum { ORDER = 131, FLAGS = 8 };
    (void)state;
    for (int flags = 0; flags < FLAGS; flags++) {
        struct shape s = {SUNZI_APPLY_Q,
                          ORDER,
                          .k = SIDES,
                          .transposes = flags & 1,
                          .conjugates = flags & 2,
                          .on_the_right = flags & 4};
        agree_in_both_types(s);
        s.operation = SUNZI_LU_SOLVE;
        s.pivoting = flags % (NO_PIVOTS + 1);
        agree_in_both_types(s);
    }
    for (int i = 0; i < 2; i++) {
        agree_in_both_types((struct shape){SUNZI_TRIANGLE_INVERT, 40, .upper = i, .unit = true});
        agree_in_both_types((struct shape){SUNZI_LU, 70, .batch = 2, .pivoting = WIDE_PIVOTS + i});
        agree_in_both_types((struct shape){SUNZI_LU_INVERT, 20, .batch = 2, .pivoting = WIDE_PIVOTS + i});
    }
}

static void tall_and_wide_matrices(void **state) {
    static const int sizes[][2] = {{2500, 18}, {700, 35}, {70, 1}, {1, 70}, {5, 20}, {63, 65}, {66, 270}};
    (void)state;
    for (int i = 0; i < COUNT(sizes); i++) {
        agree_in_both_types((struct shape){SUNZI_LU, sizes[i][0], .n = sizes[i][1]});
        agree_in_both_types((struct shape){SUNZI_QR, sizes[i][0], .n = sizes[i][1]});
    }
    agree_in_both_types((struct shape){SUNZI_FORM_Q, 300, 40, .k = 30});
    agree_in_both_types((struct shape){SUNZI_FORM_Q, 50, 20, .k = 0});
    agree_in_both_types((struct shape){SUNZI_APPLY_Q, 300, 10, .k = SIDES});
}

static void orders_past_the_outer_blocks(void **state) {
    enum { ORDER = 515 };
    (void)state;
    agree((struct shape){SUNZI_LU, .m = ORDER});
    agree((struct shape){SUNZI_CHOLESKY_INVERT, .m = ORDER});
}

static void only_some_members_fail(void **state) {
    static const enum sunzi_operation operations[] = {SUNZI_CHOLESKY, SUNZI_CHOLESKY_INVERT, SUNZI_TRIANGLE_INVERT,
                                                      SUNZI_LU,       SUNZI_LU_INVERT,       SUNZI_QR};
    enum { ORDER = 36, BATCH = 3 };
    (void)state;
    for (int i = 0; i < 2 * COUNT(operations); i++)
        agree_in_both_types((struct shape){operations[i / 2], ORDER, .batch = BATCH, .content = ZERO_COLUMN,
                                           .only_odd_members = true, .indirect = i % 2});
    agree((struct shape){SUNZI_CHOLESKY, 140, .batch = 2, .content = ZERO_COLUMN, .only_odd_members = true});
}

// Elimination is exact on all of these, so that rounding settles no tie.
static void ties_and_singular_matrices_have_lapacks_pivots(void **state) {
    enum { ORDER = 128, RANK = 96 };
    (void)state;
    agree_in_both_types((struct shape){SUNZI_LU, 700, 3, .content = TIES});
    agree_in_both_types((struct shape){SUNZI_LU, 3, .batch = 100, .content = TIES});
    agree_in_both_types((struct shape){SUNZI_LU, 70, .content = ZEROS});
    agree_in_both_types((struct shape){SUNZI_LU, 140, .content = ZERO_COLUMN});
    for (enum sunzi_method method = SUNZI_BY_RESIDUES; method <= SUNZI_IN_FP64; method++) {
        const struct system x = make_system((struct shape){SUNZI_LU, .m = ORDER});
        for (int at = 0; at < ORDER * ORDER; at++) // a Hadamard matrix upside down, with some columns twice
            *entry_at(&x.request.system.a, 0, at % ORDER, at / ORDER) = set_bits(~at & at / ORDER % RANK) % 2 ? -1 : 1;
        expect_lapacks_result(x, method);
    }
}

// The pivot is NaN as soon as its column has one, whereas LAPACK's search passes over it.
static void expect_nan_to_spread(struct shape shape, enum sunzi_method method) {
    const struct system ours = make_system(shape);
    const struct system theirs = run_both(&ours, method);
    const struct sunzi_view x = result_of(&ours);
    const struct sunzi_view y = result_of(&theirs);
    const int middle = shape.m / 2;
    int count = 0;
    for (int column = 0; column < x.columns; column++)
        for (int row = 0; row < x.rows; row++) {
            const bool must =
                shape.operation == SUNZI_LU ? row > middle && column >= middle : isnan(*entry_at(&y, 0, row, column));
            if (must && !isnan(*entry_at(&x, 0, row, column)))
                fail_msg("%s: (%d, %d)", shape_text(&shape), row, column);
            count += must && is_kept(&x, row, column);
        }
    assert_true(count > 0);
    assert_int_equal(*ours.request.system.info, *theirs.request.system.info);
    free(ours.memory);
    free(theirs.memory);
}

static void nan_spreads(void **state) {
    (void)state;
    for (enum sunzi_operation operation = SUNZI_CHOLESKY; operation <= SUNZI_QR; operation++)
        for (int i = 0; i < 2; i++)
            expect_nan_to_spread(
                shape_for(operation, (struct shape){.m = 70, .k = SIDES, .content = ONE_NAN, .is_complex = i}),
                i ? SUNZI_BY_DIGITS : SUNZI_BY_RESIDUES);
}

// Its reflector is as good as any other, and must lose nothing of the other columns.
static void qr_of_a_subnormal_column(void **state) {
    (void)state;
    for (int i = 0; i < 2; i++) {
        const struct system x = make_system((struct shape){SUNZI_QR, 12, .is_complex = i, .scale = 1e-300});
        const struct sunzi_view a = result_of(&x);
        for (int row = 0; row < a.rows; row++)
            write_view(&a, 0, row, 0, times_real(2, read_view(&a, 0, row, 0), 1e-22));
        expect_lapacks_result(x, SUNZI_IN_FP64);
    }
}

// The last column repeats the first. Their norm is finite, and the sum of their magnitudes is not.
static void qr_of_columns_with_norms_near_overflow(void **state) {
    enum { COLUMNS = 6 };
    const struct sunzi_tuning tuning = small_card(SUNZI_IN_FP64);
    const struct system x = make_system((struct shape){SUNZI_QR, 2000, COLUMNS, .content = LOW_RANK, .scale = 1e306});
    (void)state;
    model_system(&x, &tuning);
    const struct sunzi_view r = result_of(&x);
    assert_true(fabs(*entry_at(&r, 0, 0, COLUMNS - 1) / *entry_at(&r, 0, 0, 0) - 1) < 1e-14);
    free(x.memory);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_routine_gives_lapacks_result),
        cmocka_unit_test(every_op_diagonal_and_kind_of_pivot),
        cmocka_unit_test(tall_and_wide_matrices),
        cmocka_unit_test(orders_past_the_outer_blocks),
        cmocka_unit_test(only_some_members_fail),
        cmocka_unit_test(ties_and_singular_matrices_have_lapacks_pivots),
        cmocka_unit_test(nan_spreads),
        cmocka_unit_test(qr_of_a_subnormal_column),
        cmocka_unit_test(qr_of_columns_with_norms_near_overflow),
    };
    need_lapack();
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
