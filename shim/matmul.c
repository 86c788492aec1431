// Reads the descriptors of cublasLtMatmul.
#include <cublasLt.h>
#include <string.h>

#include "ptx/base/view.h"
#include "shim/call.h"

// cuBLAS 12.8 added this attribute; 0 is a strided batch.
enum { LAYOUT_BATCH_MODE = 8 };

// The sizes of the attributes. A pointer is a wide one.
enum { NARROW = sizeof(int32_t), WIDE = sizeof(int64_t) };

// An attribute of `size` bytes, or `otherwise` where this version of cuBLASLt lacks it.
static int64_t attribute(sunzi_attribute_getter *get, void *descriptor, int name, size_t size, int64_t otherwise) {
    union {
        int32_t narrow;
        int64_t wide;
    } value = {.wide = 0};
    size_t written;
    if (!descriptor || !get || get(descriptor, name, &value, size, &written)) return otherwise;
    return size == NARROW ? value.narrow : value.wide;
}

static int64_t matmul_attribute(const struct sunzi_call *call, int name, size_t size, int64_t otherwise) {
    return attribute(call->library->get_matmul_attribute, call->arguments->matmul, name, size, otherwise);
}

// op(X) for a matrix X with a layout.
struct operand {
    struct sunzi_matrix matrix;
    int64_t rows, columns, batch;
    bool valid, plain;
};

static struct operand operand_of(const struct sunzi_call *call, const void *data, void *layout, int64_t op,
                                 int64_t type) {
    sunzi_attribute_getter *get = call->library->get_layout_attribute;
    int64_t rows = attribute(get, layout, CUBLASLT_MATRIX_LAYOUT_ROWS, WIDE, 0),
            columns = attribute(get, layout, CUBLASLT_MATRIX_LAYOUT_COLS, WIDE, 0),
            ld = attribute(get, layout, CUBLASLT_MATRIX_LAYOUT_LD, WIDE, 0),
            order = attribute(get, layout, CUBLASLT_MATRIX_LAYOUT_ORDER, NARROW, -1);
    struct operand x = {
        .matrix = {.data = data,
                   .row_stride = 1,
                   .column_stride = ld,
                   .batch_stride = attribute(get, layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, WIDE, 0),
                   .conjugate = op == CUBLAS_OP_C},
        .rows = op == CUBLAS_OP_N ? rows : columns,
        .columns = op == CUBLAS_OP_N ? columns : rows,
        .batch = attribute(get, layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, NARROW, 1),
        .valid = attribute(get, layout, CUBLASLT_MATRIX_LAYOUT_TYPE, NARROW, -1) == type && op >= CUBLAS_OP_N &&
                 op <= CUBLAS_OP_C && ld >= (order == CUBLASLT_ORDER_ROW ? columns : rows),
        .plain = !layout || ((order == CUBLASLT_ORDER_COL || order == CUBLASLT_ORDER_ROW) &&
                             !attribute(get, layout, CUBLASLT_MATRIX_LAYOUT_PLANE_OFFSET, WIDE, 0) &&
                             !attribute(get, layout, LAYOUT_BATCH_MODE, NARROW, 0))};
    if ((order == CUBLASLT_ORDER_ROW) == (op == CUBLAS_OP_N)) x.matrix = transposed_view(x.matrix);
    return x;
}

static bool has_extras(const struct sunzi_call *call, int64_t type) {
    static const int pointers[] = {CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, CUBLASLT_MATMUL_DESC_B_SCALE_POINTER,
                                   CUBLASLT_MATMUL_DESC_C_SCALE_POINTER, CUBLASLT_MATMUL_DESC_D_SCALE_POINTER,
                                   CUBLASLT_MATMUL_DESC_AMAX_D_POINTER};
    for (size_t i = 0; i < sizeof pointers / sizeof *pointers; i++)
        if (matmul_attribute(call, pointers[i], WIDE, 0)) return true;
    return matmul_attribute(call, CUBLASLT_MATMUL_DESC_SCALE_TYPE, NARROW, -1) != type ||
           matmul_attribute(call, CUBLASLT_MATMUL_DESC_FILL_MODE, NARROW, CUBLAS_FILL_MODE_FULL) !=
               CUBLAS_FILL_MODE_FULL ||
           matmul_attribute(call, CUBLASLT_MATMUL_DESC_TRANSC, NARROW, CUBLAS_OP_N) != CUBLAS_OP_N;
}

// The bias has one entry for each row of D. cuBLASLt offers it only for a real, column-major D.
static bool read_epilogue(struct sunzi_call *call) {
    int64_t epilogue = matmul_attribute(call, CUBLASLT_MATMUL_DESC_EPILOGUE, NARROW, -1);
    if (epilogue != CUBLASLT_EPILOGUE_BIAS) return epilogue == CUBLASLT_EPILOGUE_DEFAULT;
    int64_t type = matmul_attribute(call, CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, NARROW, -1),
            order = attribute(call->library->get_layout_attribute, call->arguments->layout_d,
                              CUBLASLT_MATRIX_LAYOUT_ORDER, NARROW, -1);
    call->product.bias =
        (struct sunzi_matrix){.data = (const void *)matmul_attribute(call, CUBLASLT_MATMUL_DESC_BIAS_POINTER, WIDE, 0),
                              .row_stride = 1,
                              .batch_stride = matmul_attribute(call, CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE, WIDE, 0)};
    return call->product.bias.data && !call->product.is_complex && order == CUBLASLT_ORDER_COL &&
           (type == -1 || type == CUDA_R_64F);
}

static bool beta_is_zero(const struct sunzi_call *call) {
    double beta[2] = {0, 0};
    if (call->device_scalars || !call->arguments->beta) return false;
    memcpy(beta, call->arguments->beta, sizeof(double) << call->product.is_complex);
    return beta[0] == 0 && beta[1] == 0;
}

static bool same_strides(const struct sunzi_matrix *x, const struct sunzi_matrix *y, int64_t batch) {
    return x->row_stride == y->row_stride && x->column_stride == y->column_stride &&
           (batch == 1 || x->batch_stride == y->batch_stride);
}

enum sunzi_description sunzi_describe_matmul(struct sunzi_call *call) {
    const struct sunzi_arguments *x = call->arguments;
    struct sunzi_product *p = &call->product;
    int64_t type = attribute(call->library->get_layout_attribute, x->layout_d, CUBLASLT_MATRIX_LAYOUT_TYPE, NARROW, -1);
    if (type != CUDA_R_64F && type != CUDA_C_64F) return SUNZI_FOREIGN;

    int64_t op_a = matmul_attribute(call, CUBLASLT_MATMUL_DESC_TRANSA, NARROW, -1),
            op_b = matmul_attribute(call, CUBLASLT_MATMUL_DESC_TRANSB, NARROW, -1),
            compute = matmul_attribute(call, CUBLASLT_MATMUL_DESC_COMPUTE_TYPE, NARROW, -1),
            pointer_mode = matmul_attribute(call, CUBLASLT_MATMUL_DESC_POINTER_MODE, NARROW, -1);
    struct operand a = operand_of(call, x->a, x->layout_a, op_a, type),
                   b = operand_of(call, x->b, x->layout_b, op_b, type),
                   c = operand_of(call, x->c, x->layout_c, CUBLAS_OP_N, type),
                   d = operand_of(call, x->d, x->layout_d, CUBLAS_OP_N, type);
    p->is_complex = type == CUDA_C_64F;
    p->m = d.rows;
    p->n = d.columns;
    p->k = a.columns;
    p->batch = d.batch;
    call->stream = x->stream;
    call->sm_target = (int)matmul_attribute(call, CUBLASLT_MATMUL_DESC_SM_COUNT_TARGET, NARROW, 0);
    call->device_scalars = pointer_mode == CUBLASLT_POINTER_MODE_DEVICE;

    if (!a.plain || !b.plain || !c.plain || !d.plain || a.batch != d.batch || b.batch != d.batch || c.batch != d.batch)
        return sunzi_rule_out(call, SUNZI_REASON_LAYOUT);
    if (!a.valid || !b.valid || !c.valid || !d.valid || a.rows != p->m || b.rows != p->k || b.columns != p->n ||
        c.rows != p->m || c.columns != p->n || (x->c == x->d && !same_strides(&c.matrix, &d.matrix, d.batch)))
        return sunzi_rule_out(call, SUNZI_REASON_INVALID);
    if (compute == CUBLAS_COMPUTE_64F_PEDANTIC) return sunzi_rule_out(call, SUNZI_REASON_PEDANTIC);
    if (compute != CUBLAS_COMPUTE_64F || (pointer_mode != CUBLASLT_POINTER_MODE_HOST && !call->device_scalars) ||
        has_extras(call, type))
        return sunzi_rule_out(call, SUNZI_REASON_UNSUPPORTED);
    if (!read_epilogue(call)) return sunzi_rule_out(call, SUNZI_REASON_EPILOGUE);

    p->a = a.matrix;
    p->b = b.matrix;
    p->c = beta_is_zero(call) ? d.matrix : c.matrix; // C is then not read, and XLA passes null for it
    p->d = d.matrix;
    return SUNZI_DESCRIBED;
}
