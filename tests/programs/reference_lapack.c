// LAPACK's unblocked algorithms, a member at a time.
#include <complex.h>
#include <math.h>
#include <stdlib.h>

#include "tests/programs/reference.h"

enum { OP_N, OP_T, OP_C }; // cuBLAS's numbers; 0 is also lower, left and not unit

// The stored numbers, or their conjugates.
struct view {
    double *data;
    int64_t down, across;
    bool is_complex, conjugate;
};

struct member {
    const struct sunzi_arguments *x;
    struct view a, b, c, tau;
    void *pivots;
    bool wide_pivots;
};

static double complex get(struct view v, int64_t i, int64_t j) {
    const double *at = v.data + ((i * v.down + j * v.across) << v.is_complex);
    return v.is_complex ? CMPLX(at[0], v.conjugate ? -at[1] : at[1]) : at[0];
}

static void put(struct view v, int64_t i, int64_t j, double complex value) {
    double *at = v.data + ((i * v.down + j * v.across) << v.is_complex);
    at[0] = creal(value);
    if (v.is_complex) at[1] = v.conjugate ? -cimag(value) : cimag(value);
}

static struct view with_op(struct view v, int64_t op) {
    if (op == OP_N) return v;
    return (struct view){v.data, v.across, v.down, v.is_complex, v.conjugate != (op == OP_C)};
}

// If A = U' U, then U' is its lower factor.
static struct view lower_factor(const struct member *t) { return with_op(t->a, t->x->uplo ? OP_C : OP_N); }

static struct view new_identity(int64_t rows, int64_t columns) {
    const struct view v = {calloc(2 * (size_t)(rows * columns) + 1, sizeof(double)), 1, rows, true, false};
    for (int64_t i = 0; i < rows && i < columns; i++) put(v, i, i, 1);
    return v;
}

// Frees `from`.
static void move(struct view from, struct view to, int64_t rows, int64_t columns, int64_t first_diagonal) {
    for (int64_t j = 0; j < columns; j++)
        for (int64_t i = 0; i < rows; i++)
            if (i - j >= first_diagonal) put(to, i, j, get(from, i, j));
    free(from.data);
}

static int first_zero(struct view v, int64_t order) {
    for (int i = 0; i < order; i++)
        if (get(v, i, i) == 0) return i + 1;
    return 0;
}

static void substitute(struct view t, bool is_lower, bool is_unit, int64_t order, struct view b, int64_t columns) {
    for (int64_t j = 0; j < columns; j++)
        for (int64_t step = 0; step < order; step++) {
            const int64_t i = is_lower ? step : order - 1 - step;
            double complex rest = get(b, i, j);
            for (int64_t l = is_lower ? 0 : i + 1; l < (is_lower ? i : order); l++) rest -= get(t, i, l) * get(b, l, j);
            put(b, i, j, is_unit ? rest : rest / get(t, i, i));
        }
}

static int potrf(const struct member *t) {
    const struct view a = lower_factor(t);
    for (int j = 0; j < t->x->n; j++)
        for (int i = j; i < t->x->n; i++) {
            double complex rest = get(a, i, j);
            for (int l = 0; l < j; l++) rest -= get(a, i, l) * conj(get(a, j, l));
            if (i == j && !(creal(rest) > 0)) return j + 1;
            put(a, i, j, i == j ? sqrt(creal(rest)) : rest / creal(get(a, j, j)));
        }
    return 0;
}

static int potrs(const struct member *t, struct view b, int64_t columns) {
    substitute(lower_factor(t), true, false, t->x->n, b, columns);
    substitute(with_op(lower_factor(t), OP_C), false, false, t->x->n, b, columns);
    return 0;
}

static int invert_in_place(const struct member *t, bool is_cholesky) {
    const int64_t n = t->x->n;
    const bool is_unit = t->x->diagonal;
    const int zero = is_unit ? 0 : first_zero(t->a, n);
    const struct view inverse = new_identity(n, n);
    if (is_cholesky)
        potrs(t, inverse, n);
    else
        substitute(lower_factor(t), true, is_unit, n, inverse, n);
    move(inverse, lower_factor(t), n, n, is_unit);
    return zero;
}

static void swap_rows(struct view v, int64_t columns, int64_t one, int64_t other) {
    for (int64_t j = 0; j < columns; j++) {
        const double complex kept = get(v, one, j);
        put(v, one, j, get(v, other, j));
        put(v, other, j, kept);
    }
}

static double size_of(double complex z) { return fabs(creal(z)) + fabs(cimag(z)); }

static void pivot(const struct member *t, int64_t m, int64_t step) {
    int64_t best = step;
    for (int64_t i = step; i < m; i++)
        if (size_of(get(t->a, i, step)) > size_of(get(t->a, best, step))) best = i;
    swap_rows(t->a, t->x->n, step, best);
    if (t->wide_pivots)
        ((int64_t *)t->pivots)[step] = best + 1;
    else
        ((int32_t *)t->pivots)[step] = (int32_t)best + 1;
}

static int getrf(const struct member *t, int64_t m) {
    const int64_t n = t->x->n, steps = m < n ? m : n;
    for (int64_t l = 0; l < steps; l++) {
        if (t->pivots) pivot(t, m, l);
        for (int64_t i = l + 1; i < m && get(t->a, l, l) != 0; i++) {
            put(t->a, i, l, get(t->a, i, l) / get(t->a, l, l));
            for (int64_t j = l + 1; j < n; j++) put(t->a, i, j, get(t->a, i, j) - get(t->a, i, l) * get(t->a, l, j));
        }
    }
    return first_zero(t->a, steps);
}

static void permute(const struct member *t, struct view b, int64_t columns, bool backwards) {
    for (int64_t step = 0; step < t->x->n && t->pivots; step++) {
        const int64_t i = backwards ? t->x->n - 1 - step : step;
        swap_rows(b, columns, i, (t->wide_pivots ? ((int64_t *)t->pivots)[i] : ((int32_t *)t->pivots)[i]) - 1);
    }
}

static int getrs(const struct member *t, struct view b, int64_t columns) {
    const bool plain = t->x->op_a == OP_N;
    if (plain) permute(t, b, columns, false);
    substitute(with_op(t->a, t->x->op_a), true, plain, t->x->n, b, columns);
    substitute(with_op(t->a, t->x->op_a), false, !plain, t->x->n, b, columns);
    if (!plain) permute(t, b, columns, true);
    return 0;
}

static int getri(const struct member *t) {
    const int64_t n = t->x->n;
    const struct view inverse = new_identity(n, n);
    getrs(t, inverse, n);
    move(inverse, t->c, n, n, -n);
    return first_zero(t->a, n);
}

// Some columns of C become H C or H' C, for reflector l.
static void reflect(const struct member *t, int64_t l, bool adjoint, struct view c, int64_t rows, int64_t first,
                    int64_t end) {
    const double complex tau = adjoint ? conj(get(t->tau, l, 0)) : get(t->tau, l, 0);
    for (int64_t j = first; j < end; j++) {
        double complex sum = get(c, l, j);
        for (int64_t i = l + 1; i < rows; i++) sum += conj(get(t->a, i, l)) * get(c, i, j);
        for (int64_t i = l; i < rows; i++) put(c, i, j, get(c, i, j) - tau * sum * (i == l ? 1 : get(t->a, i, l)));
    }
}

static int geqrf(const struct member *t) {
    const int64_t m = t->x->m, n = t->x->n;
    for (int64_t l = 0; l < m && l < n; l++) {
        const double complex alpha = get(t->a, l, l);
        double tail = 0;
        for (int64_t i = l + 1; i < m; i++) tail = hypot(tail, cabs(get(t->a, i, l)));
        put(t->tau, l, 0, 0);
        if (tail == 0 && cimag(alpha) == 0) continue;
        const double beta = -copysign(hypot(tail, cabs(alpha)), creal(alpha));
        put(t->tau, l, 0, (beta - alpha) / beta);
        put(t->a, l, l, beta);
        for (int64_t i = l + 1; i < m; i++) put(t->a, i, l, get(t->a, i, l) / (alpha - beta));
        reflect(t, l, true, t->a, m, l + 1, n);
    }
    return 0;
}

static void apply_q(const struct member *t, bool adjoint, struct view c, int64_t rows, int64_t columns) {
    for (int64_t step = 0; step < t->x->k; step++)
        reflect(t, adjoint ? step : t->x->k - 1 - step, adjoint, c, rows, 0, columns);
}

static int orgqr(const struct member *t) {
    const struct view q = new_identity(t->x->m, t->x->n);
    apply_q(t, false, q, t->x->m, t->x->n);
    move(q, t->a, t->x->m, t->x->n, -t->x->n);
    return 0;
}

// C op(Q) is the adjoint of op(Q)' C'.
static int ormqr(const struct member *t) {
    const struct sunzi_arguments *x = t->x;
    if (x->side)
        apply_q(t, x->op_a == OP_N, with_op(t->c, OP_C), x->n, x->m);
    else
        apply_q(t, x->op_a != OP_N, t->c, x->m, x->n);
    return 0;
}

static int compute(enum sunzi_routine routine, const struct member *t, bool batched) {
    switch (routine) {
    case SUNZI_ROUTINE_POTRF: return potrf(t);
    case SUNZI_ROUTINE_POTRS: return potrs(t, t->b, t->x->right_sides);
    case SUNZI_ROUTINE_POTRI: return invert_in_place(t, true);
    case SUNZI_ROUTINE_TRTRI: return invert_in_place(t, false);
    case SUNZI_ROUTINE_GETRF: return getrf(t, batched ? t->x->n : t->x->m);
    case SUNZI_ROUTINE_GETRS: return getrs(t, t->b, t->x->right_sides);
    case SUNZI_ROUTINE_GETRI: return getri(t);
    case SUNZI_ROUTINE_GEQRF: return geqrf(t);
    case SUNZI_ROUTINE_ORGQR:
    case SUNZI_ROUTINE_UNGQR: return orgqr(t);
    case SUNZI_ROUTINE_ORMQR:
    case SUNZI_ROUTINE_UNMQR: return ormqr(t);
    default: abort();
    }
}

static double *member_in(const void *data, bool batched, int64_t index) {
    return batched && data ? ((double *const *)data)[index] : (double *)data;
}

void reference_lapack(const struct sunzi_entry *entry, const struct sunzi_arguments *x) {
    const bool batched = entry->style == SUNZI_STYLE_SOLVER_ARRAY, is_complex = reference_is_complex(entry, x);
    const bool has_one_info = entry->routine == SUNZI_ROUTINE_POTRS || entry->routine == SUNZI_ROUTINE_GETRS;
    for (int64_t index = 0; index < (batched ? x->batch : 1); index++) {
        const struct member t = {x,
                                 {member_in(x->a, batched, index), 1, x->lda, is_complex, false},
                                 {member_in(x->b, batched, index), 1, x->ldb, is_complex, false},
                                 {member_in(x->c, batched, index), 1, x->ldc, is_complex, false},
                                 {x->tau, 1, 0, is_complex, false},
                                 x->pivots ? (int32_t *)x->pivots + index * x->n : NULL,
                                 entry->element == SUNZI_ELEMENT_TYPED};
        ((int *)x->info)[has_one_info ? 0 : index] = compute(entry->routine, &t, batched);
    }
}
