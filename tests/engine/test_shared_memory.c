// A kernel's static and dynamic shared memory must together fit each card that it is built for. A run on Hopper, which
// has the most, would not notice. Nor may a kernel spill registers. This runs in the folder of the fatbins.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "emu/plan/traits.h"
#include "tests/engine/testing.h"

enum { KIB = 1024, LINE_SIZE = 4096, NOT_FOUND_STATUS = 127 };

// The most for one block, from the CUDA programming guide's table of compute capabilities.
static int most_shared_bytes(int sm) {
    if (sm == 75) return 64 * KIB;
    if (sm == 80 || sm == 87) return 163 * KIB;
    return sm >= 90 && sm < 120 ? 227 * KIB : 99 * KIB;
}

static enum kernel kernel_named(const char *name) {
    enum kernel kernel = 0;
    while (kernel < KERNELS && strcmp(sunzi_kernels[kernel].name, name) != 0) kernel++;
    assert_int_not_equal(kernel, KERNELS);
    return kernel;
}

static void every_kernel_fits_every_card(void **state) {
    (void)state;
    const char *command = "for file in *.fatbin; do cuobjdump --dump-resource-usage $file || exit; done";
    char line[LINE_SIZE];
    char name[LINE_SIZE] = "";
    int sm = 0;
    int checked = 0;
    FILE *listing = popen(command, "r"); // NOLINT(cert-env33-c)
    assert_non_null(listing);
    while (fgets(line, sizeof line, listing)) {
        const char *arch = strstr(line, "arch = sm_");
        const char *shared = strstr(line, "SHARED:");
        if (arch) sm = (int)strtol(arch + strlen("arch = sm_"), NULL, 10);
        if (sscanf(line, " Function %4095[^:]", name) == 1 || !shared) continue;
        const long bytes = strtol(shared + strlen("SHARED:"), NULL, 10) + sunzi_shared_bytes(kernel_named(name), sm);
        if (bytes > most_shared_bytes(sm)) fail_msg("%s takes %ld bytes of shared memory on sm_%d", name, bytes, sm);
        if (FORBIDS_SPILLS && !strstr(line, "STACK:0 ")) fail_msg("%s spills on sm_%d", name, sm);
        checked++;
    }
    const int status = pclose(listing);
    if (WEXITSTATUS(status) == NOT_FOUND_STATUS) skip();
    assert_int_equal(status, 0);
    assert_true(checked > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_kernel_fits_every_card)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
