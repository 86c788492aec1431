// Signals within a call, whose handlers jump out or return. It is linked with the reference BLAS, on the mock card.
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#include "tests/cpu/mock.h"
#include "tests/cpu/problem.h"
#include "tests/shim/process.h"

#define FORCE "SUNZI_MODE=force SUNZI_LOG=calls"
enum { ORDER = 2100, DEPTH = 1, SLOW_MS = 20 }; // that order has nine shipments

void dgemm_(void);

static const struct cpu_entry *const gemm = &cpu_entries[CPU_ENTRY_dgemm_];
static sigjmp_buf prompt;
static pthread_t caller;
static volatile sig_atomic_t handled;
static int number_sent;

static struct mock *the_mock(void) { return dlsym(RTLD_DEFAULT, "mock"); }

static void jump(int number) {
    REQUIRE(number && pthread_equal(pthread_self(), caller)); // NOLINT(bugprone-signal-handler,cert-sig30-c)
    siglongjmp(prompt, 1);
}

static void count(int number, siginfo_t *info, void *context) {
    handled += context && info->si_signo == number && info->si_pid == getpid();
}

// As a BLAS's threads, it blocks nothing.
static void *idle(void *started) {
    sem_post(started);
    for (;;) pause();
    return NULL;
}

// A thread that is still starting takes any signal that is pending, with or without us.
static void start_a_bystander(void) {
    static sem_t started;
    pthread_t thread;
    caller = pthread_self();
    sem_init(&started, 0, 0);
    REQUIRE(!pthread_create(&thread, NULL, idle, &started) && !pthread_detach(thread) && !sem_wait(&started));
}

static void multiply(int64_t order) {
    const struct problem problem = make_problem(gemm, order, order, order, 1);
    call_with(dgemm_, gemm, &problem.call);
    free_problem(&problem);
}

// C becomes all ones, or gains 1 in each entry if beta is 1.
static struct cpu_call large_call(void) {
    static double ones[ORDER];
    for (int i = 0; i < ORDER; i++) ones[i] = 1;
    struct cpu_call call = cpu_plain_call(&(struct sunzi_shape){.m = ORDER, .n = ORDER, .k = DEPTH});
    call.a.data = call.b.data = (char *)ones;
    call.c.data = mmap(NULL, sizeof(double[ORDER][ORDER]), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return call;
}

// The mock calls these in each product. The sleep makes the call outlast its patience.
static void signal_the_process(void) {
    kill(getpid(), number_sent);
    usleep(SLOW_MS * 1000);
}

static void signal_the_thread(void) {
    raise(number_sent);
    usleep(SLOW_MS * 1000);
}

static void *leave_a_call(void *hook) {
    static struct cpu_call call;
    call = large_call();
    caller = pthread_self();
    signal(number_sent, jump);
    the_mock()->on_product = hook;
    if (!sigsetjmp(prompt, 1)) {
        call_with(dgemm_, gemm, &call);
        REQUIRE(!"the handler ran");
    }
    the_mock()->on_product = NULL;
    REQUIRE(((double *)call.c.data)[ORDER * ORDER - 1] == 0); // it did not wait for the end
    munmap(call.c.data, sizeof(double[ORDER][ORDER]));
    REQUIRE(signal(number_sent, SIG_DFL) == jump && !the_mock()->tickets);
    multiply(3);
    return NULL;
}

static void jumps(void) {
    pthread_t thread;
    start_a_bystander();
    number_sent = SIGINT;
    leave_a_call(signal_the_process);
    REQUIRE(!pthread_create(&thread, NULL, leave_a_call, signal_the_thread) && !pthread_join(thread, NULL));
    number_sent = SIGRTMIN;
    leave_a_call(signal_the_thread);
}

static void a_handler_may_jump_out_of_the_cards_work(void **unused) {
    (void)unused;
    const char *log = output_of(jumps, FORCE);
    assert_lines(log, " m=3 .*path=emulated", 3);
    assert_lines(log, "call=", 3);
}

static void returns(void) {
    struct cpu_call call = large_call();
    call.beta[0] = 1;
    number_sent = SIGTERM;
    sigaction(SIGTERM, &(struct sigaction){.sa_sigaction = count, .sa_flags = SA_SIGINFO}, NULL);
    the_mock()->on_product = signal_the_process;
    call_with(dgemm_, gemm, &call);
    REQUIRE(handled >= 2);
    for (int i = 0; i < ORDER * ORDER; i++) REQUIRE(((double *)call.c.data)[i] == 1);
}

static void a_call_goes_on_if_the_handler_returns(void **unused) {
    (void)unused;
    assert_lines(output_of(returns, FORCE), "call=.*path=emulated", 1);
}

// From a deeper frame than the call that was left.
static __attribute__((noinline)) void multiply_further_down(void) {
    volatile char room[4096];
    room[0] = 5;
    multiply(room[0]);
}

// The timer strikes anywhere: in the log, in the BLAS, and between them.
static void jumps_at_random(void) {
    enum { JUMPS = 100 };
    static struct problem problem;
    problem = make_problem(gemm, 24, 24, 24, 1);
    start_a_bystander();
    signal(SIGALRM, jump);
    call_with(dgemm_, gemm, &problem.call);
    for (volatile int round = 0; round < JUMPS; round++) {
        if (!sigsetjmp(prompt, 1)) {
            setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 20 + round}, NULL);
            for (;;) call_with(dgemm_, gemm, &problem.call);
        }
        multiply_further_down();
    }
}

static void calls_after_a_jump_are_still_logged(void **unused) {
    (void)unused;
    assert_lines(output_of(jumps_at_random, "SUNZI_LOG=calls"), " m=5 ", 100);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_handler_may_jump_out_of_the_cards_work),
        cmocka_unit_test(a_call_goes_on_if_the_handler_returns),
        cmocka_unit_test(calls_after_a_jump_are_still_logged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
