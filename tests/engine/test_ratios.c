// LAPACK's test ratios for the routines on the C model, with each of the two using the other's factors.
#include "emu/routines/views.h"
#include "ptx/lapack/lu.h"
#include "tests/engine/dense.h"
#include "tests/engine/reference.h"
#include "tests/engine/testing.h"

enum { SIDES = 3 };

// One of LAPACK's test ratios, with the threshold of its own test suite.
static void expect_ratio(const struct system *x, const char *name, double residual, double norm) {
    enum { THRESHOLD = 30 };
    const double ratio = residual == 0 ? 0 : residual / norm / (x->shape.m * 0x1p-53);
    if (!(ratio < THRESHOLD)) fail_msg("%s: the ratio of the %s is %g", shape_text(&x->shape), name, ratio);
}

// Each column against its own norm, which asks more of a graded matrix than LAPACK's tests do.
static void expect_factors(const struct system *x, struct sunzi_view a, struct sunzi_view product) {
    for (int i = 0; i < a.columns; i++) {
        const struct sunzi_view column = some_columns(a, interval(i, i + 1));
        expect_ratio(x, "factors", distance(column, some_columns(product, interval(i, i + 1))), one_norm(column));
    }
}

// Runs an operation on the factors of another: ours on LAPACK's, or LAPACK's on ours if there is no tuning.
static struct system use_factors(const struct system *factored, enum sunzi_operation operation,
                                 const struct sunzi_tuning *tuning, struct sunzi_view *b) {
    struct shape shape = factored->shape;
    shape.k = SIDES;
    const struct system x = make_system(shape_for(operation, shape));
    const struct sunzi_system *from = &factored->request.system;
    const struct sunzi_system *to = &x.request.system;
    memcpy(entry_at(&to->a, 0, 0, 0), entry_at(&from->a, 0, 0, 0),
           to->a.at.batch_stride * sizeof(double) << shape.is_complex);
    for (int i = 0; i < to->tau.rows; i++) write_view(&to->tau, 0, i, 0, read_view(&from->tau, 0, i, 0));
    if (to->pivots.rows) memcpy(to->pivots.rows, from->pivots.rows, to->pivots.count * sizeof(int32_t));
    if (b) *b = dense_copy(to->b);
    if (tuning)
        model_system(&x, tuning);
    else
        run_lapack(&x);
    return x;
}

static void expect_solution_and_inverse(const struct system *factored, struct sunzi_view a,
                                        const struct sunzi_tuning *tuning) {
    const bool is_lu = factored->shape.operation == SUNZI_LU;
    struct sunzi_view b;
    const struct system solved = use_factors(factored, is_lu ? SUNZI_LU_SOLVE : SUNZI_CHOLESKY_SOLVE, tuning, &b);
    const struct sunzi_view x = result_of(&solved);
    expect_ratio(&solved, "solution", distance(dense_product(a, x), b), one_norm(a) * one_norm(x));
    const struct system inverted = use_factors(factored, is_lu ? SUNZI_LU_INVERT : SUNZI_CHOLESKY_INVERT, tuning, NULL);
    struct sunzi_view y = result_of(&inverted);
    if (!is_lu) y.at.structure = SUNZI_HERMITIAN;
    const struct sunzi_view product = tuning ? dense_product(a, y) : dense_product(y, a);
    expect_ratio(&inverted, "inverse", distance(product, dense_identity(a.rows)), one_norm(a) * one_norm(y));
    free(solved.memory);
    free(inverted.memory);
}

static void expect_orthogonal_factor(const struct system *factored, struct sunzi_view a,
                                     const struct sunzi_tuning *tuning) {
    const struct system formed = use_factors(factored, SUNZI_FORM_Q, tuning, NULL);
    const struct sunzi_view q = result_of(&formed);
    expect_ratio(&formed, "orthogonality", distance(dense_product(adjoint(q), q), dense_identity(q.columns)), 1);
    expect_factors(&formed, a, dense_product(q, upper(result_of(factored))));
    struct sunzi_view b;
    const struct system applied = use_factors(factored, SUNZI_APPLY_Q, tuning, &b);
    expect_ratio(&applied, "product", distance(dense_product(q, b), result_of(&applied)), one_norm(b));
    free(formed.memory);
    free(applied.memory);
}

static void expect_own_residual(const struct system *x, struct sunzi_view a) {
    const struct sunzi_view factors = result_of(x);
    if (x->shape.operation == SUNZI_CHOLESKY) {
        const struct sunzi_view l = x->shape.upper ? adjoint(upper(factors)) : lower(factors);
        expect_factors(x, a, dense_product(l, adjoint(l)));
        return;
    }
    const struct swap swaps = {dense_copy(a), .pivots = x->request.system.pivots};
    for (int step = 0; step < a.rows; step++)
        for (int column = 0; column < a.columns; column++) {
            const struct value own = read_view(&swaps.rows, 0, step, column);
            write_view(&swaps.rows, 0, step, column, read_view(&swaps.rows, 0, partner_of(&swaps, 0, step), column));
            write_view(&swaps.rows, 0, partner_of(&swaps, 0, step), column, own);
        }
    expect_factors(x, swaps.rows, dense_product(unit_lower(factors), upper(factors)));
}

// Of a square matrix, with each side using the other's factors.
static void expect_ratios(struct shape shape, enum sunzi_method method) {
    const bool is_singular = shape.content == LOW_RANK || shape.content == ZEROS;
    const struct sunzi_tuning tuning = small_card(method);
    if (shape.operation == SUNZI_CHOLESKY && is_singular) return;
    const struct system ours = make_system(shape);
    const struct sunzi_view a = dense_copy(result_of(&ours));
    const struct system theirs = run_both(&ours, method);
    if (shape.operation == SUNZI_QR) {
        expect_orthogonal_factor(&ours, a, NULL);
        expect_orthogonal_factor(&theirs, a, &tuning);
    } else {
        expect_own_residual(&ours, a);
    }
    if (shape.operation != SUNZI_QR && !is_singular) {
        expect_solution_and_inverse(&ours, a, NULL);
        expect_solution_and_inverse(&theirs, a, &tuning);
    }
    free(ours.memory);
    free(theirs.memory);
    forget_matrices();
}

static void expect_all_ratios(struct shape shape, enum sunzi_method method) {
    static const enum sunzi_operation operations[] = {SUNZI_CHOLESKY, SUNZI_LU, SUNZI_QR};
    for (int i = 0; i < COUNT(operations); i++) expect_ratios(shape_for(operations[i], shape), method);
}

// The orders are just past a panel, so that there are products.
static struct shape past_a_panel(bool is_complex, enum content content) {
    return (struct shape){
        .m = is_complex ? 36 : 68, .is_complex = is_complex, .content = content, .upper = content % 2};
}

static void hard_matrices_meet_lapacks_ratios(void **state) {
    static const enum content contents[] = {NORMAL, SMOOTH, GRADED_ROWS, GRADED_COLUMNS, LOW_RANK, ZEROS};
    (void)state;
    for (int i = 0; i < COUNT(contents); i++) {
        expect_all_ratios(past_a_panel(false, contents[i]), SUNZI_BY_DIGITS + i % 2);
        expect_all_ratios(past_a_panel(true, contents[i]), SUNZI_BY_RESIDUES);
        expect_all_ratios(past_a_panel(true, contents[i]), SUNZI_IN_FP64 - i % 2);
    }
    expect_ratios((struct shape){SUNZI_CHOLESKY, 136, .content = SMOOTH}, SUNZI_BY_RESIDUES);
}

static void extreme_scales_meet_lapacks_ratios(void **state) {
    (void)state;
    for (int i = 0; i < 4; i++) {
        struct shape shape = past_a_panel(i % 2, NORMAL);
        shape.scale = i / 2 ? 1e300 : 1e-300;
        expect_all_ratios(shape, i % 2 ? SUNZI_BY_RESIDUES : SUNZI_BY_DIGITS);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hard_matrices_meet_lapacks_ratios),
        cmocka_unit_test(extreme_scales_meet_lapacks_ratios),
    };
    need_lapack();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
