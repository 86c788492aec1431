#include "tests/programs/prototypes.h"

#include <complex.h>
#include <cublas.h>

// The argument lists are spelt out again from cuBLAS's headers, so that a slip in the shim's own lists shows.
#define P(field) ((void *)x->field)
#define VALUE(T, z) _Generic((T)0, double : creal(z), default : make_cuDoubleComplex(creal(z), cimag(z)))
#define GEMM_START x->handle, x->op_a, x->op_b, x->m, x->n, x->k, x->alpha
#define GEMV_START x->handle, x->op_a, x->m, x->n, x->alpha
#define PLAIN x->a, x->lda, x->b, x->ldb, x->beta, P(c), x->ldc
#define TYPED x->a, x->type_a, x->lda, x->b, x->type_b, x->ldb, x->beta, P(c), x->type_c, x->ldc
#define STRIDED x->a, x->lda, x->stride_a, x->b, x->ldb, x->stride_b, x->beta, P(c), x->ldc, x->stride_c, x->batch
#define BY_VALUE(T) VALUE(T, x->alpha_value), x->a, x->lda, x->b, x->ldb, VALUE(T, x->beta_value), P(c), x->ldc
#define CALL_GEMM(f, T) f(GEMM_START, PLAIN)
#define CALL_GEMM_EX(f, T) f(GEMM_START, TYPED, x->compute, x->algorithm)
#define CALL_GEMM_ARRAY(f, T) f(GEMM_START, PLAIN, x->batch)
#define CALL_GEMM_ARRAY_EX(f, T) f(GEMM_START, TYPED, x->batch, x->compute, x->algorithm)
#define CALL_GEMM_STRIDED(f, T) f(GEMM_START, STRIDED)
#define CALL_GEMM_STRIDED_EX(f, T)                                                                                     \
    f(GEMM_START, x->a, x->type_a, x->lda, x->stride_a, x->b, x->type_b, x->ldb, x->stride_b, x->beta, P(c),           \
      x->type_c, x->ldc, x->stride_c, x->batch, x->compute, x->algorithm)
#define CALL_GEMV(f, T) f(GEMV_START, PLAIN)
#define CALL_GEMV_STRIDED(f, T) f(GEMV_START, STRIDED)
#define CALL_RANK_K(f, T) f(x->handle, x->uplo, x->op_a, x->n, x->k, x->alpha, x->a, x->lda, x->beta, P(c), x->ldc)
#define CALL_LEGACY_GEMM(f, T) (f(x->op_a, x->op_b, x->m, x->n, x->k, BY_VALUE(T)), cublasGetError())
#define CALL_LEGACY_GEMV(f, T) (f(x->op_a, x->m, x->n, BY_VALUE(T)), cublasGetError())
#define CALL_LEGACY_RANK_K(f, T)                                                                                       \
    (f(x->uplo, x->op_a, x->n, x->k, VALUE(T, x->alpha_value), x->a, x->lda, VALUE(T, x->beta_value), P(c), x->ldc),   \
     cublasGetError())
#define GROUP_START x->handle, x->ops_a, x->ops_b, x->ms, x->ns, x->ks, x->alpha
#define CALL_GEMM_GROUPED(f, T)                                                                                        \
    f(GROUP_START, x->a, x->ldas, x->b, x->ldbs, x->beta, x->c, x->ldcs, x->groups, x->batches)
#define CALL_GEMM_GROUPED_EX(f, T)                                                                                     \
    f(GROUP_START, x->a, x->type_a, x->ldas, x->b, x->type_b, x->ldbs, x->beta, x->c, x->type_c, x->ldcs, x->groups,   \
      x->batches, x->compute)
#define CALL_GEMV_ARRAY(f, T) f(GEMV_START, PLAIN, x->batch)
#define CALL_RANK_2K(f, T) f(x->handle, x->uplo, x->op_a, x->n, x->k, x->alpha, PLAIN)
#define CALL_SYMM(f, T) f(x->handle, x->side, x->uplo, x->m, x->n, x->alpha, PLAIN)
#define TRIANGLE x->side, x->uplo, x->op_a, x->diagonal, x->m, x->n
#define CALL_TRSM(f, T) f(x->handle, TRIANGLE, x->alpha, x->a, x->lda, P(b), x->ldb)
#define CALL_TRSM_ARRAY(f, T) f(x->handle, TRIANGLE, x->alpha, x->a, x->lda, P(b), x->ldb, x->batch)
#define CALL_TRMM(f, T) f(x->handle, TRIANGLE, x->alpha, x->a, x->lda, x->b, x->ldb, P(c), x->ldc)
#define CALL_LEGACY_RANK_2K(f, T) (f(x->uplo, x->op_a, x->n, x->k, BY_VALUE(T)), cublasGetError())
#define CALL_LEGACY_HER2K(f, T)                                                                                        \
    (f(x->uplo, x->op_a, x->n, x->k, VALUE(T, x->alpha_value), x->a, x->lda, x->b, x->ldb, creal(x->beta_value), P(c), \
       x->ldc),                                                                                                        \
     cublasGetError())
#define CALL_LEGACY_SYMM(f, T) (f(x->side, x->uplo, x->m, x->n, BY_VALUE(T)), cublasGetError())
#define CALL_LEGACY_TRSM(f, T) (f(TRIANGLE, VALUE(T, x->alpha_value), x->a, x->lda, P(b), x->ldb), cublasGetError())

// Which styles are called here.
#define KEEP(...) __VA_ARGS__
#define DROP(...)
#define IF_SINGLE KEEP
#define IF_STRIDED KEEP
#define IF_ARRAY KEEP
#define IF_LEGACY KEEP
#if CUBLAS_VER_MAJOR * 100 + CUBLAS_VER_MINOR >= 1205
#define IF_GROUPED KEEP
#else
#define IF_GROUPED DROP
#endif
#define IF_GROUPED_64 IF_GROUPED
#define IF_LT DROP
#define IF_XT DROP
#define IF_SOLVER DROP
#define IF_SOLVER_ARRAY DROP
#define IF_SOLVER_STRIDED DROP
#define IF_JACOBI DROP
#define IF_GET_SWEEPS DROP
#define IF_GET_RESIDUAL DROP
#define IF_OPAQUE DROP
#define IF_SET_STREAM DROP
#define IF_RESET DROP

bool has_prototype(int id) {
    static const bool called[SUNZI_ENTRIES] = {
#define SUNZI_SYMBOL(name, library, SIGNATURE, T, ROUTINE, ELEMENT, STYLE) IF_##STYLE([SUNZI_ENTRY_##name] = true, )
#include "shim/symbols.def"
#undef SUNZI_SYMBOL
    };
    return called[id];
}

int call_by_prototype(int id, const struct sunzi_arguments *x) {
    // NOLINTBEGIN(bugprone-narrowing-conversions): every size is small
#define SUNZI_SYMBOL(name, library, SIGNATURE, T, ROUTINE, ELEMENT, STYLE)                                             \
    IF_##STYLE(if (id == SUNZI_ENTRY_##name) return CALL_##SIGNATURE(name, T);)
#include "shim/symbols.def"
#undef SUNZI_SYMBOL
    // NOLINTEND(bugprone-narrowing-conversions)
    return CUBLAS_STATUS_NOT_SUPPORTED;
}
