// An ordinary cuBLAS program, which knows nothing of any preload: it times C = A B and measures the error.
#include <cublas_v2.h>
#include <stdio.h>
#include <stdlib.h>

#include "tools/demo-programs/card.h"

static cublasHandle_t handle;

static double multiply_ms(const struct demo *demo, int n) {
    const struct matrices *device = &demo->device;
    const double one = 1, zero = 0;
    double start = now_ms();
    cublasStatus_t status =
        cublasDgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, device->a, n, device->b, n, &zero, device->c, n);
    check_status(status, "cublasDgemm");
    check_cuda(cudaDeviceSynchronize(), "waiting for cublasDgemm");
    return now_ms() - start;
}

int main(int argc, char **argv) {
    struct demo demo = demo_start(argc, argv);
    const int n = demo.n;
    check_status(cublasCreate(&handle), "cublasCreate");
    const double ms = best_ms(multiply_ms, &demo);
    check_status(cublasDestroy(handle), "cublasDestroy");

    check_cuda(cudaMemcpy(demo.host.c, demo.device.c, sizeof(double) * n * n, cudaMemcpyDeviceToHost),
               "copying from the GPU");
    struct product_error error = matrices_error(&demo.host);
    printf("%s: n=%d ms=%.3f tflops=%.2f max_error=%.3g rms_error=%.3g\n", demo.card.name, n, ms, 2e-9 * n * n * n / ms,
           error.max, error.rms);
    demo_end(&demo);
    return EXIT_SUCCESS;
}
