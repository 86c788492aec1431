// An ordinary cuSOLVER program, which knows nothing of any preload: it times A x = b by LU and measures the residual.
#include <cusolverDn.h>
#include <stdio.h>
#include <stdlib.h>

#include "tools/demo-programs/card.h"

static cusolverDnHandle_t handle;

static void *allocate(size_t bytes) {
    void *memory;
    check_cuda(cudaMalloc(&memory, bytes), "cudaMalloc");
    return memory;
}

// On the card, C becomes the factors, and B's first column x.
static double solve_ms(const struct demo *demo, int n) {
    double *factors = demo->device.c, *x = demo->device.b;
    int elements;
    check_status(cusolverDnDgetrf_bufferSize(handle, n, n, factors, n, &elements), "cusolverDnDgetrf_bufferSize");
    double *workspace = allocate(sizeof(double) * elements);
    int *pivots = allocate(sizeof(int) * n), *info = allocate(sizeof(int));
    check_cuda(cudaMemcpy(factors, demo->device.a, sizeof(double) * n * n, cudaMemcpyDeviceToDevice), "copying A");
    check_cuda(cudaMemcpy(x, demo->host.b, sizeof(double) * n, cudaMemcpyHostToDevice), "copying b");
    check_cuda(cudaDeviceSynchronize(), "waiting for the copies");

    const double start = now_ms();
    check_status(cusolverDnDgetrf(handle, n, n, factors, n, workspace, pivots, info), "cusolverDnDgetrf");
    check_status(cusolverDnDgetrs(handle, CUBLAS_OP_N, n, 1, factors, n, pivots, x, n, info), "cusolverDnDgetrs");
    check_cuda(cudaDeviceSynchronize(), "waiting for cuSOLVER");
    const double ms = now_ms() - start;

    cudaFree(workspace);
    cudaFree(pivots);
    cudaFree(info);
    return ms;
}

int main(int argc, char **argv) {
    struct demo demo = demo_start(argc, argv);
    check_status(cusolverDnCreate(&handle), "cusolverDnCreate");
    const double ms = best_ms(solve_ms, &demo);
    check_status(cusolverDnDestroy(handle), "cusolverDnDestroy");

    check_cuda(cudaMemcpy(demo.host.c, demo.device.b, sizeof(double) * demo.n, cudaMemcpyDeviceToHost),
               "copying from the GPU");
    const struct product_error error = matrices_residual(&demo.host);
    printf("%s: n=%d ms=%.3f max_error=%.3g rms_error=%.3g\n", demo.card.name, demo.n, ms, error.max, error.rms);
    demo_end(&demo);
    return EXIT_SUCCESS;
}
