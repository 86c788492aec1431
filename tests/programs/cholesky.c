// Calls each POTRF of cuSOLVER through the toolkit's prototypes, and compares the factor, `info` and the status of
// invalid calls with what cuSOLVER itself gives.
#include <cuda_runtime_api.h>
#include <cusolverDn.h>
#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/programs/buffers.h"
#include "tests/programs/reference.h"

enum { HOST_BYTES = 1 << 24, DEVICE_DOUBLES = 1 << 23 };

static cusolverDnHandle_t handle;
static void *host_workspace, *workspace;
static int *info;

// One set of the three entry points.
struct functions {
    __typeof__(cusolverDnDpotrf) *d;
    __typeof__(cusolverDnZpotrf) *z;
    __typeof__(cusolverDnXpotrf) *x;
};

struct problem {
    bool is_complex, generic; // `generic` goes through cusolverDnXpotrf
    cublasFillMode_t uplo;
    int n, lda;
};

static int factor(const struct functions *f, const struct problem *p, void *a) {
    cudaDataType type = p->is_complex ? CUDA_C_64F : CUDA_R_64F;
    if (p->generic)
        return f->x(handle, NULL, p->uplo, p->n, type, a, p->lda, type, workspace, DEVICE_DOUBLES * sizeof(double),
                    host_workspace, HOST_BYTES, info);
    if (p->is_complex) return f->z(handle, p->uplo, p->n, a, p->lda, workspace, DEVICE_DOUBLES / 2, info);
    return f->d(handle, p->uplo, p->n, a, p->lda, workspace, DEVICE_DOUBLES, info);
}

static int read_info(void) {
    int value;
    MUST(cudaDeviceSynchronize());
    MUST(cudaMemcpy(&value, info, sizeof value, cudaMemcpyDeviceToHost));
    return value;
}

// Diagonally dominant, but for the entry `spoilt` of the diagonal, counted from 1. The other triangle is unrelated.
static struct buffer make_matrix(const struct problem *p, int spoilt) {
    size_t parts = 1 + p->is_complex;
    struct buffer a = random_buffer(parts * p->lda * p->n);
    for (size_t i = 0; i < a.doubles; i++) a.host[i] /= 2.0 * p->n;
    for (int i = 0; i < p->n; i++) {
        double *diagonal = a.host + parts * i * (p->lda + 1);
        diagonal[0] = i + 1 == spoilt ? -1 : 2;
        if (p->is_complex) diagonal[1] = 0;
    }
    upload(&a);
    return a;
}

static bool factors_right(const struct functions *f, const struct problem *p) {
    struct buffer a = make_matrix(p, 0);
    int expected = -1;
    MUST(cudaMemcpy(info, &expected, sizeof expected, cudaMemcpyHostToDevice));
    MUST(cudaDeviceSynchronize());
    MUST(factor(f, p, a.device));
    reference_lapack(
        &sunzi_entries[p->is_complex ? SUNZI_ENTRY_cusolverDnZpotrf : SUNZI_ENTRY_cusolverDnDpotrf],
        &(struct sunzi_arguments){.uplo = p->uplo, .n = p->n, .a = a.host, .lda = p->lda, .info = &expected});
    bool right = buffer_agrees(&a, p->n) && read_info() == 0 && expected == 0;
    free_buffer(&a);
    return right;
}

static bool finds_the_minor(const struct functions *f, const struct problem *p) {
    int spoilt = 1 + pick(p->n);
    struct buffer a = make_matrix(p, spoilt);
    MUST(factor(f, p, a.device));
    bool found = read_info() == spoilt;
    free_buffer(&a);
    return found;
}

// Programs that ignore `info` look for NaN, so it must stand wherever the library leaves it.
static bool leaves_nan_alike(const struct functions *ours, const struct functions *real, const struct problem *p) {
    struct buffer a = make_matrix(p, 1 + pick(p->n));
    const size_t doubles = (size_t)p->lda * p->n << p->is_complex;
    double *left[2];
    for (int i = 0; i < 2; i++) {
        left[i] = malloc(doubles * sizeof(double));
        upload(&a);
        MUST(factor(i ? ours : real, p, a.device));
        MUST(cudaDeviceSynchronize());
        MUST(cudaMemcpy(left[i], a.device, doubles * sizeof(double), cudaMemcpyDeviceToHost));
    }
    bool alike = true;
    for (size_t at = 0; at < doubles; at++) alike &= !isnan(left[0][at]) || isnan(left[1][at]);
    free(left[0]);
    free(left[1]);
    free_buffer(&a);
    return alike;
}

static bool refuses_alike(const struct functions *ours, const struct functions *real, struct problem p) {
    struct buffer a = make_matrix(&p, 0);
    p.lda = p.n - 1;
    int status = factor(ours, &p, a.device);
    bool alike = status != CUSOLVER_STATUS_SUCCESS && status == factor(real, &p, a.device);
    free_buffer(&a);
    return alike;
}

// A watched routine with more parameters than the registers hold. A diagonal matrix is its own L D L', and the mock
// computes nothing.
static bool passes_on_a_watched_call(void) {
    enum { N = 4 };
    struct buffer a = random_buffer((size_t)N * N), pivots = random_buffer(N);
    for (int j = 0; j < N; j++)
        for (int i = 0; i < N; i++) a.host[i + j * N] = i == j ? i + 1 : 0;
    upload(&a);
    MUST(cusolverDnDsytrf(handle, CUBLAS_FILL_MODE_LOWER, N, a.device, N, (int *)pivots.device, workspace,
                          DEVICE_DOUBLES, info));
    const bool agrees = buffer_agrees(&a, N);
    free_buffer(&a);
    free_buffer(&pivots);
    return agrees;
}

int main(void) {
    char soname[32];
    snprintf(soname, sizeof soname, "libcusolver.so.%d", CUSOLVER_VER_MAJOR);
    void *library = dlopen(soname, RTLD_LAZY);
    const struct functions ways[] = {
        {cusolverDnDpotrf, cusolverDnZpotrf, cusolverDnXpotrf},
        {dlsym(library, "cusolverDnDpotrf"), dlsym(library, "cusolverDnZpotrf"), dlsym(library, "cusolverDnXpotrf")}};
    const struct functions real = {dlvsym(library, "cusolverDnDpotrf", soname),
                                   dlvsym(library, "cusolverDnZpotrf", soname),
                                   dlvsym(library, "cusolverDnXpotrf", soname)};
    cudaStream_t stream;
    MUST(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    MUST(cusolverDnCreate(&handle));
    MUST(cusolverDnSetStream(handle, stream));
    MUST(cudaMalloc(&workspace, DEVICE_DOUBLES * sizeof(double)));
    MUST(cudaMalloc((void **)&info, sizeof *info));
    host_workspace = malloc(HOST_BYTES);

    static const int orders[] = {2, 33, 131, 400};
    enum { KINDS = 8 }; // the type, the triangle and the entry point
    int calls = 0, wrong = 0;
    for (size_t i = 0; i < sizeof orders / sizeof *orders; i++)
        for (int kind = 0; kind < KINDS; kind++) {
            struct problem p = {kind % 2, kind / 2 % 2, kind / 4 ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER,
                                orders[i], orders[i] + pick(3)};
            const struct functions *way = &ways[pick(2)];
            bool right = factors_right(way, &p) && finds_the_minor(way, &p) && finds_the_minor(&real, &p) &&
                         leaves_nan_alike(way, &real, &p) && refuses_alike(way, &real, p);
            if (!right) printf("wrong: complex=%d generic=%d uplo=%d n=%d\n", p.is_complex, p.generic, p.uplo, p.n);
            calls++;
            wrong += !right;
        }
    wrong += !passes_on_a_watched_call();
    MUST(cusolverDnDestroy(handle));
    printf("%d problems, %d wrong\n", calls, wrong);
    return wrong != 0;
}
