// The Hermitian eigensolver in the C model: hard matrices, ranges, pencils, and what it does about a bad result.
#include "emu/routines/operations.h"
#include "tests/engine/problem.h"
#include "tests/engine/spectra.h"
#include "tests/engine/testing.h"

static const double U = 0x1p-53;

// Each product of one stage gets its first entry wrong by this much.
static struct fault {
    enum sunzi_stage stage;
    double size;
} fault;

static void (*run_product)(struct walk *walk, const struct sunzi_product *product);

static void run_faulty_product(struct walk *walk, const struct sunzi_product *product) {
    run_product(walk, product);
    if (walk->stage == fault.stage) *member_of(&product->d, 1 + product->is_complex, 0) += fault.size;
}

void __real_sunzi_walk(struct walk *walk, const struct sunzi_request *request);

void __wrap_sunzi_walk(struct walk *walk, const struct sunzi_request *request) {
    if (fault.stage && walk->visit_look) {
        run_product = walk->visit_product;
        walk->visit_product = run_faulty_product;
    }
    __real_sunzi_walk(walk, request);
}

static double tolerance_of(const struct question *q) { return 40 + 2 * sqrt(q->order); }

static double value_at(struct eigenproblem *p, int member, int i) {
    const struct sunzi_view values = eigen_request(p, p->memory).system.values;
    return read_view(&values, member, i, 0).re;
}

static double norm_of(struct eigenproblem *all) {
    return fmax(fabs(value_at(all, 0, 0)), fabs(value_at(all, 0, all->question.order - 1)));
}

static enum sunzi_status run_in_fp64(struct eigenproblem *p) {
    const struct sunzi_tuning tuning = tuning_by(SUNZI_IN_FP64);
    return model_eigenproblem(p, &tuning);
}

// Puts back what the call was to write, so that the rest can be compared.
static void expect_nothing_else_written(struct eigenproblem *p) {
    double *copy = malloc(p->doubles * sizeof(double));
    memcpy(copy, p->memory, p->doubles * sizeof(double));
    const struct sunzi_system now = eigen_request(p, copy).system;
    const struct sunzi_system before = eigen_request(p, p->before).system;
    const int parts = parts_of_view(&now.a);
    for (int member = 0; member < p->question.batch; member++) {
        assert_int_equal(now.info[member], 0);
        now.info[member] = before.info[member];
        for (int j = 0; j < p->question.order; j++) {
            if (j < p->findings.count) write_view(&now.values, member, j, 0, read_view(&before.values, member, j, 0));
            for (int i = 0; i < p->question.order; i++) {
                if (j < p->findings.count && now.wants_vectors)
                    write_view(&now.a, member, i, j, read_entry(&before.a.at, parts, member, i, j));
                if (is_kept(&now.b, i, j))
                    write_view(&now.b, member, i, j, read_entry(&before.b.at, parts, member, i, j));
            }
        }
    }
    assert_memory_equal(copy, p->before, p->doubles * sizeof(double));
    free(copy);
}

// A `norm` of 0 is that of the values found.
static struct eigenproblem solved(struct question q, enum sunzi_method method, double norm) {
    const struct sunzi_tuning tuning = tuning_by(method);
    struct eigenproblem p = make_eigenproblem(q);
    if (model_eigenproblem(&p, &tuning) != SUNZI_OK) fail_msg("%s: verdict %d", question_text(&q), p.findings.verdict);
    for (int member = 0; member < p.question.batch; member++)
        for (int i = 1; i < p.findings.count; i++) assert_true(value_at(&p, member, i - 1) <= value_at(&p, member, i));
    expect_nothing_else_written(&p);
    if (q.values_only) return p;
    const struct eigen_errors e = errors_of(&p, norm > 0 ? norm : norm_of(&p));
    if (!(e.residual <= tolerance_of(&q) && e.orthogonality <= tolerance_of(&q)))
        fail_msg("%s: residual %.0f u, orthogonality %.0f u", question_text(&q), e.residual, e.orthogonality);
    return p;
}

static enum sunzi_verdict verdict_on(struct question q, enum sunzi_method method) {
    struct eigenproblem p = solved(q, method, 0);
    assert_int_equal(p.findings.count, q.order);
    free_eigenproblem(&p);
    return p.findings.verdict;
}

// A repair would hide a stage that had lost some digits. Only matrices whose equal entries make equal roundings may
// need one.
static void hard_matrices_are_solved(void **state) {
    (void)state;
    for (enum hard_matrix matrix = 0; matrix < HARD_MATRICES; matrix++)
        for (int is_complex = 0; is_complex < 2; is_complex++) {
            const struct question q = {matrix, is_complex ? 45 : 83, .is_complex = is_complex, .upper = matrix % 2};
            const bool may_need_repair = matrix == ALL_ONES || matrix == COMPLETE_GRAPH;
            assert_in_range(verdict_on(q, SUNZI_IN_FP64), SUNZI_PASSED,
                            may_need_repair ? SUNZI_REPAIRED : SUNZI_PASSED);
        }
}

// All that is left of the error is the rounding of each eigenvalue.
static void a_constant_on_the_diagonal_costs_no_digits(void **state) {
    enum { FEW_ROUNDINGS = 2 };
    (void)state;
    for (int is_complex = 0; is_complex < 2; is_complex++) {
        struct eigenproblem p = solved((struct question){SHIFTED, 83, .is_complex = is_complex}, SUNZI_IN_FP64, 0);
        assert_true(errors_of(&p, norm_of(&p)).residual <= FEW_ROUNDINGS);
        free_eigenproblem(&p);
    }
}

static void orders_at_the_edges_of_the_band_are_solved(void **state) {
    (void)state;
    static const int real[] = {1, 2, 3, 5, 64, 65, 66, 129};
    static const int complex_orders[] = {1, 2, 7, 32, 33, 34, 64, 65};
    for (size_t i = 0; i < sizeof real / sizeof real[0]; i++) {
        assert_int_equal(verdict_on((struct question){GAUSSIAN, real[i], .upper = i % 2}, SUNZI_IN_FP64), SUNZI_PASSED);
        assert_int_equal(verdict_on((struct question){GAUSSIAN, complex_orders[i], .is_complex = true}, SUNZI_IN_FP64),
                         SUNZI_PASSED);
    }
}

// The complex order has several debts, several strips, and swatches that are joined.
static void the_products_may_be_emulated(void **state) {
    (void)state;
    assert_int_equal(verdict_on((struct question){GAUSSIAN, 135, .is_complex = true}, SUNZI_BEST_METHOD), SUNZI_PASSED);
    assert_int_equal(verdict_on((struct question){SMOOTH_KERNEL, .order = 135}, SUNZI_BY_RESIDUES), SUNZI_PASSED);
}

// Its panels are narrower than the band.
static void a_card_with_little_shared_memory_is_served(void **state) {
    (void)state;
    struct sunzi_tuning tuning = tuning_by(SUNZI_IN_FP64);
    tuning.rates.sm = SUNZI_OLDEST_SM;
    tuning.rates.multiprocessors = 1;
    struct eigenproblem p = make_eigenproblem((struct question){GAUSSIAN, 110, .is_complex = true});
    assert_int_equal(model_eigenproblem(&p, &tuning), SUNZI_OK);
    assert_int_equal(p.findings.verdict, SUNZI_PASSED);
    assert_true(errors_of(&p, norm_of(&p)).residual <= tolerance_of(&p.question));
    free_eigenproblem(&p);
}

static void values_alone_are_the_known_ones(void **state) {
    (void)state;
    const struct question q = {EVEN_SPECTRUM, 150, .values_only = true};
    struct eigenproblem p = solved(q, SUNZI_IN_FP64, 0);
    for (int i = 0; i < q.order; i++)
        assert_true(fabs(value_at(&p, 0, i) - (double)i / q.order) <= tolerance_of(&q) * U);
    free_eigenproblem(&p);
}

static void a_range_has_its_own_values(void **state) {
    (void)state;
    struct question q = {GAUSSIAN, 40, .is_complex = true};
    struct eigenproblem all = solved(q, SUNZI_IN_FP64, 0);
    const double fifth = value_at(&all, 0, 4);
    const struct {
        struct sunzi_range range;
        int first, count;
    } cases[] = {
        {{SUNZI_BY_INDEX, .first = 0, .count = 1}, 0, 1},
        {{SUNZI_BY_INDEX, .first = 9, .count = 31}, 9, 31},
        {{SUNZI_BY_VALUE, .above = fifth, .up_to = value_at(&all, 0, 11)}, 5, 7},
        {{SUNZI_BY_VALUE, .above = -INFINITY, .up_to = INFINITY}, 0, 40},
        {{SUNZI_BY_VALUE, .above = fifth, .up_to = nextafter(fifth, INFINITY)}, 5, 0},
    };
    for (size_t i = 0; i < 2 * sizeof cases / sizeof cases[0]; i++) {
        q.range = cases[i / 2].range;
        q.values_only = i % 2;
        struct eigenproblem some = solved(q, SUNZI_IN_FP64, norm_of(&all));
        assert_int_equal(some.findings.count, cases[i / 2].count);
        for (int j = 0; j < some.findings.count; j++)
            assert_true(value_at(&some, 0, j) == value_at(&all, 0, cases[i / 2].first + j));
        free_eigenproblem(&some);
    }
    free_eigenproblem(&all);
}

// B is near the identity, so the standard problem's tolerance holds.
static void pencils_and_batches_are_solved(void **state) {
    (void)state;
    for (enum sunzi_pencil pencil = 0; pencil <= SUNZI_BAX_IS_LX; pencil++)
        for (int form = 0; form < 4; form++) {
            const struct question q = {GAUSSIAN, 21, 1 + form % 3, form % 2, .upper = form / 2, .pencil = pencil};
            assert_int_equal(verdict_on(q, SUNZI_IN_FP64), SUNZI_PASSED);
        }
}

static void expect_declined(struct eigenproblem p, enum sunzi_verdict verdict) {
    memcpy(p.before, p.memory, p.doubles * sizeof(double));
    assert_int_equal(run_in_fp64(&p), SUNZI_DECLINED);
    assert_int_equal(p.findings.verdict, verdict);
    assert_memory_equal(p.memory, p.before, p.doubles * sizeof(double));
    free_eigenproblem(&p);
}

// The flaw is in the last member, so the others have been solved by then.
static void unsuitable_input_is_declined_untouched(void **state) {
    (void)state;
    const struct {
        enum sunzi_pencil pencil;
        bool in_b;
        double entry;
        enum sunzi_verdict verdict;
    } cases[] = {
        {0, false, NAN, SUNZI_NOT_FINITE},
        {0, false, -INFINITY, SUNZI_NOT_FINITE},
        {SUNZI_AX_IS_LBX, false, NAN, SUNZI_NOT_FINITE},
        {SUNZI_AX_IS_LBX, true, 2, SUNZI_NOT_DEFINITE},
        {SUNZI_BAX_IS_LX, true, NAN, SUNZI_NOT_DEFINITE},
    };
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        struct eigenproblem p = make_eigenproblem((struct question){GAUSSIAN, 20, 2, i % 2, .pencil = cases[i].pencil});
        const struct sunzi_system system = eigen_request(&p, p.memory).system;
        write_view(cases[i].in_b ? &system.b : &system.a, 1, 17, 4, value_of(cases[i].entry, 0));
        expect_declined(p, cases[i].verdict);
    }
}

static void a_small_fault_is_repaired(void **state) {
    (void)state;
    for (int i = 0; i < 4; i++) {
        fault = (struct fault){i / 2 ? SUNZI_STAGE_BAND : SUNZI_STAGE_BACK, 1e-12};
        const struct question q = {GAUSSIAN, i % 2 ? 40 : 70, .is_complex = i % 2};
        assert_int_equal(verdict_on(q, SUNZI_IN_FP64), SUNZI_REPAIRED);
    }
}

static void a_large_fault_is_declined_untouched(void **state) {
    (void)state;
    fault = (struct fault){SUNZI_STAGE_BAND, 1e-9};
    expect_declined(make_eigenproblem((struct question){GAUSSIAN, 70, .values_only = true}), SUNZI_FAILED_CHECK);
    const double sizes[] = {1e-5, NAN};
    for (int i = 0; i < 2; i++) {
        fault = (struct fault){SUNZI_STAGE_BACK, sizes[i]};
        expect_declined(make_eigenproblem((struct question){GAUSSIAN, 30, .pencil = i}), SUNZI_FAILED_CHECK);
    }
    fault = (struct fault){SUNZI_STAGE_BAND, NAN}; // which the chase and the secular equation must get through
    expect_declined(make_eigenproblem((struct question){GAUSSIAN, .order = 70}), SUNZI_FAILED_CHECK);
}

static int end_fault(void **state) {
    (void)state;
    fault = (struct fault){0};
    return 0;
}

static struct sunzi_forecast forecast_of(struct question q) {
    struct sunzi_tuning tuning = tuning_by(SUNZI_BEST_METHOD);
    tuning.workspace = (size_t)2 << 30; // that of a card with 8 GB
    struct eigenproblem p = {.question = q};
    const struct sunzi_request request = eigen_request(&p, (const double *)ALIGNMENT);
    return sunzi_predict(&request, &tuning);
}

static void order_8192_fits_a_small_card_and_fewer_vectors_cost_less(void **state) {
    (void)state;
    const struct sunzi_forecast all = forecast_of((struct question){.order = 8192, 1});
    const struct sunzi_forecast few =
        forecast_of((struct question){.order = 8192, 1, .range = {SUNZI_BY_INDEX, 0, 500}});
    const struct sunzi_forecast none = forecast_of((struct question){.order = 8192, 1, .values_only = true});
    assert_int_equal(all.status, SUNZI_OK);
    assert_true(none.seconds < few.seconds && few.seconds < 0.9 * all.seconds);
    assert_int_equal(forecast_of((struct question){.order = 16384, 1}).status, SUNZI_NO_MEMORY);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hard_matrices_are_solved),
        cmocka_unit_test(a_constant_on_the_diagonal_costs_no_digits),
        cmocka_unit_test(orders_at_the_edges_of_the_band_are_solved),
        cmocka_unit_test(the_products_may_be_emulated),
        cmocka_unit_test(a_card_with_little_shared_memory_is_served),
        cmocka_unit_test(values_alone_are_the_known_ones),
        cmocka_unit_test(a_range_has_its_own_values),
        cmocka_unit_test(pencils_and_batches_are_solved),
        cmocka_unit_test(unsuitable_input_is_declined_untouched),
        cmocka_unit_test_teardown(a_small_fault_is_repaired, end_fault),
        cmocka_unit_test_teardown(a_large_fault_is_declined_untouched, end_fault),
        cmocka_unit_test(order_8192_fits_a_small_card_and_fewer_vectors_cost_less),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
