// Which BLAS a call goes back to, and the library as a file. It runs in the folder of the fixtures.
#include <stdio.h>

#include "tests/shim/process.h"

static const char *host(const char *settings, const char *libraries) {
    return shell("LD_PRELOAD='%s' LD_LIBRARY_PATH=. SUNZI_LOG=calls %s ./host %s", given("PRELOAD"), settings,
                 libraries);
}

// Each plugin makes two calls, which a BLAS of the other width would get wrong.
static void expect_both_ways(const char *libraries, int plugins) {
    assert_lines(host("", libraries), "call=(dgemm_|cblas_dgemm) .* k=2 .*path=forwarded reason=memory-bound",
                 2 * plugins);
    assert_lines(host("SUNZI_MODE=force", libraries), "call=.*path=emulated", 2 * plugins);
}

static void each_local_library_keeps_its_own_blas_and_width(void **unused) {
    (void)unused;
    expect_both_ways("llibreference.so llibopenblas-64.so llibreference-64.so llibopenblas-32.so", 4);
}

static void a_library_may_be_loaded_where_another_was(void **unused) {
    (void)unused;
    expect_both_ways("ulibreference.so ulibreference-64.so ulibreference.so ulibreference-64.so", 4);
}

static void a_blas_that_turns_global_later_comes_too_late(void **unused) {
    (void)unused;
    expect_both_ways("wlibopenblas-32.so glibopenblas-64.so", 2);
}

static void a_library_without_a_blas_uses_the_global_one(void **unused) {
    (void)unused;
    expect_both_ways("llibopenblas-64.so glibreference.so llibunlinked.so", 3);
}

static void a_stranger_is_forwarded_unread(void **unused) {
    (void)unused;
    assert_lines(host("SUNZI_MODE=force", "llibstranger.so"), "call=(dgemm|dsyrk_) .*path=forwarded reason=unsupported",
                 2);
}

static void ranks_spread_over_the_cards(void **unused) {
    (void)unused;
    if (!*shell("command -v orterun; true")) skip();
    const char *log = shell(
        "mpirun --allow-run-as-root --oversubscribe --mca plm isolated --mca oob_tcp_if_include lo -n 4 --tag-output "
        "env LD_PRELOAD='%s' SUNZI_MODE=force MOCK_CARDS=3 MOCK_TRACE=1 ./host l./libreference.so",
        given("PRELOAD"));
    assert_lines(log, "(,0].*card 0|,1].*card 1|,2].*card 2|,3].*card 0)$", 4);
    assert_lines(host("SUNZI_MODE=force MOCK_CARDS=3 MOCK_TRACE=1 SLURM_LOCALID=' 5'", "llibreference.so"), "card 2",
                 1);
}

// The real libraries, which have no card here.
static const char *under_sunzi_run(const char *arguments) {
    return shell("CUDA_VISIBLE_DEVICES= LD_PRELOAD='%s' '%s' run %s", given("RUNTIME"), given("SUNZI"), arguments);
}

static void sunzi_run_loads_it_on_request_and_otherwise_names_it(void **unused) {
    (void)unused;
    const char *log = under_sunzi_run("--cpu --mode force ./host l./libreference.so");
    assert_lines(log, "summary routine=(dgemm_|cblas_dgemm) path=forwarded reason=no-driver calls=1 ", 2);
    assert_lines(log, ".", 3);
    log = under_sunzi_run("./host l./libreference.so");
    assert_lines(log, "note: .*`sunzi run --cpu`", 1);
    assert_lines(log, ".", 1);
    assert_string_equal(under_sunzi_run("--cpu ./host"), "");
}

static void the_hint_does_not_depend_on_the_blas_file_name(void **unused) {
    (void)unused;
    static const char *const names[] = {"liblapack.so.3", "libcblas.so.3", "libvendor.so"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        char arguments[1024];
        shell("mkdir -p renamed && ln -sf '%s' renamed/%s", given("REFERENCE"), names[i]);
        snprintf(arguments, sizeof arguments, "'%s/steps' now renamed/%s", given("MARKED"), names[i]);
        assert_lines(under_sunzi_run(arguments), "note: .*`sunzi run --cpu`", 1);
    }
}

static void two_libraries_have_one_summary(void **unused) {
    (void)unused;
    for (int cpu_first = 0; cpu_first < 2; cpu_first++) {
        const char *const preloads[] = {given("LIBSUNZI"), given("LIBSUNZI_CPU")};
        const char *log =
            shell("CUDA_VISIBLE_DEVICES= LD_PRELOAD='%s %s %s' LD_LIBRARY_PATH='%s:%s/lt:.' SUNZI_LOG=summary ./host "
                  "llibreference.so llibboth.so",
                  given("RUNTIME"), preloads[cpu_first], preloads[!cpu_first], given("FIXTURES"), given("FIXTURES"));
        assert_lines(log, "summary routine=(dgemm_|cblas_dgemm|cublasDgemm_v2) ", 3);
        assert_lines(log, "total calls=3 ", 1);
        assert_lines(log, ".", 4);
    }
}

static void it_exports_no_blas_symbol_and_needs_only_libc(void **unused) {
    (void)unused;
    if (*given("RUNTIME")) skip();
    assert_string_equal(shell("nm -D --defined-only --format=just-symbols '%s'", given("LIBSUNZI_CPU")),
                        "__gmon_start__\n");
    assert_lines(shell("readelf -d '%s' | grep -vE 'lib(c|dl|pthread).so'", given("LIBSUNZI_CPU")), "NEEDED", 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_local_library_keeps_its_own_blas_and_width),
        cmocka_unit_test(a_library_may_be_loaded_where_another_was),
        cmocka_unit_test(a_blas_that_turns_global_later_comes_too_late),
        cmocka_unit_test(a_library_without_a_blas_uses_the_global_one),
        cmocka_unit_test(a_stranger_is_forwarded_unread),
        cmocka_unit_test(ranks_spread_over_the_cards),
        cmocka_unit_test(sunzi_run_loads_it_on_request_and_otherwise_names_it),
        cmocka_unit_test(the_hint_does_not_depend_on_the_blas_file_name),
        cmocka_unit_test(two_libraries_have_one_summary),
        cmocka_unit_test(it_exports_no_blas_symbol_and_needs_only_libc),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
