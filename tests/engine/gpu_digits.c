// The kernels that go by digits against the C model, bit for bit. An argument picks tests by a pattern.
#include "ptx/base/view.h"
#include "tests/engine/kernel_checks.h"

static void shapes_by_digits(void **state) {
    (void)state;
    check_shapes(by(SUNZI_BY_DIGITS), 500);
}

// Enough squares that each side, and then both, is split ahead of them.
static void sides_split_ahead(void **state) {
    (void)state;
    need_gpu();
    static const int shapes[][3] = {{1100, 1000, 70}, {70, 9000, 130}, {9000, 70, 130}, {1050, 1050, 70}};
    for (int i = 0; i < 8; i++) {
        const int *s = shapes[i / 2];
        const bool twins = i / 2 == 3;
        check((struct recipe){i % 3 ? "normal" : "zero_lines", s[0] >> i % 2, s[1] >> i % 2, s[2], 1, i % 2, true,
                              twins, twins, .seed = i},
              by(SUNZI_BY_DIGITS));
    }
}

// With one round of slices and with two, a triangle of D, and squares that are left to the local kernel.
static void quick_squares(void **state) {
    (void)state;
    check_shapes(quickly(), 800);
    for (int i = 0; i < 12; i++) {
        const char *family = i % 3 ? "normal" : "nonfinite";
        check((struct recipe){family, 140, 140, 130, 1, i % 2, true, i < 6, 1 + i / 2 % 2, .seed = i}, quickly());
        check((struct recipe){family, i < 6 ? 9 : 70, i < 6 ? 70 : 9, 3000, 1, i % 2, true, .seed = i}, quickly());
    }
}

// At each level, in one slice and in several, and against the norms.
static void every_family_by_digits(void **state) {
    (void)state;
    need_gpu();
    for (const struct family *family = FAMILIES; family->name; family++)
        for (int i = 0; i < 4; i++) {
            const uint64_t seed = 4 * (family - FAMILIES) + i;
            struct sunzi_tuning tuning = by(SUNZI_BY_DIGITS);
            tuning.precision = seed % 7 == 0 ? 24 : seed % 7 == 1 ? 40 : 53;
            tuning.norm_bound = seed % 9 == 0;
            tuning.acts_large = seed % 3 == 0;
            const int batch = i < 2 ? 1 : 130;
            check((struct recipe){family->name, 70 / (1 + i), i < 2 ? 45 : 2, 195 - 2 * i, batch, i % 2, true,
                                  .seed = seed},
                  tuning);
        }
}

static void covariances_on_their_cushions(void **state) {
    (void)state;
    need_gpu();
    enum { ORDER = 330 };
    for (int i = 0; i < 6; i++) {
        struct problem problem =
            make_problem((struct recipe){"normal", ORDER, ORDER, ORDER, .is_complex = i == 3, .awkward = true,
                                         .triangle = 1 + i / 2 % 2, .seed = i, .operation = SUNZI_CHOLESKY});
        fill_with_covariance(&problem, i < 4 ? 0 : 60);
        check_problem(problem, by(i % 2 ? SUNZI_BY_DIGITS : SUNZI_BY_RESIDUES));
    }
}

// It has so many tiles that by residues it would be triaged, and might be real at heart.
static void a_large_batch_in_one_launch(void **state) {
    (void)state;
    need_gpu();
    struct sunzi_tuning tuning = by(SUNZI_BY_DIGITS);
    check((struct recipe){"normal", 2, 2, STEP, 1100, .is_complex = true, .seed = 1}, tuning);
    tuning.acts_large = true;
    for (int i = 0; i < 2; i++) check((struct recipe){"unsorted_kernel", 3, 2, STEP, 300, i, .seed = i}, tuning);
}

// With many members no square is sliced, so that steps go unchecked.
static void hopeless_steps(void **state) {
    (void)state;
    need_gpu();
    for (int i = 0; i < 4; i++)
        check((struct recipe){"unsorted_kernel", 9, 17, 450, 130, i % 2, true, .seed = i},
              by(i < 2 ? SUNZI_BY_DIGITS : SUNZI_BY_RESIDUES));
}

// The last products are real at heart.
static void triaged_tiles(void **state) {
    (void)state;
    need_gpu();
    for (int i = 0; i < 6; i++) {
        struct problem problem =
            make_problem((struct recipe){"constant", TILE + 20, 20, 600, 1, i >= 2, true, .seed = i});
        struct sunzi_tuning tuning = default_tuning();
        tuning.acts_large = true;
        refill(&problem, hopeless_above_steep, i, i >= 4);
        if (i % 2) *element(&problem, 0, 3, 7) = 0x1p1023;
        check_problem(problem, tuning);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shapes_by_digits),
        cmocka_unit_test(sides_split_ahead),
        cmocka_unit_test(quick_squares),
        cmocka_unit_test(every_family_by_digits),
        cmocka_unit_test(covariances_on_their_cushions),
        cmocka_unit_test(a_large_batch_in_one_launch),
        cmocka_unit_test(hopeless_steps),
        cmocka_unit_test(triaged_tiles),
    };
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
