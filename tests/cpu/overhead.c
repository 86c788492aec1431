// What the preload adds to a small call: `overhead BLAS` times DGEMM of order 2 with and without it.
#include <dlfcn.h>
#include <stdio.h>
#include <time.h>

#include "shim/common/objects.h"

enum { CALLS = 100000, RUNS = 100 };

typedef void gemm(const char *, const char *, const int *, const int *, const int *, const double *, const double *,
                  const int *, const double *, const int *, const double *, double *, const int *);

static double nanoseconds(gemm *dgemm) {
    const int two = 2;
    const double a[] = {1, 2, 3, 4};
    double c[4];
    const clock_t start = clock();
    for (int i = 0; i < CALLS; i++)
        dgemm("N", "N", &two, &two, &two, &(double){1}, a, &two, a, &two, &(double){0}, c, &two);
    return 1e9 * (double)(clock() - start) / CLOCKS_PER_SEC / CALLS;
}

int main(int argc, char **argv) {
    void *blas = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
    if (!blas) return 1;
    gemm *const ways[] = {sunzi_libc_dlsym()(blas, "dgemm_"), dlsym(blas, "dgemm_")};
    double best[2];
    for (int run = 0; run < 2 * RUNS; run++) {
        const double each = nanoseconds(ways[run % 2]);
        if (run < 2 || each < best[run % 2]) best[run % 2] = each;
    }
    printf("a call takes %.0f ns, and the preload adds %.0f\n", best[0], best[1] - best[0]);
    return 0;
}
