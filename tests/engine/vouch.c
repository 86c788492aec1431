// Usage: vouch PROGRAM [ARGUMENT...]
// Tells the cache that the mock's card has passed the self-test, which a card that computes nothing cannot, and then
// runs the program.
#include <stdlib.h>
#include <unistd.h>

#include "tests/engine/mock/driver.h"

#include "emu/self_test/cache.h"

int main(int argc, char **argv) {
    mock.device = 0;
    if (argc < 2 || !getenv("XDG_CACHE_HOME") || sunzi_load_kernels(sunzi_device_at(0)) != SUNZI_OK)
        return EXIT_FAILURE;
    sunzi_cache_add(sunzi_contexts());
    execvp(argv[1], argv + 1);
    return EXIT_FAILURE;
}
