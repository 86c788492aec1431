// The real engine, on the mock driver, from a thread with the smallest stack that there is.
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/engine/testing.h"
#include "tests/shim/preloaded.h"

enum { ORDER = 16384 };

static void *multiply_and_solve(void *statuses) {
    const double one = 1;
    int *status = statuses;
    status[0] = dgemm(ORDER);
    status[1] = cublasDtrsm_v2(handle(), CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT,
                               ORDER, ORDER, &one, dummy, ORDER, dummy + 2, ORDER);
    return NULL;
}

static void call_from_a_small_stack(void) {
    pthread_attr_t attributes;
    pthread_t thread;
    int statuses[2] = {-1, -1};
    handle();
    mock_blas()->record_only = true;
    pthread_attr_init(&attributes);
    REQUIRE(!pthread_attr_setstacksize(&attributes, (size_t)sysconf(_SC_THREAD_STACK_MIN)));
    REQUIRE(!pthread_create(&thread, &attributes, multiply_and_solve, statuses));
    REQUIRE(!pthread_join(thread, NULL));
    REQUIRE(statuses[0] == CUBLAS_STATUS_SUCCESS && statuses[1] == CUBLAS_STATUS_SUCCESS);
    printf("forwarded %d\n", (int)mock_blas()->calls);
}

static void large_calls_are_taken(void **state) {
    (void)state;
    assert_string_equal(output_of(call_from_a_small_stack, ""), "forwarded 0\n");
}

// No cache vouches for the mock here, and it computes nothing.
static void a_failed_self_test_forwards_all_and_warns_once(void **state) {
    (void)state;
    const char *log = output_of(call_from_a_small_stack, "XDG_CACHE_HOME=/dev/null SUNZI_LOG=calls");
    assert_lines(log, "warning: calls are forwarded, since the kernels failed the self-test on Mock 0, .*Please report",
                 1);
    assert_lines(log, "call=.* path=forwarded reason=self-test ", 2);
    assert_lines(log, "^forwarded 2$", 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(large_calls_are_taken),
                                       cmocka_unit_test(a_failed_self_test_forwards_all_and_warns_once)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
