// Each way that a process comes to cuBLAS, as a real process. LAUNCHER is a command that takes one VARIABLE=VALUE and a
// program: env, or an emulator.
#include <stdio.h>

#include "tests/shim/process.h"

// Runs fixtures/loading.c with other preloads before and after ours.
static const char *loading_between(const char *before, const char *after, const char *steps) {
    return shell("cd '%s' && SUNZI_LOG=calls LD_LIBRARY_PATH=$PWD:$PWD/lt %s LD_PRELOAD='%s %s %s %s' ./loading %s",
                 given("FIXTURES"), given("LAUNCHER"), given("RUNTIME"), before, given("PRELOAD"), after, steps);
}

static const char *loading(const char *steps) { return loading_between("", "", steps); }

// Each step checks its own result, and a mock refuses the handles of another.
static void assert_sees(const char *steps, int calls) { assert_lines(loading(steps), "call=cublasDgemm_v2 ", calls); }

static void plugins_in_either_scope(void **unused) {
    (void)unused;
    assert_sees("local plugin13.so", 1);
    assert_sees("global plugin12.so", 1);
    assert_sees("unload plugin13.so unload plugin12.so unload plugin13.so", 3);
}

static void three_major_versions_together(void **unused) {
    (void)unused;
    assert_sees("local plugin11.so local plugin12.so local plugin13.so local plugin11.so", 4);
    assert_sees("global plugin13.so global plugin11.so local plugin12.so local plugin13.so", 4);
}

static void callers_that_name_no_version(void **unused) {
    (void)unused;
    assert_sees("local unversioned13.so local unversioned12.so local unversioned13.so", 3);
    assert_sees("load libcublas.so.11 global plugin12.so local unversioned12.so", 2);
}

static void a_plugin_may_be_loaded_where_another_was(void **unused) {
    (void)unused;
    // With every cuBLAS loaded first, each plugin gets the address that the last one left.
    const char *first = "load libcublas.so.12 load libcublas.so.13";
    static const char *const ways[] = {"unload", "relink"};
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        char steps[256];
        snprintf(steps, sizeof steps, "%s %s unversioned12.so %s unversioned13.so %s unversioned12.so", first, ways[i],
                 ways[i], ways[i]);
        assert_sees(steps, 3);
    }
}

static void an_unload_does_not_move_a_plugin_that_stays(void **unused) {
    (void)unused;
    assert_sees("local unversioned12.so global plugin13.so unload plugin11.so local unversioned12.so", 4);
}

static void a_weak_reference_is_null_without_cublas(void **unused) {
    (void)unused;
    assert_sees("misses weak.so finds weak13.so", 0);
    assert_sees("local plugin13.so misses weak.so", 1);
    assert_sees("global plugin13.so finds weak.so", 1);
    assert_string_equal(loading_between("", "weak.so", "misses weak.so"), "");
}

// Such a library exports cuBLAS's symbols, so its own calls reach the hooks.
static void a_plugin_with_cublas_linked_in(void **unused) {
    (void)unused;
    assert_sees("local static.so", 1);
    assert_sees("local plugin13.so local static.so local plugin13.so", 3);
    assert_sees("load libcublas.so.12 global static.so", 1);
}

static void cusolver_11_and_12_together(void **unused) {
    (void)unused;
    static const char *const ways[] = {"local solver11.so local solver12.so local solver11.so",
                                       "global solver12.so global solver11.so local plugin13.so local solver12.so",
                                       "factor libcusolver.so.12 factor libcusolver.so.11 factor solver12.so"};
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) assert_lines(loading(ways[i]), "call=cusolverDnDpotrf ", 3);
    assert_string_equal(loading("absent cusolverDnXpotrf absent cusolverDnDgetrf"), "");
}

static void lookups_on_a_handle(void **unused) {
    (void)unused;
    assert_sees("handle libcublas.so.13 handle libcublas.so.12 handle libcublas.so.11 handle libcublas.so.13", 4);
    assert_sees("handle plugin12.so", 1);
    assert_sees("global plugin13.so handle copy/libcublas.so.13 handle libcublas.so.13", 3);
}

static void lookups_in_the_default_scope(void **unused) {
    (void)unused;
    assert_sees("load libcublas.so.11 default libcublas.so.12", 1);
    assert_sees("load libcublas.so.11 scope plugin13.so", 1);
    assert_sees("load libcublas.so.11 next libcublas.so.12", 1);
}

static void other_lookups_behave_as_before(void **unused) {
    (void)unused;
    assert_string_equal(loading("absent cublasDgemm_v2 absent cublasLtMatmul absent no_such_symbol"), "");
    assert_sees("untouched cublasCreate_v2 untouched cublasDgeam absent cublasDgemm_v2 absent cublasDgemm_v", 0);
}

static void other_preloads_in_either_order(void **unused) {
    (void)unused;
    static const char *const orders[][2] = {{"tracer.so", "chained.so"},
                                            {"chained.so", "tracer.so"},
                                            {"chained.so tracer.so", ""},
                                            {"", "tracer.so chained.so"}};
    for (size_t i = 0; i < sizeof orders / sizeof *orders; i++) {
        const char *log = loading_between(orders[i][0], orders[i][1], "chain 2 global plugin13.so default plugin13.so");
        assert_lines(log, "^traced$", 2);
        assert_lines(log, "call=cublasDgemm_v2 ", 2);
    }
    assert_lines(loading_between("tracer.so", "", "local plugin13.so"), "^traced$|call=cublasDgemm_v2 ", 2);
}

static void other_wrappers_of_dlsym_in_either_order(void **unused) {
    (void)unused;
    static const char *const wrappers[] = {"wraps_by_oldest.so", "wraps_by_newest.so", "wraps_by_default.so"};
    const char *steps = "handle libcublas.so.13 absent cublasDgemm_v2 local plugin12.so";
    for (size_t i = 0; i < sizeof wrappers / sizeof *wrappers; i++)
        for (int before = 0; before < 2; before++) {
            const char *log = loading_between(before ? wrappers[i] : "", before ? "" : wrappers[i], steps);
            assert_lines(log, "^wrapped$", 1);
            assert_lines(log, "call=cublasDgemm_v2 ", 2);
        }
}

static void calls_from_a_constructor(void **unused) {
    (void)unused;
    assert_sees("load early.so", 1);
    assert_lines(loading_between("", "early.so", ""), "call=cublasDgemm_v2 ", 1);
}

static void a_constructor_while_another_thread_opens_the_driver(void **unused) {
    (void)unused;
    assert_sees("local race.so", 3);
}

static void a_process_that_made_no_call_says_so(void **unused) {
    (void)unused;
    assert_lines(loading("load libcublas.so.12"), "^sunzi: note: cuBLAS was loaded, but Sunzi saw no call", 1);
    assert_lines(loading("local plugin12.so"), "note", 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(plugins_in_either_scope),
                                       cmocka_unit_test(three_major_versions_together),
                                       cmocka_unit_test(callers_that_name_no_version),
                                       cmocka_unit_test(a_plugin_may_be_loaded_where_another_was),
                                       cmocka_unit_test(an_unload_does_not_move_a_plugin_that_stays),
                                       cmocka_unit_test(a_weak_reference_is_null_without_cublas),
                                       cmocka_unit_test(a_plugin_with_cublas_linked_in),
                                       cmocka_unit_test(cusolver_11_and_12_together),
                                       cmocka_unit_test(lookups_on_a_handle),
                                       cmocka_unit_test(lookups_in_the_default_scope),
                                       cmocka_unit_test(other_lookups_behave_as_before),
                                       cmocka_unit_test(other_preloads_in_either_order),
                                       cmocka_unit_test(other_wrappers_of_dlsym_in_either_order),
                                       cmocka_unit_test(calls_from_a_constructor),
                                       cmocka_unit_test(a_constructor_while_another_thread_opens_the_driver),
                                       cmocka_unit_test(a_process_that_made_no_call_says_so)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
