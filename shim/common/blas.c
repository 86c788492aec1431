#include "shim/common/blas.h"

#include "ptx/base/view.h"
#include "shim/common/enums.h"

static int op_of(const struct sunzi_blas *blas, int64_t value) { return decode_op(blas->letters, value); }
static int side_of(const struct sunzi_blas *blas) { return decode_side(blas->letters, blas->arguments->side); }

static enum sunzi_triangle triangle_of(const struct sunzi_blas *blas) {
    return decode_triangle(blas->letters, blas->arguments->uplo);
}

// op(X), which is rows x columns, of a column-major X. False if the op or the leading dimension is not valid.
static bool set_matrix(struct sunzi_matrix *matrix, int op, int64_t rows, int64_t columns, int64_t ld) {
    matrix->row_stride = 1;
    matrix->column_stride = ld;
    matrix->conjugate = op == OP_C;
    if (op != OP_N) *matrix = transposed_view(*matrix);
    return op != NOT_VALID && ld >= 1 && ld >= (op == OP_N ? rows : columns);
}

// With a negative increment, BLAS starts at the far end of the vector.
static bool set_vector(struct sunzi_matrix *vector, int64_t length, int64_t increment) {
    vector->row_stride = increment;
    if (increment >= 0 || length <= 0) return increment != 0;
    return !__builtin_mul_overflow(1 - length, increment, &vector->offset);
}

static void set_sizes(struct sunzi_product *p, int64_t m, int64_t n, int64_t k) {
    p->m = m;
    p->n = n;
    p->k = k;
}

static bool describe_gemm(const struct sunzi_blas *blas, struct sunzi_product *p) {
    const struct sunzi_arguments *x = blas->arguments;
    set_sizes(p, x->m, x->n, x->k);
    return set_matrix(&p->a, op_of(blas, x->op_a), p->m, p->k, x->lda) &&
           set_matrix(&p->b, op_of(blas, x->op_b), p->k, p->n, x->ldb) && set_matrix(&p->c, OP_N, p->m, p->n, x->ldc);
}

// A batch on one matrix becomes one product, with a column for each member.
static bool describe_gemv(const struct sunzi_blas *blas, struct sunzi_product *p) {
    const struct sunzi_arguments *x = blas->arguments;
    int op = op_of(blas, x->op_a);
    set_sizes(p, op == OP_N ? x->m : x->n, 1, op == OP_N ? x->n : x->m);
    if (p->batch > 1 && x->stride_a == 0 && x->stride_c != 0) {
        p->n = p->batch;
        p->batch = 1;
        p->b.column_stride = x->stride_b;
        p->c.column_stride = x->stride_c;
        p->b.batch_stride = p->c.batch_stride = 0;
    }
    return set_matrix(&p->a, op, p->m, p->k, x->lda) && set_vector(&p->b, p->k, x->ldb) &&
           set_vector(&p->c, p->m, x->ldc);
}

// A triangle of op(A) times op(B) transposed. A complex symmetric update has no op C, and a Hermitian one no op T.
static bool describe_update(const struct sunzi_blas *blas, struct sunzi_product *p, int64_t ldb) {
    const struct sunzi_arguments *x = blas->arguments;
    int op = op_of(blas, x->op_a);
    set_sizes(p, x->n, x->n, x->k);
    p->triangle = triangle_of(blas);
    p->beta.is_real = p->hermitian;
    if (p->triangle == SUNZI_FULL || (p->is_complex && op == (p->hermitian ? OP_T : OP_C))) return false;
    if (!set_matrix(&p->a, op, p->n, p->k, x->lda) || !set_matrix(&p->b, op, p->n, p->k, ldb)) return false;
    p->b = transposed_view(p->b);
    p->b.conjugate = p->hermitian && op == OP_N;
    return set_matrix(&p->c, OP_N, p->n, p->n, x->ldc);
}

static bool describe_syrkx(const struct sunzi_blas *blas, struct sunzi_product *p) {
    return describe_update(blas, p, blas->arguments->ldb);
}

static bool describe_herkx(const struct sunzi_blas *blas, struct sunzi_product *p) {
    p->hermitian = true;
    return describe_syrkx(blas, p);
}

static bool describe_syrk(const struct sunzi_blas *blas, struct sunzi_product *p) {
    p->b = p->a;
    return describe_update(blas, p, blas->arguments->lda);
}

static bool describe_herk(const struct sunzi_blas *blas, struct sunzi_product *p) {
    p->hermitian = p->alpha.is_real = true;
    return describe_syrk(blas, p);
}

// op(A) B or B op(A), where A is square and stores one triangle.
static bool describe_sided(const struct sunzi_blas *blas, struct sunzi_product *p, enum sunzi_structure structure,
                           int op, int64_t ldc) {
    const struct sunzi_arguments *x = blas->arguments;
    int side = side_of(blas);
    struct sunzi_matrix square = p->a, general = p->b;
    set_sizes(p, x->m, x->n, side == RIGHT ? x->n : x->m);
    square.structure = (uint8_t)structure;
    square.stored = (uint8_t)triangle_of(blas);
    bool valid = side != NOT_VALID && square.stored != SUNZI_FULL && set_matrix(&square, op, p->k, p->k, x->lda) &&
                 set_matrix(&general, OP_N, p->m, p->n, x->ldb) && set_matrix(&p->c, OP_N, p->m, p->n, ldc);
    p->a = side == LEFT ? square : general;
    p->b = side == LEFT ? general : square;
    return valid;
}

static bool describe_symm(const struct sunzi_blas *blas, struct sunzi_product *p) {
    return describe_sided(blas, p, SUNZI_SYMMETRIC, OP_N, blas->arguments->ldc);
}

static bool describe_hemm(const struct sunzi_blas *blas, struct sunzi_product *p) {
    return describe_sided(blas, p, SUNZI_HERMITIAN, OP_N, blas->arguments->ldc);
}

static bool describe_triangular(const struct sunzi_blas *blas, struct sunzi_product *p, int64_t ldc) {
    int diagonal = decode_diagonal(blas->letters, blas->arguments->diagonal);
    enum sunzi_structure structure = diagonal == UNIT ? SUNZI_UNIT_TRIANGULAR : SUNZI_TRIANGULAR;
    return describe_sided(blas, p, structure, op_of(blas, blas->arguments->op_a), ldc) && diagonal != NOT_VALID;
}

static bool describe_trsm(const struct sunzi_blas *blas, struct sunzi_product *p) {
    p->c = p->b;
    return describe_triangular(blas, p, blas->arguments->ldb);
}

// BLAS's own TRMM overwrites B, as TRSM does. Only cuBLAS's modern form has a C.
static bool describe_trmm(const struct sunzi_blas *blas, struct sunzi_product *p) {
    return blas->letters ? describe_trsm(blas, p) : describe_triangular(blas, p, blas->arguments->ldc);
}

static const struct {
    enum sunzi_operation operation;
    bool (*describe)(const struct sunzi_blas *blas, struct sunzi_product *p);
} routines[SUNZI_ROUTINES] = {
#define SUNZI_ROUTINE(NAME, word, types, sizes, mnk, FORM, OPERATION, describer) {SUNZI_##OPERATION, describer},
#define SUNZI_LAPACK_ROUTINE(...)
#include "policy/routines.def"
#undef SUNZI_ROUTINE
};

bool sunzi_describe_blas(const struct sunzi_blas *blas, struct sunzi_product *product) {
    const struct sunzi_arguments *x = blas->arguments;
    product->batch = blas->batch;
    product->is_complex = blas->is_complex;
    product->a = (struct sunzi_matrix){.data = x->a, .batch_stride = x->stride_a, .indirect = blas->indirect};
    product->b = (struct sunzi_matrix){.data = x->b, .batch_stride = x->stride_b, .indirect = blas->indirect};
    product->c = (struct sunzi_matrix){.data = x->c, .batch_stride = x->stride_c, .indirect = blas->indirect};
    bool valid = routines[blas->routine].describe(blas, product);
    product->d = product->c;
    return valid;
}

enum sunzi_operation sunzi_operation_of(enum sunzi_routine routine) { return routines[routine].operation; }
