// The log's lines, when they come, and where they go.
#include <dlfcn.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/shim/preloaded.h"

#define FORCE "SUNZI_MODE=force "
#define CALLS FORCE "SUNZI_LOG=calls "
#define PROCESS " host=[^ ]+ pid=[0-9]+$"

static void three_paths(void) {
    compute_nothing();
    for (int i = 0; i < 3; i++) {
        engine()->fp64_percent = (int[]){0, 25, 100}[i];
        dgemm(100);
    }
    cublasZgemmStridedBatched(handle(), 0, 0, 2, 3, 0, NULL, NULL, 2, 0, NULL, 1, 0, NULL, NULL, 2, 6, 5);
    REQUIRE(engine()->tickets == 0);
}

static void lines_tell_what_the_gpu_chose(void **unused) {
    (void)unused;
    const char *log = output_of(three_paths, CALLS);
    assert_lines(log,
                 "^sunzi: call=cublasDgemm_v2 type=d m=100 n=100 k=100 path=emulated reason=forced moduli=14 "
                 "fp64_share=0\\.00 ms=1\\.251" PROCESS,
                 1);
    assert_lines(log, "path=mixed reason=forced moduli=14 fp64_share=0\\.25 ", 1);
    assert_lines(log, "path=fp64 reason=forced moduli=0 fp64_share=1\\.00 ", 1);
    assert_lines(log, "StridedBatched type=z m=2 n=3 k=0 batch=5 path=forwarded reason=empty" PROCESS, 1);
    assert_lines(log, "^sunzi: total ", 1);
}

static void the_summary_adds_up(void **unused) {
    (void)unused;
    const char *log = output_of(three_paths, FORCE "SUNZI_LOG=summary");
    assert_lines(log,
                 "^sunzi: summary routine=cublasDgemm_v2 path=.* reason=forced calls=1 flops=2.000e.06( "
                 "fp64_share=0.25)?" PROCESS,
                 3);
    assert_lines(log, "^sunzi: total calls=4 flops=6.000e.06 emulated_share=0.58" PROCESS, 1);
    assert_lines(log, ".", 5);
    assert_string_equal(output_of(three_paths, FORCE), "");
}

static void hard_then_plain_then_forwarded(void) {
    compute_nothing();
    engine()->fp64_percent = 6;
    engine()->local_percent = 30;
    engine()->skipped_percent = 60;
    dgemm(100);
    engine()->fp64_percent = engine()->local_percent = engine()->skipped_percent = 0;
    dgemm(100);
    engine()->status = SUNZI_NO_MEMORY;
    dgemm(100);
}

static void local_and_skipped_work_and_the_bound_show_where_they_apply(void **unused) {
    (void)unused;
    const char *log = output_of(hard_then_plain_then_forwarded, CALLS);
    assert_lines(log, "call=.* fp64_share=0.06 ms=1.251 local_share=0.30 skipped_share=0.60" PROCESS, 1);
    assert_lines(log, "summary .* fp64_share=0.06 local_share=0.30 skipped_share=0.60" PROCESS, 1);
    assert_lines(log, "total .* emulated_share=0.65 local_share=0.10 skipped_share=0.20" PROCESS, 1);
    assert_lines(log, "local_share|skipped_share|bound=", 3);
    log = output_of(hard_then_plain_then_forwarded, CALLS "SUNZI_BOUND=norm");
    assert_lines(log, " bound=norm ", 5);
    assert_lines(log, "forwarded.* bound=", 0);
}

static void all_skipped(void) {
    compute_nothing();
    engine()->skipped_percent = 100;
    dgemm(100);
}

static void a_call_that_skips_all_counts_as_emulated(void **unused) {
    (void)unused;
    const char *log = output_of(all_skipped, CALLS);
    assert_lines(log, "call=.* path=emulated .* fp64_share=0.00 .* skipped_share=1.00" PROCESS, 1);
    assert_lines(log, "total .* emulated_share=1.00 skipped_share=1.00" PROCESS, 1);
}

static void ten_calls(void) {
    compute_nothing();
    for (int i = 0; i < 10; i++) {
        engine()->status = SUNZI_CAPTURE;
        dgemm(4);
        engine()->status = SUNZI_OK;
        dgemm(4);
    }
}

static void every_nth_emulated_call_is_verified(void **unused) {
    (void)unused;
    const char *log = output_of(ten_calls, CALLS "SUNZI_VERIFY=4");
    assert_lines(log, "call=.* error=0\\.(75|375) ", 2);
    assert_lines(log, " error=", 2);
    log = output_of(ten_calls, FORCE "SUNZI_VERIFY=4");
    assert_lines(log, "^sunzi: verified calls=2 max_error=0\\.75" PROCESS, 1);
    assert_lines(log, ".", 1);
}

static void await_tickets(void) {
    for (int i = 0; i < 20000 && engine()->tickets; i++) usleep(1000);
    REQUIRE(engine()->tickets == 0);
}

// A watcher that took SIGUSR1 would end the process. _exit leaves the line to the watcher alone.
static void finish_late(void) {
    sigset_t user;
    sigemptyset(&user);
    sigaddset(&user, SIGUSR1);
    engine()->busy = true;
    dgemm(1);
    sigprocmask(SIG_BLOCK, &user, NULL);
    kill(getpid(), SIGUSR1);
    puts("returned");
    fflush(stdout);
    engine()->busy = false;
    await_tickets();
    _exit(0);
}

static void never_finish(void) {
    engine()->busy = true;
    dgemm(1);
}

static void nothing_waits_for_the_gpu(void **unused) {
    (void)unused;
    assert_non_null(strstr(output_of(finish_late, CALLS), "returned\nsunzi: call="));
    const char *log = output_of(never_finish, CALLS);
    assert_lines(log, "path=unfinished reason=forced", 2);
    assert_lines(log, "moduli", 0);
}

// The parent has one call logged and one in flight. One child makes a call, and the other none. The first call
// also lets the watcher start: ASan does not survive a fork while it is setting up a thread.
static void fork_twice(void) {
    compute_nothing();
    engine()->busy = true;
    dgemm(1);
    engine()->busy = false;
    await_tickets();
    engine()->busy = true;
    dgemm(2);
    for (int calls = 0, status; calls < 2; calls++) {
        if (fork() == 0) {
            engine()->busy = false;
            if (calls) dgemm(3);
            exit(0);
        }
        REQUIRE(wait(&status) > 0 && status == 0);
    }
    engine()->busy = false;
}

static void a_child_reports_only_its_own_calls(void **unused) {
    (void)unused;
    assert_lines(output_of(fork_twice, CALLS "SUNZI_LOG_FILE=fork.%h.%p.%%"), "sunzi:", 0);
    assert_lines(shell("ls"), "^fork\\..+\\.[0-9]+\\.%$", 2);
    const char *log = shell("cat fork.\"$(uname -n)\".*");
    assert_lines(log, "call=.*path=emulated", 3);
    assert_lines(log, "total calls=[12] ", 2);
    assert_lines(log, ".", 7);
}

static void leave_it_to_a_child(void) {
    if (fork() == 0) {
        dgemm(1);
        exit(0);
    }
    REQUIRE(wait(NULL) > 0);
}

static void leave_it_to_a_child_that_is_never_reaped(void) {
    if (fork() == 0) {
        dgemm(1);
        exit(0);
    }
    REQUIRE(waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOWAIT) == 0);
}

static void a_parent_does_not_deny_its_childs_calls(void **unused) {
    (void)unused;
    void (*const scenarios[])(void) = {leave_it_to_a_child, leave_it_to_a_child_that_is_never_reaped};
    for (int i = 0; i < 2; i++) {
        const char *log = output_of(scenarios[i], CALLS);
        assert_lines(log, "total calls=1 ", 1);
        assert_lines(log, "^sunzi: note: .*its children report their own", 1);
        assert_lines(log, "saw no", 0);
    }
    assert_lines(output_of(compute_nothing, CALLS), "saw no call", 1);
}

static void *many_calls(void *unused) {
    for (int i = 0; i < 200; i++) dgemm(4);
    return unused;
}

static void many_threads(void) {
    pthread_t threads[4];
    compute_nothing();
    handle();
    for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, many_calls, NULL);
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
}

static void threads_lose_and_mix_no_lines(void **unused) {
    (void)unused;
    const char *log = output_of(many_threads, CALLS);
    assert_lines(log, "^sunzi: call=[^:]*" PROCESS, 800);
    assert_lines(log, "total calls=800 ", 1);
}

static void with_decimal_commas(void) {
    REQUIRE(setlocale(LC_NUMERIC, "commas") != NULL);
    dgemm(1);
    printf("%.1f\n", 0.5);
}

static void numbers_ignore_the_locale(void **unused) {
    (void)unused;
    shell("printf 'LC_NUMERIC\\ndecimal_point \",\"\\nthousands_sep \"\"\\ngrouping -1\\nEND LC_NUMERIC\\n' |"
          "localedef -c ./commas; true");
    if (access("commas/LC_NUMERIC", R_OK)) skip();
    const char *log = output_of(with_decimal_commas, CALLS "LOCPATH=.");
    assert_lines(log, " ms=1\\.251 ", 1);
    assert_lines(log, ",", 1);
}

static void move_and_close_files(void) {
    dgemm(1);
    for (int fd = 3; fd < 64; fd++) close(fd);
    FILE *own = fopen("own", "w");
    REQUIRE(own && chdir("/") == 0);
    dgemm(1);
    fclose(own);
}

static void the_file_is_appended_to_and_survives_the_program(void **unused) {
    (void)unused;
    shell("echo earlier >kept");
    output_of(move_and_close_files, CALLS "SUNZI_LOG_FILE=kept");
    assert_lines(shell("cat kept"), "^earlier|call=", 3);
    assert_string_equal(shell("cat own"), "");
}

static void without_stderr(void) {
    close(STDERR_FILENO);
    dgemm(1);
}

static void stdout_is_not_a_file_of_that_name(void **unused) {
    (void)unused;
    assert_lines(output_of(without_stderr, CALLS "SUNZI_LOG_FILE=stdout"), "^sunzi: call=", 1);
    assert_lines(output_of(without_stderr, CALLS "SUNZI_LOG_FILE=STDOUT"), "^sunzi: call=", 1);
    assert_lines(shell("ls"), "stdout|STDOUT", 0);
    assert_string_equal(output_of(without_stderr, CALLS "SUNZI_LOG_FILE=./stdout"), "");
    assert_lines(shell("cat stdout"), "^sunzi: call=", 1);
}

static void close_the_pipe(void) {
    int ends[2];
    REQUIRE(pipe(ends) == 0 && close(ends[0]) == 0 && dup2(ends[1], STDERR_FILENO) >= 0);
    dgemm(1);
}

static void an_unwritable_log_gives_one_warning(void **unused) {
    (void)unused;
    static const char *const settings[] = {CALLS "SUNZI_LOG_FILE=missing/log", CALLS "SUNZI_LOG_FILE=/dev/full",
                                           CALLS "SUNZI_LOG_FILE=.", CALLS "SUNZI_LOG_FILE=fifo"};
    shell("mkfifo fifo");
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) {
        const char *log = output_of(ten_calls, settings[i]);
        assert_lines(log, "^sunzi: warning: .*SUNZI_LOG_FILE", 1);
        assert_lines(log, ".", 1);
    }
    output_of(close_the_pipe, CALLS);
}

static void use_the_profiler(void) {
    char path[4096];
    snprintf(path, sizeof path, "%s/profiler.so", given("FIXTURES"));
    setenv("NVTX_INJECTION64_PATH", path, 1);
}

static void profiled(void) {
    use_the_profiler();
    compute_nothing();
    dgemm(8);
    dgemm(4096);
}

static void emulated_calls_are_nvtx_ranges(void **unused) {
    (void)unused;
    assert_string_equal(output_of(profiled, ""), "push Sunzi: cublasDgemm_v2 4096x4096x4096\npop Sunzi\n");
}

static void race_with_a_constructor(void) {
    use_the_profiler();
    int (*finish)(void) = dlsym(dlopen("race.so", RTLD_NOW), "plugin_multiply");
    REQUIRE(finish && finish() == 0);
}

static void a_constructor_does_not_wait_for_the_profiler_to_load(void **unused) {
    (void)unused;
    const char *log = output_of(race_with_a_constructor, CALLS);
    assert_lines(log, "call=.*path=emulated", 2);
    assert_lines(log, "^push ", 1);
    assert_lines(log, "^pop ", 1);
}

static char folder[] = "/tmp/sunzi-log-XXXXXX";

static int enter_folder(void **unused) {
    (void)unused;
    unsetenv("LD_PRELOAD");
    return !mkdtemp(folder) || chdir(folder);
}

static int remove_folder(void **unused) {
    (void)unused;
    shell("rm -r %s", folder);
    return 0;
}

static void *on_a_small_stack(void *unused) {
    dgemm(3);
    return unused;
}

static void has_a_small_stack(void) {
    pthread_attr_t attributes;
    pthread_t thread;
    handle();
    pthread_attr_init(&attributes);
    REQUIRE(!pthread_attr_setstacksize(&attributes, (size_t)sysconf(_SC_THREAD_STACK_MIN)));
    REQUIRE(!pthread_create(&thread, &attributes, on_a_small_stack, NULL) && !pthread_join(thread, NULL));
}

static void the_smallest_stack_is_enough(void **unused) {
    (void)unused;
#ifdef __SANITIZE_ADDRESS__
    skip(); // ASan's own frames do not fit
#endif
    shell("echo 'sm = many' > bad.conf; rm -f small.log");
    assert_lines(output_of(has_a_small_stack, "SUNZI_POLICY=bad.conf SUNZI_MODE=fast SUNZI_LOG=calls"), "warning: ", 2);
    assert_lines(output_of(has_a_small_stack, "SUNZI_LOG=calls SUNZI_LOG_FILE=absent/log"), "warning: cannot write", 1);
    output_of(has_a_small_stack, "SUNZI_MODE=force SUNZI_LOG=calls SUNZI_LOG_FILE=small.log");
    assert_lines(shell("cat small.log; rm bad.conf small.log"), "call=.*path=emulated", 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(lines_tell_what_the_gpu_chose),
                                       cmocka_unit_test(the_summary_adds_up),
                                       cmocka_unit_test(local_and_skipped_work_and_the_bound_show_where_they_apply),
                                       cmocka_unit_test(every_nth_emulated_call_is_verified),
                                       cmocka_unit_test(nothing_waits_for_the_gpu),
                                       cmocka_unit_test(a_child_reports_only_its_own_calls),
                                       cmocka_unit_test(a_parent_does_not_deny_its_childs_calls),
                                       cmocka_unit_test(threads_lose_and_mix_no_lines),
                                       cmocka_unit_test(a_call_that_skips_all_counts_as_emulated),
                                       cmocka_unit_test(numbers_ignore_the_locale),
                                       cmocka_unit_test(the_file_is_appended_to_and_survives_the_program),
                                       cmocka_unit_test(stdout_is_not_a_file_of_that_name),
                                       cmocka_unit_test(an_unwritable_log_gives_one_warning),
                                       cmocka_unit_test(the_smallest_stack_is_enough),
                                       cmocka_unit_test(emulated_calls_are_nvtx_ranges),
                                       cmocka_unit_test(a_constructor_does_not_wait_for_the_profiler_to_load)};
    return cmocka_run_group_tests(tests, enter_folder, remove_folder);
}
