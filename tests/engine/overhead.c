// The host's time for a call, against a mock driver that does no work: the first time, which plans, and later ones.
#include <math.h>
#include <stdio.h>
#include <time.h>

#include "tests/engine/scenario.h"

enum { ORDER = 8192, ROUNDS = 20 };

static double microseconds_of(const struct sunzi_request *request) {
    struct timespec start;
    struct timespec end;
    mock.launches = 0;
    clock_gettime(CLOCK_MONOTONIC, &start);
    REQUIRE(sunzi_predict(request, &tuning).status == SUNZI_OK && sunzi_run(request, &tuning, NULL, NULL) == SUNZI_OK);
    clock_gettime(CLOCK_MONOTONIC, &end);
    return (double)(end.tv_sec - start.tv_sec) * 1e6 + (double)(end.tv_nsec - start.tv_nsec) * 1e-3;
}

// The best round, since other work on the machine only ever adds time.
static void measure(const char *name, struct sunzi_request request) {
    const double first = microseconds_of(&request);
    double best = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        const double later = microseconds_of(&request);
        if (later < best) best = later;
    }
    printf("%-6s of order %d: %5d launches, %7.0f us at first, then %6.0f us\n", name, ORDER, mock.launches, first,
           best);
}

int main(void) {
    const struct sunzi_product product = product_of(ORDER);
    const struct sunzi_view a = {product.a, ORDER, ORDER, .members = 1};
    struct sunzi_view hermitian = a;
    hermitian.at.structure = SUNZI_HERMITIAN;
    hermitian.at.stored = SUNZI_LOWER;
    int32_t anywhere;
    tuning.break_even = 400;
    tuning.rates.fp64 = 2e12;
    tuning.auto_workspace = true;
    REQUIRE(multiply(SMALL, NULL, NULL) == SUNZI_OK); // loads the kernels
    measure("DGEMM", sunzi_one_product(&product));
    measure("DPOTRF", (struct sunzi_request){SUNZI_CHOLESKY, .system = {hermitian, .info = &anywhere}});
    measure("DGETRF",
            (struct sunzi_request){SUNZI_LU, .system = {a, .pivots = {&anywhere, ORDER, false}, .info = &anywhere}});
    measure("DGEQRF", (struct sunzi_request){SUNZI_QR, .system = {a, .tau = {product.b, ORDER, 1, .members = 1}}});
    return 0;
}
