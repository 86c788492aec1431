// The engine with a Cholesky kernel whose square roots are wrong in their last bit. It is compiled for Hopper alone.
#include <stdlib.h>
#include <string.h>

#include "emu/plan/traits.h"
#include "tests/engine/scene.h"
#include "tests/engine/testing.h"

static void a_product_is_refused_and_left_untouched(void **state) {
    begin_scene(state);
    if (sunzi_device_at(0)->sm != HOPPER_SM || tuning_on_this_card(default_tuning()).rates.sm != HOPPER_SM) skip();
    struct sunzi_tuning tuning = default_tuning();
    tuning.needs_self_test = true;
    struct large large = begin_large(TILE);
    for (int call = 0; call < 2; call++) assert_int_equal(run_large(&large, &tuning, NULL), SUNZI_WRONG_KERNELS);
    print_message("%s\n", sunzi_load_failure());
    assert_non_null(strstr(sunzi_load_failure(), "the real case \"Cholesky\""));
    assert_int_equal(end_large(&large), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_product_is_refused_and_left_untouched)};
    // The fault is no part of the build's identity, so a remembered pass would hide it.
    return setenv("XDG_CACHE_HOME", "/dev/null", true) || cmocka_run_group_tests(tests, NULL, NULL);
}
