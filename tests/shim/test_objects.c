// This program is linked with wide gaps between its segments, as the loaders of older distributions are.
#include "shim/common/objects.h"
#include "tests/shim/process.h"

static void a_gap_between_segments_is_not_the_objects(void **unused) {
    (void)unused;
    static char last_segment;
    const struct sunzi_object program = sunzi_object_at(a_gap_between_segments_is_not_the_objects);
    assert_int_equal(program.index, SUNZI_PROGRAM);
    assert_int_equal(sunzi_object_at(&last_segment).index, SUNZI_PROGRAM);

    enum { INTO_THE_GAP = 1 << 20 };
    const void *gap = (const void *)(program.start + INTO_THE_GAP);
    assert_true(sunzi_object_holds(&program, gap));
    assert_int_equal(sunzi_object_at(gap).index, SUNZI_NO_OBJECT);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_gap_between_segments_is_not_the_objects)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
