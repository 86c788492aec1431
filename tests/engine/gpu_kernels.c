// The kernels against the C model, bit for bit. An argument picks tests by a pattern, as for compute-sanitizer.
#include <string.h>

#include "ptx/base/view.h"
#include "ptx/math/tables.h"
#include "tests/engine/kernel_checks.h"

static void shapes_with_a_fixed_count(void **state) {
    (void)state;
    check_shapes(with_moduli(14), 100);
}

static void shapes_certified(void **state) {
    (void)state;
    check_shapes(default_tuning(), 200);
}

static void shapes_in_fp64(void **state) {
    (void)state;
    check_shapes(with_break_even(1), 300);
}

// Plain layouts with even sizes are copied two doubles at a time, unless an edge cuts a pair.
static void aligned_pairs_in_fp64(void **state) {
    (void)state;
    need_gpu();
    for (int i = 0; i < 16; i++) {
        struct problem problem = make_problem((struct recipe){"normal", 134, 134, 134, .is_complex = i % 2, .seed = i});
        struct sunzi_product *p = &problem.product;
        if (i & 2) p->a = transposed_view(p->a);
        if (i & 4) p->b = transposed_view(p->b);
        if (i & 8) p->m = p->n = p->k = 131;
        check_problem(problem, by(SUNZI_IN_FP64));
    }
}

static void shapes_by_the_best_method(void **state) {
    (void)state;
    check_shapes(by(SUNZI_BEST_METHOD), 600);
}

static void shapes_with_no_scan(void **state) {
    (void)state;
    check_shapes(by(SUNZI_IN_FP64), 700);
}

static void shapes_in_double_double(void **state) {
    (void)state;
    struct sunzi_tuning tuning = default_tuning();
    tuning.precision = 80;
    tuning.max_moduli = 4;
    check_shapes(tuning, 400);
    tuning.max_moduli = 0;
    for (int i = 0; i < 6; i++)
        check((struct recipe){i < 3 ? "nonfinite" : "rotated", 290, 290, 70, 1, i % 2, true, i % 3, i % 3, .seed = i},
              tuning);
}

static void triangles_and_twins(void **state) {
    (void)state;
    need_gpu();
    for (int i = 0; i < 18; i++) {
        const struct recipe r = {
            i % 4 ? "normal" : "heavy_tails", 290, 290, 70, 1 + i / 16, i % 2, true, true, i % 3, .seed = i};
        check(r, i % 7 == 3 ? by(SUNZI_BY_DIGITS) : with_break_even(i % 5 ? 400 : 1));
    }
}

static void every_count(void **state) {
    (void)state;
    need_gpu();
    for (int i = 2 * FEWEST_MODULI; i <= 2 * MOST_MODULI + 1; i++)
        check((struct recipe){"heavy_tails", 70, 50, 90, .is_complex = i % 2, .awkward = true, .seed = i},
              with_moduli(i / 2));
}

static void every_family(void **state) {
    (void)state;
    need_gpu();
    for (const struct family *family = FAMILIES; family->name; family++)
        for (int i = 0; i < 2; i++) {
            const uint64_t seed = 2 * (family - FAMILIES) + i;
            check((struct recipe){family->name, i ? 30 : 270, 140, 200, .is_complex = i, .awkward = true, .seed = seed},
                  with_break_even(seed % 3 ? 400 : 18));
        }
}

// Enough slabs and tiles for masks with gaps, on a card with slow FP64 and on one with fast.
static void refined_families(bool is_complex, int break_even) {
    static const char *const names[] = {"decaying",   "periodic",       "block_sparse", "near_identity",
                                        "stencil",    "scattered_nans", "wild_tails",   "rotated",
                                        "triangular", "graded",         "lattice"};
    need_gpu();
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        struct sunzi_tuning tuning = with_break_even(break_even);
        tuning.norm_bound = i == 5 && is_complex;
        tuning.max_moduli = MOST_MODULI;
        const bool side = i % 2;
        check((struct recipe){names[i], side ? 12 : 390, side ? 390 : 12, 700, .is_complex = is_complex,
                              .awkward = true, .seed = i},
              tuning);
    }
}

static void refined_real(void **state) {
    (void)state;
    refined_families(false, 400);
}

static void refined_complex(void **state) {
    (void)state;
    refined_families(true, 400);
}

static void refined_real_with_fast_fp64(void **state) {
    (void)state;
    refined_families(false, 30);
}

static void refined_complex_with_fast_fp64(void **state) {
    (void)state;
    refined_families(true, 30);
}

// A product this long takes soundings.
static void soundings(void **state) {
    (void)state;
    need_gpu();
    static const char *const names[] = {"wild_tails", "graded", "near_identity", "sparse"};
    for (int i = 0; i < 4; i++)
        check((struct recipe){names[i], 3, 4, 1 << 18, .is_complex = i == 2, .seed = i}, with_break_even(100));
}

// An operand of order `order` on one side, against `other` lines.
static struct recipe structured(const char *family, int order, int other, int variant, enum sunzi_structure structure) {
    const int side = variant / 2 % 2;
    return (struct recipe){family,
                           side ? other : order,
                           side ? order : other,
                           order,
                           .is_complex = variant % 2,
                           .awkward = true,
                           .seed = variant + 100 * structure,
                           .structure = structure,
                           .stored = variant / 4 % 2 ? SUNZI_UPPER : SUNZI_LOWER,
                           .structured_side = side};
}

static void structured_operands(void **state) {
    (void)state;
    need_gpu();
    for (int structure = SUNZI_SYMMETRIC; structure <= SUNZI_UNIT_TRIANGULAR; structure++)
        for (int i = 0; i < 16; i++) {
            const char *family = i >= 8 && i % 3 == 0 ? "nonfinite" : i % 5 ? "normal" : "lopsided";
            struct sunzi_tuning tuning = with_break_even(i < 8 ? 400 : 1);
            tuning.precision = i == 15 ? 80 : tuning.precision;
            check(structured(family, i % 3 ? 270 : 390, 9, i, structure), tuning);
            tuning = i % 3 == 1 ? by(SUNZI_BY_DIGITS) : quickly();
            tuning.norm_bound = i % 3 == 2;
            check(structured(family, 150, 9, i, structure), tuning);
        }
}

static void triangular_products_in_place(void **state) {
    (void)state;
    need_gpu();
    for (int i = 0; i < 8; i++) {
        struct recipe r = structured("normal", i == 2 || i == 4 ? 2100 : 200, 3, i, SUNZI_TRIANGULAR);
        r.in_place = true;
        check(r, default_tuning());
    }
}

static void rank_2k_updates(void **state) {
    (void)state;
    need_gpu();
    for (int i = 0; i < 8; i++)
        check((struct recipe){"normal", 140, 140, 50, .is_complex = i % 4, .awkward = true, .triangle = 1 + i % 2,
                              .seed = i, .operation = SUNZI_RANK_2K},
              default_tuning());
}

static void solves(void **state) {
    (void)state;
    need_gpu();
    static const int orders[] = {1, 17, 128, 129, 300};
    for (int i = 0; i < 40; i++) {
        struct recipe r =
            structured("normal", orders[i % 5], 1 + i, i, i % 3 ? SUNZI_TRIANGULAR : SUNZI_UNIT_TRIANGULAR);
        r.operation = SUNZI_SOLVE;
        r.batch = i % 7 ? 1 : 3;
        struct problem problem = make_problem(r);
        if (i == 14 || i == 19) problem.product.alpha = (struct sunzi_scalar){0};
        if (i == 29 || i == 34)
            entry(&problem.product, r.structured_side ? &problem.product.b : &problem.product.a, 0, 150, 150)[0] = 0;
        check_problem(problem, by(i % 3 == 1 ? SUNZI_BEST_METHOD : SUNZI_BY_RESIDUES));
    }
}

static void cholesky_factors(void **state) {
    (void)state;
    need_gpu();
    static const int orders[] = {1, 40, 128, 130, 400};
    for (int i = 0; i < 24; i++) {
        const int n = i < 20 ? orders[i % 5] : 300;
        struct problem problem =
            make_problem((struct recipe){"normal", n, n, n, .is_complex = i % 2, .awkward = true,
                                         .triangle = 1 + i / 2 % 2, .seed = i, .operation = SUNZI_CHOLESKY});
        if (i >= 20) entry(&problem.product, &problem.product.d, 0, i * 50 - 990, i * 50 - 990)[0] = -1;
        check_problem(problem, by(i % 3 == 1 ? SUNZI_BEST_METHOD : SUNZI_BY_RESIDUES));
    }
}

// Enough tasks that every block takes several, in more than one swath.
static void many_tiles(void **state) {
    (void)state;
    need_gpu();
    check((struct recipe){"integer", 2400, 1100, 20, .seed = 1}, default_tuning());
    check((struct recipe){"graded", 6, 5, 70, 700, .awkward = true, .seed = 2}, default_tuning());
}

// Normal data takes the lean pass, and the others need more planes than it has.
static void each_of_two_passes(void **state) {
    (void)state;
    need_gpu();
    for (int i = 0; i < 4; i++) {
        const struct recipe r = {i < 2 ? "normal" : "wild_tails", 1000, 260, 70, .is_complex = i % 2, .awkward = true};
        check_in_two_passes(make_problem(r), i < 2);
    }
}

static void long_k(void **state) {
    (void)state;
    need_gpu();
    check((struct recipe){"constant", 3, 2, 140001, .seed = 1}, with_moduli(14));
    check((struct recipe){"heavy_tails", 2, 3, 70001, .is_complex = true, .awkward = true}, default_tuning());
    check((struct recipe){"normal", 2, 3, 70001, .awkward = true}, with_break_even(1));
}

// With so many tiles k is not cut finer than it must be, and large residues take the sums close to 2^31.
static void the_longest_sums_fit(void **state) {
    (void)state;
    need_gpu();
    enum { SIDE = 2048, DEPTH = 1 << 16 };
    double *memory = NULL;
    double corner = 0;
    assert_int_equal(cudaMalloc((void **)&memory, sizeof(double[SIDE * SIDE + 1])), cudaSuccess);
    const struct sunzi_matrix everywhere = view(memory, 0, 0);
    const struct sunzi_matrix c = view(memory + 1, 1, SIDE);
    const struct sunzi_product p = {SIDE, SIDE, DEPTH, 1, everywhere, everywhere, c, c, .alpha = {.value = {1}}};
    for (int i = 0; i < 4; i++) {
        const double x = -1 - 2 * i;
        struct sunzi_tuning tuning = with_moduli(14);
        tuning.mma_only = i % 2;
        cudaMemcpy(memory, &x, sizeof x, cudaMemcpyHostToDevice);
        assert_int_equal(run_product(&p, &tuning), SUNZI_OK);
        assert_int_equal(cudaMemcpy(&corner, memory + 1, sizeof corner, cudaMemcpyDeviceToHost), cudaSuccess);
        assert_true(corner == x * x * DEPTH);
    }
    cudaFree(memory);
}

static void pointer_arrays_and_device_scalars(void **state) {
    (void)state;
    need_gpu();
    enum { BATCH = 3 };
    struct {
        const void *members[4][BATCH];
        double scalars[2][2];
    } host, *device = NULL;
    assert_int_equal(cudaMalloc((void **)&device, sizeof host), cudaSuccess);
    for (int i = 0; i < 6; i++) {
        const struct sunzi_tuning tuning = default_tuning();
        struct problem problem =
            make_problem((struct recipe){i < 4 ? "normal" : "nonfinite", 50, 140, 600, BATCH, i % 2, true, .seed = i});
        if (i >= 4) problem.product.alpha = (struct sunzi_scalar){0};
        struct trial trial = begin_trial(problem, &tuning);
        struct sunzi_product *p = &trial.product;
        struct sunzi_matrix *matrices[] = {&p->a, &p->b, &p->c, &p->d};
        for (int x = 0; x < 4; x++) {
            for (int member = 0; member < BATCH; member++)
                host.members[x][member] = entry(p, matrices[x], member, 0, 0);
            matrices[x]->data = device->members[x];
            matrices[x]->indirect = true;
            matrices[x]->batch_stride = 0;
        }
        memcpy(host.scalars[0], p->alpha.value, sizeof p->alpha.value);
        memcpy(host.scalars[1], p->beta.value, sizeof p->beta.value);
        p->alpha = (struct sunzi_scalar){.value = {7, 7}, .device = device->scalars[0]};
        p->beta = (struct sunzi_scalar){.value = {7, 7}, .device = device->scalars[1]};
        assert_int_equal(cudaMemcpy(device, &host, sizeof host, cudaMemcpyHostToDevice), cudaSuccess);
        expect_the_model(&trial, &tuning);
        end_trial(&trial);
    }
    cudaFree(device);
}

static void verification_sees_the_error_and_changes_nothing(void **state) {
    (void)state;
    need_gpu();
    for (int i = 0; i < 12; i++) {
        struct sunzi_tuning tuning = with_moduli(i < 8 ? 0 : 10);
        tuning.verify = true;
        const struct recipe r = {"normal", 90, 90, 700, 2, i % 2, true, i % 3 > 0, i % 3, .seed = i};
        struct trial trial = begin_trial(make_problem(r), &tuning);
        const double error = expect_the_model(&trial, &tuning).error;
        assert_true(i < 8 ? error > 0.01 && error < 4 : error > 100);
        end_trial(&trial);
    }
}

// A is a tall matrix of zeros but for its last entry, and then C is.
static void beyond_2_to_the_31_elements(void **state) {
    (void)state;
    need_gpu();
    const int64_t side = 47000;
    const int64_t last = side * side - 1;
    const struct sunzi_tuning tuning = default_tuning();
    const double three = 3;
    const double five = 5;
    double *square = NULL;
    double got = 0;
    if (cudaMalloc((void **)&square, (side + 2) * side * sizeof(double)) != cudaSuccess) cudaGetLastError(), skip();
    double *x = square + side * side;
    double *y = x + side;
    cudaMemset(square, 0, (side + 2) * side * sizeof(double));
    cudaMemcpy(square + last, &three, sizeof got, cudaMemcpyHostToDevice);
    cudaMemcpy(x + side - 1, &five, sizeof got, cudaMemcpyHostToDevice);

    const struct sunzi_matrix big = view(square, 1, side);
    const struct sunzi_matrix in = view(x, 1, 1);
    const struct sunzi_matrix out = view(y, 1, 1);
    const struct sunzi_product inner = {side, 1, side, 1, big, in, out, out, .alpha = {.value = {1}}};
    const struct sunzi_product outer = {
        side, side, 1, 1, out, in, big, big, .alpha = {.value = {1}}, .beta = {.value = {1}}};
    assert_int_equal(run_product(&inner, &tuning), SUNZI_OK);
    assert_int_equal(run_product(&outer, &tuning), SUNZI_OK);
    assert_int_equal(cudaMemcpy(&got, square + last, sizeof got, cudaMemcpyDeviceToHost), cudaSuccess);
    assert_true(got == three * five * five + three);
    cudaFree(square);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shapes_with_a_fixed_count),
        cmocka_unit_test(shapes_certified),
        cmocka_unit_test(shapes_in_fp64),
        cmocka_unit_test(aligned_pairs_in_fp64),
        cmocka_unit_test(shapes_by_the_best_method),
        cmocka_unit_test(shapes_with_no_scan),
        cmocka_unit_test(shapes_in_double_double),
        cmocka_unit_test(refined_real),
        cmocka_unit_test(refined_complex),
        cmocka_unit_test(refined_real_with_fast_fp64),
        cmocka_unit_test(refined_complex_with_fast_fp64),
        cmocka_unit_test(soundings),
        cmocka_unit_test(triangles_and_twins),
        cmocka_unit_test(every_count),
        cmocka_unit_test(every_family),
        cmocka_unit_test(structured_operands),
        cmocka_unit_test(triangular_products_in_place),
        cmocka_unit_test(rank_2k_updates),
        cmocka_unit_test(solves),
        cmocka_unit_test(cholesky_factors),
        cmocka_unit_test(many_tiles),
        cmocka_unit_test(each_of_two_passes),
        cmocka_unit_test(long_k),
        cmocka_unit_test(the_longest_sums_fit),
        cmocka_unit_test(pointer_arrays_and_device_scalars),
        cmocka_unit_test(verification_sees_the_error_and_changes_nothing),
        cmocka_unit_test(beyond_2_to_the_31_elements),
    };
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
