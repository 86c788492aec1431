// The SVD in the C model: hard and graded matrices, every job, and what it does about a bad result.
#include "emu/routines/operations.h"
#include "tests/engine/problem.h"
#include "tests/engine/singular.h"
#include "tests/engine/testing.h"

// Product number `at`, from 1, gets its first entry wrong by `size`.
static struct fault {
    int at, seen;
    double size;
} fault;

static void (*run_product)(struct walk *walk, const struct sunzi_product *product);

static void run_faulty_product(struct walk *walk, const struct sunzi_product *product) {
    assert_false(product->a.structure && product->b.structure); // which would go wrong only beyond one tile
    run_product(walk, product);
    if (++fault.seen == fault.at) *member_of(&product->d, 1 + product->is_complex, 0) += fault.size;
}

void __real_sunzi_walk(struct walk *walk, const struct sunzi_request *request);

// The temporaries start as NaN, and whatever path the data takes, they must fit what was measured without it.
void __wrap_sunzi_walk(struct walk *walk, const struct sunzi_request *request) {
    const size_t measured = walk->visit_look ? sunzi_scratch_bytes(request, &walk->tuning) : SIZE_MAX;
    if (walk->visit_look) {
        memset((void *)walk->scratch, -1, measured);
        run_product = walk->visit_product;
        walk->visit_product = run_faulty_product;
        fault.seen = 0;
    }
    __real_sunzi_walk(walk, request);
    assert_true(walk->peak <= measured);
}

static double tolerance_of(const struct svd_question *q) { return 40 + 2 * sqrt(max_int(q->rows, q->columns)); }

static enum sunzi_status run_by(enum sunzi_method method, struct svd_problem *p) {
    const struct sunzi_tuning tuning = tuning_by(method);
    return model_svd(p, &tuning);
}

static void expect_untouched(const struct svd_problem *p) {
    assert_memory_equal(p->memory, p->before, p->doubles * sizeof(double));
}

static void put_back(const struct sunzi_view *before, const struct sunzi_view *now, int member) {
    for (int j = 0; j < now->columns; j++)
        for (int i = 0; i < now->rows; i++)
            write_view(now, member, i, j, read_entry(&before->at, parts_of_view(now), member, i, j));
}

// This spoils the result.
static void expect_nothing_else_written(struct svd_problem *p) {
    const struct sunzi_system now = svd_request(p, p->memory).system;
    const struct sunzi_system before = svd_request(p, p->before).system;
    for (int member = 0; member < p->question.batch; member++) {
        assert_int_equal(now.info[member], 0);
        now.info[member] = before.info[member];
        put_back(&before.values, &now.values, member);
        put_back(&before.u, &now.u, member);
        put_back(&before.v, &now.v, member);
    }
    expect_untouched(p);
}

// With both sides' vectors right, the values are too. Those of a graded matrix must each have their own digits.
static void expect_accurate(struct svd_problem *p, double slack) {
    const struct svd_question *q = &p->question;
    const struct sunzi_view values = svd_request(p, p->memory).system.values;
    const bool is_relative = q->decades && !q->is_normwise;
    assert_int_equal(p->findings.count, values.rows);
    for (int member = 0; member < q->batch; member++)
        for (int i = 0; i < values.rows; i++) {
            const double next = i + 1 < values.rows ? read_view(&values, member, i + 1, 0).re : 0;
            assert_true(read_view(&values, member, i, 0).re >= next);
        }
    const struct svd_errors e = svd_errors_of(p);
    const double of_values = is_relative || q->u == SVD_NONE || q->v == SVD_NONE ? svd_value_error(p, is_relative) : 0;
    const double allowed = slack * tolerance_of(q);
    if (!(e.residual <= allowed && e.orthogonality <= allowed && of_values <= allowed))
        fail_msg("%s, fault %d: residual %.0f u, orthogonality %.0f u, values %.0f u", svd_text(q), fault.at,
                 e.residual, e.orthogonality, of_values);
    expect_nothing_else_written(p);
}

// A repair would hide a stage that had lost some digits. Only equal entries, whose roundings add up, may need one.
static void expect_solved(struct svd_question q, enum sunzi_method method) {
    struct svd_problem p = make_svd_problem(q);
    const enum sunzi_status status = run_by(method, &p);
    if (status != SUNZI_OK || (p.findings.verdict != SUNZI_PASSED && q.matrix != SVD_ONES))
        fail_msg("%s: status %d, verdict %d", svd_text(&q), status, p.findings.verdict);
    expect_accurate(&p, 1);
    free_svd_problem(&p);
}

static void hard_matrices_are_solved(void **state) {
    (void)state;
    for (enum svd_matrix matrix = 0; matrix < SVD_GRADED_COLUMNS; matrix++) {
        expect_solved((struct svd_question){matrix, .rows = 34, 34}, SUNZI_IN_FP64);
        expect_solved((struct svd_question){matrix, 21, 13, true, SVD_FULL, .is_normwise = true}, SUNZI_IN_FP64);
        expect_solved((struct svd_question){matrix, 14, 23, matrix % 2 == 1, .is_normwise = true}, SUNZI_IN_FP64);
        expect_solved((struct svd_question){matrix, 15, 15, matrix % 2 == 1, .u = SVD_NONE, .v = SVD_NONE},
                      SUNZI_IN_FP64);
        for (int order = 1; order <= 2; order++)
            expect_solved((struct svd_question){matrix, order, order, .is_complex = matrix % 2 == 1}, SUNZI_IN_FP64);
    }
}

static void every_job_is_done(void **state) {
    (void)state;
    static const int shapes[][2] = {{6, 6}, {9, 5}, {5, 9}, {4, 1}, {1, 4}};
    for (size_t shape = 0; shape < sizeof shapes / sizeof shapes[0]; shape++)
        for (int jobs = 0; jobs < SVD_JOBS * SVD_JOBS - 1; jobs++) // only one side can lie over A
            for (int is_complex = 0; is_complex < 2; is_complex++)
                expect_solved((struct svd_question){SVD_NORMAL, shapes[shape][0], shapes[shape][1], is_complex,
                                                    jobs % SVD_JOBS, jobs / SVD_JOBS, .stores_adjoint = jobs % 3,
                                                    .batch = 1 + (jobs % 5 == 0)},
                              SUNZI_IN_FP64);
}

// The first is large enough for the Cholesky factor and the solves to have products.
static void the_products_may_be_emulated(void **state) {
    (void)state;
    expect_solved((struct svd_question){SVD_NORMAL, .rows = 70, 66}, SUNZI_BEST_METHOD);
    expect_solved((struct svd_question){SVD_RANK_THREE, 16, 16, .is_complex = true}, SUNZI_BY_RESIDUES);
    expect_solved((struct svd_question){SVD_GRADED_BOTH, 12, 12, .decades = 20}, SUNZI_BY_RESIDUES);
    expect_solved((struct svd_question){SVD_GRADED_COLUMNS, 20, 12, .decades = 20}, SUNZI_BY_DIGITS);
}

static void graded_matrices_keep_their_digits(void **state) {
    (void)state;
    for (enum svd_matrix matrix = SVD_GRADED_COLUMNS; matrix < SVD_MATRICES; matrix++) {
        expect_solved((struct svd_question){matrix, 24, 24, .decades = 22}, SUNZI_IN_FP64);
        expect_solved((struct svd_question){matrix, 12, 12, true, SVD_NONE, SVD_NONE, .decades = 12}, SUNZI_IN_FP64);
    }
    expect_solved((struct svd_question){SVD_SHUFFLED_COLUMNS, 30, 14, .u = SVD_NONE, .decades = 20}, SUNZI_IN_FP64);
    expect_solved((struct svd_question){SVD_GRADED_ROWS, 12, 25, true, .decades = 20}, SUNZI_IN_FP64);
}

static void expect_declined(struct svd_problem p, enum sunzi_verdict verdict) {
    assert_int_equal(run_by(SUNZI_IN_FP64, &p), SUNZI_DECLINED);
    assert_int_equal(p.findings.verdict, verdict);
    expect_untouched(&p);
    free_svd_problem(&p);
}

static void digits_that_cannot_be_kept_are_declined_unless_unwanted(void **state) {
    (void)state;
    const struct svd_question questions[] = {
        {SVD_GRADED_COLUMNS, 12, 12, .decades = 30},
        {SVD_TWO_SCALES, 12, 12, .decades = 200},
        {SVD_GRADED_ROWS, 14, 12, .decades = 8},
        {SVD_GRADED_COLUMNS, 12, 14, .decades = 8},
    };
    for (size_t i = 0; i < sizeof questions / sizeof questions[0]; i++) {
        struct svd_question q = questions[i];
        expect_declined(make_svd_problem(q), SUNZI_FAILED_CHECK);
        q.is_normwise = true;
        expect_solved(q, SUNZI_IN_FP64);
    }
}

// The flaw is in the last member, so the other has been solved by then.
static void nan_and_inf_are_declined_untouched(void **state) {
    (void)state;
    for (int i = 0; i < 4; i++) {
        struct svd_problem p = make_svd_problem((struct svd_question){0, 8, 7 + i, i % 2, SVD_OVER_A, .batch = 2});
        const struct sunzi_view a = svd_request(&p, p.before).system.a;
        const double flaw = i / 2 ? NAN : -INFINITY;
        write_view(&a, 1, 5, 4, i % 2 ? value_of(1, flaw) : value_of(flaw, 0));
        expect_declined(p, SUNZI_NOT_FINITE);
    }
}

// The check only estimates the errors, so what it lets pass gets some slack. Returns the verdicts seen, as bits.
static int verdicts_on_faults(struct svd_question q, double size) {
    const double SLACK = 2;
    struct svd_problem p = make_svd_problem(q);
    int verdicts = 0;
    fault = (struct fault){.size = size};
    do {
        fault.at++;
        const enum sunzi_status status = run_by(SUNZI_IN_FP64, &p);
        assert_int_equal(status, p.findings.verdict > SUNZI_REPAIRED ? SUNZI_DECLINED : SUNZI_OK);
        if (status == SUNZI_OK)
            expect_accurate(&p, SLACK);
        else
            expect_untouched(&p);
        assert_true(fault.at <= fault.seen || status == SUNZI_OK);
        verdicts |= 1 << p.findings.verdict;
    } while (fault.at < fault.seen || p.findings.verdict > SUNZI_REPAIRED);
    free_svd_problem(&p);
    return verdicts;
}

static void a_fault_in_any_product_is_repaired_or_declined(void **state) {
    (void)state;
    const struct svd_question tall = {SVD_NORMAL, 9, 6, .u = SVD_OVER_A};
    const struct svd_question square = {SVD_NORMAL, 5, 5, .is_complex = true};
    const struct svd_question values = {SVD_NORMAL, 8, 6, .u = SVD_NONE, .v = SVD_NONE};
    assert_true(verdicts_on_faults(square, 1e-12) & 1 << SUNZI_REPAIRED);
    assert_true(verdicts_on_faults(tall, 1e-12) & 1 << SUNZI_REPAIRED);
    assert_true(verdicts_on_faults(tall, 1e-3) & 1 << SUNZI_FAILED_CHECK);
    assert_true(verdicts_on_faults(square, NAN) & 1 << SUNZI_FAILED_CHECK);
    assert_true(verdicts_on_faults(values, 1e-6) & 1 << SUNZI_FAILED_CHECK);
}

static int end_fault(void **state) {
    (void)state;
    fault = (struct fault){0};
    return 0;
}

static struct sunzi_forecast forecast_of(struct svd_question q) {
    const struct sunzi_tuning tuning = tuning_by(SUNZI_BEST_METHOD);
    q.batch = 1;
    struct svd_problem p = {.question = q};
    const struct sunzi_request request = svd_request(&p, (const double *)ALIGNMENT);
    const struct sunzi_forecast forecast = sunzi_predict(&request, &tuning);
    assert_int_equal(forecast.status, SUNZI_OK);
    return forecast;
}

// Forecasts are remembered by shape, so this also shows that the jobs are a part of it.
static void asking_for_less_costs_less(void **state) {
    (void)state;
    const struct sunzi_forecast full = forecast_of((struct svd_question){0, 4096, 1024, .u = SVD_FULL});
    const struct sunzi_forecast thin = forecast_of((struct svd_question){0, 4096, 1024, .u = SVD_THIN});
    const struct sunzi_forecast right = forecast_of((struct svd_question){0, 4096, 1024, .u = SVD_NONE});
    const struct sunzi_forecast none = forecast_of((struct svd_question){0, 4096, 1024, .u = SVD_NONE, SVD_NONE});
    const struct sunzi_forecast normwise =
        forecast_of((struct svd_question){0, 4096, 1024, .u = SVD_NONE, SVD_NONE, .is_normwise = true});
    assert_true(none.seconds < right.seconds && right.seconds < thin.seconds && thin.seconds < full.seconds);
    assert_true(normwise.scratch_bytes < none.scratch_bytes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hard_matrices_are_solved),
        cmocka_unit_test(every_job_is_done),
        cmocka_unit_test(the_products_may_be_emulated),
        cmocka_unit_test(graded_matrices_keep_their_digits),
        cmocka_unit_test(digits_that_cannot_be_kept_are_declined_unless_unwanted),
        cmocka_unit_test(nan_and_inf_are_declined_untouched),
        cmocka_unit_test_teardown(a_fault_in_any_product_is_repaired_or_declined, end_fault),
        cmocka_unit_test(asking_for_less_costs_less),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
