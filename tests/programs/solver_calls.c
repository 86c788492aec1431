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
    default: return CUSOLVER_STATUS_NOT_SUPPORTED;
    }
}
// NOLINTEND(bugprone-narrowing-conversions)
