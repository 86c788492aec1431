// tools/demo of the tree that SOURCE names, on the build in BUILD. MOCKS has a CUDA whose device is the host.
#include "tests/tools/shell.h"

static int copy_demo(void **state) {
    if (enter_scratch(state)) return 1;
    expect("mkdir tools && cp -r \"$SOURCE/tools/demo\" \"$SOURCE/tools/setup\" tools && ln -s \"$BUILD\" build", 0,
           "");
    return 0;
}

static void without_a_gpu_it_shows_the_model_and_predictions(void **state) {
    (void)state;
    expect("tools/demo --no-build > shown && cat shown", 0, "A x = b by LU");
    expect("grep -cE '^RTX 4060 +d(gemm|getrf|syevd) [0-9 ]+( +[0-9.]+){3} +emulated$' shown", 0, "3\n");
}

static void with_a_gpu_it_compares_a_product_and_a_solve(void **state) {
    (void)state;
    expect("test -f build/tools/demo-programs/solve && echo built || true", 0, "");
    if (!*output) skip();
    expect("LD_LIBRARY_PATH=$MOCKS:$MOCKS/lt tools/demo --no-build > shown && cat shown", 0, "the linear solve ran at");
    assert_contains(output, "summary routine=cublasDgemm_v2 ");
    assert_contains(output, "summary routine=cusolverDnDgetrf ");
    expect("grep -cE ' max_error=[1-9]?[0-9](\\.[0-9]+)? ' shown", 0, "4\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(without_a_gpu_it_shows_the_model_and_predictions),
                                       cmocka_unit_test(with_a_gpu_it_compares_a_product_and_a_solve)};
    return cmocka_run_group_tests(tests, copy_demo, leave_scratch);
}
