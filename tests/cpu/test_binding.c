// A program finds and reaches the same BLAS with the preload as without. LAUNCHER is a command that takes one
// VARIABLE=VALUE and a program: env, or an emulator. The programs and libraries are those of fixtures/build.sh.
#include <stdio.h>
#include <string.h>

#include "tests/shim/process.h"

static const char *run(const char *preloads, const char *settings, const char *command) {
    return shell("cd '%s' && LD_LIBRARY_PATH=$PWD %s timeout 20 %s LD_PRELOAD='%s' ./%s", given("MARKED"), settings,
                 given("LAUNCHER"), preloads, command);
}

// The log must show each of the `calls` once, with its sizes read in the right width.
static void expect(const char *command, const char *answers, int calls) {
    char pattern[64];
    snprintf(pattern, sizeof pattern, "^answers: %s$", answers);
    assert_lines(run("", "", command), pattern, 1);
    const char *log = run(given("PRELOAD"), "SUNZI_LOG=calls", command);
    assert_lines(log, pattern, 1);
    assert_lines(log, "call=dgemm_ type=d m=1 n=1 k=1 path=forwarded reason=memory-bound", calls);
    assert_lines(log, "call=", calls);
}

// AddressSanitizer ends a program that asks for RTLD_DEEPBIND.
static void need_deep_binding(void) {
    if (strstr(given("PRELOAD"), "libasan")) skip();
}

static void a_wrapper_that_jumps_keeps_its_own_blas(void **unused) {
    (void)unused;
    expect("steps now user1.so now user3.so ask call now user1.so through wrapper", "3 1", 2);
    expect("steps lazy user3.so lazy user2.so lazy user1.so through wrapper lazy user2.so through wrapper", "1 2", 2);
    expect("steps now user3.so now no_plt.so through wrapper ask by_address ask by_data", "1 1 1", 3);
}

static void the_moment_of_binding_decides(void **unused) {
    (void)unused;
    expect("steps now user1.so global libblas2.so now user1.so ask call", "1", 1);
    expect("steps lazy user1.so global libblas2.so lazy user1.so ask call", "2", 1);
    expect("steps lazy user1.so ask call global libblas2.so lazy user1.so ask call", "1 1", 2);
    expect("steps lazy libblas2.so now user1.so global libblas2.so now user1.so ask call", "1", 1);
}

static void a_deeply_bound_library_prefers_its_own(void **unused) {
    (void)unused;
    need_deep_binding();
    expect("steps global libblas2.so deep user3.so ask call ask by_default lazy user1.so ask call", "3 3 2", 3);
}

static void a_library_without_a_blas_uses_that_of_its_group(void **unused) {
    (void)unused;
    expect("steps lazy user3.so lazy group2.so lazy user1.so lazy group2.so ask call", "2", 1);
}

static void versions_are_kept(void **unused) {
    (void)unused;
    expect("steps lazy user4.so ask call", "4", 1);
    expect("steps now user4.so ask call", "4", 1);
    expect("steps lazy group4.so ask call", "40", 1);
    expect("steps global libblas1.so lazy user4.so ask call", "1", 1);
}

static void an_unloaded_blas_makes_way_for_another(void **unused) {
    (void)unused;
    expect("steps now narrow/user.so ask call close - now wide/user.so ask call close - lazy narrow/user.so ask call "
           "close - lazy wide/user.so ask call",
           "5 6 5 6", 4);
    expect("steps global libblas1.so lazy unlinked.so ask call close - lazy libblas1.so close - close - "
           "global libblas2.so lazy unlinked.so ask call",
           "1 2", 2);
}

static void a_blas_in_use_stays_loaded(void **unused) {
    (void)unused;
    expect("steps global libblas1.so lazy unlinked.so ask call lazy libblas1.so close - close - lazy unlinked.so "
           "ask call",
           "1 1", 2);
}

static void a_probe_finds_no_blas_where_there_is_none(void **unused) {
    (void)unused;
    expect("weak ask by_address ask by_data ask by_default ask by_next ask by_program ask misses", "0 0 0 0 0 1", 0);
    expect("steps now user1.so now weak.so ask by_address ask by_data ask by_default ask by_program", "0 0 0 0", 0);
    expect("steps now user1.so now unlinked.so", "refused", 0);
}

static void a_probe_finds_the_blas_that_is_there(void **unused) {
    (void)unused;
    expect("steps global libblas2.so now weak.so ask by_address ask by_default ask by_program", "2 2 2", 3);
    expect("steps lazy user1.so ask by_default ask by_next ask by_program ask misses through dgemm_", "1 1 0 1 1", 3);
    expect("steps now no_plt.so ask compares ask locates", "1 1", 0);
}

// Its PLT stands for the function, and dlsym gives that.
static void a_program_at_a_fixed_address(void **unused) {
    (void)unused;
    expect("fixed ask compares ask by_address ask by_data ask by_default ask by_next lazy user1.so ask call",
           "1 2 2 2 2 2", 5);
}

static void objects_that_do_not_announce_themselves(void **unused) {
    (void)unused;
    expect("steps now no_start_files.so ask call", "1", 1);
    expect("profiled ask call lazy user1.so ask call", "2 2", 2);
}

// With the log off, since the log's first line needs the loader's lock.
static void a_constructor_may_wait_for_a_thread_that_calls(void **unused) {
    (void)unused;
    assert_lines(run(given("PRELOAD"), "", "steps now early.so ask early"), "^answers: 1$", 1);
}

static void a_blas_in_front_of_another_is_seen_once(void **unused) {
    (void)unused;
    need_deep_binding();
    expect("steps deep libfront.so through dgemm_ through dgemm_", "1 1", 2);
    assert_lines(run(given("PRELOAD"), "SUNZI_LOG=summary", "steps deep libfront.so through dgemm_"), "total calls=1 ",
                 1);
}

static void a_call_with_no_blas_is_ended_by_the_loader(void **unused) {
    (void)unused;
    assert_lines(run(given("PRELOAD"), "", "steps lazy user1.so lazy unlinked.so ask call; test $? = 127"),
                 "unlinked.so: undefined symbol: dgemm_", 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wrapper_that_jumps_keeps_its_own_blas),
        cmocka_unit_test(the_moment_of_binding_decides),
        cmocka_unit_test(a_deeply_bound_library_prefers_its_own),
        cmocka_unit_test(a_library_without_a_blas_uses_that_of_its_group),
        cmocka_unit_test(versions_are_kept),
        cmocka_unit_test(an_unloaded_blas_makes_way_for_another),
        cmocka_unit_test(a_blas_in_use_stays_loaded),
        cmocka_unit_test(a_probe_finds_no_blas_where_there_is_none),
        cmocka_unit_test(a_probe_finds_the_blas_that_is_there),
        cmocka_unit_test(a_program_at_a_fixed_address),
        cmocka_unit_test(objects_that_do_not_announce_themselves),
        cmocka_unit_test(a_constructor_may_wait_for_a_thread_that_calls),
        cmocka_unit_test(a_blas_in_front_of_another_is_seen_once),
        cmocka_unit_test(a_call_with_no_blas_is_ended_by_the_loader),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
