// What each routine's result must satisfy, by its definition.
#include <cublas_v2.h>
#include <math.h>

#include "tests/programs/dense.h"
#include "tests/programs/solver_problem.h"

// One member of a problem.
struct member {
    const struct problem *p;
    const struct snapshots *s;
    int64_t index;
    bool is_lower;
};

static struct dense matrix(const struct member *t, double *snapshot, const struct region *region) {
    const struct dense a = dense_zeros(region->rows, region->columns);
    for (int64_t j = 0; j < a.columns; j++)
        for (int64_t i = 0; i < a.rows; i++) {
            const double *at = place_in(t->p, snapshot, region, t->index, i, j);
            *dense_at(a, i, j) = CMPLX(at[0], t->p->is_complex ? at[1] : 0);
        }
    return a;
}

static struct dense given_a(const struct member *t) {
    const struct dense a = matrix(t, t->s->given, &t->p->a);
    if (t->p->routine == SUNZI_ROUTINE_TRTRI) return dense_triangle(a, t->is_lower, t->p->x.diagonal);
    return t->p->factoring == SUNZI_ROUTINE_POTRF ? dense_hermitian(a, t->is_lower) : a;
}

static struct dense result(const struct member *t) { return matrix(t, t->s->output, result_of(t->p)); }

// How far `y` is from A times the probes.
static double miss(struct dense a, struct dense probes, struct dense y) {
    return dense_distance(dense_product(a, probes), y) / (dense_norm(a) * dense_norm(probes));
}

static double of_cholesky(const struct member *t) {
    const struct dense factor = dense_triangle(result(t), t->is_lower, false);
    const struct dense adjoint = dense_transposed(factor, true), probes = dense_probes(factor.rows);
    const struct dense l = t->is_lower ? factor : adjoint, u = t->is_lower ? adjoint : factor;
    return miss(given_a(t), probes, dense_product(l, dense_product(u, probes)));
}

static int64_t pivot_row(const struct member *t, int64_t step) {
    const void *pivots = t->s->output + t->p->pivots;
    const int64_t at = t->index * t->p->steps + step;
    if (!t->p->x.pivots) return step;
    return (t->p->entry->element == SUNZI_ELEMENT_TYPED ? ((const int64_t *)pivots)[at] : ((const int *)pivots)[at]) -
           1;
}

// Complex pivots are chosen by |re| + |im|, so an entry of L is at most the root of 2.
static double of_lu(const struct member *t) {
    const int64_t steps = t->p->steps;
    const struct dense lu = result(t), probes = dense_probes(lu.columns);
    const struct dense l = dense_triangle(dense_resized(lu, lu.rows, steps), true, true);
    const struct dense u = dense_triangle(dense_resized(lu, steps, lu.columns), false, false);
    const struct dense y = dense_product(l, dense_product(u, probes));
    const double largest = (t->p->is_complex ? M_SQRT2 : 1) * (1 + 0x1p-40);
    for (int64_t step = steps - 1; step >= 0; step--) {
        const int64_t row = pivot_row(t, step);
        if (row < step || row >= lu.rows) return INFINITY;
        for (int64_t i = step; i < lu.rows; i++)
            if (cabs(*dense_at(l, i, step)) > largest) return INFINITY;
        for (int64_t j = 0; j < y.columns; j++) {
            const double complex kept = *dense_at(y, step, j);
            *dense_at(y, step, j) = *dense_at(y, row, j);
            *dense_at(y, row, j) = kept;
        }
    }
    return miss(given_a(t), probes, y);
}

static double of_solve(const struct member *t) {
    const int64_t op = t->p->x.op_a;
    const struct dense a = op == CUBLAS_OP_N ? given_a(t) : dense_transposed(given_a(t), op == CUBLAS_OP_C);
    return miss(a, result(t), matrix(t, t->s->given, &t->p->b));
}

static double of_inverse(const struct member *t) {
    struct dense x = result(t);
    if (t->p->routine == SUNZI_ROUTINE_TRTRI) x = dense_triangle(x, t->is_lower, t->p->x.diagonal);
    if (t->p->routine == SUNZI_ROUTINE_POTRI) x = dense_hermitian(x, t->is_lower);
    const struct dense a = given_a(t), probes = dense_probes(a.rows);
    return dense_distance(dense_product(a, dense_product(x, probes)), probes) /
           (dense_norm(a) * dense_norm(x) * dense_norm(probes));
}

// Y becomes Q Y or Q' Y, for the reflectors in a snapshot.
static struct dense reflect(const struct member *t, double *snapshot, bool adjoint, struct dense y) {
    const struct dense v = dense_triangle(matrix(t, snapshot, &t->p->a), true, true);
    const struct dense tau = matrix(t, snapshot, &t->p->tau);
    for (int64_t step = 0; step < tau.rows; step++) {
        const int64_t l = adjoint ? step : tau.rows - 1 - step;
        for (int64_t j = 0; j < y.columns; j++) {
            double complex sum = 0;
            for (int64_t i = l; i < y.rows; i++) sum += conj(*dense_at(v, i, l)) * *dense_at(y, i, j);
            sum *= adjoint ? conj(tau.data[l]) : tau.data[l];
            for (int64_t i = l; i < y.rows; i++) *dense_at(y, i, j) -= *dense_at(v, i, l) * sum;
        }
    }
    return y;
}

// Q' undoes Q only if the reflectors are unitary.
static double of_qr(const struct member *t) {
    const struct dense r = dense_triangle(result(t), false, false), probes = dense_probes(r.columns);
    const struct dense a = given_a(t);
    const double forwards = miss(a, probes, reflect(t, t->s->output, false, dense_product(r, probes)));
    return forwards + miss(r, probes, reflect(t, t->s->output, true, dense_product(a, probes)));
}

static double of_formed_q(const struct member *t) {
    const struct dense q = result(t), probes = dense_probes(q.columns);
    return miss(q, probes, reflect(t, t->s->input, false, dense_resized(probes, q.rows, probes.columns)));
}

// C op(Q) is the adjoint of op(Q)' C'.
static double of_applied_q(const struct member *t) {
    const bool adjoint = t->p->x.op_a != CUBLAS_OP_N;
    const struct dense c = matrix(t, t->s->given, &t->p->b);
    const struct dense expected =
        t->p->x.side == CUBLAS_SIDE_LEFT
            ? reflect(t, t->s->input, adjoint, c)
            : dense_transposed(reflect(t, t->s->input, !adjoint, dense_transposed(c, true)), true);
    return dense_distance(result(t), expected) / dense_norm(expected);
}

double residual_of(const struct problem *p, const struct snapshots *s, int64_t member) {
    static double (*const residuals[SUNZI_ROUTINES])(const struct member *) = {
        [SUNZI_ROUTINE_POTRF] = of_cholesky, [SUNZI_ROUTINE_POTRS] = of_solve, [SUNZI_ROUTINE_POTRI] = of_inverse,
        [SUNZI_ROUTINE_TRTRI] = of_inverse,  [SUNZI_ROUTINE_GETRF] = of_lu,    [SUNZI_ROUTINE_GETRS] = of_solve,
        [SUNZI_ROUTINE_GETRI] = of_inverse,  [SUNZI_ROUTINE_GEQRF] = of_qr,    [SUNZI_ROUTINE_ORGQR] = of_formed_q,
        [SUNZI_ROUTINE_ORMQR] = of_applied_q};
    const double residual = residuals[p->routine](&(struct member){p, s, member, p->x.uplo == CUBLAS_FILL_MODE_LOWER});
    dense_free_all();
    return residual;
}
