// GEMVs that share a matrix read it once as a GEMM, and not once each.
#include <cublas_v2.h>
#include <limits.h>

#include "ptx/base/view.h"
#include "shim/call.h"

// The op and leading dimension under which cuBLAS reads `matrix` as rows x columns, if there are any.
static bool as_operand(const struct sunzi_matrix *matrix, int64_t rows, int64_t columns, int64_t *op, int64_t *ld) {
    if (!matrix->conjugate && matrix->row_stride == 1 && matrix->column_stride >= rows) {
        *op = CUBLAS_OP_N;
        *ld = matrix->column_stride;
        return true;
    }
    *op = matrix->conjugate ? CUBLAS_OP_C : CUBLAS_OP_T;
    *ld = matrix->row_stride;
    return matrix->column_stride == 1 && matrix->row_stride >= columns;
}

static bool as_gemm(const struct sunzi_product *p, struct sunzi_arguments *x) {
    int64_t op_c;
    x->m = p->m;
    x->n = p->n;
    x->k = p->k;
    x->a = p->a.data;
    x->b = p->b.data;
    x->c = p->c.data;
    return !p->a.offset && !p->b.offset && !p->c.offset && as_operand(&p->a, p->m, p->k, &x->op_a, &x->lda) &&
           as_operand(&p->b, p->k, p->n, &x->op_b, &x->ldb) && as_operand(&p->c, p->m, p->n, &op_c, &x->ldc) &&
           op_c == CUBLAS_OP_N;
}

// C' = B' A', for results that are interleaved.
static struct sunzi_product transposed(const struct sunzi_product *p) {
    return (struct sunzi_product){.m = p->n,
                                  .n = p->m,
                                  .k = p->k,
                                  .a = transposed_view(p->b),
                                  .b = transposed_view(p->a),
                                  .c = transposed_view(p->c)};
}

bool sunzi_run_as_gemm(const struct sunzi_call *call) {
    static const enum sunzi_entry_id gemms[2][2] = {{SUNZI_ENTRY_cublasDgemm_v2, SUNZI_ENTRY_cublasDgemm_v2_64},
                                                    {SUNZI_ENTRY_cublasZgemm_v2, SUNZI_ENTRY_cublasZgemm_v2_64}};
    struct sunzi_arguments x = *call->arguments;
    struct sunzi_product other = transposed(&call->product);
    if (!as_gemm(&call->product, &x) && !as_gemm(&other, &x)) return false;
    bool wide = (x.m | x.n | x.k | x.lda | x.ldb | x.ldc) > INT_MAX;
    enum sunzi_entry_id id = gemms[call->product.is_complex][wide];
    void *gemm = call->library->function[id];
    return gemm && sunzi_entries[id].invoke(gemm, &x) == CUBLAS_STATUS_SUCCESS;
}
