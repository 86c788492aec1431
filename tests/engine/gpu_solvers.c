// The LAPACK routines on the GPU give the C model's bits. An argument picks tests by a pattern.
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "tests/engine/scene.h"
#include "tests/engine/systems.h"
#include "tests/engine/testing.h"

enum { MOST_CASES = 1024, MODEL_THREADS = 16, FEW_MULTIPROCESSORS = 3 };

enum staging { ALONE, BESIDE_OTHER_WORK, IN_A_GRAPH };

// The model takes far longer than the card, so a test lists its cases first, and threads share the modelling.
static struct solver_case {
    struct shape shape;
    struct sunzi_tuning tuning;
    struct system before, want;
    double error;
} cases[MOST_CASES];
static int case_count;
static atomic_int next_case;
static const char *volatile in_hand = "no case";

// Adds it as real, and as complex.
static void add_tuned(struct shape shape, struct sunzi_tuning tuning) {
    for (int is_complex = 0; is_complex < 2; is_complex++) {
        assert_true(case_count < MOST_CASES);
        shape.is_complex = is_complex;
        cases[case_count++] = (struct solver_case){shape, .tuning = tuning};
    }
}

static struct sunzi_tuning tuning_here(enum sunzi_method method) { return tuning_on_this_card(tuning_by(method)); }

static void add(struct shape shape) { add_tuned(shape, tuning_here(SUNZI_IN_FP64)); }

static void add_lu_and_qr(struct shape shape, struct sunzi_tuning tuning) {
    shape.operation = SUNZI_LU;
    add_tuned(shape, tuning);
    shape.operation = SUNZI_QR;
    add_tuned(shape, tuning);
}

// Each on an A of order m.
static void add_every_operation(struct shape shape, struct sunzi_tuning tuning) {
    enum { SIDES = 9 };
    shape.k = SIDES;
    FOR_EACH_OPERATION(operation) add_tuned(shape_for(operation, shape), tuning);
}

static void *model_cases(void *unused) {
    for (int i = next_case++; i < case_count; i = next_case++) {
        cases[i].before = make_system(cases[i].shape);
        cases[i].want = copy_system(&cases[i].before, NULL);
        cases[i].error = model_system(&cases[i].want, &cases[i].tuning).error;
    }
    return unused;
}

// A kernel's fault would fail every later case too, so it ends the test.
static void expect_success(cudaError_t error, const struct system *x) {
    if (error != cudaSuccess) fail_msg("%s: %s", shape_text(&x->shape), cudaGetErrorString(error));
}

static void upload_system(const struct system *image, void *memory) {
    expect_success(cudaMemcpy(memory, image->memory, image->doubles * sizeof(double), cudaMemcpyHostToDevice), image);
    expect_success(cudaDeviceSynchronize(), image);
}

// The second replay finds the workspace as the first left it.
static enum sunzi_status replay_twice(const struct solver_case *c, const struct system *image, void *memory,
                                      cudaStream_t stream) {
    cudaGraph_t graph = NULL;
    cudaGraphExec_t executable = NULL;
    expect_success(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), image);
    const enum sunzi_status status = sunzi_run(&image->request, &c->tuning, stream, NULL);
    expect_success(cudaStreamEndCapture(stream, &graph), image);
    expect_success(cudaGraphInstantiateWithFlags(&executable, graph, 0), image);
    for (int replay = 0; replay < 2; replay++) {
        upload_system(image, memory);
        expect_success(cudaGraphLaunch(executable, stream), image);
        expect_success(cudaStreamSynchronize(stream), image);
    }
    expect_success(cudaGraphExecDestroy(executable), image);
    expect_success(cudaGraphDestroy(graph), image);
    return status;
}

static enum sunzi_status run_beside_products(const struct solver_case *c, const struct system *image,
                                             cudaStream_t stream) {
    enum { ORDER = 2048, PRODUCTS = 8 };
    const struct sunzi_tuning tuning = default_tuning();
    struct large large = begin_large(ORDER);
    cudaStream_t other = new_stream();
    for (int i = 0; i < PRODUCTS; i++) assert_int_equal(run_large(&large, &tuning, other), SUNZI_OK);
    const enum sunzi_status status = sunzi_run(&image->request, &c->tuning, stream, NULL);
    expect_success(cudaDeviceSynchronize(), image);
    assert_int_not_equal(end_large(&large), 0);
    expect_success(cudaStreamDestroy(other), image);
    return status;
}

static bool has_error(struct sunzi_ticket *ticket, double want) {
    const double got = sunzi_ticket_read(ticket).outcome.error;
    sunzi_ticket_release(ticket);
    if (got != want) print_error("  the error is %a, not %a\n", got, want);
    return got == want;
}

static bool gives_the_model(const struct solver_case *c, enum staging staging, cudaStream_t stream) {
    const size_t bytes = c->before.doubles * sizeof(double);
    void *memory = NULL;
    expect_success(cudaMalloc(&memory, bytes), &c->before);
    const struct system image = copy_system(&c->before, memory);
    upload_system(&image, memory);
    in_hand = shape_text(&image.shape);
    struct sunzi_ticket *ticket = NULL;
    struct sunzi_ticket **wanted = c->tuning.verify && staging == ALONE ? &ticket : NULL;
    const enum sunzi_status status = staging == ALONE        ? sunzi_run(&image.request, &c->tuning, stream, wanted)
                                     : staging == IN_A_GRAPH ? replay_twice(c, &image, memory, stream)
                                                             : run_beside_products(c, &image, stream);
    expect_success(cudaDeviceSynchronize(), &image);
    expect_success(cudaMemcpy(image.memory, memory, bytes, cudaMemcpyDeviceToHost), &image);
    expect_success(cudaFree(memory), &image);
    const size_t wrong = system_differences(&c->want, image.memory) + (ticket && !has_error(ticket, c->error));
    if (wrong || status != SUNZI_OK)
        print_error("^ %s, method %d, %d multiprocessors, target %d: status %d, %zu words differ\n",
                    shape_text(&image.shape), c->tuning.method, c->tuning.rates.multiprocessors, c->tuning.sm_target,
                    status, wrong);
    free(image.memory);
    return !wrong && status == SUNZI_OK;
}

// Goes on past a wrong result, so that one run shows them all.
static void run_cases(enum staging staging) {
    pthread_t threads[MODEL_THREADS];
    next_case = 0;
    for (int i = 0; i < MODEL_THREADS; i++) assert_int_equal(pthread_create(&threads[i], NULL, model_cases, NULL), 0);
    for (int i = 0; i < MODEL_THREADS; i++) assert_int_equal(pthread_join(threads[i], NULL), 0);
    cudaStream_t stream = new_stream();
    int failures = 0;
    for (int i = 0; i < case_count; i++) {
        failures += !gives_the_model(&cases[i], staging, stream);
        free(cases[i].before.memory);
        free(cases[i].want.memory);
    }
    if (failures) fail_msg("%d of %d cases failed", failures, case_count);
}

static void name_the_hang(int signal) {
    const bool is_told = write(STDERR_FILENO, in_hand, strlen(in_hand)) > 0;
    _exit(is_told ? EXIT_FAILURE : signal);
}

static void begin_cases(void **state) {
    begin_scene(state);
    assert_true(signal(SIGALRM, name_the_hang) != SIG_ERR);
    case_count = 0;
}

static void orders_around_each_edge(void **state) {
    static const int orders[] = {1, 2, 31, 32, 33, 63, 64, 65, 128, 129, 193};
    begin_cases(state);
    for (int i = 0; i < COUNT(orders); i++)
        add_every_operation((struct shape){.m = orders[i], .upper = i % 2}, tuning_here(SUNZI_IN_FP64));
    run_cases(ALONE);
}

static void tall_and_wide_panels(void **state) {
    static const int sizes[][2] = {{200000, 18}, {20000, 33}, {8449, 17}, {8448, 16}, {1000, 65}, {257, 64}, {65, 64},
                                   {70, 1},      {1, 70},     {5, 20},    {63, 65},   {64, 300},  {130, 700}};
    begin_cases(state);
    for (int i = 0; i < COUNT(sizes); i++)
        add_lu_and_qr((struct shape){.m = sizes[i][0], .n = sizes[i][1]}, tuning_here(SUNZI_IN_FP64));
    add((struct shape){SUNZI_FORM_Q, 3000, 40, .k = 30});
    add((struct shape){SUNZI_FORM_Q, 300, 200, .k = 140});
    add((struct shape){SUNZI_FORM_Q, 50, 20, .k = 0});
    add((struct shape){SUNZI_APPLY_Q, 20000, 10, .k = 3});
    run_cases(ALONE);
}

static void outer_blocks(void **state) {
    enum { ORDER = 530 };
    begin_cases(state);
    add((struct shape){SUNZI_LU, .m = ORDER});
    add((struct shape){SUNZI_QR, 140, .n = 1100});
    add((struct shape){SUNZI_TRIANGLE_INVERT, .m = ORDER});
    add((struct shape){SUNZI_LU_SOLVE, 2100, .k = 2});
    run_cases(ALONE);
}

static void every_op_and_kind_of_pivot(void **state) {
    enum { ORDER = 150, SIDES = 35, FLAGS = 8 };
    begin_cases(state);
    for (int flags = 0; flags < FLAGS; flags++) {
        struct shape s = {SUNZI_APPLY_Q,
                          ORDER,
                          .k = SIDES,
                          .transposes = flags & 1,
                          .conjugates = flags & 2,
                          .on_the_right = flags & 4};
        add(s);
        s.operation = SUNZI_LU_SOLVE;
        s.pivoting = flags % (NO_PIVOTS + 1);
        add(s);
    }
    for (int flags = 0; flags < 4; flags++)
        add((struct shape){SUNZI_TRIANGLE_INVERT, ORDER, .upper = flags & 1, .unit = flags & 2});
    for (enum pivoting pivoting = WIDE_PIVOTS; pivoting <= NO_PIVOTS; pivoting++) {
        add((struct shape){SUNZI_LU, 300, 100, .batch = 2, .pivoting = pivoting});
        add((struct shape){SUNZI_LU_INVERT, 70, .batch = 2, .pivoting = pivoting});
    }
    run_cases(ALONE);
}

static void batches(void **state) {
    const int FEW = 3;
    begin_cases(state);
    const struct sunzi_tuning tuning = tuning_here(SUNZI_IN_FP64);
    for (int indirect = 0; indirect < 2; indirect++) {
        add_lu_and_qr((struct shape){.m = 3000, .n = 40, .batch = FEW, .indirect = indirect}, tuning);
        add_lu_and_qr((struct shape){.m = 900, .n = 9, .batch = 140, .indirect = indirect}, tuning);
        add_every_operation((struct shape){.m = 70, .batch = FEW, .indirect = indirect, .upper = indirect}, tuning);
        add_every_operation(
            (struct shape){
                .m = 7, .batch = 500, .indirect = indirect, .content = ZERO_COLUMN, .only_odd_members = true},
            tuning);
    }
    add_lu_and_qr((struct shape){.m = 2, .batch = 70000}, tuning);
    run_cases(ALONE);
}

static void hard_contents_and_scales(void **state) {
    static const double scales[] = {1e-300, 1e300, 1e-310, 1e307};
    begin_cases(state);
    const struct sunzi_tuning tuning = tuning_here(SUNZI_IN_FP64);
    for (enum content content = SMOOTH; content < CONTENTS; content++) {
        add_every_operation((struct shape){.m = 70, .content = content}, tuning);
        add_lu_and_qr((struct shape){.m = 700, .n = 20, .content = content}, tuning);
    }
    for (int i = 0; i < COUNT(scales); i++) {
        add_lu_and_qr((struct shape){.m = 200, .n = 70, .scale = scales[i]}, tuning);
        add((struct shape){SUNZI_CHOLESKY, 70, .scale = scales[i]});
    }
    run_cases(ALONE);
}

static void emulated_products(void **state) {
    begin_cases(state);
    for (enum sunzi_method method = SUNZI_BEST_METHOD; method <= SUNZI_BY_DIGITS; method++) {
        add_every_operation((struct shape){.m = 140}, tuning_here(method));
        add_lu_and_qr((struct shape){.m = 140, .n = 70, .content = SMOOTH}, tuning_here(method));
        add_lu_and_qr((struct shape){.m = 140, .n = 70, .content = ZERO_COLUMN}, tuning_here(method));
    }
    run_cases(ALONE);
}

// At a low precision the error is large.
static void verified(void **state) {
    enum { LOW_PRECISION = 24 };
    begin_cases(state);
    struct sunzi_tuning tuning = tuning_here(SUNZI_IN_FP64);
    tuning.verify = true;
    add_every_operation((struct shape){.m = 70}, tuning);
    add_every_operation((struct shape){.m = 33, .batch = 3, .indirect = true, .upper = true}, tuning);
    add_every_operation((struct shape){.m = 9, .batch = 300, .content = ZERO_COLUMN, .only_odd_members = true}, tuning);
    add_every_operation((struct shape){.m = 9, .content = ONE_NAN}, tuning);
    add_tuned((struct shape){SUNZI_LU_SOLVE, 70, .k = 300, .transposes = true, .conjugates = true}, tuning);
    add_tuned((struct shape){SUNZI_APPLY_Q, 70, .k = 300, .transposes = true, .on_the_right = true}, tuning);
    add_lu_and_qr((struct shape){.m = 1000, .n = 20}, tuning);
    add_lu_and_qr((struct shape){.m = 20, .n = 1000}, tuning);
    tuning.method = SUNZI_BY_RESIDUES;
    tuning.precision = LOW_PRECISION;
    add_lu_and_qr((struct shape){.m = 100}, tuning);
    run_cases(ALONE);
}

static void add_teams(struct sunzi_tuning tuning) {
    add_lu_and_qr((struct shape){.m = 9000, .n = 24}, tuning);
    add_lu_and_qr((struct shape){.m = 700, .n = 70, .batch = 2}, tuning);
}

static void small_teams(void **state) {
    begin_cases(state);
    struct sunzi_tuning tuning = tuning_here(SUNZI_IN_FP64);
    tuning.sm_target = FEW_MULTIPROCESSORS;
    add_teams(tuning);
    add_every_operation((struct shape){.m = 100, .batch = 5}, tuning);
    run_cases(ALONE);
}

static void beside_another_streams_work(void **state) {
    begin_cases(state);
    add_teams(tuning_here(SUNZI_IN_FP64));
    run_cases(BESIDE_OTHER_WORK);
}

static void replayed_in_a_graph(void **state) {
    begin_cases(state);
    add_teams(tuning_here(SUNZI_IN_FP64));
    struct sunzi_tuning tuning = tuning_here(SUNZI_BEST_METHOD);
    add_every_operation((struct shape){.m = 100}, tuning);
    tuning.verify = true;
    add_lu_and_qr((struct shape){.m = 100}, tuning);
    run_cases(IN_A_GRAPH);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(orders_around_each_edge),
        cmocka_unit_test(tall_and_wide_panels),
        cmocka_unit_test(outer_blocks),
        cmocka_unit_test(every_op_and_kind_of_pivot),
        cmocka_unit_test(batches),
        cmocka_unit_test(hard_contents_and_scales),
        cmocka_unit_test(emulated_products),
        cmocka_unit_test(verified),
        cmocka_unit_test(small_teams),
        cmocka_unit_test(beside_another_streams_work),
        cmocka_unit_test(replayed_in_a_graph),
    };
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
