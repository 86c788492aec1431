// What a program may do around its calls. This one is linked with the reference BLAS, and runs on the mock card.
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/cpu/mock.h"
#include "tests/cpu/problem.h"
#include "tests/shim/process.h"

#define FORCE "SUNZI_MODE=force SUNZI_LOG=calls"
#define OF_MOCK(name) ((__typeof__(name) *)dlsym(RTLD_DEFAULT, #name))

void dgemm_(void);

static const struct cpu_entry *const gemm = &cpu_entries[CPU_ENTRY_dgemm_];

static void multiply(int64_t order) {
    const struct problem problem = make_problem(gemm, order, order, order, 1);
    call_with(unhooked(dlopen(given("REFERENCE"), RTLD_LAZY), gemm->name), gemm, &problem.twin);
    call_with(dgemm_, gemm, &problem.call);
    REQUIRE(twins_agree(&problem));
    free_problem(&problem);
}

static void in_parallel(void) {
#pragma omp parallel for num_threads(8)
    for (int i = 0; i < 64; i++) multiply(1 + i % 20);
}

static void calls_may_come_from_an_openmp_region(void **unused) {
    (void)unused;
    assert_lines(output_of(in_parallel, FORCE), "call=dgemm_ .*path=emulated", 64);
}

static void multiply_in_a_child(int64_t order) {
    int status;
    const pid_t child = fork();
    if (child == 0) {
        multiply(order);
        _exit(0);
    }
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

static void forks(void) {
    multiply_in_a_child(2);
    multiply(3);
    multiply_in_a_child(4);
    multiply(5);
}

static void only_a_child_of_a_cuda_user_goes_without_the_card(void **unused) {
    (void)unused;
    const char *log = output_of(forks, FORCE);
    assert_lines(log, " m=[235] .*path=emulated", 3);
    assert_lines(log, " m=4 .*reason=no-driver", 1);
}

static void counts(void) {
    multiply(1);
    if (fork() == 0) {
        multiply(10);
        exit(0);
    }
    wait(NULL);
    in_parallel();
}

static void the_summary_counts_each_small_call_once(void **unused) {
    (void)unused;
    const char *log = output_of(counts, "SUNZI_LOG=summary");
    assert_lines(log, "total calls=1 flops=2.000e\\+03 ", 1);
    assert_lines(log, "reason=memory-bound calls=5 flops=1.000e\\+01 ", 1);
    assert_lines(log, "reason=slower calls=60 flops=2.648e\\+05 ", 1);
}

static void idles_and_multiplies(void) {
    usleep(100000);
    multiply(50);
}

static void calls_are_timed_beside_the_process(void **unused) {
    (void)unused;
    const char *const settings[] = {"SUNZI_LOG=summary", "SUNZI_LOG=summary SUNZI_MODE=off", "SUNZI_LOG=calls", FORCE};
    for (int i = 0; i < 4; i++) {
        const char *log = output_of(idles_and_multiplies, settings[i]);
        assert_lines(log, "(call|routine)=dgemm_ .* wall_ms=[0-9.]*[1-9]", i < 2 ? 1 : 2);
        assert_lines(log, "total calls=1 .* wall_ms=[0-9.]+ process_ms=[0-9]{3,}\\.", 1);
    }
}

static CUcontext current_context(void) {
    CUcontext context;
    OF_MOCK(mock_driver)()->cuCtxGetCurrent(&context);
    return context;
}

static void uses_cuda(void) {
    const struct driver *cu = OF_MOCK(mock_driver)();
    CUcontext contexts[2];
    for (int card = 1; card >= 0; card--) {
        cu->cuDevicePrimaryCtxRetain(&contexts[card], card);
        cu->cuCtxSetCurrent(contexts[card]);
        multiply(2);
        REQUIRE(current_context() == contexts[card]);
    }
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
    cu->cuThreadExchangeStreamCaptureMode(&mode);
    REQUIRE(mode == CU_STREAM_CAPTURE_MODE_GLOBAL);
    cu->cuCtxSetCurrent(NULL);
    OF_MOCK(mock_reset)();
    multiply(3);
    REQUIRE(!current_context());
}

// Card 1 is started by the program, and again by us after the reset.
static void the_program_keeps_its_context_and_may_reset_the_card(void **unused) {
    (void)unused;
    const char *log = output_of(uses_cuda, FORCE " MOCK_CARDS=2 MOCK_TRACE=1");
    assert_lines(log, "call=.*path=emulated", 3);
    assert_lines(log, "mock: card 1", 2);
}

static jmp_buf recovery;

// As R's and Octave's, it does not return.
__attribute__((visibility("default"))) void xerbla_(const char *name, const int *place) {
    fprintf(stderr, "xerbla: %.5s %d\n", name, *place);
    longjmp(recovery, 1);
}

static void errs(void) {
    struct cpu_call call = cpu_plain_call(&(struct sunzi_shape){.m = 1000, .n = 1000, .k = 1000});
    call.b.ld = 999;
    if (!setjmp(recovery)) call_with(dgemm_, gemm, &call);
    multiply(2);
}

static void the_programs_xerbla_speaks_and_need_not_return(void **unused) {
    (void)unused;
    const char *log = output_of(errs, FORCE);
    assert_lines(log, "^xerbla: DGEMM 10$", 1);
    assert_lines(log, "call=.*reason=invalid", 1);
    assert_lines(log, "call=.*path=emulated", 1);
}

static void grows(void) {
    multiply(64);
    REQUIRE(!OF_MOCK(mock)->opened);
    multiply(370);
}

static void mode_auto_takes_a_call_that_beats_this_cpu(void **unused) {
    (void)unused;
    FILE *file = fopen("slow-cpu.conf", "w");
    fputs("sm = 89\nfp64_ratio = 1:64\ncpu_gflops = 3\n", file);
    fclose(file);
    const char *log = output_of(grows, "SUNZI_POLICY=slow-cpu.conf SUNZI_LOG=calls");
    assert_lines(log, " m=64 .*path=forwarded reason=slower", 1);
    assert_lines(log, " m=370 .*path=emulated reason=faster", 1);
}

static void multiply_zeros(int64_t order, int64_t depth) {
    struct cpu_call call = cpu_plain_call(&(struct sunzi_shape){.m = order, .n = order, .k = depth});
    call.a.data = call.b.data = calloc((size_t)(order * depth), cpu_element_bytes(&call));
    call.c.data = calloc((size_t)(order * order), cpu_element_bytes(&call));
    call_with(dgemm_, gemm, &call);
    free(call.a.data);
    free(call.c.data);
}

static void stays_on_the_cpu(void) {
    multiply_zeros(400, 400);
    REQUIRE(!OF_MOCK(mock)->opened);
}

// The matrices would cross the link in time, so only the card's own time or its limits rule the call out.
static void cuda_is_not_started_for_a_call_that_stays(void **unused) {
    (void)unused;
    shell("printf 'sm = 89\\nfp64_ratio = 1:64\\ncpu_gflops = 10\\n' | tee limit.conf > slow-card.conf; "
          "echo 'min_size = 500' >> limit.conf; printf 'int8_tops = 0.01\\nfp64_tflops = 0.001' >> slow-card.conf");
    assert_lines(output_of(stays_on_the_cpu, "SUNZI_POLICY=limit.conf SUNZI_LOG=calls"), "call=.*reason=limit", 1);
    assert_lines(output_of(stays_on_the_cpu, "SUNZI_POLICY=slow-card.conf SUNZI_LOG=calls"), "call=.*reason=slower", 1);
}

static void copies_alone(void) {
    enum { JANITOR = 1, DOTS = 2 };
    struct stat tasks;
    multiply_zeros(600, 1);
    REQUIRE(stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink <= DOTS + 1 + JANITOR);
}

static void a_limit_on_threads_holds_for_the_copies(void **unused) {
    (void)unused;
    assert_lines(output_of(copies_alone, FORCE " OMP_NUM_THREADS=1"), "call=.*path=emulated", 1);
}

static void a_failure_to_load_is_named_once(void **unused) {
    (void)unused;
    const char *log = output_of(in_parallel, FORCE " MOCK_LOAD_FAILURE=kernels");
    assert_lines(log, "warning: calls are forwarded, since kernels", 1);
    assert_lines(log, "path=forwarded reason=no-kernel", 64 + 1);
    log = output_of(in_parallel, FORCE " MOCK_LOAD_FAILURE=driver MOCK_CARDS=0");
    assert_lines(log, "warning: calls are forwarded, since driver", 1);
}

static void a_failed_self_test_is_named_once(void **unused) {
    (void)unused;
    const char *log = output_of(in_parallel, FORCE " MOCK_WRONG_KERNELS=wrong");
    assert_lines(log, "warning: calls are forwarded, since wrong", 1);
    assert_lines(log, "call=.*path=forwarded reason=self-test", 64);
}

static void *on_a_small_stack(void *unused) {
    multiply(3);
    return unused;
}

static void has_a_small_stack(void) {
    pthread_attr_t attributes;
    pthread_t thread;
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
    output_of(has_a_small_stack, "SUNZI_MODE=force SUNZI_LOG=calls SUNZI_LOG_FILE=small.log MOCK_MODEL=1");
    assert_lines(shell("cat small.log; rm bad.conf small.log"), "call=.*path=emulated", 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_may_come_from_an_openmp_region),
        cmocka_unit_test(only_a_child_of_a_cuda_user_goes_without_the_card),
        cmocka_unit_test(the_summary_counts_each_small_call_once),
        cmocka_unit_test(the_program_keeps_its_context_and_may_reset_the_card),
        cmocka_unit_test(the_programs_xerbla_speaks_and_need_not_return),
        cmocka_unit_test(mode_auto_takes_a_call_that_beats_this_cpu),
        cmocka_unit_test(the_smallest_stack_is_enough),
        cmocka_unit_test(cuda_is_not_started_for_a_call_that_stays),
        cmocka_unit_test(a_limit_on_threads_holds_for_the_copies),
        cmocka_unit_test(calls_are_timed_beside_the_process),
        cmocka_unit_test(a_failure_to_load_is_named_once),
        cmocka_unit_test(a_failed_self_test_is_named_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
