// `bench`, `calibrate` and `info` on the card of fake_engine.c and fake_cuda.c. Nothing that they time is asserted.
#include "tests/tools/shell.h"

static void bench_reports_what_the_engine_did(void **state) {
    (void)state;
    expect("sunzi-fake bench --mode off --moduli 12 d:1000 Z:40x50x30 | tr -s ' '", 0, "shape=d:1000 speedup=");
    assert_contains(output, "error=0.75 moduli=12 fp64_share=0.00 auto=emulated reason=faster");
    assert_contains(output, "multiply 0.240 ms 103% of the INT8 rate");
    assert_contains(output, "shape=Z:40x50x30 ");
    assert_contains(output, "auto=forwarded reason=slower");
}

static void bench_holds_no_call_by_digits_to_the_residues_work(void **state) {
    (void)state;
    expect("sunzi-fake bench d:100x100x64 | tr -s ' '", 0, " method=digits\n");
    assert_contains(output, "multiply 0.000 ms\n");
}

static void bench_takes_batches_and_other_routines(void **state) {
    (void)state;
    expect("sunzi-fake bench --moduli 12 d:100/30 DSYR2K:50x40 dtrsm:40x60/3 zpotrf:30 | tr -s ' '", 0,
           "shape=d:100/30 ");
    assert_contains(output, "multiply 0.007 ms 103% of the INT8 rate");
    assert_contains(output, "shape=DSYR2K:50x40 ");
    assert_contains(output, "shape=dtrsm:40x60/3 ");
    assert_contains(output, "shape=zpotrf:30 ");
    expect("sunzi-fake bench zherk:8", 1, "lacks cublasZherk_v2");
}

static void bench_gives_lapack_valid_input_and_prints_each_prediction(void **state) {
    (void)state;
    expect("sunzi-fake bench dormqr:60x40x30 ztrtri:30 dgetri:40/3", 0, "shape=dormqr:60x40x30 ");
    assert_contains(output, "shape=ztrtri:30 ");
    assert_contains(output, "shape=dgetri:40/3 ");
    assert_contains(output, " predicted_native_ms=");
    assert_contains(output, " predicted_forwarded_ms=");
    assert_contains(output, " predicted_sunzi_ms=1.000\n");
}

static void bench_restores_a_pencil_and_gives_jacobi_its_parameters(void **state) {
    (void)state;
    expect("sunzi-fake bench dsygvd:40x0 dgesvdj:30x50", 0, "shape=dsygvd:40x0 ");
    assert_contains(output, "shape=dgesvdj:30x50 ");
    assert_contains(output, " error=21 ");
}

static void bench_goes_on_after_a_shape_that_does_not_fit(void **state) {
    (void)state;
    expect("sunzi-fake bench --workspace 4K z:2000000000 d:128 d:64", 1, "shape=d:64 ");
    assert_contains(output, "z:2000000000 was not measured. The matrices do not fit");
    assert_contains(output, "d:128 was not measured. The workspace did not fit");
    expect("sunzi-fake bench --gpu 1", 1, "no GPU 1");
}

static void bench_reports_on_the_card_in_markdown(void **state) {
    (void)state;
    expect("sunzi-fake bench --card --bound norm 2> progress | tee report", 0,
           "| Card | NVIDIA GeForce RTX 4060 |\n| --- | --- |\n");
    assert_contains(output, "| Driver | 550.54.15, for CUDA 12.4 |\n| cuBLAS | 13.2.1 |\n| cuSOLVER | 12.0.4 |\n");
    assert_contains(output, "| Settings | precision fp64, bound norm, ");
    expect("grep -c \"^| Sunzi | $(sunzi-fake --version | cut -c 7-), built with CUDA 1\" report", 0, "1\n");
    expect("grep -cE '^\\| [^|]+ \\| `[a-z]+:[0-9x]+` (\\| [0-9.]+ ){4}\\| [a-z]+ \\| (0.75|21) \\|$' report", 0,
           "12\n");
    expect("cat progress", 0, "[2/12] Product, d:512: ");
    assert_contains(output, "[12/12] SVD by Jacobi's method, dgesvdj:512: ");
}

static void a_report_keeps_names_as_text_and_says_what_is_missing(void **state) {
    (void)state;
    expect("FAKE_NO_SOLVER=1 FAKE_NAME='A|B\n<b>*x*</b> [l](u) \\`' sunzi-fake bench --card --workspace 1K", 1,
           "| Card | A&#124;B &#60;b&#62;&#42;x&#42;&#60;/b&#62; &#91;l&#93;(u) &#92;&#96; |\n");
    assert_contains(output, "| cuSOLVER | not found |\n");
    assert_contains(output, "| Product | `d:128` | - | - | - | - | - | Not measured. The workspace did not fit");
    assert_contains(output, "| LU | `dgetrf:128` | - | - | - | - | - | Not measured. cuSOLVER was not found. |\n");
}

static void bench_finds_the_libraries_that_pip_installed(void **state) {
    (void)state;
    expect("built=$(dirname \"$(command -v sunzi-fake)\") pip=env/lib/python3.12/site-packages/nvidia/cu13/lib && "
           "mkdir -p env/bin $pip driver && cp \"$built/sunzi-fake\" env/bin && cp \"$built/libcuda.so.1\" driver && "
           "cp \"$built/libcublas.so.13\" $pip && LD_LIBRARY_PATH=driver LD_DEBUG=files env/bin/sunzi-fake bench d:40 "
           "2>&1 | "
           "grep 'calling init.*cublas'",
           0, "/nvidia/cu13/lib/libcublas.so.13");
}

static void a_saved_calibration_is_in_force(void **state) {
    (void)state;
    expect("sunzi-fake info", 0, "built-in [RTX 4060]");
    expect("sunzi-fake calibrate --moduli 4 --save", 0, "[NVIDIA GeForce RTX 4060]\nsm = 89\n");
    assert_contains(output, "int8_tops = 100\n");
    expect("echo 'mode = off' >> .config/sunzi/policy.conf; sunzi-fake info | tr -s ' '", 0,
           "policy.conf:1, over built-in [RTX 4060]");
    assert_contains(output, "int8_tops=100 ");
    assert_contains(output, "SUNZI_MODE off (policy file)");
    expect("sunzi-fake explain dgemm 4096 4096 4096", 0, "reason=off");
    expect("rm -r .config; sunzi-fake calibrate --policy new/lab.conf --save > printed && cmp printed new/lab.conf", 0,
           "saved in");
}

static void info_checks_that_the_kernels_load(void **state) {
    (void)state;
    expect("sunzi-fake info", 0, "Kernels:   they load");
    expect("FAKE_VIRTUAL_GPU=1 sunzi-fake info", 0, "no memory pools, so calls use plain allocations");
    expect("FAKE_LOAD_FAILURE='the driver is old' sunzi-fake info", 1, "Kernels:   the driver is old");
}

static void info_runs_the_self_test(void **state) {
    (void)state;
    expect("sunzi-fake info", 0, "Self-test: passed in 0.");
    expect("FAKE_BUSY_CARD=1 sunzi-fake info", 0, "Self-test: not finished");
    expect("FAKE_CRASH=1 sunzi-fake info", 1, "Self-test: the driver failed in the case \"LU\"");
    expect("FAKE_WRONG_KERNELS='they are wrong' sunzi-fake info", 1, "Self-test: they are wrong");
}

static void wrong_kernels_are_not_measured(void **state) {
    (void)state;
    expect("FAKE_WRONG_KERNELS=1 sunzi-fake bench d:512", 1, "failed the self-test");
    expect("FAKE_WRONG_KERNELS=1 sunzi-fake calibrate", 1, "failed the self-test");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bench_reports_what_the_engine_did),
        cmocka_unit_test(bench_holds_no_call_by_digits_to_the_residues_work),
        cmocka_unit_test(bench_takes_batches_and_other_routines),
        cmocka_unit_test(bench_gives_lapack_valid_input_and_prints_each_prediction),
        cmocka_unit_test(bench_restores_a_pencil_and_gives_jacobi_its_parameters),
        cmocka_unit_test(bench_goes_on_after_a_shape_that_does_not_fit),
        cmocka_unit_test(bench_reports_on_the_card_in_markdown),
        cmocka_unit_test(a_report_keeps_names_as_text_and_says_what_is_missing),
        cmocka_unit_test(bench_finds_the_libraries_that_pip_installed),
        cmocka_unit_test(a_saved_calibration_is_in_force),
        cmocka_unit_test(info_checks_that_the_kernels_load),
        cmocka_unit_test(info_runs_the_self_test),
        cmocka_unit_test(wrong_kernels_are_not_measured),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
