// Which calls are taken, which are forwarded and why, and what the engine is told.
#include <errno.h>
#include <stdio.h>

#include "tests/shim/preloaded.h"

#define FORCE "SUNZI_MODE=force SUNZI_LOG=calls"
#define N CUBLAS_OP_N

// Flags of the math mode, which older headers lack.
enum { EMULATED_FP32 = 4, EMULATED_FP64 = 8 };

static const double zero[2];
static cuDoubleComplex *const z = (cuDoubleComplex *)dummy;

static int gemm_ex(cudaDataType inputs, cudaDataType output, int compute, int algorithm) {
    return cublasGemmEx(handle(), N, N, 4, 4, 4, dummy, dummy, inputs, 4, dummy, inputs, 4, dummy, dummy, output, 4,
                        compute, algorithm);
}

static void invalid_calls(void) {
    double *x = dummy;
    compute_nothing();
    cublasDgemm_v2(NULL, N, N, 4, 4, 4, x, x, 4, x, 4, x, x, 4);
    cublasDgemm_v2(handle(), 3, N, 4, 4, 4, x, x, 4, x, 4, x, x, 4);
    cublasDgemm_v2(handle(), N, N, -1, 4, 4, x, x, 4, x, 4, x, x, 4);
    cublasDgemm_v2(handle(), CUBLAS_OP_T, N, 4, 4, 5, x, x, 4, x, 5, x, x, 4);
    cublasDgemm_v2(handle(), N, CUBLAS_OP_T, 4, 5, 4, x, x, 4, x, 4, x, x, 4);
    cublasDgemm_v2(handle(), N, N, 4, 4, 4, x, x, 4, x, 4, x, x, 3);
    cublasDgemm_v2(handle(), N, N, 0, 0, 0, x, x, 0, x, 1, x, x, 1);
    cublasDgemm_v2(handle(), N, N, 4, 4, 4, NULL, x, 4, x, 4, x, x, 4);
    cublasDgemm_v2(handle(), N, N, 4, 4, 4, x, x, 4, NULL, 4, x, x, 4);
    cublasDgemv_v2(handle(), N, 4, 4, x, x, 4, x, 0, x, x, 1);
    cublasDgemv_v2(handle(), N, 4, 4, x, x, 4, NULL, -1, x, x, 1);
    cublasDgemv_v2(handle(), CUBLAS_OP_T, 5, 4, x, x, 4, x, 1, x, x, 1);
    cublasDgemmStridedBatched(handle(), N, N, 4, 4, 4, x, x, 4, 16, x, 4, 16, x, x, 4, 16, -1);
    cublasDsyrk_v2(handle(), CUBLAS_FILL_MODE_FULL, N, 4, 4, x, x, 4, x, x, 4);
    cublasZsyrk_v2(handle(), CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_C, 4, 4, z, z, 4, z, z, 4);
    cublasZherk_v2(handle(), CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_T, 4, 4, x, z, 4, x, z, 4);
    cublasDgemm('X', 'N', 4, 4, 4, 1, x, 4, x, 4, 1, x, 4);
    gemm_ex(CUDA_R_32F, CUDA_R_64F, CUBLAS_COMPUTE_64F, CUBLAS_GEMM_DEFAULT);
    gemm_ex(CUDA_R_64F, CUDA_R_64F, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
    gemm_ex(CUDA_R_64F, CUDA_R_64F, CUBLAS_COMPUTE_64F, 50);
    REQUIRE(mock_blas()->calls == 20);
}

static void empty_calls(void) {
    double *x = dummy;
    compute_nothing();
    cublasDgemm_v2(handle(), N, N, 0, 4, 4, x, NULL, 1, x, 4, x, NULL, 1);
    cublasDgemm_v2(handle(), N, N, 4, 4, 0, x, x, 4, x, 1, x, x, 4);
    cublasDgemm_v2(handle(), N, N, 4, 4, 4, zero, x, 4, x, 4, x, x, 4);
    cublasDgemmStridedBatched(handle(), N, N, 4, 4, 4, x, x, 4, 16, x, 4, 16, x, x, 4, 16, 0);
    cublasDgemv('N', 4, 4, 0, x, 4, x, 1, 1, x, 1);
}

static void pedantic_calls(void) {
    compute_nothing();
    gemm_ex(CUDA_C_64F, CUDA_C_64F, CUBLAS_COMPUTE_64F_PEDANTIC, CUBLAS_GEMM_DEFAULT);
    cublasSetMathMode(handle(), CUBLAS_PEDANTIC_MATH | CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
    dgemm(4);
    for (int flags = 0; flags <= EMULATED_FP32 + EMULATED_FP64; flags += EMULATED_FP32) {
        cublasSetMathMode(handle(), CUBLAS_PEDANTIC_MATH | flags);
        dgemm(4);
    }
}

static void calls_that_cublas_emulates(void) {
    compute_nothing();
    cublasSetMathMode(handle(), (cublasMath_t)EMULATED_FP64);
    dgemm(4);
    cublasSetMathMode(handle(), (cublasMath_t)(EMULATED_FP64 | EMULATED_FP32));
    dgemm(4);
}

static void odd_layouts(void) {
    double *x = dummy;
    compute_nothing();
    cublasDgemmStridedBatched(handle(), N, N, 4, 4, 4, x, x, 4, 16, x, 4, 16, x, x, 4, 0, 2);
    cublasZgemm_v2(handle(), N, N, 4, 4, 4, z, (void *)(x + 1), 4, z, 4, z, z, 4);
}

static void what_cublas_must_judge_is_forwarded(void **unused) {
    (void)unused;
    assert_all_forwarded(invalid_calls, "invalid", 20);
    assert_all_forwarded(empty_calls, "empty", 5);
    assert_all_forwarded(pedantic_calls, "pedantic", 6);
    assert_all_forwarded(calls_that_cublas_emulates, "unsupported", 2);
    assert_all_forwarded(odd_layouts, "layout", 2);
}

static void mixed_types(void) {
    compute_nothing();
    gemm_ex(CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
    REQUIRE(mock_blas()->calls == 1);
    cublasSetMathMode(handle(),
                      CUBLAS_TF32_TENSOR_OP_MATH | EMULATED_FP32 | CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
    gemm_ex(CUDA_R_64F, CUDA_R_64F, CUDA_R_64F, CUBLAS_GEMM_DEFAULT_TENSOR_OP);
    REQUIRE(mock_blas()->calls == 1 && engine()->runs == 1);
}

static void other_types_pass_unlogged(void **unused) {
    (void)unused;
    assert_lines(output_of(mixed_types, FORCE), "call=", 1);
}

static void refusals(void) {
    compute_nothing();
    engine()->load_failure = "the kernels did not load";
    for (int status = SUNZI_NO_DRIVER; status < SUNZI_BROKEN; status++) {
        engine()->status = status;
        errno = EDOM;
        REQUIRE(dgemm(4) == CUBLAS_STATUS_SUCCESS && errno == EDOM && mock_blas()->calls == status);
    }
    engine()->no_device = true;
    dgemm(4);
}

static void the_engines_refusals_are_forwarded(void **unused) {
    (void)unused;
    const char *log = output_of(refusals, FORCE);
    assert_lines(log, "call=.*forwarded reason=no-driver", 2);
    assert_lines(log, "call=.*forwarded reason=(no-kernel|capture|no-memory|too-large|driver-error)", 6);
    assert_lines(log, "calls are forwarded, since the kernels did not load", 1);
}

static void broken(void) {
    engine()->status = SUNZI_BROKEN;
    REQUIRE(dgemm(1) == CUBLAS_STATUS_EXECUTION_FAILED && mock_blas()->calls == 0);
    cublasDgemm('N', 'N', 1, 1, 1, 1, dummy, 1, dummy, 1, 1, dummy + 2, 1);
    REQUIRE(cublasGetError() != CUBLAS_STATUS_SUCCESS && dummy[2] == 1);
}

static void a_half_written_result_is_an_error(void **unused) {
    (void)unused;
    const char *log = output_of(broken, FORCE);
    assert_lines(log, "call=.*path=failed reason=driver-error", 2);
    assert_lines(log, "warning", 1);
}

static void tuned(void) {
    compute_nothing();
    cublasSetStream_v2(handle(), (cudaStream_t)dummy);
    cublasSetPointerMode_v2(handle(), CUBLAS_POINTER_MODE_DEVICE);
    cublasSetSmCountTarget(handle(), 20);
    const double *unreadable = (const double *)16;
    cublasDgemm_v2(handle(), N, N, 4, 4, 4, unreadable, dummy, 4, dummy, 4, unreadable + 1, dummy, 4);
    const struct test_engine *seen = engine();
    REQUIRE(seen->stream == dummy && seen->tickets == 0);
    REQUIRE(seen->product.alpha.device == unreadable && seen->product.beta.device == unreadable + 1);
    REQUIRE(seen->tuning.precision == 40 && seen->tuning.moduli == 9 && seen->tuning.workspace == 512 << 20);
    REQUIRE(seen->tuning.mma_only && seen->tuning.norm_bound && !seen->tuning.verify && seen->tuning.break_even > 0);
    REQUIRE(seen->tuning.sm_target == 20 && seen->tuning.native_seconds == 0 && !seen->tuning.auto_workspace);
}

static void the_engine_gets_the_handles_state_and_the_settings(void **unused) {
    (void)unused;
    assert_string_equal(
        output_of(tuned, "SUNZI_MODE=force SUNZI_PRECISION=40 SUNZI_MODULI=9 SUNZI_WORKSPACE=512M SUNZI_KERNEL=mma "
                         "SUNZI_BOUND=norm"),
        "");
}

static void small_and_large(void) {
    compute_nothing();
    dgemm(8);
    dgemm(4096);
    REQUIRE(engine()->runs == 0 || (engine()->tuning.native_seconds > 0.1 && engine()->tuning.auto_workspace));
    REQUIRE(!engine()->tuning.norm_bound);
    cublasDgemv_v2(handle(), N, 8192, 8192, dummy, dummy, 8192, dummy, 1, dummy, dummy, 1);
}

static void the_policy_decides(void **unused) {
    (void)unused;
    const char *log = output_of(small_and_large, "SUNZI_LOG=calls");
    assert_lines(log, "m=8 .*path=forwarded reason=slower", 1);
    assert_lines(log, "m=4096 .*path=emulated reason=faster", 1);
    assert_lines(log, "m=8192 n=1 k=8192 a=0x[0-9a-f]+ path=forwarded reason=memory-bound", 1);
    assert_lines(output_of(small_and_large, "SUNZI_LOG=calls SUNZI_MODE=off"), "call=.*reason=off", 3);
    log = output_of(small_and_large, "SUNZI_LOG=calls SUNZI_MODULI=99");
    assert_lines(log, "call=.*reason=bad-config", 3);
    assert_lines(log, "^sunzi: warning: .*SUNZI_MODULI.*Sunzi is off", 1);
}

static void shared_gemv(int size, int members, int increment) {
    cublasDgemvStridedBatched(handle(), N, size, size, dummy, dummy, size, 0, dummy, increment, 2LL * size, dummy,
                              dummy, 1, size, members);
}

static void gemv_batches(void) {
    compute_nothing();
    shared_gemv(8, 3, 1);
    shared_gemv(8, 3, 2);
    shared_gemv(4096, 4096, 2);
    cublasSetMathMode(handle(), CUBLAS_PEDANTIC_MATH);
    shared_gemv(8, 3, 1);
    REQUIRE(mock_blas()->entry == SUNZI_ENTRY_cublasDgemvStridedBatched);
}

static void gemvs_on_one_matrix_become_one_gemm(void **unused) {
    (void)unused;
    const char *log = output_of(gemv_batches, "SUNZI_LOG=calls");
    assert_lines(log, "m=8 n=3 k=8 .*reason=as-gemm", 1);
    assert_lines(log, "m=8 n=3 k=8 .*reason=(slower|pedantic)", 2);
    assert_lines(log, "m=4096 n=4096 k=4096 .*path=emulated", 1);
    assert_lines(output_of(gemv_batches, "SUNZI_LOG=calls SUNZI_MODE=off"), "as-gemm", 0);
}

static bool legacy_runs_on(const void *stream) {
    int runs = engine()->runs;
    cublasDgemv('N', 1, 1, 1, dummy, 1, dummy, 1, 0, dummy + 2, 1);
    return engine()->runs == runs + 1 && engine()->stream == stream;
}

static void legacy_streams(void) {
    REQUIRE(cublasInit() == CUBLAS_STATUS_SUCCESS && legacy_runs_on(NULL));
    cublasSetKernelStream((cudaStream_t)dummy);
    REQUIRE(legacy_runs_on(dummy) && cublasGetError() == CUBLAS_STATUS_SUCCESS);
    cublasShutdown();
    REQUIRE(!legacy_runs_on(dummy) && engine()->runs == 2);
    cublasSetKernelStream(NULL);
    REQUIRE(legacy_runs_on(NULL));
}

static void the_legacy_api_keeps_its_stream(void **unused) {
    (void)unused;
    assert_lines(output_of(legacy_streams, FORCE), "call=.*reason=unsupported", 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(what_cublas_must_judge_is_forwarded),
                                       cmocka_unit_test(other_types_pass_unlogged),
                                       cmocka_unit_test(the_engines_refusals_are_forwarded),
                                       cmocka_unit_test(a_half_written_result_is_an_error),
                                       cmocka_unit_test(the_engine_gets_the_handles_state_and_the_settings),
                                       cmocka_unit_test(the_policy_decides),
                                       cmocka_unit_test(gemvs_on_one_matrix_become_one_gemm),
                                       cmocka_unit_test(the_legacy_api_keeps_its_stream)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
