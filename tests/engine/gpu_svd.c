// The SVD's kernels give the C model's bits. Where they do not, the first look that differs says how far they agreed.
#include <time.h>

#include "emu/plan/launches.h"
#include "emu/routines/operations.h"
#include "tests/engine/on_gpu.h"
#include "tests/engine/singular.h"
#include "tests/engine/testing.h"

enum { MOST_LOOKS = 1024, LOOKED_BYTES = 512 };

static struct trace {
    enum { OFF, RECORDING, COMPARING } mode;
    struct walk visitor; // as it came
    const char *kernel;  // of the latest action
    int looks;
    double seen[MOST_LOOKS][LOOKED_BYTES / sizeof(double)];
} trace;

static void trace_action(struct walk *walk, const struct action *action) {
    trace.kernel = sunzi_kernels[sunzi_launch_of(action, &walk->tuning).kernel].name;
    trace.visitor.visit_action(walk, action);
}

static void trace_look(struct walk *walk, void *to, const void *from, size_t bytes) {
    trace.visitor.visit_look(walk, to, from, bytes);
    assert_true(trace.looks < MOST_LOOKS && bytes <= LOOKED_BYTES);
    double *seen = trace.seen[trace.looks++];
    if (trace.mode == RECORDING) memcpy(seen, to, bytes);
    if (trace.mode == OFF || !memcmp(seen, to, bytes)) return;
    double first = 0;
    memcpy(&first, to, bytes < sizeof first ? bytes : sizeof first);
    print_error("look %d, of %zu bytes after %s, is the first to differ: it starts with %a, and the model's with %a\n",
                trace.looks, bytes, trace.kernel, first, *seen);
    trace.mode = OFF;
}

void __real_sunzi_walk(struct walk *walk, const struct sunzi_request *request);

void __wrap_sunzi_walk(struct walk *walk, const struct sunzi_request *request) {
    if (walk->visit_look) {
        trace.visitor = *walk;
        trace.looks = 0;
        walk->visit_action = trace_action;
        walk->visit_look = trace_look;
    }
    __real_sunzi_walk(walk, request);
}

static double now_in_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}

// On a fresh copy of the input, as model_svd() does. `ms` gets the call's own time.
static enum sunzi_status run_on_card(struct svd_problem *p, const struct sunzi_tuning *tuning, double *ms) {
    const size_t bytes = p->doubles * sizeof(double);
    void *memory = NULL;
    assert_int_equal(cudaMalloc(&memory, bytes), cudaSuccess);
    assert_int_equal(cudaMemcpy(memory, p->before, bytes, cudaMemcpyHostToDevice), cudaSuccess);
    const struct sunzi_request request = svd_request(p, memory);
    const double start = now_in_ms();
    const enum sunzi_status status = sunzi_run(&request, tuning, NULL, NULL);
    assert_int_equal(cudaDeviceSynchronize(), cudaSuccess);
    *ms = now_in_ms() - start;
    assert_int_equal(cudaMemcpy(p->memory, memory, bytes, cudaMemcpyDeviceToHost), cudaSuccess);
    assert_int_equal(cudaFree(memory), cudaSuccess);
    return status;
}

static size_t unequal_doubles(const struct svd_problem *got, const struct svd_problem *want) {
    size_t wrong = 0;
    for (size_t i = 0; i < got->doubles; i++)
        if (double_bits(got->memory[i]) != double_bits(want->memory[i]) && !wrong++)
            print_error("double %zu of %zu is %a, not %a\n", i, got->doubles, got->memory[i], want->memory[i]);
    return wrong;
}

// It takes the problem over.
static bool matches_the_model(struct svd_problem p, enum sunzi_status expected) {
    const struct sunzi_tuning tuning = tuning_on_this_card(tuning_by(SUNZI_BEST_METHOD));
    struct svd_problem want = p;
    double ms = 0;
    want.memory = malloc(p.doubles * sizeof(double));
    trace.mode = RECORDING;
    assert_int_equal(model_svd(&want, &tuning), expected);
    trace.mode = COMPARING;
    const enum sunzi_status status = run_on_card(&p, &tuning, &ms);
    const size_t wrong = unequal_doubles(&p, &want);
    const bool matches =
        status == expected && !wrong && trace.mode == COMPARING && p.findings.verdict == want.findings.verdict;
    if (!matches)
        print_error("%s: status %d, verdict %d, %zu doubles differ\n", svd_text(&p.question), status,
                    p.findings.verdict, wrong);
    trace.mode = OFF;
    free(want.memory);
    free_svd_problem(&p);
    return matches;
}

static void the_kernels_give_the_models_bits(void **state) {
    (void)state;
    need_gpu();
    const struct svd_question questions[] = {
        {SVD_NORMAL, .rows = 1, 1},
        {SVD_NORMAL, .rows = 70, 70},
        {SVD_NORMAL, 37, 37, .is_complex = true, .stores_adjoint = true},
        {SVD_NORMAL, 300, 20, .u = SVD_OVER_A},
        {SVD_NORMAL, 12, 40, true, SVD_FULL, SVD_FULL, .batch = 2},
        {SVD_NORMAL, 50, 34, .u = SVD_NONE, .v = SVD_NONE},
        {SVD_RANK_THREE, 20, 20, .is_complex = true},
        {SVD_ONES, .rows = 40, 20},
        {SVD_ZERO, .rows = 20, 20},
        {SVD_TINY, 30, 20, .u = SVD_NONE},
        {SVD_GRADED_BOTH, 34, 34, .decades = 12},
    };
    int mismatches = 0;
    for (size_t i = 0; i < sizeof questions / sizeof questions[0]; i++)
        mismatches += !matches_the_model(make_svd_problem(questions[i]), SUNZI_OK);
    assert_int_equal(mismatches, 0);
}

static void unsuitable_input_is_declined(void **state) {
    (void)state;
    need_gpu();
    struct svd_problem p = make_svd_problem((struct svd_question){SVD_NORMAL, .rows = 70, 50});
    const struct sunzi_view a = svd_request(&p, p.before).system.a;
    write_view(&a, 0, 40, 40, value_of(INFINITY, 0));
    assert_true(matches_the_model(p, SUNZI_DECLINED));
    assert_true(matches_the_model(make_svd_problem((struct svd_question){SVD_GRADED_ROWS, 70, 70, .decades = 40}),
                                  SUNZI_DECLINED));
}

// Too large for the model, so the routine's own check is the judge. The second run's time is printed.
static void large_matrices_pass_their_check_and_repeat(void **state) {
    (void)state;
    need_gpu();
    const struct sunzi_tuning tuning = tuning_on_this_card(tuning_by(SUNZI_BEST_METHOD));
    const struct svd_question questions[] = {
        {SVD_NORMAL, .rows = 2048, 2048},
        {SVD_NORMAL, .rows = 8192, 512},
        {SVD_GEOMETRIC, 1024, 1024, true, .is_normwise = true},
        {SVD_ONES, 1100, 1100, .u = SVD_NONE, .v = SVD_NONE},
        {SVD_GRADED_COLUMNS, 1100, 1100, .decades = 20},
    };
    int failures = 0;
    for (size_t i = 0; i < sizeof questions / sizeof questions[0]; i++) {
        struct svd_problem p = make_svd_problem(questions[i]);
        struct svd_problem again = p;
        double ms = 0;
        again.memory = malloc(p.doubles * sizeof(double));
        const enum sunzi_status status = run_on_card(&p, &tuning, &ms);
        failures += status != SUNZI_OK || run_on_card(&again, &tuning, &ms) != SUNZI_OK || unequal_doubles(&again, &p);
        print_message("%s: status %d, verdict %d, residual %.0f u, orthogonality %.0f u, %d looks, %.1f ms\n",
                      svd_text(&p.question), status, p.findings.verdict, p.findings.residual, p.findings.orthogonality,
                      trace.looks, ms);
        free(again.memory);
        free_svd_problem(&p);
    }
    assert_int_equal(failures, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_kernels_give_the_models_bits),
        cmocka_unit_test(unsuitable_input_is_declined),
        cmocka_unit_test(large_matrices_pass_their_check_and_repeat),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
