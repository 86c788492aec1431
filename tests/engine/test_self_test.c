// When the self-test runs, how long a call waits for it, and what the cache keeps. The mock's card is simply handed
// each case's answer, and time moves only when told to. An argument picks tests by a pattern.
#include <fenv.h>
#include <ftw.h>
#include <glob.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/engine/scenario.h"

#include "emu/enqueue.h"
#include "emu/self_test/cases.h"
#include "emu/self_test/gate.h"

enum { NO_CASE = -1, SOME_CASE = 3, THREADS_AT_ONCE = 8, PATH_SIZE = 256 };

static char folder[] = "/tmp/sunzi-self-test-XXXXXX";
static _Atomic int64_t now_ms = 1;
static atomic_int in_hand, cases_run, contexts_made;
static atomic_int wrong_case = NO_CASE, slow_case = NO_CASE, stuck_case = NO_CASE;

struct test_case __real_sunzi_case(int number);
enum sunzi_status __real_sunzi_enqueue(const struct sunzi_request *request, const struct lease *lease,
                                       struct sunzi_slate *slate);

int __wrap_clock_gettime(clockid_t clock, struct timespec *now) {
    (void)clock;
    const int64_t ms = now_ms;
    *now = (struct timespec){ms / 1000, ms % 1000 * 1000000};
    return 0;
}

struct test_case __wrap_sunzi_case(int number) {
    in_hand = number;
    return __real_sunzi_case(number);
}

void __wrap_sunzi_fill_case(const struct posed_case *posed, const struct test_case *c) {
    (void)posed;
    (void)c;
    volatile double zero = 0; // the engine has no long double, so only doubles matter
    REQUIRE(zero + 1 + 0x1p-60 == 1 && 1 / zero > 1);
}

uint64_t __wrap_sunzi_answer_of(const struct posed_case *posed, const void *results) {
    (void)posed;
    (void)results;
    return sunzi_answers[in_hand][1] + (in_hand == wrong_case);
}

// Only a slow case is launched, and it waits behind the program's kernels. A stuck one waits in the driver.
enum sunzi_status __wrap_sunzi_enqueue(const struct sunzi_request *request, const struct lease *lease,
                                       struct sunzi_slate *slate) {
    if (!lease->has_drained) return __real_sunzi_enqueue(request, lease, slate);
    cases_run++;
    if (in_hand == stuck_case) now_ms += SELF_TEST_PATIENCE_MS + SELF_TEST_GRACE_MS;
    while (in_hand == stuck_case) sched_yield();
    if (in_hand != slow_case) return SUNZI_OK;
    mock_hold(lease->stream);
    now_ms += SELF_TEST_PATIENCE_MS;
    return __real_sunzi_enqueue(request, lease, slate);
}

// It has the home folder to itself. Ada has one multiply kernel, so each case runs once.
static void begin(void) {
    char home[PATH_SIZE];
    snprintf(home, sizeof home, "%s/%d", folder, getpid());
    REQUIRE(!mkdir(home, S_IRWXU) && !chdir(home) && !setenv("HOME", home, true) && !unsetenv("XDG_CACHE_HOME"));
    mock.sm = 89;
    tuning.needs_self_test = true;
    use_context(++contexts_made);
}

static enum sunzi_status call(void) { return multiply(SMALL, NULL, NULL); }

// A new context knows only what the cache tells it, like a new process.
static bool is_tested_again(void) {
    const int before = cases_run;
    use_context(++contexts_made);
    REQUIRE(call() == SUNZI_OK);
    return cases_run > before;
}

static char last_file[PATH_SIZE];

static size_t files_in(const char *pattern) {
    glob_t found;
    if (glob(pattern, 0, NULL, &found)) return 0;
    const size_t count = found.gl_pathc;
    snprintf(last_file, sizeof last_file, "%s", found.gl_pathv[0]);
    globfree(&found);
    return count;
}

static size_t cached(void) { return files_in(".cache/sunzi/*"); }

static void a_pass_is_remembered(int is_virtual) {
    begin();
    mock.is_virtual_gpu = is_virtual;
    REQUIRE(call() == SUNZI_OK && call() == SUNZI_OK && cases_run == sunzi_case_count());
    REQUIRE(cached() == 1 && !sunzi_load_failure());
    require_all_given_back();
    REQUIRE(!is_tested_again());
}

static void each_card_driver_and_code_is_tested(int unused) {
    (void)unused;
    begin();
    REQUIRE(is_tested_again());
    mock.driver_version++;
    REQUIRE(is_tested_again());
    mock.code_sm = AMPERE_SM;
    REQUIRE(is_tested_again());
    mock.device = 1;
    REQUIRE(is_tested_again() && cached() == 4);
}

static void the_cache_follows_xdg(int unused) {
    (void)unused;
    char path[PATH_SIZE];
    begin();
    snprintf(path, sizeof path, "%s/other", getenv("HOME"));
    REQUIRE(!setenv("XDG_CACHE_HOME", path, true) && is_tested_again() && files_in("other/sunzi/*") == 1 && !cached());
    REQUIRE(!setenv("XDG_CACHE_HOME", "other", true) && is_tested_again() && cached() == 1);
}

enum damage { EMPTIED, CUT_SHORT, LENGTHENED, ANOTHER_BUILD, A_PIPE, DAMAGES };

static void a_damaged_file_is_replaced(int damage) {
    enum { FEW_BYTES = 20, MANY_BYTES = 5000 };
    char command[2 * PATH_SIZE];
    begin();
    REQUIRE(call() == SUNZI_OK && cached() == 1);
    snprintf(command, sizeof command, "sed -i 's/^build ./build g/' %s", last_file);
    if (damage == ANOTHER_BUILD)
        REQUIRE(!system(command)); // NOLINT(cert-env33-c)
    else if (damage == A_PIPE)
        REQUIRE(!unlink(last_file) && !mkfifo(last_file, S_IRWXU));
    else
        REQUIRE(!truncate(last_file, damage == EMPTIED ? 0 : damage == CUT_SHORT ? FEW_BYTES : MANY_BYTES));
    REQUIRE(is_tested_again() && !is_tested_again() && cached() == 1);
}

// Nobody can write under the first two.
static const char *const useless_homes[] = {"/dev/null", "/proc", ""};

static void without_a_cache_it_tests_again(int home) {
    begin();
    REQUIRE(!setenv("HOME", useless_homes[home], true) && is_tested_again() && is_tested_again());
}

static void a_failure_refuses_every_call(int is_last) {
    begin();
    wrong_case = is_last ? sunzi_case_count() - 1 : 0;
    REQUIRE(call() == SUNZI_WRONG_KERNELS && strstr(sunzi_load_failure(), sunzi_case(wrong_case).name));
    now_ms += (int64_t)SELF_TEST_FIRST_PAUSE_MS << SELF_TEST_MOST_DOUBLINGS;
    REQUIRE(call() == SUNZI_WRONG_KERNELS && cases_run == wrong_case + 1 && !mock.launches && !cached());
    require_all_given_back();
}

static void a_fresh_test_overrules_the_cache(int unused) {
    (void)unused;
    const char *last_case;
    begin();
    REQUIRE(call() == SUNZI_OK && sunzi_self_test(sunzi_device_at(0), &last_case) == SUNZI_OK && !last_case);
    REQUIRE(cases_run == 2 * sunzi_case_count() && cached() == 1);
    wrong_case = SOME_CASE;
    REQUIRE(sunzi_self_test(sunzi_device_at(0), &last_case) == SUNZI_WRONG_KERNELS && last_case && !cached());
}

static void the_callers_settings_and_arithmetic_do_not_enter(int unused) {
    (void)unused;
    begin();
    tuning.workspace = 1;
    REQUIRE(!fesetround(FE_UPWARD) && feenableexcept(FE_INVALID | FE_DIVBYZERO) == 0);
    REQUIRE(call() == SUNZI_NO_MEMORY && cached() == 1);
    REQUIRE(fegetround() == FE_UPWARD && fegetexcept() == (FE_INVALID | FE_DIVBYZERO));
}

// The mock aborts on any wait for a stream that is held.
static void a_busy_card_puts_it_off(int looks) {
    begin();
    slow_case = 0;
    while (sunzi_looks_at_data(sunzi_case(slow_case).operation) != looks) slow_case++;
    const int runs = slow_case + 1;
    REQUIRE(call() == SUNZI_UNTESTED && cases_run == runs && !cached() && !sunzi_load_failure());
    slow_case = NO_CASE;
    now_ms += SELF_TEST_FIRST_PAUSE_MS;
    REQUIRE(call() == SUNZI_UNTESTED && cases_run == runs); // the first try is still queued
    mock_finish_all();
    now_ms += SELF_TEST_FIRST_PAUSE_MS;
    REQUIRE(call() == SUNZI_UNTESTED && cases_run == runs); // the pause has doubled
    now_ms += SELF_TEST_FIRST_PAUSE_MS;
    REQUIRE(call() == SUNZI_OK && cases_run == sunzi_case_count() + 1 && cached() == 1);
    require_all_given_back();
}

static void a_stuck_thread_holds_no_call(int unused) {
    (void)unused;
    begin();
    stuck_case = SOME_CASE;
    REQUIRE(call() == SUNZI_UNTESTED && call() == SUNZI_UNTESTED && cases_run == SOME_CASE + 1);
    stuck_case = NO_CASE;
    while (sunzi_contexts()->self_test.deadline_ns) sched_yield();
    now_ms += SELF_TEST_FIRST_PAUSE_MS;
    REQUIRE(call() == SUNZI_OK);
}

static enum sunzi_status capture(CUgraph *graph) {
    *graph = mock_begin_capture(stream_number(1), NULL);
    const enum sunzi_status status = multiply(SMALL, stream_number(1), NULL);
    mock_end_capture(*graph);
    return status;
}

// The first capture has the test within it, or meets a full card.
static void a_call_always_captures_the_same_nodes(int is_full) {
    const size_t card_bytes = mock.card_bytes;
    CUgraph graphs[3] = {0};
    begin();
    mock.card_bytes = is_full ? MIB : card_bytes;
    const enum sunzi_status first = capture(&graphs[0]);
    REQUIRE(first == (is_full ? SUNZI_UNTESTED : SUNZI_OK) && cached() == (is_full ? 0 : 1) && !sunzi_load_failure());
    mock.card_bytes = card_bytes;
    now_ms += SELF_TEST_FIRST_PAUSE_MS;
    REQUIRE(call() == SUNZI_OK && capture(&graphs[1]) == first);
    REQUIRE(mock_topology(graphs[0]) == mock_topology(graphs[1]));
    mock_destroy_graph(graphs[0]);
    mock_destroy_graph(graphs[1]);
    REQUIRE(capture(&graphs[2]) == SUNZI_OK);
    mock_destroy_graph(graphs[2]);
    require_all_given_back();
}

// Those of its start and of its first cases. A failure that the engine may ignore leaves a pass.
static void any_driver_call_may_fail(int number) {
    begin();
    mock.capture_elsewhere = false;
    REQUIRE(sunzi_load_kernels(sunzi_device_at(0)) == SUNZI_OK);
    mock.capture_elsewhere = true;
    mock.fail_at = mock.calls + 1 + number;
    const enum sunzi_status status = call();
    REQUIRE(mock.failed && status != SUNZI_WRONG_KERNELS && !sunzi_load_failure() && cached() == (status == SUNZI_OK));
    now_ms += SELF_TEST_FIRST_PAUSE_MS;
    REQUIRE(call() == SUNZI_OK);
    require_all_given_back();
}

static void *call_on_own_stream(void *stream) {
    REQUIRE(multiply(SMALL, stream, NULL) == SUNZI_OK);
    return NULL;
}

static void many_threads_share_one_test(int unused) {
    (void)unused;
    pthread_t threads[THREADS_AT_ONCE];
    begin();
    for (int i = 0; i < THREADS_AT_ONCE; i++)
        REQUIRE(!pthread_create(&threads[i], NULL, call_on_own_stream, stream_number(i)));
    for (int i = 0; i < THREADS_AT_ONCE; i++) REQUIRE(!pthread_join(threads[i], NULL));
    REQUIRE(cases_run == sunzi_case_count());
}

static void many_ranks_share_one_file(int unused) {
    (void)unused;
    int status;
    begin();
    for (int i = 0; i < THREADS_AT_ONCE; i++)
        if (!fork()) _exit(call());
    for (int i = 0; i < THREADS_AT_ONCE; i++) REQUIRE(wait(&status) > 0 && status == 0);
    REQUIRE(cached() == 1 && !is_tested_again());
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place) {
    (void)about;
    (void)kind;
    (void)place;
    return remove(path);
}

int main(int argc, char **argv) {
    enum { FIRST_DRIVER_CALLS = 32, OPEN_FOLDERS = 8 };
    const struct CMUnitTest tests[] = {
        SCENARIO(a_pass_is_remembered, 2),
        SCENARIO(each_card_driver_and_code_is_tested, 1),
        SCENARIO(the_cache_follows_xdg, 1),
        SCENARIO(a_damaged_file_is_replaced, DAMAGES),
        SCENARIO(without_a_cache_it_tests_again, sizeof useless_homes / sizeof *useless_homes),
        SCENARIO(a_failure_refuses_every_call, 2),
        SCENARIO(a_fresh_test_overrules_the_cache, 1),
        SCENARIO(the_callers_settings_and_arithmetic_do_not_enter, 1),
        SCENARIO(a_busy_card_puts_it_off, 2),
        SCENARIO(a_stuck_thread_holds_no_call, 1),
        SCENARIO(a_call_always_captures_the_same_nodes, 2),
        SCENARIO(any_driver_call_may_fail, FIRST_DRIVER_CALLS),
        SCENARIO(many_threads_share_one_test, 1),
        SCENARIO(many_ranks_share_one_file, 1),
    };
    if (!mkdtemp(folder)) return EXIT_FAILURE;
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    return nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) || failures;
}
