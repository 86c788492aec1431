// cuSOLVER: which calls of POTRF are taken, and how the work that it keeps for itself is counted.
#include <dlfcn.h>

#include "tests/shim/preloaded.h"

#define FORCE "SUNZI_MODE=force SUNZI_LOG=calls"

enum { ORDER = 600, FP32_EMULATED_MATH = 2, FP64_EMULATED_MATH = 3, EXECUTION_FAILED = 6, PLENTY = 1 << 20 };

static int major = 12, info;

static void *library(void) { return mock_library("libcusolver", major); }

// A valid call of any of the three.
static struct sunzi_arguments problem(void) {
    static void *made;
    if (!made) ((int (*)(void **))dlsym(library(), "cusolverDnCreate"))(&made);
    compute_nothing();
    mock_of(library())->record_only = true;
    mock_of(mock_library("libcublas", major + 1))->record_only = true;
    return (struct sunzi_arguments){.handle = made,
                                    .n = ORDER,
                                    .a = dummy,
                                    .lda = ORDER,
                                    .type_a = CUDA_R_64F,
                                    .compute = CUDA_R_64F,
                                    .workspace = dummy,
                                    .workspace_elements = ORDER,
                                    .workspace_size = ORDER,
                                    .host_workspace = dummy,
                                    .host_workspace_size = PLENTY,
                                    .info = &info};
}

static int call(enum sunzi_entry_id id, const struct sunzi_arguments *arguments) {
    return sunzi_entries[id].invoke(dlsym(library(), sunzi_entries[id].name), arguments);
}

// Makes the call with one field changed.
#define CALL_WITH(name, field, value)                                                                                  \
    do {                                                                                                               \
        struct sunzi_arguments changed = problem();                                                                    \
        changed.field = (value);                                                                                       \
        call(SUNZI_ENTRY_cusolverDn##name, &changed);                                                                  \
    } while (0)

static void on_a_stream(void) {
    struct sunzi_arguments x = problem();
    ((int (*)(void *, void *))dlsym(library(), "cusolverDnSetStream"))(x.handle, dummy);
    x.uplo = CUBLAS_FILL_MODE_UPPER;
    REQUIRE(call(SUNZI_ENTRY_cusolverDnZpotrf, &x) == 0 && call(SUNZI_ENTRY_cusolverDnXpotrf, &x) == 0);
    const struct test_engine *seen = engine();
    REQUIRE(seen->runs == 2 && mock_of(library())->calls == 0 && seen->stream == dummy);
    REQUIRE(seen->request.operation == SUNZI_CHOLESKY && seen->request.system.info == &info);
    REQUIRE(seen->product.triangle == SUNZI_UPPER && seen->product.d.data == dummy && !seen->product.is_complex);
    engine()->status = SUNZI_BROKEN;
    REQUIRE(call(SUNZI_ENTRY_cusolverDnDpotrf, &x) == EXECUTION_FAILED);
}

static void potrf_runs_on_the_handles_stream(void **unused) {
    (void)unused;
    for (major = 11; major <= 12; major++) {
        const char *log = output_of(on_a_stream, FORCE);
        assert_lines(log, "call=cusolverDnZpotrf type=z m=600 n=600 k=600 path=emulated", 1);
        assert_lines(log, "routine=cusolverDnXpotrf path=emulated .* flops=7.200e.07 ", 1);
        assert_lines(log, "unseen", 0);
    }
    major = 12;
}

static void invalid_calls(void) {
    CALL_WITH(Dpotrf, handle, NULL);
    CALL_WITH(Dpotrf, uplo, CUBLAS_FILL_MODE_FULL);
    CALL_WITH(Dpotrf, n, -1);
    CALL_WITH(Dpotrf, lda, ORDER - 1);
    CALL_WITH(Dpotrf, a, NULL);
    CALL_WITH(Dpotrf, info, NULL);
    CALL_WITH(Dpotrf, workspace, NULL);
    CALL_WITH(Zpotrf, workspace_elements, ORDER - 1);
    CALL_WITH(Xpotrf, workspace_size, ORDER - 1);
    CALL_WITH(Xpotrf, host_workspace, NULL);
    CALL_WITH(Xpotrf, host_workspace_size, 1);
    CALL_WITH(Xpotrf, type_a, CUDA_R_32F); // passes with no line
    REQUIRE(mock_of(library())->calls == 12);
}

static void other_arithmetic(void) {
    int (*set_math_mode)(void *, int) = dlsym(library(), "cusolverDnSetMathMode");
    set_math_mode(problem().handle, FP32_EMULATED_MATH);
    CALL_WITH(Dpotrf, n, ORDER);
    REQUIRE(engine()->runs == 1);
    CALL_WITH(Xpotrf, compute, CUDA_R_32F);
    set_math_mode(problem().handle, FP64_EMULATED_MATH);
    CALL_WITH(Dpotrf, n, ORDER);
}

static void what_cusolver_must_judge_is_forwarded(void **unused) {
    (void)unused;
    assert_all_forwarded(invalid_calls, "invalid", 11);
    assert_lines(output_of(other_arithmetic, FORCE), "call=.*path=forwarded reason=unsupported", 2);
}

// 7.2e7 flops, of which a DGEMM within has 5.4e7.
static void forwarded_with_a_product_inside(void) {
    mock_of(library())->inner_order = ORDER / 2;
    CALL_WITH(Xpotrf, compute, CUDA_R_32F);
}

static void the_calls_inside_a_forwarded_potrf_are_taken_and_counted_once(void **unused) {
    (void)unused;
    const char *log = output_of(forwarded_with_a_product_inside, FORCE);
    assert_lines(log, "call=cublasDgemm_v2 type=d m=300 .*path=emulated", 1);
    assert_lines(log, "call=cusolverDnXpotrf .* flops=1.800e.07 path=forwarded", 1);
    assert_lines(log, "^sunzi: unseen routine=cusolverDnXpotrf calls=1 ", 1);
    assert_lines(log, "total calls=2 flops=7.200e.07 emulated_share=0.75 unseen_calls=1 ", 1);
}

static void watched_calls(void) {
    CALL_WITH(Dsytrf, word2, 1);
    CALL_WITH(Dsytrf, word2, 2);
    CALL_WITH(Xgeev, type_a, CUDA_C_32F);
    mock_of(library())->status = 1;
    CALL_WITH(Zsytrf, word2, 1);
    mock_of(library())->status = 0;
    mock_of(library())->inner_order = 10;
    CALL_WITH(Xgeev, type_a, CUDA_C_64F);
}

static void the_summary_names_the_fp64_routines_that_it_cannot_see_into(void **unused) {
    (void)unused;
    const char *log = output_of(watched_calls, FORCE);
    assert_lines(log, "^sunzi: unseen routine=(cusolverDnDsytrf calls=2|cusolverDnXgeev calls=1) ", 2);
    assert_lines(log, "call=cublasDgemm_v2 .*path=emulated", 1);
    assert_lines(log, "total calls=1 .* unseen_calls=3 ", 1);
    assert_string_equal(output_of(watched_calls, ""), "");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(potrf_runs_on_the_handles_stream),
                                       cmocka_unit_test(what_cusolver_must_judge_is_forwarded),
                                       cmocka_unit_test(the_calls_inside_a_forwarded_potrf_are_taken_and_counted_once),
                                       cmocka_unit_test(the_summary_names_the_fp64_routines_that_it_cannot_see_into)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
