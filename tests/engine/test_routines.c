// Each routine beyond GEMM on the C model, against exact arithmetic. What a routine may not read is NaN throughout.
#include <math.h>
#include <string.h>

#include "ptx/base/view.h"
#include "tests/engine/exact.h"
#include "tests/engine/testing.h"

enum op { PLAIN, TRANSPOSED, ADJOINT, OPS };
enum { VARIANTS = 2 * 2 * 2 * OPS };

// Variants run through real and complex, both sides and both triangles. `variant / 8` is the op.
static struct recipe structured(int variant, enum sunzi_structure structure, int order, int others) {
    const int side = variant / 2 % 2;
    return (struct recipe){"normal",
                           side ? others : order,
                           side ? order : others,
                           order,
                           .is_complex = variant % 2,
                           .awkward = true,
                           .seed = 1000 * (variant + VARIANTS * structure) + order,
                           .structure = structure,
                           .stored = variant / 4 % 2 ? SUNZI_UPPER : SUNZI_LOWER,
                           .structured_side = side};
}

static struct sunzi_matrix *operand_of(struct problem *problem, int side) {
    return side ? &problem->product.b : &problem->product.a;
}

// An awkward layout is random, so this draws until the operand has the op, and the product is Hermitian or not.
static struct problem with_op(struct recipe r, enum op op, bool hermitian) {
    for (;; r.seed++) {
        struct problem problem = make_problem(r);
        const struct sunzi_matrix *x = operand_of(&problem, r.structured_side);
        const bool transposed = llabs(x->row_stride) > llabs(x->column_stride);
        if (transposed == (op != PLAIN) && x->conjugate == (op == ADJOINT) && problem.product.hermitian == hermitian)
            return problem;
        free(problem.memory);
    }
}

// By every method. These sums are of normal data, whose errors stay far under their length.
static void expect_accurate(struct problem problem) {
    static const enum sunzi_method methods[] = {SUNZI_BEST_METHOD, SUNZI_BY_RESIDUES, SUNZI_IN_FP64};
    for (size_t i = 0; i < sizeof methods / sizeof *methods; i++) {
        const bool in_fp64 = methods[i] == SUNZI_IN_FP64;
        struct sunzi_outcome outcome;
        const struct grade g = grade_model(&problem, tuning_by(methods[i]), &outcome);
        assert_int_equal(g.stray, 0);
        assert_int_equal(g.wrong_class, 0);
        if (methods[i] == SUNZI_BEST_METHOD)
            assert_true(outcome.fp64_terms < outcome.terms / 10);
        else
            assert_int_equal(outcome.fp64_terms, in_fp64 ? outcome.terms : 0);
        if (g.result.max > 8) fail_msg("an error of %g with %d moduli", g.result.max, outcome.moduli);
    }
    free(problem.memory);
}

// Three in turn, so that each meets both types, sides and triangles.
static struct sunzi_tuning tuning_of(int round) {
    return round % 3 == 2 ? fast_fp64_tuning() : tuning_by(round % 3 ? SUNZI_BY_RESIDUES : SUNZI_BEST_METHOD);
}

enum { TWO_BELTS = 135, THREE_BLOCKS = 270 };

// Each type, side and triangle has one op at the larger order.
static bool is_large(int variant) { return variant / 8 == variant % 8 % OPS; }

static void check_products(enum sunzi_structure structure, bool in_place) {
    for (int variant = 0; variant < VARIANTS; variant++) {
        struct recipe r = structured(variant, structure, is_large(variant) ? TWO_BELTS : 20, 2);
        r.in_place = in_place;
        expect_accurate(with_op(r, variant / 8, false));
    }
}

static void symmetric_and_hermitian_products(void **state) {
    (void)state;
    check_products(SUNZI_SYMMETRIC, false);
    check_products(SUNZI_HERMITIAN, false);
}

static void triangular_products(void **state) {
    (void)state;
    for (int in_place = 0; in_place < 2; in_place++) {
        check_products(SUNZI_TRIANGULAR, in_place);
        check_products(SUNZI_UNIT_TRIANGULAR, in_place);
    }
}

// Past an order of 2048 the triangle is halved, and one half must be done before the other overwrites its input.
static void a_large_triangular_product_in_place(void **state) {
    (void)state;
    for (int variant = 0; variant < 8; variant += 4) {
        struct recipe r = structured(variant, SUNZI_TRIANGULAR, 2050, 1);
        r.in_place = true;
        struct problem problem = make_problem(r);
        struct sunzi_tuning tuning = default_tuning();
        tuning.moduli = 4; // a wrong order of steps is plain at any precision
        struct sunzi_outcome outcome;
        const struct grade g = grade_model(&problem, tuning, &outcome);
        assert_true(!g.stray && !g.wrong_class && g.result.max < 0x1p53 / 100);
        free(problem.memory);
    }
}

// A triangle's zeros are no terms, so a NaN in the other operand reaches only the entries that have it as a term.
static void a_triangles_zeros_do_not_spread_nan(void **state) {
    (void)state;
    for (int variant = 0; variant < 8; variant++) {
        const struct recipe r = structured(variant, SUNZI_TRIANGULAR, TWO_BELTS, 2);
        struct problem problem = make_problem(r);
        const int side = r.structured_side;
        *entry(&problem.product, operand_of(&problem, !side), 0, side ? 0 : 70, side ? 70 : 0) = NAN;
        struct sunzi_outcome outcome;
        const struct grade g = grade_model(&problem, tuning_of(variant), &outcome);
        assert_true(!g.stray && !g.wrong_class && g.result.max < 8);
        free(problem.memory);
    }
}

static void rank_2k_updates(void **state) {
    (void)state;
    for (int variant = 0; variant < VARIANTS; variant++) {
        const int order = variant % 5 ? 9 : TWO_BELTS;
        const struct recipe r = {"normal",
                                 order,
                                 order,
                                 order == TWO_BELTS ? 4 : 70,
                                 .is_complex = variant % 4,
                                 .awkward = true,
                                 .triangle = variant / 4 % 2 ? SUNZI_UPPER : SUNZI_LOWER,
                                 .seed = 1000UL * variant,
                                 .operation = SUNZI_RANK_2K};
        expect_accurate(with_op(r, variant / 8, variant % 4 >= 2));
    }
}

// What becomes of the well-conditioned triangle that a solve starts with.
enum hardness { EASY, UNDOMINATED, KAHAN, GRADED_ROWS, GRADED_COLUMNS, GRADED_ALIKE, HARDNESSES };

static double hardened(enum hardness hardness, double x, int row, int column, int order) {
    switch (hardness) {
    case UNDOMINATED: return row == column ? x - 1.9 : x * order; // the condition grows exponentially with the order
    case KAHAN: return row == column ? x : -1 - x * order / 1e3;  // likewise, with terms of one sign
    case GRADED_ROWS: return ldexp(x * (row == column ? 1 : 30), -row);
    case GRADED_COLUMNS: return ldexp(x * (row == column ? 1 : 30), column % 7 * 40);
    case GRADED_ALIKE: return ldexp(x, -abs(row - column));
    default: return x;
    }
}

static struct problem solve_problem(int variant, enum sunzi_structure structure, int order, enum hardness hardness) {
    struct recipe r = structured(variant, structure, order, 2);
    r.operation = SUNZI_SOLVE;
    struct problem problem = with_op(r, variant / 8, false);
    const struct sunzi_matrix *triangle = operand_of(&problem, r.structured_side);
    for (int row = 0; row < order; row++)
        for (int column = 0; column < order; column++) {
            double *x = entry(&problem.product, triangle, 0, row, column);
            for (int part = 0; part <= r.is_complex; part++) x[part] = hardened(hardness, x[part], row, column, order);
        }
    return problem;
}

// The backward error is that of Oettli and Prager: the residual against |A||X| + |alpha||B|, entry by entry.
static void solves_are_as_backward_stable_as_substitution(void **state) {
    (void)state;
    int emulated = 0;
    for (int round = 0; round < 2 * VARIANTS; round++) {
        const enum sunzi_structure structure = round < VARIANTS ? SUNZI_TRIANGULAR : SUNZI_UNIT_TRIANGULAR;
        const int hardnesses = structure == SUNZI_TRIANGULAR ? HARDNESSES : GRADED_ROWS;
        const int hardness = (round + round / 6 + round / 8) % hardnesses;
        const int order = is_large(round % VARIANTS) ? THREE_BLOCKS : TWO_BELTS;
        struct problem problem = solve_problem(round % VARIANTS, structure, order, hardness);
        struct problem solved = copy_problem(&problem);
        struct problem substituted = copy_problem(&problem);
        const struct sunzi_tuning tuning = tuning_of(round + round / 6);
        emulated += run_model(&solved, &tuning).moduli > 0;
        substitute_plainly(&substituted);
        const struct grade ours = grade_residual(&problem, &solved);
        const struct grade plain = grade_residual(&problem, &substituted);
        if (ours.stray || ours.nonfinite || ours.result.max > fmax(2 * plain.result.max, 4))
            fail_msg("round %d: %g against %g, with %d entries not finite", round, ours.result.max, plain.result.max,
                     ours.nonfinite);
        free(problem.memory);
        free(solved.memory);
        free(substituted.memory);
    }
    assert_true(emulated > VARIANTS);
}

static void a_zero_on_the_diagonal_spoils_what_substitution_would(void **state) {
    (void)state;
    for (int variant = 0; variant < 8; variant++) {
        struct problem ours = solve_problem(variant, SUNZI_TRIANGULAR, THREE_BLOCKS, EASY);
        const struct sunzi_product *p = &ours.product;
        memset(entry(p, operand_of(&ours, variant / 2 % 2), 0, 140, 140), 0, sizeof(double) << p->is_complex);
        struct problem plain = copy_problem(&ours);
        const struct sunzi_tuning tuning = tuning_of(variant);
        run_model(&ours, &tuning);
        substitute_plainly(&plain);
        int finite = 0;
        for (int at = 0; at < p->m * p->n; at++) {
            const double got = *entry(p, &p->d, 0, at % (int)p->m, at / (int)p->m);
            const double want = *entry(p, &plain.product.d, 0, at % (int)p->m, at / (int)p->m);
            assert_int_equal(isfinite(got), isfinite(want));
            if (isfinite(want)) assert_true(fabs(got - want) < 1e-13);
            if (!isfinite(want) && !p->is_complex) assert_true(got == want || (isnan(got) && isnan(want)));
            finite += isfinite(got);
        }
        assert_in_range(finite, 2 * (THREE_BLOCKS - 141), 2 * 140);
        free(ours.memory);
        free(plain.memory);
    }
}

static void a_solve_with_alpha_zero_reads_nothing(void **state) {
    (void)state;
    for (int variant = 0; variant < 8; variant++) {
        struct problem problem = solve_problem(variant, SUNZI_TRIANGULAR, THREE_BLOCKS, EASY);
        const struct sunzi_product *p = &problem.product;
        const struct sunzi_tuning tuning = tuning_of(variant);
        for (size_t at = 0; at < problem.doubles; at++) problem.memory[at] = NAN;
        problem.product.alpha = (struct sunzi_scalar){0};
        run_model(&problem, &tuning);
        for (int at = 0; at < p->m * p->n; at++)
            for (int part = 0; part <= p->is_complex; part++)
                assert_true(entry(p, &p->d, 0, at % (int)p->m, at / (int)p->m)[part] == 0);
        free(problem.memory);
    }
}

static struct problem cholesky_problem(int variant, int order) {
    const struct recipe r = {"normal",
                             order,
                             order,
                             order,
                             .is_complex = variant % 2,
                             .awkward = true,
                             .triangle = variant / 2 % 2 ? SUNZI_UPPER : SUNZI_LOWER,
                             .seed = 1000UL * variant,
                             .operation = SUNZI_CHOLESKY};
    return with_op(r, variant / 4 % 2 ? TRANSPOSED : PLAIN, false);
}

static int32_t factor(struct problem *problem, struct sunzi_tuning tuning) {
    int32_t info;
    const double under_info = problem->memory[0];
    run_model(problem, &tuning);
    memcpy(&info, problem->memory, sizeof info);
    problem->memory[0] = under_info;
    return info;
}

// Scaling rows and columns alike keeps the matrix positive definite, and makes its condition about 2^400. The diagonal
// is dominant, so each of a pivot's terms adds a rounding of its full size, as in any FP64 factorisation.
static void cholesky_is_backward_stable_entry_by_entry(void **state) {
    (void)state;
    for (int variant = 0; variant < 8; variant++) {
        const int order = variant ? TWO_BELTS : THREE_BLOCKS;
        struct problem problem = cholesky_problem(variant, order);
        const struct sunzi_product *p = &problem.product;
        for (int row = 0; row < order && variant % 3 == 1; row++)
            for (int column = 0; column < order; column++)
                for (int part = 0; part <= p->is_complex; part++)
                    entry(p, &p->d, 0, row, column)[part] *= pow(0.35, row + column);
        struct problem factored = copy_problem(&problem);
        assert_int_equal(factor(&factored, tuning_of(variant + variant / 3)), 0);
        const struct grade g = grade_residual(&problem, &factored);
        if (g.stray || g.nonfinite || g.result.max > 2 * sqrt(order))
            fail_msg("variant %d: %g, with %d strays and %d not finite", variant, g.result.max, g.stray, g.nonfinite);
        free(problem.memory);
        free(factored.memory);
    }
}

// A covariance's later updates have terms far under its entries. Scaled, those entries span a wide range in each
// square.
static void cholesky_of_a_covariance_keeps_its_bound_with_few_moduli(void **state) {
    (void)state;
    enum { ORDER = 260, MODULI_ON_CUSHIONS = 24 };
    for (int variant = 0; variant < 4; variant++) {
        const bool is_scaled = variant >= 2;
        struct problem problem = cholesky_problem(2 * variant, ORDER);
        fill_with_covariance(&problem, is_scaled ? 60 : 0);
        struct problem factored = copy_problem(&problem);
        const struct sunzi_tuning tuning = tuning_by(variant % 2 ? SUNZI_BY_DIGITS : SUNZI_BY_RESIDUES);
        const struct sunzi_outcome outcome = run_model(&factored, &tuning);
        factored.memory[0] = problem.memory[0];
        const struct grade g = grade_residual(&problem, &factored);
        if (g.stray || g.nonfinite || g.result.max > sqrt(ORDER) || (!is_scaled && outcome.moduli > MODULI_ON_CUSHIONS))
            fail_msg("variant %d: %g with %d moduli, %d strays and %d not finite", variant, g.result.max,
                     outcome.moduli, g.stray, g.nonfinite);
        free(problem.memory);
        free(factored.memory);
    }
}

// Programs that do not read `info` look for NaN, some only in the last entry.
static void expect_nan_from(const struct sunzi_product *p, int bad_row, bool finite_before) {
    const struct sunzi_matrix lower = p->triangle == SUNZI_LOWER ? p->d : transposed_view(p->d);
    for (int column = finite_before ? 0 : bad_row; column < p->m; column++)
        for (int row = column; row < p->m; row++)
            assert_int_equal(isnan(*entry(p, &lower, 0, row, column)) != 0, column >= bad_row);
}

// Each spoils one minor, and the last minor too, which must not be the one reported.
static void cholesky_names_the_first_minor_that_is_not_positive(void **state) {
    (void)state;
    static const int minors[] = {2, 128, 129, 200, 257, THREE_BLOCKS};
    for (int round = 0; round < 18; round++) {
        const int row = minors[round / 3] - 1;
        struct problem problem = cholesky_problem(round, THREE_BLOCKS);
        const struct sunzi_product *p = &problem.product;
        const struct sunzi_matrix lower = p->triangle == SUNZI_LOWER ? p->d : transposed_view(p->d);
        *entry(p, &lower, 0, THREE_BLOCKS - 1, THREE_BLOCKS - 1) = 0;
        if (round % 3 == 0) *entry(p, &lower, 0, row, row) = -1;
        if (round % 3 == 1) *entry(p, &lower, 0, row, 0) = 10; // the diagonal stays positive
        if (round % 3 == 2) *entry(p, &lower, 0, row, 0) = NAN;
        struct problem factored = copy_problem(&problem);
        assert_int_equal(factor(&factored, tuning_of(round + round / 3)), row + 1);
        assert_int_equal(stray_doubles(&problem, &factored), 0);
        expect_nan_from(&factored.product, row, round % 3 != 2);
        free(problem.memory);
        free(factored.memory);
    }
}

// As in cuSOLVER. LAPACK takes it in either triangle.
static void an_infinite_pivot_fails_in_the_lower_triangle(void **state) {
    (void)state;
    enum { ORDER = 20, ROW = 7 };
    for (int variant = 0; variant < 4; variant++) {
        struct problem problem = cholesky_problem(variant, ORDER);
        *entry(&problem.product, &problem.product.d, 0, ROW, ROW) = INFINITY;
        assert_int_equal(factor(&problem, default_tuning()), problem.product.triangle == SUNZI_LOWER ? ROW + 1 : 0);
        free(problem.memory);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(symmetric_and_hermitian_products),
        cmocka_unit_test(triangular_products),
        cmocka_unit_test(a_large_triangular_product_in_place),
        cmocka_unit_test(a_triangles_zeros_do_not_spread_nan),
        cmocka_unit_test(rank_2k_updates),
        cmocka_unit_test(solves_are_as_backward_stable_as_substitution),
        cmocka_unit_test(a_zero_on_the_diagonal_spoils_what_substitution_would),
        cmocka_unit_test(a_solve_with_alpha_zero_reads_nothing),
        cmocka_unit_test(cholesky_is_backward_stable_entry_by_entry),
        cmocka_unit_test(cholesky_of_a_covariance_keeps_its_bound_with_few_moduli),
        cmocka_unit_test(cholesky_names_the_first_minor_that_is_not_positive),
        cmocka_unit_test(an_infinite_pivot_fails_in_the_lower_triangle),
    };
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
