// The command's --cpu, and through it the decision. `sunzi-on-mock` has the mock card.
#include "tests/tools/shell.h"

#define EXPLAIN "sunzi-on-mock explain --cpu --policy host.conf "
#define WITH_HOST(card, keys) "printf '[lab]\\n" card "\\n" keys "\\n' > host.conf; "
#define GAMING "sm = 89\\nfp64_ratio = 1:64\\nname = RTX 4060"
#define SERVER "sm = 103\\nfp64_ratio = 1:1\\nint8_tops = 50"

static void the_hosts_rates_decide(void **state) {
    (void)state;
    expect(WITH_HOST(GAMING, "cpu_gflops = 600\\ncpu_cores = 2\\nlink_gbs = 24") "OMP_NUM_THREADS=1 " EXPLAIN
                                                                                 "dgemm 4096 4096 4096",
           0, "path=emulated reason=faster");
    assert_contains(output, "cpu_gflops=300 (policy) link_gbs=12 (policy)");
    assert_contains(output, "cpu_ms=458.130");
    expect(EXPLAIN "dgemm 8192 8192 32", 0, "path=forwarded reason=slower");
    expect(EXPLAIN "dgemm 300 300 300", 0, "path=forwarded reason=slower");
    expect(EXPLAIN "dgemm 50000 1 50000", 0, "path=forwarded reason=memory-bound");
    expect(EXPLAIN "dgemm 0 1 1", 0, "path=forwarded reason=empty");
    expect(EXPLAIN "--precision 64 dgemm 9 9 9", 0, "path=emulated reason=precision");
    expect(EXPLAIN "--workspace 2K dgemm 4096 4096 4096", 0, "path=forwarded reason=no-memory");
    expect(WITH_HOST(GAMING, "cpu_gflops = 300\\nlink_gbs = 0.5") EXPLAIN "dgemm 4096 4096 4096", 0, "reason=slower");
    expect(WITH_HOST(GAMING, "cpu_gflops = 9000") EXPLAIN "dgemm 4096 4096 4096", 0, "reason=slower");
    assert_contains(output, "(guess)");
    expect(WITH_HOST(GAMING, "cpu_gflops = 30\\nmin_size = 5000") EXPLAIN "dgemm 4096 4096 4096", 0, "reason=limit");
}

static void the_cards_own_fp64_is_used_where_it_is_faster(void **state) {
    (void)state;
    expect(WITH_HOST(SERVER, "cpu_gflops = 100\\nlink_gbs = 12") EXPLAIN "--device lab dgemm 4096 4096 4096", 0,
           "path=fp64 reason=faster");
    expect(EXPLAIN "--device lab --mode force dgemm 4096 4096 4096", 0, "path=emulated reason=forced");
}

static void a_card_without_tensor_cores_gets_no_call(void **state) {
    (void)state;
    expect(WITH_HOST("sm = 75\\nfp64_ratio = 1:32\\nmultiprocessors = 22", "cpu_gflops = 10") EXPLAIN
           "--device lab dgemm 4096 4096 4096",
           0, "path=forwarded reason=no-kernel");
}

static void any_size_is_explained(void **state) {
    (void)state;
    expect(WITH_HOST(GAMING, "cpu_gflops = 100") EXPLAIN "zgemm 2147483647 2147483647 2147483647", 0, "reason=faster");
    expect(EXPLAIN "ztrsm 2147483647 2147483647", 0, "reason=faster");
    expect(EXPLAIN "zher2k 2147483647 2147483647", 0, "reason=faster");
    expect(EXPLAIN "zgesdd 2147483647 2147483647 2147483647", 0, "reason=no-memory");
    expect(EXPLAIN "dsyevj 4096 0", 2, "but not syevj");
    expect(EXPLAIN "--batch 2 dgemm 9 9 9", 2, "no batches");
}

static void lapack_is_judged_by_its_own_efficiency(void **state) {
    (void)state;
    expect(WITH_HOST(GAMING, "cpu_gflops = 100\\ncpu_cores = 1\\nlink_gbs = 12") "OMP_NUM_THREADS=1 " EXPLAIN
                                                                                 "dgetrf 6000 6000",
           0, "reason=faster");
    assert_contains(output, "cpu_ms=2880.000");
    expect(
        "for call in 'dposv 3000 1' 'ztrtrs 3000 2000' 'dgesv 3000 1' 'dgels 900 9000 2' 'zgelsd 9000 900 2' "
        "'zhegst 2000' 'dsyevr 2000 9' 'zheev 2000 0' 'dsygvx 2000 2000' 'dgesvd 900 2000 2000' 'zunmqr 3000 900 900'; "
        "do " EXPLAIN "$call; done | grep -c reason=faster",
        0, "11\n");
    expect(EXPLAIN "dsyevr 100 100", 0, "vectors=100 path=forwarded reason=slower");
    expect(EXPLAIN "dgetrs 8000 2", 0, "path=forwarded reason=slower");
    expect(EXPLAIN "dpotrf 30000", 0, "path=forwarded reason=no-memory");
    expect("sunzi-on-mock explain --device T4 dgesv 99 1", 2, "only CPU programs call gesv");
    expect("sunzi-on-mock bench --cpu dpotrf:99", 2, "--cpu times only the BLAS");
}

static void bench_compares_the_card_with_a_blas(void **state) {
    (void)state;
    expect("sunzi-on-mock bench --cpu --blas \"$OPENBLAS_64\" d:40 zher2k:20 dtrsm:30x20 | grep -cE "
           "'difference=[0-9](\\.[0-9]*)? '",
           0, "3\n");
    expect("sunzi-on-mock bench --cpu --blas \"$REFERENCE\" d:8", 0, "panels=1 ");
    expect("sunzi-on-mock bench --cpu --blas \"$REFERENCE\" z:2000000000", 1, "do not fit in the host's memory");
    expect("sunzi-on-mock bench --cpu --blas libm.so.6", 1, "has no DGEMM");
    expect("sunzi-on-mock bench --cpu --blas missing.so", 1, "cannot load the BLAS");
    expect("sunzi-on-mock bench --blas libblas.so.3", 2, "--blas needs --cpu");
}

static void report_counts_the_flops_of_a_cpu_call(void **state) {
    (void)state;
    expect("echo 'sunzi: call=cblas_zgemm type=z m=10 n=10 k=10 path=forwarded reason=slower host=a pid=1' | "
           "sunzi-on-mock report -",
           0, "8000 flops");
}

#define CALL(sizes, fate) "sunzi: call=" sizes " path=" fate " host=a pid=1\n"
#define LARGE "dgemm_ type=d m=8192 n=8192 k=8192"
#define PROJECT "sunzi-on-mock report --device 'RTX 4090' run.log"

static void report_projects_a_whole_cpu_program(void **state) {
    (void)state;
    write_file("run.log",
               CALL(LARGE, "forwarded reason=no-driver wall_ms=6000 threads=8")
                   CALL("dtrsm_ type=d m=9000 n=3000 k=3000", "forwarded reason=off wall_ms=1000") CALL(
                       "zgemm_ type=z m=2000 n=2000 k=2000",
                       "forwarded reason=fp-mode wall_ms=500") "sunzi: total calls=3 flops=1e12 emulated_share=0.00 "
                                                               "wall_ms=7500 process_ms=10000 host=a pid=1\n");
    expect(PROJECT, 0, " 60.0%       6000.0          1  dgemm\n  10.0%       1000.0          1  dtrsm\n");
    assert_contains(output, " 25.0%       2500.0          -  the rest of the program");
    // 3 s stay as they are, CUDA starts in 0.2 s, and 2 GB cross the link in under 0.3 s.
    expect(PROJECT " | grep -c 'Whole program: native_ms=10000.0 sunzi_ms=3[34]..\\.'", 0, "1");
    expect(PROJECT " | grep zgemm_", 0, "forwarded  fp-mode");
    expect(PROJECT " --mode off", 0, "native_ms=10000.0 sunzi_ms=10000.0 speedup=1.00");
}

static void report_projects_lapack(void **state) {
    (void)state;
    write_file(
        "run.log",
        CALL("scipy_dsyevr_ type=d m=4096 n=4096 k=4096 vectors=4096", "forwarded reason=off wall_ms=8000 threads=8")
            CALL("dgesv_ type=d m=4096 n=4096 k=1",
                 "forwarded reason=data wall_ms=1000") "sunzi: total calls=2 flops=4e11 emulated_share=0.00 "
                                                       "wall_ms=9000 process_ms=10000 host=a pid=1\n");
    expect(PROJECT, 0, " 80.0%       8000.0          1  dsyevr\n  10.0%       1000.0          1  dgesv\n");
    // 2 s stay as they are, and CUDA starts in 0.2 s.
    expect(PROJECT " | grep -c 'Whole program: native_ms=10000.0 sunzi_ms=2[2-7]..\\.'", 0, "1");
    expect(PROJECT " | grep dgesv_", 0, "forwarded  data");
}

static void a_log_without_times_is_projected_from_the_hosts_rate(void **state) {
    (void)state;
    write_file("run.log", CALL(LARGE, "forwarded reason=no-driver"));
    expect(PROJECT, 0, "this host's rate stands in");
    assert_contains(output, "the whole program cannot be projected");
}

static void the_advice_fits_a_cpu_program(void **state) {
    (void)state;
    write_file("run.log",
               CALL(LARGE, "forwarded reason=slower") CALL(LARGE, "fp64 reason=faster moduli=0 fp64_share=1.00 ms=9"));
    expect("sunzi-on-mock report run.log", 0, "The CPU was predicted to be faster.");
    assert_contains(output, "computed in its own FP64");
    expect("sunzi-on-mock report run.log | grep -E 'Native FP64|SUNZI_BOUND'", 1, "");
    expect("echo 'sunzi: note: this program loaded a CPU BLAS host=a pid=1' | sunzi-on-mock report -", 0,
           "hold 1 note on");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_hosts_rates_decide),
        cmocka_unit_test(the_cards_own_fp64_is_used_where_it_is_faster),
        cmocka_unit_test(a_card_without_tensor_cores_gets_no_call),
        cmocka_unit_test(any_size_is_explained),
        cmocka_unit_test(lapack_is_judged_by_its_own_efficiency),
        cmocka_unit_test(bench_compares_the_card_with_a_blas),
        cmocka_unit_test(report_counts_the_flops_of_a_cpu_call),
        cmocka_unit_test(report_projects_a_whole_cpu_program),
        cmocka_unit_test(report_projects_lapack),
        cmocka_unit_test(a_log_without_times_is_projected_from_the_hosts_rate),
        cmocka_unit_test(the_advice_fits_a_cpu_program),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
