#include "tests/programs/reference.h"

#include <complex.h>
#include <ctype.h>
#include <library_types.h>
#include <stdlib.h>

struct problem {
    const struct sunzi_arguments *x;
    enum sunzi_routine routine;
    bool is_complex, hermitian;
    int op_a, op_b, uplo, side, diagonal; // as letters
    double complex alpha, beta;
    const double *a, *b;
    double *c;
};

static double complex load(const double *data, int64_t at, bool is_complex) {
    return is_complex ? data[2 * at] + data[2 * at + 1] * I : data[at];
}

static double complex entry_of(const struct problem *p, const double *data, int op, int64_t ld, int64_t i, int64_t j) {
    double complex value = load(data, op == 'N' ? i + j * ld : j + i * ld, p->is_complex);
    return op == 'C' ? conj(value) : value;
}

static void store(const struct problem *p, double *data, int64_t at, double complex value) {
    data[at << p->is_complex] = creal(value);
    if (p->is_complex) data[2 * at + 1] = cimag(value);
}

static double complex scaled(double complex factor, double complex value) { return factor == 0 ? 0 : factor * value; }

static void update(const struct problem *p, int64_t at, double complex sum) {
    store(p, p->c, at, scaled(p->alpha, sum) + scaled(p->beta, load(p->c, at, p->is_complex)));
}

static void gemm(const struct problem *p) {
    const struct sunzi_arguments *x = p->x;
    for (int64_t j = 0; j < x->n; j++)
        for (int64_t i = 0; i < x->m; i++) {
            double complex sum = 0;
            for (int64_t l = 0; l < x->k; l++)
                sum += entry_of(p, p->a, p->op_a, x->lda, i, l) * entry_of(p, p->b, p->op_b, x->ldb, l, j);
            update(p, i + j * x->ldc, sum);
        }
}

static int64_t place(int64_t i, int64_t length, int64_t increment) {
    return (increment > 0 ? i : i + 1 - length) * increment;
}

static void gemv(const struct problem *p) {
    const struct sunzi_arguments *x = p->x;
    int64_t outputs = p->op_a == 'N' ? x->m : x->n, inputs = p->op_a == 'N' ? x->n : x->m;
    for (int64_t i = 0; i < outputs && inputs; i++) {
        double complex sum = 0;
        for (int64_t l = 0; l < inputs; l++)
            sum += entry_of(p, p->a, p->op_a, x->lda, i, l) * load(p->b, place(l, inputs, x->ldb), p->is_complex);
        update(p, place(i, outputs, x->ldc), sum);
    }
}

static bool is_stored(const struct problem *p, int64_t i, int64_t j) { return p->uplo == 'L' ? i >= j : i <= j; }

static double complex mirrored(const struct problem *p, double complex value) {
    return p->hermitian ? conj(value) : value;
}

// Entry (i, j) of op(A) op(B)'.
static double complex outer_product(const struct problem *p, const double *b, int64_t ldb, int64_t i, int64_t j) {
    double complex sum = 0;
    for (int64_t l = 0; l < p->x->k; l++)
        sum += entry_of(p, p->a, p->op_a, p->x->lda, i, l) * mirrored(p, entry_of(p, b, p->op_a, ldb, j, l));
    return sum;
}

static void rank_k(const struct problem *p) {
    const struct sunzi_arguments *x = p->x;
    bool one_matrix = p->routine == SUNZI_ROUTINE_SYRK || p->routine == SUNZI_ROUTINE_HERK;
    bool twice = p->routine == SUNZI_ROUTINE_SYR2K || p->routine == SUNZI_ROUTINE_HER2K;
    const double *b = one_matrix ? p->a : p->b;
    int64_t ldb = one_matrix ? x->lda : x->ldb;
    if ((p->alpha == 0 || x->k == 0) && p->beta == 1) return;
    for (int64_t j = 0; j < x->n; j++)
        for (int64_t i = 0; i < x->n; i++) {
            if (!is_stored(p, i, j)) continue;
            double complex value = scaled(p->alpha, outer_product(p, b, ldb, i, j));
            if (twice) value += mirrored(p, scaled(p->alpha, outer_product(p, b, ldb, j, i)));
            value += scaled(p->beta, load(p->c, i + j * x->ldc, p->is_complex));
            store(p, p->c, i + j * x->ldc, p->hermitian && i == j ? creal(value) : value);
        }
}

static double complex symmetric_entry(const struct problem *p, int64_t i, int64_t j) {
    if (!is_stored(p, i, j)) return mirrored(p, entry_of(p, p->a, 'T', p->x->lda, i, j));
    double complex value = entry_of(p, p->a, 'N', p->x->lda, i, j);
    return p->hermitian && i == j ? creal(value) : value;
}

// Of op(A).
static double complex triangular_entry(const struct problem *p, int64_t i, int64_t j) {
    if (i == j && p->diagonal == 'U') return 1;
    bool stored = p->op_a == 'N' ? is_stored(p, i, j) : is_stored(p, j, i);
    return stored ? entry_of(p, p->a, p->op_a, p->x->lda, i, j) : 0;
}

// SYMM, TRMM and TRSM work on each line of B alone: on its columns if A is on the left, and otherwise on its rows.
static int64_t place_in_line(const struct problem *p, int64_t line, int64_t i, int64_t ld) {
    return p->side == 'L' ? i + line * ld : line + i * ld;
}

// What multiplies entry l of a line, in entry i of the result.
static double complex weight(const struct problem *p, int64_t i, int64_t l) {
    bool symmetric = p->routine == SUNZI_ROUTINE_SYMM || p->routine == SUNZI_ROUTINE_HEMM;
    int64_t row = p->side == 'L' ? i : l, column = p->side == 'L' ? l : i;
    return symmetric ? symmetric_entry(p, row, column) : triangular_entry(p, row, column);
}

static void substitute(const struct problem *p, double complex *line, int64_t order) {
    bool forward = ((p->uplo == 'L') == (p->op_a == 'N')) == (p->side == 'L');
    for (int64_t step = 0; step < order; step++) {
        int64_t i = forward ? step : order - 1 - step;
        line[i] *= p->alpha;
        for (int64_t l = forward ? 0 : i + 1; l < (forward ? i : order); l++) line[i] -= weight(p, i, l) * line[l];
        line[i] /= weight(p, i, i);
    }
}

static void sided(const struct problem *p, int64_t ldc) {
    const struct sunzi_arguments *x = p->x;
    int64_t order = p->side == 'L' ? x->m : x->n, lines = p->side == 'L' ? x->n : x->m;
    double complex *copy = calloc((size_t)order + 1, sizeof *copy);
    for (int64_t line = 0; line < lines; line++) {
        for (int64_t i = 0; i < order; i++) copy[i] = load(p->b, place_in_line(p, line, i, x->ldb), p->is_complex);
        if (p->routine == SUNZI_ROUTINE_TRSM) substitute(p, copy, order);
        for (int64_t i = 0; i < order; i++) {
            if (p->routine == SUNZI_ROUTINE_TRSM) {
                store(p, p->c, place_in_line(p, line, i, ldc), copy[i]);
                continue;
            }
            double complex sum = 0;
            for (int64_t l = 0; l < order; l++) sum += weight(p, i, l) * copy[l];
            update(p, place_in_line(p, line, i, ldc), sum);
        }
    }
    free(copy);
}

bool reference_is_complex(const struct sunzi_entry *entry, const struct sunzi_arguments *arguments) {
    return entry->element == SUNZI_ELEMENT_COMPLEX ||
           (entry->element == SUNZI_ELEMENT_TYPED && arguments->type_a == CUDA_C_64F);
}

static double *member(const struct sunzi_entry *entry, const void *data, int64_t t, int64_t stride) {
    if (entry->style == SUNZI_STYLE_ARRAY && data) return ((double *const *)data)[t];
    return t ? (double *)data + t * stride : (double *)data;
}

static void compute_member(struct problem *p, bool legacy) {
    switch (p->routine) {
    case SUNZI_ROUTINE_GEMM: gemm(p); break;
    case SUNZI_ROUTINE_GEMV: gemv(p); break;
    case SUNZI_ROUTINE_SYMM:
    case SUNZI_ROUTINE_HEMM: sided(p, p->x->ldc); break;
    case SUNZI_ROUTINE_TRMM:
    case SUNZI_ROUTINE_TRSM: {
        bool has_c = p->routine == SUNZI_ROUTINE_TRMM && !legacy;
        if (!has_c) p->c = (double *)p->b;
        p->beta = 0;
        sided(p, has_c ? p->x->ldc : p->x->ldb);
        break;
    }
    case SUNZI_ROUTINE_SYRK:
    case SUNZI_ROUTINE_HERK:
    case SUNZI_ROUTINE_SYRKX:
    case SUNZI_ROUTINE_HERKX:
    case SUNZI_ROUTINE_SYR2K:
    case SUNZI_ROUTINE_HER2K: rank_k(p); break;
    default: abort();
    }
}

static void compute_batch(const struct sunzi_entry *entry, const struct sunzi_arguments *x) {
    bool legacy = entry->style == SUNZI_STYLE_LEGACY;
    bool batched = entry->style == SUNZI_STYLE_STRIDED || entry->style == SUNZI_STYLE_ARRAY;
    bool real_beta = entry->routine == SUNZI_ROUTINE_HERK || entry->routine == SUNZI_ROUTINE_HERKX ||
                     entry->routine == SUNZI_ROUTINE_HER2K;
    struct problem p = {.x = x,
                        .routine = entry->routine,
                        .is_complex = reference_is_complex(entry, x),
                        .hermitian = real_beta || entry->routine == SUNZI_ROUTINE_HEMM};
    p.op_a = legacy ? toupper((int)x->op_a) : "NTC"[x->op_a];
    p.op_b = legacy ? toupper((int)x->op_b) : "NTC"[x->op_b];
    p.uplo = legacy ? toupper((int)x->uplo) : "LU"[x->uplo];
    p.side = legacy ? toupper((int)x->side) : "LR"[x->side];
    p.diagonal = legacy ? toupper((int)x->diagonal) : "NU"[x->diagonal];
    p.alpha =
        x->alpha && !legacy ? load(x->alpha, 0, p.is_complex && entry->routine != SUNZI_ROUTINE_HERK) : x->alpha_value;
    p.beta = x->beta && !legacy ? load(x->beta, 0, p.is_complex && !real_beta) : x->beta_value;
    for (int64_t t = 0; t < (batched ? x->batch : 1); t++) {
        int64_t parts = 1 + p.is_complex;
        p.a = member(entry, x->a, t, x->stride_a * parts);
        p.b = member(entry, x->b, t, x->stride_b * parts);
        p.c = member(entry, x->c, t, x->stride_c * parts);
        compute_member(&p, legacy);
    }
}

static void compute_groups(const struct sunzi_entry *entry, const struct sunzi_arguments *x) {
    const struct sunzi_entry batched = {
        .routine = SUNZI_ROUTINE_GEMM, .element = SUNZI_ELEMENT_REAL, .style = SUNZI_STYLE_ARRAY};
#define SIZE(array) (entry->style == SUNZI_STYLE_GROUPED ? ((const int *)x->array)[g] : ((const int64_t *)x->array)[g])
    for (int64_t g = 0, first = 0; g < x->groups; g++) {
        struct sunzi_arguments group = {.op_a = ((const int *)x->ops_a)[g],
                                        .op_b = ((const int *)x->ops_b)[g],
                                        .m = SIZE(ms),
                                        .n = SIZE(ns),
                                        .k = SIZE(ks),
                                        .batch = SIZE(batches),
                                        .alpha = (const double *)x->alpha + g,
                                        .beta = (const double *)x->beta + g,
                                        .a = (void *const *)x->a + first,
                                        .b = (void *const *)x->b + first,
                                        .c = (void *const *)x->c + first,
                                        .lda = SIZE(ldas),
                                        .ldb = SIZE(ldbs),
                                        .ldc = SIZE(ldcs)};
        compute_batch(&batched, &group);
        first += group.batch;
    }
#undef SIZE
}

void reference_blas(const struct sunzi_entry *entry, const struct sunzi_arguments *arguments) {
    if (entry->style == SUNZI_STYLE_GROUPED || entry->style == SUNZI_STYLE_GROUPED_64)
        compute_groups(entry, arguments);
    else
        compute_batch(entry, arguments);
}
