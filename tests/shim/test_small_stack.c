// The real engine, on the mock driver, from a thread with the smallest stack that there is.
#include <pthread.h>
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

static void large_calls_are_taken(void **state) {
    (void)state;
    pthread_attr_t attributes;
    pthread_t thread;
    int statuses[2] = {-1, -1};
    handle();
    mock_blas()->record_only = true;
    pthread_attr_init(&attributes);
    assert_int_equal(pthread_attr_setstacksize(&attributes, (size_t)sysconf(_SC_THREAD_STACK_MIN)), 0);
    assert_int_equal(pthread_create(&thread, &attributes, multiply_and_solve, statuses), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_int_equal(statuses[0], CUBLAS_STATUS_SUCCESS);
    assert_int_equal(statuses[1], CUBLAS_STATUS_SUCCESS);
    assert_int_equal(mock_blas()->calls, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(large_calls_are_taken)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
