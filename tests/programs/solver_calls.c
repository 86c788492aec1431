#include "tests/programs/solver_calls.h"

#include <cublas_v2.h>
#include <cusolverDn.h>

// The argument lists are spelt out again from the headers, so that a slip in the shim's own lists shows.
#define A (void *)x->a, x->lda
#define B (void *)x->b, x->ldb
#define C (void *)x->c, x->ldc
#define X x->handle, x->parameters
#define ELEMENTS x->workspace, x->workspace_elements, x->info
#define BYTES x->workspace, x->workspace_size, x->host_workspace, x->host_workspace_size, x->info
#define EIGEN x->job, x->uplo, x->n
#define RANGED x->job, x->range, x->uplo, x->n
#define INDICES x->first_index, x->last_index, x->found
#define SYEVD x->handle, EIGEN, A, x->values
#define SYEVDX x->handle, RANGED, A, x->above, x->up_to, INDICES, x->values
#define SYGVD x->handle, x->pencil, EIGEN, A, B, x->values
#define SYGVDX x->handle, x->pencil, RANGED, A, B, x->above, x->up_to, INDICES, x->values
#define SVD x->m, x->n, A, x->values, B, C
#define X_VALUES CUDA_R_64F, x->values
#define X_SYEVD X, EIGEN, x->type_a, A, X_VALUES, x->type_a
#define X_SYEVDX X, RANGED, x->type_a, A, (void *)x->above_at, (void *)x->up_to_at, INDICES, X_VALUES, x->type_a
#define X_SVD x->m, x->n, x->type_a, A, X_VALUES, x->type_a, B, x->type_a, C, x->type_a
#define HAS_SYEV_BATCHED (CUSOLVER_VERSION >= 11701)

#define CALL(name, ...)                                                                                                \
    case SUNZI_ENTRY_##name:                                                                                           \
        return ((__typeof__(&(name)))function)(__VA_ARGS__)
#define CALL_BOTH(real, complex, ...)                                                                                  \
    CALL(real, __VA_ARGS__);                                                                                           \
    CALL(complex, __VA_ARGS__)
#define ASK(name, ...)                                                                                                 \
    case SUNZI_ENTRY_##name:                                                                                           \
        return name##_bufferSize(__VA_ARGS__)
#define ASK_BOTH(real, complex, ...)                                                                                   \
    ASK(real, __VA_ARGS__, elements);                                                                                  \
    ASK(complex, __VA_ARGS__, elements)

// NOLINTBEGIN(bugprone-narrowing-conversions): every size is small
static int ask(const struct sunzi_entry *entry, struct sunzi_arguments *x, int *elements) {
    size_t *bytes = &x->workspace_size, *host_bytes = &x->host_workspace_size;
    switch (entry - sunzi_entries) {
        ASK_BOTH(cusolverDnDpotrf, cusolverDnZpotrf, x->handle, x->uplo, x->n, A);
        ASK_BOTH(cusolverDnDpotri, cusolverDnZpotri, x->handle, x->uplo, x->n, A);
        ASK_BOTH(cusolverDnDgetrf, cusolverDnZgetrf, x->handle, x->m, x->n, A);
        ASK_BOTH(cusolverDnDgeqrf, cusolverDnZgeqrf, x->handle, x->m, x->n, A);
        ASK_BOTH(cusolverDnDorgqr, cusolverDnZungqr, x->handle, x->m, x->n, x->k, A, x->tau);
        ASK_BOTH(cusolverDnDormqr, cusolverDnZunmqr, x->handle, x->side, x->op_a, x->m, x->n, x->k, A, x->tau, C);
        ASK(cusolverDnXpotrf, X, x->uplo, x->n, x->type_a, A, x->compute, bytes, host_bytes);
        ASK(cusolverDnXtrtri, x->handle, x->uplo, x->diagonal, x->n, x->type_a, A, bytes, host_bytes);
        ASK(cusolverDnXgetrf, X, x->m, x->n, x->type_a, A, x->compute, bytes, host_bytes);
        ASK(cusolverDnXgeqrf, X, x->m, x->n, x->type_a, A, x->type_b, x->tau, x->compute, bytes, host_bytes);
        ASK_BOTH(cusolverDnDsyevd, cusolverDnZheevd, SYEVD);
        ASK_BOTH(cusolverDnDsyevdx, cusolverDnZheevdx, SYEVDX);
        ASK_BOTH(cusolverDnDsygvd, cusolverDnZhegvd, SYGVD);
        ASK_BOTH(cusolverDnDsygvdx, cusolverDnZhegvdx, SYGVDX);
        ASK_BOTH(cusolverDnDgesvd, cusolverDnZgesvd, x->handle, x->m, x->n);
        ASK(cusolverDnDsyevj, SYEVD, elements, x->parameters);
        ASK(cusolverDnZheevj, SYEVD, elements, x->parameters);
        ASK(cusolverDnDsygvj, SYGVD, elements, x->parameters);
        ASK(cusolverDnZhegvj, SYGVD, elements, x->parameters);
        ASK(cusolverDnDgesvdj, x->handle, x->job, x->economy, SVD, elements, x->parameters);
        ASK(cusolverDnZgesvdj, x->handle, x->job, x->economy, SVD, elements, x->parameters);
        ASK(cusolverDnXsyevd, X_SYEVD, bytes, host_bytes);
        ASK(cusolverDnXsyevdx, X_SYEVDX, bytes, host_bytes);
        ASK(cusolverDnXgesvd, X, x->job, x->job_v, X_SVD, bytes, host_bytes);
        ASK(cusolverDnXgesvdp, X, x->job, x->economy, X_SVD, bytes, host_bytes);
#if HAS_SYEV_BATCHED
        ASK(cusolverDnXsyevBatched, X_SYEVD, bytes, host_bytes, x->batch);
#endif
    default: return CUSOLVER_STATUS_SUCCESS;
    }
}

int size_workspace(const struct sunzi_entry *entry, struct sunzi_arguments *x) {
    int elements = 0;
    x->workspace_size = x->host_workspace_size = 0;
    const int status = ask(entry, x, &elements);
    x->workspace_elements = elements;
    return status;
}

int call_solver(const struct sunzi_entry *entry, void *function, const struct sunzi_arguments *x) {
    const int64_t sides = x->right_sides;
    switch (entry - sunzi_entries) {
        CALL_BOTH(cusolverDnDpotrf, cusolverDnZpotrf, x->handle, x->uplo, x->n, A, ELEMENTS);
        CALL_BOTH(cusolverDnDpotrs, cusolverDnZpotrs, x->handle, x->uplo, x->n, sides, A, B, x->info);
        CALL_BOTH(cusolverDnDpotri, cusolverDnZpotri, x->handle, x->uplo, x->n, A, ELEMENTS);
        CALL_BOTH(cusolverDnDgetrf, cusolverDnZgetrf, x->handle, x->m, x->n, A, x->workspace, x->pivots, x->info);
        CALL_BOTH(cusolverDnDgetrs, cusolverDnZgetrs, x->handle, x->op_a, x->n, sides, A, x->pivots, B, x->info);
        CALL_BOTH(cusolverDnDgeqrf, cusolverDnZgeqrf, x->handle, x->m, x->n, A, x->tau, ELEMENTS);
        CALL_BOTH(cusolverDnDorgqr, cusolverDnZungqr, x->handle, x->m, x->n, x->k, A, x->tau, ELEMENTS);
        CALL_BOTH(cusolverDnDormqr, cusolverDnZunmqr, x->handle, x->side, x->op_a, x->m, x->n, x->k, A, x->tau, C,
                  ELEMENTS);
        CALL(cusolverDnXpotrf, X, x->uplo, x->n, x->type_a, A, x->compute, BYTES);
        CALL(cusolverDnXpotrs, X, x->uplo, x->n, sides, x->type_a, A, x->type_b, B, x->info);
        CALL(cusolverDnXtrtri, x->handle, x->uplo, x->diagonal, x->n, x->type_a, A, BYTES);
        CALL(cusolverDnXgetrf, X, x->m, x->n, x->type_a, A, x->pivots, x->compute, BYTES);
        CALL(cusolverDnXgetrs, X, x->op_a, x->n, sides, x->type_a, A, x->pivots, x->type_b, B, x->info);
        CALL(cusolverDnXgeqrf, X, x->m, x->n, x->type_a, A, x->type_b, x->tau, x->compute, BYTES);
        CALL_BOTH(cusolverDnDpotrfBatched, cusolverDnZpotrfBatched, x->handle, x->uplo, x->n, A, x->info, x->batch);
        CALL_BOTH(cusolverDnDpotrsBatched, cusolverDnZpotrsBatched, x->handle, x->uplo, x->n, sides, A, B, x->info,
                  x->batch);
        CALL_BOTH(cublasDgetrfBatched, cublasZgetrfBatched, x->handle, x->n, A, x->pivots, x->info, x->batch);
        CALL_BOTH(cublasDgetrsBatched, cublasZgetrsBatched, x->handle, x->op_a, x->n, sides, A, x->pivots, B, x->info,
                  x->batch);
        CALL_BOTH(cublasDgetriBatched, cublasZgetriBatched, x->handle, x->n, A, x->pivots, C, x->info, x->batch);
        CALL_BOTH(cusolverDnDsyevd, cusolverDnZheevd, SYEVD, ELEMENTS);
        CALL_BOTH(cusolverDnDsyevdx, cusolverDnZheevdx, SYEVDX, ELEMENTS);
        CALL_BOTH(cusolverDnDsyevj, cusolverDnZheevj, SYEVD, ELEMENTS, x->parameters);
        CALL_BOTH(cusolverDnDsygvd, cusolverDnZhegvd, SYGVD, ELEMENTS);
        CALL_BOTH(cusolverDnDsygvdx, cusolverDnZhegvdx, SYGVDX, ELEMENTS);
        CALL_BOTH(cusolverDnDsygvj, cusolverDnZhegvj, SYGVD, ELEMENTS, x->parameters);
        CALL_BOTH(cusolverDnDgesvd, cusolverDnZgesvd, x->handle, x->job, x->job_v, SVD, x->workspace,
                  x->workspace_elements, NULL, x->info);
        CALL_BOTH(cusolverDnDgesvdj, cusolverDnZgesvdj, x->handle, x->job, x->economy, SVD, ELEMENTS, x->parameters);
        CALL(cusolverDnXsyevd, X_SYEVD, BYTES);
        CALL(cusolverDnXsyevdx, X_SYEVDX, BYTES);
        CALL(cusolverDnXgesvd, X, x->job, x->job_v, X_SVD, BYTES);
        CALL(cusolverDnXgesvdp, X, x->job, x->economy, X_SVD, BYTES, x->value_error);
#if HAS_SYEV_BATCHED
        CALL(cusolverDnXsyevBatched, X_SYEVD, BYTES, x->batch);
#endif
    default: return CUSOLVER_STATUS_NOT_SUPPORTED;
    }
}
// NOLINTEND(bugprone-narrowing-conversions)

bool is_declared(const struct sunzi_entry *entry) {
    return HAS_SYEV_BATCHED || entry - sunzi_entries != SUNZI_ENTRY_cusolverDnXsyevBatched;
}
