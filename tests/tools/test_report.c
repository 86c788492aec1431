// `sunzi report`.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/tools/shell.h"

#define GEMM                                                                                                           \
    "sunzi: call=cublasDgemm_v2 type=d m=1000 n=1000 k=1000 path=emulated reason=faster moduli=14 fp64_share=0.00 "    \
    "ms=1.5 host=a pid=1"
#define SUMMARY "sunzi: summary routine=cublasDgemm_v2 path=emulated reason=faster calls=3 flops=6e+09 host=a pid="
#define REPORT "sunzi report log | tr -s ' '"

static void ranks_are_merged_and_other_lines_skipped(void **state) {
    (void)state;
    write_file("a.log", "step 1\n" GEMM "\n[1,0]<stderr>:" GEMM "\r\nno newline here" GEMM "\n" SUMMARY "1\n");
    write_file("b.log",
               "sunzi: warning: SUNZI_X is not a setting\n"
               "sunzi: call=cublasGemmEx type=z m=500 n=500 k=500 batch=8 path=mixed reason=forced "
               "fp64_share=0.50 ms=2 error=0.9 later=field host=b pid=1\n"
               "sunzi: call=cublasDsyrk_v2 type=d m=999 n=999 k=1000 path=forwarded reason=capture host=b pid=1\n"
               "sunzi: call=cublasDgemm_v2 type=d m=-1 n=9 k=9 path=forwarded reason=invalid host=b pid=1");
    expect("sunzi report a.log - < b.log | tr -s ' '", 0,
           "6 calls from 2 processes: 1.5e+10 flops, 66.7% of them emulated.");
    assert_contains(output, "reason\n 53.3% 1 2.0 cublasGemmEx z:500x500x500 * 8 mixed forced\n"
                            " 40.0% 3 4.5 cublasDgemm_v2 d:1000x1000x1000 emulated faster\n");
    assert_contains(output, sunzi_reason_advice(SUNZI_REASON_CAPTURE));
    assert_contains(output, "error is 0.9 u");
    assert_contains(output, "1 warning:");
    assert_null(strstr(output, "cut short"));
}

static void summaries_stand_in_for_calls(void **state) {
    (void)state;
    write_file("log", SUMMARY "1\n" SUMMARY "2\n");
    expect(REPORT, 0, "6 calls from 2 processes: 1.2e+10 flops");
    assert_contains(output, "SUNZI_LOG=calls");
    write_file("log", GEMM "\n" SUMMARY "1\nsunzi: total calls=1 host=a pid=1\n" SUMMARY "1\n");
    expect(REPORT, 0, "4 calls");
}

static void flops_come_from_the_routine_or_from_the_line(void **state) {
    (void)state;
    static const char *const lines[][2] = {
        {"cublasDtrsm_v2 type=d m=100 n=30 k=100", "3e+05"},
        {"cublasZher2k m=99 n=99 k=10", "7.92e+05"},
        {"cusolverDnXpotrf type=d m=600 n=600 k=600", "7.2e+07"},
        {"cusolverDnXpotrf type=d m=600 n=600 k=600 flops=1.800e+07", "1.8e+07"},
        {"cusolverDnXgetrf type=d m=600 n=300 k=300", "4.5e+07"},
        {"cusolverDnZgeqrf type=z m=300 n=600 k=300", "3.6e+08"},
        {"cusolverDnDormqr type=d m=600 n=10 k=100", "2.2e+06"},
        {"cusolverDnXsyevd type=d m=300 n=300 k=300 vectors=0", "3.6e+07"},
        {"cusolverDnZheevdx type=z m=300 n=300 k=300 vectors=100", "2.52e+08"},
        {"cusolverDnDsygvd type=d m=300 n=300 k=300 vectors=300", "1.89e+08"},
        {"cusolverDnDgesvdj type=d m=300 n=600 k=300 vectors=0", "1.8e+08"},
        {"cusolverDnXgesvd type=d m=300 n=300 k=300 vectors=300", "1.8e+08"},
        {"cublasDgetriBatched type=d m=30 n=30 k=30 batch=10", "3.6e+05"},
        {"cublasDgemmGroupedBatched type=d m=20 n=10 k=10 batch=2 groups=3 flops=1.000e+04", "1e+04"},
        {"cublasDsyrkOfALaterVersion type=d m=9 n=9 k=9", "0"}};
    for (size_t i = 0; i < COUNT(lines); i++) {
        char text[256];
        snprintf(text, sizeof text, "sunzi: call=%s path=forwarded reason=slower host=a pid=1\n", lines[i][0]);
        write_file("log", text);
        snprintf(text, sizeof text, "1 call from 1 process: %s flops", lines[i][1]);
        expect(REPORT, 0, text);
    }
}

static void replays_and_unseen_routines_are_counted(void **state) {
    (void)state;
    write_file(
        "log", GEMM
        "\n"
        "sunzi: call=cublasDgemm_v2 type=d m=9 n=9 k=9 path=captured reason=faster replay=none host=a pid=1\n" SUMMARY
        "1\n"
        "sunzi: summary routine=cublasDgemm_v2 path=mixed reason=faster calls=4 flops=8e+09 fp64_share=0.25 "
        "replay=later host=a pid=1\n"
        "sunzi: unseen routine=cusolverDnXgetrf calls=7 host=a pid=1\n");
    expect(REPORT, 0, "6 calls from 1 process: 1e+10 flops, 80.0% of them emulated.\n7 calls of cuSOLVER");
    assert_contains(output, "a graph that never ran");
}

// A log of one line, of a call that Sunzi took.
static void write_call(const char *call, const char *fields) {
    char text[256];
    snprintf(text, sizeof text, "sunzi: call=%s path=mixed reason=faster %s ms=9 host=a pid=1\n", call, fields);
    write_file("log", text);
}

#define LARGE " type=d m=4096 n=4096 k=4096"

static void the_norm_bound_is_suggested_only_where_it_would_help(void **state) {
    (void)state;
    write_call("cublasDgemm_v2" LARGE, "fp64_share=0.40 local_share=0.25 skipped_share=0.10");
    expect(REPORT, 0, "40.0% of the flops fell back on FP64");
    assert_contains(output, "SUNZI_BOUND=norm");
    assert_contains(output, "25.0% emulated with local scaling, and 10.0% skipped");
    static const char *const others[][2] = {{"cublasDgemm_v2" LARGE, "fp64_share=0.02"},
                                            {"cublasDgemm_v2" LARGE, "fp64_share=0.40 bound=norm"},
                                            {"cublasDtrsm_v2" LARGE, "fp64_share=0.40"},
                                            {"cusolverDnXgetrf" LARGE, "fp64_share=0.40"}};
    for (size_t i = 0; i < COUNT(others); i++) {
        write_call(others[i][0], others[i][1]);
        expect(REPORT, 0, "Some work ran in FP64");
        assert_null(strstr(output, "SUNZI_BOUND"));
    }
}

// The number after the first `name` in the last command's output.
static double printed(const char *name) {
    assert_contains(output, name);
    return strtod(strstr(output, name) + strlen(name), NULL);
}

static void assert_printed(const char *name, double milliseconds) {
    if (fabs(printed(name) - milliseconds) > 0.01) fail_msg("%s is not %.3f in %s", name, milliseconds, output);
}

#define PROJECT "sunzi report --device 'RTX 4060' "
#define FORWARDED(call, reason) "sunzi: call=" call " path=forwarded reason=" reason " host=a pid=1\n"

static void a_projection_knows_the_vectors_and_keeps_a_declined_call_forwarded(void **state) {
    (void)state;
    expect("sunzi explain --device 'RTX 4060' dsyevdx 4096 100", 0, "path=emulated");
    const double native = printed("native_ms=");
    write_call("cusolverDnXsyevdx" LARGE " vectors=100", "repaired=1");
    expect(PROJECT "log | tr -s ' '", 0, " d:4096x4096x4096 v100 emulated faster\n");
    assert_printed("native_ms=", native);
    write_file("log", FORWARDED("cusolverDnXsyevd" LARGE " vectors=4096", "not-finite"));
    expect(PROJECT "log | tr -s ' '", 0, " v4096 forwarded not-finite\n");
}

static void a_projection_adds_up_what_explain_predicts(void **state) {
    (void)state;
    expect("sunzi explain --device 'RTX 4060' dgemm 4096 4096 4096", 0, "path=emulated");
    const double native = printed("native_ms="), emulated = printed("emulated_ms=");
    write_file("log", FORWARDED("cublasDgemm_v2" LARGE, "slower") FORWARDED("cublasDgemm_v2" LARGE, "slower") FORWARDED(
                          "cublasGemmEx" LARGE, "pedantic") FORWARDED("cublasDgemm_v2 type=d m=-1 n=9 k=9", "invalid"));
    expect(PROJECT "log | tr -s ' '", 0, " 2 cublasDgemm_v2 d:4096x4096x4096 emulated faster\n");
    assert_printed("native_ms=", 3 * native);
    assert_printed("sunzi_ms=", 2 * emulated + native);
    assert_true(strstr(output, "emulated faster") < strstr(output, "forwarded pedantic"));
    expect(PROJECT "--mode off log", 0, "speedup=1.00");

    write_call("cublasDgemm_v2" LARGE, "fp64_share=0.50");
    expect(PROJECT "log", 0, "Projected");
    assert_printed("sunzi_ms=", emulated + native / 2);
    expect(PROJECT "--bound norm log", 0, "Projected");
    assert_true(printed("sunzi_ms=") < emulated + 0.01);
}

static void a_projection_counts_a_forwarded_routines_products_once(void **state) {
    (void)state;
    expect("sunzi explain --device 'RTX 4060' dgeqrf 4096 4096", 0, "path=emulated");
    const double native = printed("native_ms="), emulated = printed("emulated_ms=");
    write_call("cusolverDnXgeqrf" LARGE, "fp64_share=0.01");
    expect(PROJECT "log", 0, "Projected");
    assert_printed("sunzi_ms=", emulated);
    // This product has all of the routine's flops.
    write_file("log", FORWARDED("cusolverDnXgeqrf" LARGE " flops=0.000e+00", "slower")
                          FORWARDED("cublasDgemm_v2 type=d m=4096 n=4096 k=2731", "slower"));
    expect(PROJECT "log", 0, "cusolverDnXgeqrf");
    assert_true(fabs(printed("native_ms=") / native - 1) < 0.001);
}

static void a_projection_says_what_it_leaves_out(void **state) {
    (void)state;
    write_file("log", SUMMARY "1\n");
    expect(PROJECT "log", 1, "SUNZI_LOG=calls");
    write_file("log", SUMMARY "2\n" GEMM "\n");
    expect(PROJECT "log", 0, "leaves out the 75.0% of the flops");
    write_file("log", FORWARDED("cublasDtrsm_v2 type=d m=9000 n=2000 k=2000", "slower")
                          FORWARDED("cublasDtrsm_v2 type=d m=1 n=2 k=3", "slower")
                              FORWARDED("cusolverDnXpotrf type=d m=9 n=8 k=9", "slower"));
    expect(PROJECT "log | tr -s ' '", 0, "d:9000x2000x2000 emulated faster\n");
    assert_null(strstr(output, "forwarded"));
}

static void a_parent_is_not_counted_as_silent(void **state) {
    (void)state;
    write_file("log", GEMM "\nsunzi: note: this process made no call in double precision itself; its children report "
                           "their own. host=a pid=2\n");
    expect(REPORT, 0, "1 call from 1 process");
    assert_null(strstr(output, "saw no call"));
}

static void other_newlines_and_spaces_read_alike(void **state) {
    (void)state;
    write_file("log", GEMM "\r50% done\r" GEMM "\xc2\xa0later=field\r");
    expect(REPORT, 0, "2 calls from 1 process:");
}

static void every_cut_is_counted_and_skipped(void **state) {
    (void)state;
    FILE *log = fopen("log", "w");
    int cuts = 0;
    for (int size = (int)strlen("sunzi:"); size < (int)strlen(GEMM); size++, cuts += 2)
        fprintf(log, "%.*s\n%.*s" GEMM "\n", size, GEMM, size, GEMM);
    fputs("sunzi: call=cublasDgemm_v2 m=8 n=8 k=8 path=emulated reason=faster moduli=14 fp64_share=0.00 ms=13.7\n"
          "sunzi: call=cublasDgemm_v2 m=8 n=8 k=8 path=emulated reason=faster moduli=14 fp64_share=0.00 ms=1",
          log);
    fclose(log);
    char expected[64];
    snprintf(expected, sizeof expected, "Skipped %d lines cut short", cuts + 1);
    expect(REPORT, 0, expected);
    snprintf(expected, sizeof expected, "%d calls from", cuts / 2 + 1);
    assert_contains(output, expected);
}

static void write_gemvs(int matrices) {
    FILE *log = fopen("log", "w");
    for (int i = 0; i < 200; i++)
        fprintf(log,
                "sunzi: call=cublasDgemv_v2 type=d m=900 n=1 k=700 a=0x%d path=forwarded reason=memory-bound host=a "
                "pid=%d\n",
                i % 2 * 1000 + i / 2 % matrices, i % 2);
    fclose(log);
}

static void runs_of_gemv_on_one_matrix_get_advice(void **state) {
    (void)state;
    write_gemvs(1);
    expect(REPORT, 0, "cublasDgemv_v2 ran 100 times in a row on one 900 x 700 matrix");
    assert_contains(output, "batch them");
    write_gemvs(100);
    expect(REPORT, 0, "200 calls");
    assert_null(strstr(output, "batch them"));
}

// Every line has a shape and a process of its own, and the program wrote 120 MB with no newline.
static void memory_is_bounded(void **state) {
    (void)state;
    write_file("log", GEMM "\n");
    expect("(head -c 120000000 /dev/zero; cat log; awk 'BEGIN { for (i = 1; i <= 300000; i++) print \"sunzi: "
           "call=cublasDgemm type=d m=\" i"
           " \" n=2 k=2 path=forwarded reason=slower pid=\" i }'; cat log) | sunzi report - | tr -s ' '",
           0, "300002 calls from at least");
    assert_contains(output, " 2 3.0 cublasDgemm_v2 d:1000x1000x1000");
    assert_contains(output, "too many shapes");
#ifndef __SANITIZE_ADDRESS__
    assert_in_range(peak_kib, 1, 60000);
#endif
}

static void a_wrong_file_is_named(void **state) {
    (void)state;
    expect("sunzi report absent.log", 1, "cannot read absent.log");
    expect("sunzi report .", 1, "cannot read .");
    expect("echo hello | sunzi report -", 1, "SUNZI_LOG=calls");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_are_merged_and_other_lines_skipped),
        cmocka_unit_test(summaries_stand_in_for_calls),
        cmocka_unit_test(flops_come_from_the_routine_or_from_the_line),
        cmocka_unit_test(replays_and_unseen_routines_are_counted),
        cmocka_unit_test(the_norm_bound_is_suggested_only_where_it_would_help),
        cmocka_unit_test(a_projection_knows_the_vectors_and_keeps_a_declined_call_forwarded),
        cmocka_unit_test(a_projection_adds_up_what_explain_predicts),
        cmocka_unit_test(a_projection_counts_a_forwarded_routines_products_once),
        cmocka_unit_test(a_projection_says_what_it_leaves_out),
        cmocka_unit_test(a_parent_is_not_counted_as_silent),
        cmocka_unit_test(other_newlines_and_spaces_read_alike),
        cmocka_unit_test(every_cut_is_counted_and_skipped),
        cmocka_unit_test(runs_of_gemv_on_one_matrix_get_advice),
        cmocka_unit_test(memory_is_bounded),
        cmocka_unit_test(a_wrong_file_is_named),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
