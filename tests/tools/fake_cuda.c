// The driver, cuBLAS and cuSOLVER as `bench` and `calibrate` use them, on 64 MiB of host memory.
// A routine only checks its data.
#pragma GCC visibility push(default)
#include <cublas_v2.h>
#include <cuda.h>
#pragma GCC visibility pop
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const size_t MEMORY = (size_t)64 << 20;
static size_t used;

CUresult cuGetErrorString(CUresult error, const char **pStr) {
    *pStr = error ? "failure" : "success";
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *driverVersion) {
    *driverVersion = 12040;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev) {
    *pctx = (CUcontext)&used;
    return dev ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext ctx) { return ctx ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT; }

// The wait makes a call look long, so that few are queued.
CUresult cuStreamSynchronize(CUstream hStream) {
    usleep(10000);
    return hStream ? CUDA_ERROR_INVALID_HANDLE : CUDA_SUCCESS;
}

CUresult cuMemGetInfo_v2(size_t *free, size_t *total) {
    *total = MEMORY;
    *free = MEMORY - used;
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc_v2(CUdeviceptr *dptr, size_t bytesize) {
    void *memory = used + bytesize <= MEMORY ? calloc(bytesize, 1) : NULL;
    used += malloc_usable_size(memory);
    *dptr = (CUdeviceptr)memory;
    return memory ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemFree_v2(CUdeviceptr dptr) {
    used -= malloc_usable_size((void *)dptr);
    free((void *)dptr);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoD_v2(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount) {
    memcpy((void *)dstDevice, srcHost, ByteCount);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream) {
    return hStream ? CUDA_ERROR_INVALID_HANDLE : cuMemcpyHtoD_v2(dstDevice, (const void *)srcDevice, ByteCount);
}

CUresult cuMemsetD2D32_v2(CUdeviceptr dstDevice, size_t dstPitch, unsigned ui, size_t Width, size_t Height) {
    for (size_t row = 0; row < Height; row++)
        for (size_t i = 0; i < Width; i++) ((unsigned *)(dstDevice + row * dstPitch))[i] = ui;
    return CUDA_SUCCESS;
}

cublasStatus_t cublasCreate_v2(cublasHandle_t *handle) {
    *handle = (cublasHandle_t)&used;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGetProperty(libraryPropertyType type, int *value) {
    *value = (const int[]){[MAJOR_VERSION] = 13, [MINOR_VERSION] = 2, [PATCH_LEVEL] = 1}[type];
    return CUBLAS_STATUS_SUCCESS;
}

// Whether the last values have about the variance of normal data, which shows that the fill reached the end.
static int is_normal(const double *matrix, long rows, long columns) {
    double sum = 0;
    for (long i = 1; i <= 1000 && i <= rows * columns; i++)
        sum += matrix[rows * columns - i] * matrix[rows * columns - i];
    return sum > 800 && sum < 1200;
}

cublasStatus_t cublasDgemm_v2(cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, int m, int n,
                              int k, const double *alpha, const double *A, int lda, const double *B, int ldb,
                              const double *beta, double *C, int ldc) {
    int valid = handle && !transa && !transb && *alpha == 1 && *beta == 0 && lda == m && ldb == k && ldc == m &&
                is_normal(A, m, k) && is_normal(B, k, n) && is_normal(C, m, n);
    return valid ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t cublasZgemm_v2(cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, int m, int n,
                              int k, const cuDoubleComplex *alpha, const cuDoubleComplex *A, int lda,
                              const cuDoubleComplex *B, int ldb, const cuDoubleComplex *beta, cuDoubleComplex *C,
                              int ldc) {
    if (!is_normal(&B->x, 2L * k, n)) return CUBLAS_STATUS_INVALID_VALUE;
    return cublasDgemm_v2(handle, transa, transb, 2 * m, n, k, &alpha->x, &A->x, 2 * lda, &B->x, ldb, &beta->x, &C->x,
                          2 * ldc);
}

cublasStatus_t cublasDgemmStridedBatched(cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb,
                                         int m, int n, int k, const double *alpha, const double *A, int lda,
                                         long long strideA, const double *B, int ldb, long long strideB,
                                         const double *beta, double *C, int ldc, long long strideC, int batchCount) {
    const int last = batchCount - 1;
    if (strideA != (long)m * k || strideB != (long)k * n || strideC != (long)m * n) return CUBLAS_STATUS_INVALID_VALUE;
    return cublasDgemm_v2(handle, transa, transb, m, n, k, alpha, A + last * strideA, lda, B + last * strideB, ldb,
                          beta, C + last * strideC, ldc);
}

cublasStatus_t cublasDsyr2k_v2(cublasHandle_t handle, cublasFillMode_t uplo, cublasOperation_t trans, int n, int k,
                               const double *alpha, const double *A, int lda, const double *B, int ldb,
                               const double *beta, double *C, int ldc) {
    if (uplo != CUBLAS_FILL_MODE_LOWER || ldb != n) return CUBLAS_STATUS_INVALID_VALUE;
    return cublasDgemm_v2(handle, trans, trans, n, n, k, alpha, A, lda, B, k, beta, C, ldc);
}

// Whether the last entry of the diagonal is real, and far above the others. `parts` is 2 in a complex matrix.
static int is_dominant(const double *matrix, long order, long parts) {
    const double *last = matrix + (order * order - 1) * parts;
    return last[0] > 2 * (double)order && (parts == 1 || last[1] == 0);
}

// This and the next spoil their input, so that a second call fails unless it has been put back.
cublasStatus_t cublasDtrsmBatched(cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t uplo,
                                  cublasOperation_t trans, cublasDiagType_t diag, int m, int n, const double *alpha,
                                  const double *const A[], int lda, double *const B[], int ldb, int batchCount) {
    const int last = batchCount - 1;
    int valid = handle && !side && !uplo && !trans && !diag && *alpha == 1 && lda == m && ldb == m &&
                is_dominant(A[last], m, 1) && is_normal(B[last], m, n);
    memset(B[last], 0, sizeof(double) * m * n);
    return valid ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t cublasDtrsm_v2(cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t uplo,
                              cublasOperation_t trans, cublasDiagType_t diag, int m, int n, const double *alpha,
                              const double *A, int lda, double *B, int ldb) {
    return cublasDtrsmBatched(handle, side, uplo, trans, diag, m, n, alpha, &A, lda, &B, ldb, 1);
}

#pragma GCC visibility push(default)
int nvmlInit_v2(void) { return 0; }
int nvmlSystemGetDriverVersion(char *version, unsigned size) { return snprintf(version, size, "550.54.15") < 0; }

int cusolverGetProperty(libraryPropertyType type, int *value) {
    *value = (const int[]){[MAJOR_VERSION] = 12, [MINOR_VERSION] = 0, [PATCH_LEVEL] = 4}[type];
    return 0;
}

int cusolverDnZpotrf(void *handle, int uplo, int n, double *a, int lda, double *workspace, int elements, int *info) {
    *info = !handle || uplo || lda != n || elements != n || !is_dominant(a, n, 2);
    memset(workspace, 0, 2 * sizeof(double) * elements);
    memset(a, 0, 2 * sizeof(double) * n * n);
    return *info;
}

int cusolverDnZpotrf_bufferSize(void *handle, int uplo, int n, const double *a, int lda, int *elements) {
    *elements = n;
    return !handle || uplo || !a || lda != n;
}

// The factorisations leave a mark, which the routines that use their factors look for.
enum { FACTORED = 12345, BYTES = 24 };

int cusolverDnDgeqrf_bufferSize(void *handle, int m, int n, const double *a, int lda, int *elements) {
    *elements = n;
    return !handle || !a || lda != m;
}

int cusolverDnDgeqrf(void *handle, int m, int n, double *a, int lda, double *tau, double *workspace, int elements,
                     int *info) {
    *info = !handle || lda != m || elements != n || !is_normal(a, m, n);
    memset(a, 0, sizeof(double) * m * n);
    workspace[n - 1] = tau[(m < n ? m : n) - 1] = FACTORED;
    return *info;
}

int cusolverDnDpotrf_bufferSize(void *handle, int uplo, int n, const double *a, int lda, int *elements) {
    return cusolverDnZpotrf_bufferSize(handle, uplo, n, a, lda, elements);
}

int cusolverDnDpotrf(void *handle, int uplo, int n, double *a, int lda, const double *workspace, int elements,
                     int *info) {
    *info = !handle || uplo || lda != n || !workspace || elements != n || !is_dominant(a, n, 1);
    memset(a, 0, sizeof(double) * n * n);
    return *info;
}

int cusolverDnDgetrf_bufferSize(void *handle, int m, int n, const double *a, int lda, int *elements) {
    return cusolverDnDgeqrf_bufferSize(handle, m, n, a, lda, elements);
}

int cusolverDnDgetrf(void *handle, int m, int n, double *a, int lda, const double *workspace, int *pivots, int *info) {
    *info = !handle || lda != m || !workspace || !is_normal(a, m, n);
    memset(a, 0, sizeof(double) * m * n);
    pivots[(m < n ? m : n) - 1] = FACTORED;
    return *info;
}

int cusolverDnDormqr_bufferSize(void *handle, int side, int op, int m, int n, int k, const double *a, int lda,
                                const double *tau, const double *c, int ldc, int *elements) {
    *elements = n;
    return !handle || side || op || k > m || !a || lda != m || !tau || !c || ldc != m;
}

int cusolverDnDormqr(void *handle, int side, int op, int m, int n, int k, const double *a, int lda, const double *tau,
                     double *c, int ldc, const double *workspace, int elements, int *info) {
    *info = !handle || side || op || lda != m || ldc != m || !workspace || elements != n || a[m * k - 1] != 0 ||
            tau[k - 1] != FACTORED || !is_normal(c, m, n);
    memset(c, 0, sizeof(double) * m * n);
    return *info;
}

int cusolverDnXtrtri_bufferSize(void *handle, int uplo, int diagonal, int64_t n, int type, const double *a, int64_t lda,
                                size_t *bytes, size_t *host_bytes) {
    *bytes = *host_bytes = BYTES;
    return !handle || uplo || diagonal || type != CUDA_C_64F || !a || lda != n;
}

int cusolverDnXtrtri(void *handle, int uplo, int diagonal, int64_t n, int type, double *a, int64_t lda, void *workspace,
                     size_t bytes, void *host_workspace, size_t host_bytes, int *info) {
    *info = !handle || uplo || diagonal || type != CUDA_C_64F || lda != n || bytes != BYTES || host_bytes != BYTES ||
            !is_dominant(a, n, 2);
    memset(workspace, 0, bytes);
    memset(host_workspace, 0, host_bytes);
    memset(a, 0, 2 * sizeof(double) * n * n);
    return *info;
}

cublasStatus_t cublasDgetrfBatched(cublasHandle_t handle, int n, double *const A[], int lda, int *P, int *info,
                                   int batchSize) {
    info[batchSize - 1] = !handle || lda != n || !is_normal(A[batchSize - 1], n, n);
    A[batchSize - 1][0] = P[n * batchSize - 1] = FACTORED;
    return info[batchSize - 1] ? CUBLAS_STATUS_INVALID_VALUE : CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDgetriBatched(cublasHandle_t handle, int n, const double *const A[], int lda, const int *P,
                                   double *const C[], int ldc, int *info, int batchSize) {
    const int last = batchSize - 1;
    info[last] = !handle || lda != n || ldc != n || A[last][0] != FACTORED || P[n * batchSize - 1] != FACTORED;
    memset(C[last], 0, sizeof(double) * n * n);
    return info[last] ? CUBLAS_STATUS_INVALID_VALUE : CUBLAS_STATUS_SUCCESS;
}

int cusolverDnDsygvd_bufferSize(void *handle, int type, int job, int uplo, int n, const double *a, int lda,
                                const double *b, int ldb, const double *values, int *elements) {
    *elements = n;
    return !handle || type != 1 || job || uplo || !a || lda != n || !b || ldb != n || !values;
}

int cusolverDnDsygvd(void *handle, int type, int job, int uplo, int n, double *a, int lda, double *b, int ldb,
                     double *values, const double *workspace, int elements, int *info) {
    *info = cusolverDnDsygvd_bufferSize(handle, type, job, uplo, n, a, lda, b, ldb, values, &elements) || !workspace ||
            !is_normal(a, n, n) || !is_dominant(b, n, 1);
    memset(a, 0, sizeof(double) * n * n);
    memset(b, 0, sizeof(double) * n * n);
    values[n - 1] = 0;
    return *info;
}

// Both types have these parameters. All vectors are wanted.
int cusolverDnDsyevd_bufferSize(void *handle, int job, int uplo, int n, const double *a, int lda, const double *values,
                                int *elements) {
    *elements = n;
    return !handle || job != 1 || uplo || !a || lda != n || !values;
}

int cusolverDnDsyevd(void *handle, int job, int uplo, int n, double *a, int lda, double *values,
                     const double *workspace, int elements, int *info) {
    *info = cusolverDnDsyevd_bufferSize(handle, job, uplo, n, a, lda, values, &elements) || !workspace ||
            !is_normal(a, n, n);
    memset(a, 0, sizeof(double) * n * n);
    values[n - 1] = 0;
    return *info;
}

__typeof__(cusolverDnDsyevd_bufferSize) cusolverDnZheevd_bufferSize
    __attribute__((alias("cusolverDnDsyevd_bufferSize")));
__typeof__(cusolverDnDsyevd) cusolverDnZheevd __attribute__((alias("cusolverDnDsyevd")));

int cusolverDnDgesvd_bufferSize(void *handle, int m, int n, int *elements) {
    *elements = n;
    return !handle || m < n;
}

int cusolverDnDgesvd(void *handle, signed char job_u, signed char job_v, int m, int n, double *a, int lda,
                     double *values, double *u, int ldu, double *vt, int ldvt, const double *workspace, int elements,
                     const double *rwork, int *info) {
    *info = !handle || job_u != 'S' || job_v != 'S' || lda != m || ldu != m || ldvt != n || !workspace ||
            elements != n || rwork || !is_normal(a, m, n);
    memset(a, 0, sizeof(double) * m * n);
    values[n - 1] = u[m * n - 1] = vt[n * n - 1] = 0;
    return *info;
}

int cusolverDnCreateGesvdjInfo(void **parameters) { return !(*parameters = malloc(1)); }

int cusolverDnDestroyGesvdjInfo(void *parameters) {
    free(parameters);
    return 0;
}

int cusolverDnDgesvdj_bufferSize(void *handle, int job, int economy, int m, int n, const double *a, int lda,
                                 const double *values, const double *u, int ldu, const double *v, int ldv,
                                 int *elements, const void *parameters) {
    *elements = n;
    return !handle || !job || !economy || !a || lda != m || !values || !u || ldu != m || !v || ldv != n || !parameters;
}

// Of a wide matrix.
int cusolverDnDgesvdj(void *handle, int job, int economy, int m, int n, double *a, int lda, double *values, double *u,
                      int ldu, double *v, int ldv, const double *workspace, int elements, int *info,
                      const void *parameters) {
    *info = cusolverDnDgesvdj_bufferSize(handle, job, economy, m, n, a, lda, values, u, ldu, v, ldv, &elements,
                                         parameters) ||
            !workspace || !is_normal(a, m, n);
    memset(a, 0, sizeof(double) * m * n);
    values[m - 1] = u[m * m - 1] = v[n * m - 1] = 0;
    return *info;
}

int cusolverDnCreate(cublasHandle_t *handle) { return getenv("FAKE_NO_SOLVER") ? 1 : (int)cublasCreate_v2(handle); }
#pragma GCC visibility pop
