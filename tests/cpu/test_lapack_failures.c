// Whatever keeps a LAPACK call from the card, the program's own gets it as it was, and the thread is left as it was.
#include <dlfcn.h>
#include <errno.h>
#include <fenv.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>

#include "base/arithmetic.h"
#include "tests/cpu/lapack_problem.h"
#include "tests/cpu/mock.h"
#include "tests/cpu/problem.h"
#include "tests/shim/process.h"

enum { ORDER = 6 };
static const char FORCED[] = "SUNZI_MODE=force SUNZI_LOG=calls";

static struct mock *card(void) { return dlsym(RTLD_DEFAULT, "mock"); }
static void *lapack(void) { return dlopen(given("LAPACK"), RTLD_LAZY); }
static struct lapack_problem problem_of(enum cpu_entry_id id) {
    return make_lapack_problem(&cpu_entries[id], 32, ORDER);
}
static void call_hooked(const struct lapack_problem *problem) {
    call_lapack(dlsym(lapack(), problem->entry->name), problem);
}

// Rounding upwards keeps the reference's inner calls from the card.
static void call_on_cpu(const struct lapack_problem *problem) {
    fesetround(FE_UPWARD);
    call_lapack(unhooked(lapack(), problem->entry->name), problem);
    fesetround(FE_TONEAREST);
}

static void require_right(struct lapack_problem problem) {
    const struct lapack_problem reference = twin_of(&problem);
    call_on_cpu(&reference);
    call_hooked(&problem);
    const char *difference = lapack_difference(&problem, &reference);
    require(!difference, difference);
    free(problem.memory);
    free(reference.memory);
}

static void each_driver_call_fails_in_turn(void) {
    static const enum cpu_entry_id ids[] = {CPU_ENTRY_dgesv_, CPU_ENTRY_zhegvx_, CPU_ENTRY_dgelsd_};
    for (size_t i = 0; i < sizeof ids / sizeof *ids; i++) {
        for (enum mock_fault fault = MOCK_ONCE; fault <= MOCK_LATE; fault++) {
            card()->fault = fault;
            for (long place = 1;; place++) {
                card()->quick_streams = place % 2 ? 0 : ~0U;
                card()->fail_at = card()->calls + place;
                require_right(problem_of(ids[i]));
                ((void (*)(void))dlsym(RTLD_DEFAULT, "mock_reset"))();
                if (card()->calls < card()->fail_at) break;
            }
        }
    }
}

static void after_any_failure_lapack_does_the_call(void **unused) {
    (void)unused;
    const char *log = output_of(each_driver_call_fails_in_turn, "SUNZI_MODE=force SUNZI_LOG=summary");
    assert_lines(log, "summary routine=(dgesv|zhegvx|dgelsd)_ .*reason=driver-error calls=[0-9]{2}", 3);
    assert_lines(log, "warning", 1);
}

static void one_call(void) { require_right(problem_of(CPU_ENTRY_dgesv_)); }

static void on_a_full_card(void) {
    card()->memory = 256;
    one_call();
}

static void a_call_without_a_card_or_room_is_forwarded(void **unused) {
    (void)unused;
    assert_lines(output_of(on_a_full_card, FORCED), "call=dgesv_ .*reason=no-memory", 1);
    assert_lines(output_of(one_call, "SUNZI_MODE=force SUNZI_LOG=calls MOCK_CARDS=0"), "call=dgesv_ .*reason=no-driver",
                 1);
}

static void require_info(struct lapack_problem problem, int64_t info) {
    call_hooked(&problem);
    require(integer_at(&problem, P_INFO, 0) == info, problem.entry->name);
    free(problem.memory);
}

static struct lapack_problem with_entry(enum cpu_entry_id id, enum cpu_parameter matrix, double value) {
    const struct lapack_problem problem = problem_of(id);
    for (int i = 0; i < ORDER; i++) *matrix_entry(&problem, matrix, i, 2) = 0;
    *matrix_entry(&problem, matrix, 2, 2) = value;
    return problem;
}

static void unsuitable_data(void) {
    require_right(with_entry(CPU_ENTRY_dpotrf_, P_A, -1));
    require_right(with_entry(CPU_ENTRY_dgesv_, P_A, 0));
    require_right(with_entry(CPU_ENTRY_dtrtrs_, P_A, 0));
    require_right(with_entry(CPU_ENTRY_dgetri_, P_A, 0));
    require_right(with_entry(CPU_ENTRY_dsygvd_, P_B, -1));
    require_right(with_entry(CPU_ENTRY_dgelsd_, P_A, 1e-17));
    require_info(with_entry(CPU_ENTRY_dpotrf_, P_A, NAN), 3);
    require_info(with_entry(CPU_ENTRY_dgeqrf_, P_A, 1e300), 0);
    const struct lapack_problem swaps_upwards = problem_of(CPU_ENTRY_dgetrs_);
    set_integer(&swaps_upwards, P_IPIV, 3, 1);
    require_right(swaps_upwards);
}

static void lapack_judges_singular_and_extreme_data(void **unused) {
    (void)unused;
    assert_lines(output_of(unsuitable_data, FORCED),
                 "call=d(potrf|gesv|trtrs|getri|sygvd|gelsd|geqrf|getrs)_ .*reason=data", 9);
}

static void flags_and_modes(void) {
    struct lapack_problem problem = problem_of(CPU_ENTRY_dgesv_);
    void *gesv = dlsym(lapack(), "dgesv_");
    feclearexcept(FE_ALL_EXCEPT);
    errno = EDOM;
    call_lapack(gesv, &problem);
    REQUIRE(!fetestexcept(FE_ALL_EXCEPT) && errno == EDOM);
    fesetround(FE_DOWNWARD);
    call_lapack(gesv, &problem);
    fesetround(FE_TONEAREST);
    free(problem.memory);

    problem = with_entry(CPU_ENTRY_dtrtrs_, P_A, 1e-300);
    *matrix_entry(&problem, P_B, 2, 0) = 1e70;
    require_info(problem, 0);
    REQUIRE(fetestexcept(FE_OVERFLOW));
}

static void the_flags_and_the_rounding_are_the_cpus(void **unused) {
    (void)unused;
    const char *log = output_of(flags_and_modes, FORCED);
    assert_lines(log, "call=dgesv_ .*reason=forced", 1);
    assert_lines(log, "call=dgesv_ .*reason=fp-mode", 1);
    assert_lines(log, "call=dtrtrs_ .*reason=fp-exception", 1);
}

static void flushing(void) {
    const struct lapack_problem subnormal = problem_of(CPU_ENTRY_dgetrf_);
    *matrix_entry(&subnormal, P_A, 1, 0) = 1e-310;
    sunzi_set_arithmetic((struct sunzi_arithmetic){.control = SUNZI_PLAIN_CONTROL | SUNZI_FLUSH_BITS});
    one_call();
    require_right(subnormal);
}

static void a_thread_that_flushes_keeps_its_subnormal_numbers(void **unused) {
    (void)unused;
    const char *log = output_of(flushing, FORCED);
    assert_lines(log, "call=dgesv_ .*reason=forced", 1);
    assert_lines(log, "call=dgetrf_ .*reason=data", 1);
}

static sigjmp_buf way_out;
static void jump_out(int number) { siglongjmp(way_out, number); }
static void interrupt(void) { raise(SIGINT); }

static void interrupted(void) {
    static struct lapack_problem problem, reference;
    problem = problem_of(CPU_ENTRY_dsyevd_);
    reference = twin_of(&problem);
    call_on_cpu(&reference);
    signal(SIGINT, jump_out);
    card()->on_product = interrupt;
    if (!sigsetjmp(way_out, 1)) {
        call_hooked(&problem);
        require(false, "the handler ran");
    }
    card()->on_product = NULL;
    REQUIRE(!lapack_difference(&problem, &reference));
    one_call();
}

static void a_handler_that_jumps_out_finds_the_call_done(void **unused) {
    (void)unused;
    assert_lines(output_of(interrupted, FORCED), "call=dgesv_ .*reason=forced", 1);
}

static void *call_there(void *function) {
    struct lapack_problem problem = problem_of(CPU_ENTRY_zheevr_);
    call_lapack(function, &problem);
    REQUIRE(integer_at(&problem, P_COUNT, 0) == ORDER);
    free(problem.memory);
    return NULL;
}

static void on_small_stacks(void) {
    enum { THREADS = 3 };
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
    void *function = dlsym(lapack(), "zheevr_");
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) REQUIRE(!pthread_create(&threads[i], &attributes, call_there, function));
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
}

static void threads_with_small_stacks_take_turns(void **unused) {
    (void)unused;
#ifdef __SANITIZE_ADDRESS__
    skip(); // ASan's own frames do not fit
#endif
    assert_lines(output_of(on_small_stacks, FORCED), "call=zheevr_ .*reason=forced", 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(after_any_failure_lapack_does_the_call),
        cmocka_unit_test(a_call_without_a_card_or_room_is_forwarded),
        cmocka_unit_test(lapack_judges_singular_and_extreme_data),
        cmocka_unit_test(the_flags_and_the_rounding_are_the_cpus),
        cmocka_unit_test(a_thread_that_flushes_keeps_its_subnormal_numbers),
        cmocka_unit_test(a_handler_that_jumps_out_finds_the_call_done),
        cmocka_unit_test(threads_with_small_stacks_take_turns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
