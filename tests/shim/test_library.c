// The library as a file, and in programs that we did not write.
#include <stdio.h>
#include <sys/stat.h>

#include "shim/entry.h"
#include "tests/shim/process.h"

static void need(const char *program) {
    if (!*shell("command -v %s; true", program)) skip();
}

static void exports_only_its_hooks(void **unused) {
    (void)unused;
    const char *symbols = shell("nm -D --defined-only '%s' | grep -v -e ' A ' -e ' test_engine$'", given("PRELOAD"));
    int hooks = 0;
    for (int id = 0; id < SUNZI_ENTRIES; id++) {
        char pattern[128];
        snprintf(pattern, sizeof pattern, " T %s@(@SUNZI|%s\\.so\\.1[123])$", sunzi_entries[id].name,
                 sunzi_library_names[sunzi_entries[id].library]);
        int versions = sunzi_entries[id].library == SUNZI_LIBRARY_cusolver ? 3 : 4;
        assert_lines(symbols, pattern, versions);
        hooks += versions;
    }
    assert_lines(symbols, " T dlsym$", 1);
    assert_lines(symbols, " T dlsym@GLIBC_2\\.(2\\.5|17|34)$", 2);
    assert_lines(symbols, " T sunzi_journal_for_guest@@SUNZI$", 1);
    assert_lines(symbols, " T (dlclose|__gmon_start__)$", 2);
    assert_lines(symbols, ".", hooks + 6);
}

static void is_small_and_needs_only_libc(void **unused) {
    (void)unused;
    struct stat file;
    assert_int_equal(stat(given("PRELOAD"), &file), 0);
    assert_in_range(file.st_size, 1, 12000000);
    assert_lines(shell("readelf -d '%s' | grep -vE 'lib(c|dl|pthread).so'", given("PRELOAD")), "NEEDED", 0);
}

// The one entry of .init_array is the C runtime's own.
static void has_no_constructor(void **unused) {
    (void)unused;
    assert_lines(shell("readelf -d '%s'", given("PRELOAD")), "INIT_ARRAYSZ\\) +8 ", 1);
}

static void assert_harmless(const char *command) {
    assert_string_equal(shell("LD_PRELOAD='%s' SUNZI_LOG=calls SUNZI_MODE=nonsense %s", given("PRELOAD"), command),
                        "ok\n");
}

static void is_harmless_without_cuda(void **unused) {
    (void)unused;
    assert_harmless("sh -c 'echo ok | cat'");
    assert_harmless(
        "python3 -c 'import ctypes, math; assert not hasattr(ctypes.CDLL(None), \"cublasDgemm\"); print(\"ok\")'");
    need("make");
    assert_harmless("MAKEFLAGS= make -s -f /dev/null --eval 'all: ; echo ok'");
}

// The toolkit's cuBLAS judges a null handle without a GPU.
static void forwards_to_the_real_cublas(void **unused) {
    (void)unused;
    const char *log =
        shell("LD_PRELOAD='%s' SUNZI_LOG=calls SUNZI_MODE=force '%s'", given("PRELOAD"), given("NULL_HANDLE"));
    assert_lines(log, "call=cublas(Dgemm_v2|Zgemv_v2_64|LtMatmul) .*path=forwarded reason=invalid", 4);
    assert_lines(log, "^statuses 1 1 1 1$", 1);
}

// mpirun is preloaded too, and must leave no log.
static void each_mpi_rank_has_its_own_log(void **unused) {
    (void)unused;
    need("orterun");
    const char *logs =
        shell("cd \"$(mktemp -d)\" && export LD_PRELOAD='%s' FIXTURES='%s' && "
              "mpirun --allow-run-as-root --oversubscribe --mca plm isolated --mca oob_tcp_if_include lo "
              "-n 3 -x LD_PRELOAD -x LD_LIBRARY_PATH=\"$FIXTURES:$FIXTURES/lt\" -x SUNZI_LOG=calls "
              "-x SUNZI_LOG_FILE=sunzi.%%h.%%p.log \"$FIXTURES/loading\" local plugin13.so && "
              "grep -c call= ./* && rm -r \"$PWD\"",
              given("PRELOAD"), given("FIXTURES"));
    assert_lines(logs, "^\\./sunzi\\..+\\.[0-9]+\\.log:1$", 3);
    assert_lines(logs, "^\\./", 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exports_only_its_hooks),      cmocka_unit_test(is_small_and_needs_only_libc),
        cmocka_unit_test(has_no_constructor),          cmocka_unit_test(is_harmless_without_cuda),
        cmocka_unit_test(forwards_to_the_real_cublas), cmocka_unit_test(each_mpi_rank_has_its_own_log)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
