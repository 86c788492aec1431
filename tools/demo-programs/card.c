#include "tools/demo-programs/card.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { USUAL_ORDER = 8192, MAX_ORDER = 32768, MAX_CALLS = 4, EXIT_USAGE = 2, EXIT_NO_GPU = 77 };

void check_cuda(cudaError_t error, const char *what) {
    if (error == cudaSuccess) return;
    fprintf(stderr, "%s: %s: %s\n", program_invocation_short_name, what, cudaGetErrorString(error));
    exit(EXIT_FAILURE);
}

void check_status(int status, const char *what) {
    if (!status) return;
    fprintf(stderr, "%s: %s failed with status %d\n", program_invocation_short_name, what, status);
    exit(EXIT_FAILURE);
}

static size_t matrix_bytes(int n) { return (size_t)n * (size_t)n * sizeof(double); }

static int parse_order(int argc, char **argv) {
    char *end;
    long n = strtol(argv[1], &end, 10);
    if (argc == 2 && !*end && n >= WARM_UP_ORDER && n <= MAX_ORDER) return (int)n;
    fprintf(stderr, "usage: %s [N], where the order N is from %d to %d\n", program_invocation_short_name, WARM_UP_ORDER,
            MAX_ORDER);
    exit(EXIT_USAGE);
}

// The three matrices take at most half of the free memory, which leaves room for a library's workspace.
static int order_that_fits(void) {
    size_t available, total;
    check_cuda(cudaMemGetInfo(&available, &total), "cudaMemGetInfo");
    int n = USUAL_ORDER;
    while (n > WARM_UP_ORDER && 3 * matrix_bytes(n) > available / 2) n /= 2;
    return n;
}

static double *upload(const double *host, int n) {
    void *device;
    check_cuda(cudaMalloc(&device, matrix_bytes(n)), "cudaMalloc");
    check_cuda(cudaMemcpy(device, host, matrix_bytes(n), cudaMemcpyHostToDevice), "copying to the GPU");
    return device;
}

static void find_card(struct cudaDeviceProp *card) {
    const cudaError_t found = cudaGetDeviceProperties(card, 0);
    if (found == cudaSuccess) return;
    int driver = 0;
    if (found != cudaErrorNoDevice && cudaDriverGetVersion(&driver) == cudaSuccess && driver) {
        fprintf(stderr, "%s: %s (this was built with CUDA %d, and the driver is for CUDA %d)\n",
                program_invocation_short_name, cudaGetErrorString(found), CUDART_VERSION / 1000, driver / 1000);
        exit(EXIT_FAILURE);
    }
    fprintf(stderr, "%s: found no GPU (%s)\n", program_invocation_short_name, cudaGetErrorName(found));
    exit(EXIT_NO_GPU);
}

struct demo demo_start(int argc, char **argv) {
    struct demo demo = {.n = argc > 1 ? parse_order(argc, argv) : 0};
    find_card(&demo.card);
    if (!demo.n) demo.n = order_that_fits();
    demo.host = matrices_create((size_t)demo.n);
    demo.device = (struct matrices){.n = demo.host.n,
                                    .a = upload(demo.host.a, demo.n),
                                    .b = upload(demo.host.b, demo.n),
                                    .c = upload(demo.host.c, demo.n)};
    return demo;
}

void demo_end(struct demo *demo) {
    cudaFree(demo->device.a);
    cudaFree(demo->device.b);
    cudaFree(demo->device.c);
    matrices_destroy(&demo->host);
}

double now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
}

// A card with little FP64 takes seconds for one call, and is not made to repeat it.
double best_ms(double (*run)(const struct demo *demo, int n), const struct demo *demo) {
    enum { LONGEST_MS = 3000 };
    run(demo, WARM_UP_ORDER);
    const double deadline = now_ms() + LONGEST_MS;
    double best = INFINITY;
    for (int call = 0; call < MAX_CALLS && now_ms() < deadline; call++) best = fmin(best, run(demo, demo->n));
    return best;
}
