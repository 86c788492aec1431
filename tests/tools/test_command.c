// The command line, `run`, `info` and `explain`. The real `sunzi` is on PATH, and no GPU is visible to it.
#include <stdio.h>
#include <string.h>

#include "tests/tools/shell.h"

static void every_command_has_help(void **state) {
    (void)state;
    expect("sunzi --version", 0, "sunzi 0.");
    expect("for c in run info explain bench calibrate report; do sunzi --help | grep -q \"^  $c \" && "
           "sunzi $c --help | grep -q \"^usage: sunzi $c \" || exit 1; done",
           0, "");
    expect("sunzi --help", 0, "CPU programs");
    expect("sunzi run -h", 0, "--log-file VALUE");
    for (int i = 0; i < SUNZI_OPTIONS; i++) assert_contains(output, sunzi_option_table[i].variable);
    expect("sunzi --help > /dev/full", 1, "cannot write");
}

static void a_usage_error_names_its_cause(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"sunzi", "name a command"},
        {"sunzi go", "\"go\" is not a command"},
        {"sunzi run", "name a program"},
        {"sunzi run --fast true", "--fast is not an option"},
        {"sunzi run --mode -- true", "--mode needs a value"},
        {"sunzi run --moduli=33 true", "--moduli is \"33\", but must be auto, or a count from 2 to 32"},
        {"sunzi info now", "unexpected argument \"now\""},
        {"sunzi explain", "name a routine"},
        {"sunzi explain sgemm 1 1 1", "\"sgemm\""},
        {"sunzi explain dgemm 1 1", "dgemm takes 3 sizes"},
        {"sunzi explain dpotrf 1 1", "dpotrf takes 1 size,"},
        {"sunzi explain dhemm 1 1", "dsymm, zsymm, zhemm, "},
        {"sunzi explain --batch 2 zgeqrf 1 1", "no batch of zgeqrf"},
        {"sunzi explain --batch 2 dpotrs 9 2", "a batch of dpotrs needs N = 1"},
        {"sunzi explain dorgqr 8 9 8", "dorgqr needs M >= N >= K"},
        {"sunzi bench zunmqr:8x9x9", "zunmqr needs M >= K"},
        {"sunzi bench dgetrf:9x8/2", "a batch of dgetrf needs M = N"},
        {"sunzi explain dsyevd 9 4", "dsyevd needs V = 0 or N"},
        {"sunzi explain zhegvdx 9 10", "zhegvdx needs V <= N"},
        {"sunzi explain dgesvdj 9 4 5", "dgesvdj needs V = 0, M or N"},
        {"sunzi bench zgesvd:4x9", "zgesvd needs M >= N"},
        {"sunzi bench dsygvd:9/2", "no batch of dsygvd"},
        {"sunzi explain dgemv 1 -5", "N is \"-5\""},
        {"sunzi explain dgemm 1 1 99999999999999999999", "K is"},
        {"sunzi explain --device Voodoo dgemm 1 1 1", "RTX 4060"},
        {"sunzi bench d:64 d:64x64", "\"d:64x64\""},
        {"sunzi bench --card d:64", "--card has its own shapes"},
        {"sunzi bench --card --cpu", "takes no --cpu"},
        {"sunzi bench d:0", "\"d:0\""},
        {"sunzi bench z:", "\"z:\""},
        {"sunzi bench d:1x2x3x4", "\"d:1x2x3x4\""},
        {"sunzi bench d:64/0", "\"d:64/0\""},
        {"sunzi bench 64", "\"64\""},
        {"sunzi bench dtrsm:1x2x3", "\"dtrsm:1x2x3\""},
        {"sunzi bench dsyrk:64/2", "only gemm, gemv and trsm come in batches"},
        {"sunzi bench s:64", "the routine is \"s\""},
        {"sunzi report --device Voodoo -", "RTX 4060"},
        {"sunzi calibrate --save=yes", "--save takes no value"},
        {"sunzi report", "name a log"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) expect(cases[i][0], 2, cases[i][1]);
}

// A library that was built with AddressSanitizer cannot be preloaded into a shell that was not.
static void needs_a_plain_library(void) {
#ifdef __SANITIZE_ADDRESS__
    skip();
#endif
}

static void run_passes_status_and_signals_through(void **state) {
    (void)state;
    expect("sunzi run ./absent", 127, "cannot run ./absent");
    expect("touch plain; sunzi run ./plain", 126, "cannot run ./plain");
    needs_a_plain_library();
    expect("sunzi run -- sh -c 'exit 7'", 7, "");
    expect("exec sunzi run sh -c 'kill -TERM $$'", 128 + 15, "");
    expect("echo in | sunzi run sh -c 'cat; echo \"$@\"' sh --help 'a  b'", 0, "in\n--help a  b\n");
}

static void run_sets_the_environment(void **state) {
    (void)state;
    needs_a_plain_library();
    expect("SUNZI_MODE=off sunzi run --mode force --workspace=1G env", 0, "SUNZI_MODE=force\n");
    assert_contains(output, "SUNZI_WORKSPACE=1G\n");
    assert_contains(output, "SUNZI_LOG=summary\n");
    expect("SUNZI_LOG=calls sunzi run env", 0, "SUNZI_LOG=calls\n");
    expect("sunzi run --log-file %p.log env", 0, "SUNZI_LOG_FILE=/");
    expect("sunzi run --log-file ' \"/tmp/a.log\" ' sunzi info | tr -s ' '", 0, "SUNZI_LOG_FILE /tmp/a.log (");
    expect("sunzi run --log-file ' a.log' env | grep -x \"SUNZI_LOG_FILE=$(pwd -P)/a.log\"", 0, "");
    expect("sunzi run --log-file stderr env", 0, "SUNZI_LOG_FILE=stderr\n");
    expect("sunzi run --log-file stdout --bound norm env", 0, "SUNZI_LOG_FILE=stdout\n");
    assert_contains(output, "SUNZI_BOUND=norm\n");
    expect("LD_PRELOAD=libm.so.6 sunzi run sunzi run printenv LD_PRELOAD", 0, "/libsunzi.so:libm.so.6\n");
    assert_null(strstr(strstr(output, "libsunzi.so") + 1, "libsunzi.so"));
    expect("sunzi run cat /proc/self/maps", 0, "libsunzi.so");
}

static void info_says_where_each_value_came_from(void **state) {
    (void)state;
    expect("SUNZI_MODULI=14 sunzi info --kernel MMA --bound norm | tr -s ' '", 0, "No GPU was found");
    assert_contains(output, "SUNZI_MODE auto (default)");
    assert_contains(output, "SUNZI_BOUND norm (command line)");
    assert_contains(output, "SUNZI_MODULI 14 (environment)");
    assert_contains(output, "SUNZI_KERNEL mma (command line)");
    assert_contains(output, "/.config/sunzi/policy.conf (not present)");
    expect("sunzi info --policy /", 1, "Policy file: / (not read)");
    expect("SUNZI_MODE=fast sunzi info", 1, "SUNZI_MODE is \"fast\"");
}

static void explain_decides_for_a_named_card(void **state) {
    (void)state;
    expect("sunzi explain --device 'rtx 4060' DGEMM 2048 2048 2048", 0,
           "m=2048 n=2048 k=2048 path=emulated reason=faster");
    assert_contains(output, "native_ms=80.9");
    assert_null(strstr(output, "workspace=0M"));
    assert_contains(output, " method=residues\n");
    expect("sunzi explain --device 'RTX 4090' --batch 4096 dgemm 64 64 64", 0, " method=digits\n");
    expect("sunzi explain --device T4 --batch 4096 dgemm 64 64 64", 0, " method=residues\n");
    expect("sunzi explain --device 'RTX 4090' dtrsm 4096 4096", 0, "M\n");
    expect("sunzi explain dgemm 512 512 512 --device H100", 0, "path=forwarded reason=slower");
    expect("sunzi explain --device 'RTX 4060' zgemv 900 700", 0, "m=900 n=1 k=700 path=forwarded reason=memory-bound");
    expect("sunzi explain --device H100 --mode force --batch 3 zherk 9 7", 0,
           "m=9 n=9 k=7 batch=3 path=emulated reason=forced");
    expect("sunzi explain --device L40S --workspace 1K dgemm 8192 8192 8192", 0, "path=forwarded reason=no-memory");
    expect("sunzi explain --device H100 dgemm 8192 0 8192", 0, "path=forwarded reason=empty");
    expect("sunzi explain dgemm 1 1 1", 1, "--device");
}

static void explain_takes_every_routine(void **state) {
    (void)state;
    static const char *const calls[][2] = {
        {"dtrsm 4096 2048", "call=dtrsm m=4096 n=2048 k=4096 path=emulated"},
        {"ztrmm 4096 2048", "call=ztrmm m=4096 n=2048 k=4096 path=emulated"},
        {"dsymm 4096 2048", "call=dsymm m=4096 n=2048 k=4096 path=emulated"},
        {"zhemm 2048 4096", "call=zhemm m=2048 n=4096 k=2048 path=emulated"},
        {"dsyr2k 4096 512", "call=dsyr2k m=4096 n=4096 k=512 path=emulated"},
        {"ZHER2K 4096 512", "call=zher2k m=4096 n=4096 k=512 path=emulated"},
        {"zsyrkx 512 4096", "call=zsyrkx m=512 n=512 k=4096 path=emulated"},
        {"zherkx 4096 512", "call=zherkx m=4096 n=4096 k=512 path=emulated"},
        {"dpotrf 8192", "call=dpotrf m=8192 n=8192 k=8192 path=emulated"},
        {"dpotrs 4096 7", "call=dpotrs m=4096 n=7 k=4096 path="},
        {"zpotri 2048", "call=zpotri m=2048 n=2048 k=2048 path="},
        {"dtrtri 2048", "call=dtrtri m=2048 n=2048 k=2048 path="},
        {"dgetrf 900 4096", "call=dgetrf m=900 n=4096 k=900 path="},
        {"zgetrs 2048 4096", "call=zgetrs m=2048 n=4096 k=2048 path="},
        {"--batch 64 dgetri 256", "call=dgetri m=256 n=256 k=256 batch=64 path="},
        {"dgeqrf 4096 900", "call=dgeqrf m=4096 n=900 k=900 path="},
        {"zungqr 900 800 700", "call=zungqr m=900 n=800 k=700 path="},
        {"dormqr 900 2000 700", " forwarded_ms="},
        {"dsyevd 4096 4096", "k=4096 vectors=4096 path=emulated"},
        {"zhegvdx 2048 10", "call=zhegvdx m=2048 n=2048 k=2048 vectors=10 path="},
        {"--batch 4 zheevd 600 0", "batch=4 vectors=0 path="},
        {"dgesvdj 1024 2048 1024", "m=1024 n=2048 k=1024 vectors=1024 path=emulated"},
        {"zgesvdp 900 600 900", " forwarded_ms="},
        {"dsyevj 500 500", "path=forwarded reason=slower"},
        {"zpotrf 64", "call=zpotrf m=64 n=64 k=64 path=forwarded reason=slower"}};
    for (size_t i = 0; i < COUNT(calls); i++) {
        char command[80];
        snprintf(command, sizeof command, "sunzi explain --device 'RTX 4060' %s", calls[i][0]);
        expect(command, 0, calls[i][1]);
    }
}

static void explain_says_what_the_settings_do(void **state) {
    (void)state;
    expect("sunzi explain --device L40S --bound norm dgemm 4096 4096 4096", 0, "reason=faster bound=norm\n");
    expect("sunzi explain --device L40S --moduli 15 zgemm 4096 4096 4096", 0, "takes 17 for the bits that 15 give");
    write_file("limit.conf", "sm = 89\nfp64_ratio = 1:64\nmax_moduli = 14\nbound = norm\n");
    expect("sunzi explain --policy limit.conf dgemm 4096 4096 4096", 0, "reason=faster bound=norm\n");
    expect("sunzi explain --policy limit.conf zgemm 4096 4096 4096", 0, "reason=limit");
    assert_contains(output, "moduli, and max_moduli is 14.");
}

static void explain_reads_the_users_policy(void **state) {
    (void)state;
    write_file("mine.conf", "sm = 90\nfp64_ratio = 1:64\n[Lab]\nsm = 89\nfp64_ratio = 1:1\nint8_tops = 10\n");
    expect("sunzi explain --policy mine.conf --device H100 dgemm 1024 1024 1024", 0, "path=emulated");
    expect("sunzi explain --policy mine.conf dgemm 1024 1024 1024", 0, "mine.conf: sm=90 fp64_ratio=1:64");
    expect("sunzi explain --policy mine.conf --device Lab dgemm 8192 8192 8192", 0, "path=forwarded");
    write_file("bad.conf", "[Lab]\nsm = 89\nfp64_ratio = lots\n");
    expect("SUNZI_POLICY=bad.conf sunzi explain --device Lab dgemm 1 1 1", 1, "bad.conf:3: fp64_ratio");
}

static void measuring_needs_a_gpu(void **state) {
    (void)state;
    expect("sunzi bench d:64", 1, "no GPU 0");
    expect("sunzi calibrate --save", 1, "no GPU 0");
    expect("test -e .config", 1, "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_command_has_help),
        cmocka_unit_test(a_usage_error_names_its_cause),
        cmocka_unit_test(run_passes_status_and_signals_through),
        cmocka_unit_test(run_sets_the_environment),
        cmocka_unit_test(info_says_where_each_value_came_from),
        cmocka_unit_test(explain_decides_for_a_named_card),
        cmocka_unit_test(explain_takes_every_routine),
        cmocka_unit_test(explain_says_what_the_settings_do),
        cmocka_unit_test(explain_reads_the_users_policy),
        cmocka_unit_test(measuring_needs_a_gpu),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
