// Least squares and least norms for a matrix of full rank, by the QR factorisation of F, which is A if that is tall and
// otherwise A'. The adjoint of the second is LAPACK's LQ factorisation of A.
#include <math.h>

#include "cpu/lapack/routines.h"

enum { FIRST_RESULT }; // the factors of GELS, and the singular values of GELSD

static bool is_wide(const struct cpu_lapack *call) { return call->m < call->n; }

static bool describe(struct cpu_lapack *call) {
    cpu_set_sizes(call, call->m, call->n, call->right_sides);
    return cpu_holds(call, call->a, call->m, call->n) &&
           cpu_holds(call, call->b, MAX(call->m, call->n), call->right_sides);
}

static bool describe_gels(struct cpu_lapack *call) {
    const int64_t order = MIN(call->m, call->n);
    call->work[CPU_WORK].least = (double)order + (double)MAX(order, call->right_sides);
    return describe(call) && cpu_has_unitary_op(call);
}

// The least length depends on the library's block sizes, so only its own answer will do.
static bool describe_gelsd(struct cpu_lapack *call) {
    call->work[CPU_WORK].least = INFINITY;
    return describe(call);
}

static struct sunzi_system factor(struct cpu_recipe *recipe, struct sunzi_view a) {
    struct sunzi_view f = a;
    if (is_wide(recipe->call)) {
        f = cpu_make_matrix(recipe, a.columns, a.rows);
        cpu_ask_to_copy(recipe, adjoint(a), f);
    }
    const struct sunzi_system qr = {f, .tau = cpu_make_matrix(recipe, f.columns, 1)};
    cpu_ask(recipe, SUNZI_QR, qr);
    return qr;
}

static struct interval top_of(struct sunzi_view f) { return interval(0, f.columns); }
static struct sunzi_view r_of(struct sunzi_view f) { return upper(some_rows(f, top_of(f))); }

// F X is nearest to B. The rows under X have the residual's norms.
static void fit(struct cpu_recipe *recipe, struct sunzi_system qr) {
    const struct cpu_lapack *call = recipe->call;
    qr.b = cpu_send(recipe, call->b, qr.a.rows, call->right_sides);
    qr.transposes = true;
    qr.conjugates = call->shape.is_complex;
    // X = R^-1 Q' B
    cpu_ask(recipe, SUNZI_APPLY_Q, qr);
    cpu_ask_to_solve(recipe, r_of(qr.a), some_rows(qr.b, top_of(qr.a)));
    cpu_fetch(recipe, qr.b, call->b);
}

// X is the shortest for which F' X = B.
static void shorten(struct cpu_recipe *recipe, struct sunzi_system qr) {
    static const double ZERO[2];
    const struct cpu_lapack *call = recipe->call;
    const struct sunzi_view b = cpu_send(recipe, call->b, qr.a.columns, call->right_sides);
    qr.b = cpu_make_matrix(recipe, qr.a.rows, b.columns);
    struct sunzi_view zeros = qr.b;
    zeros.at = (struct sunzi_matrix){.data = cpu_send_numbers(recipe, ZERO, 1).at.data};
    // X = Q [R'^-1 B; 0]
    cpu_ask_to_solve(recipe, adjoint(r_of(qr.a)), b);
    cpu_ask_to_copy(recipe, zeros, qr.b);
    cpu_ask_to_copy(recipe, b, some_rows(qr.b, top_of(qr.a)));
    cpu_ask(recipe, SUNZI_APPLY_Q, qr);
    cpu_fetch(recipe, qr.b, call->b);
}

static void solve(struct cpu_recipe *recipe, struct sunzi_system qr) {
    const bool is_adjoint = cpu_is_among(recipe->call->op, "TC");
    (is_adjoint == is_wide(recipe->call) ? fit : shorten)(recipe, qr);
}

static void gels(struct cpu_recipe *recipe) {
    const struct cpu_lapack *call = recipe->call;
    const struct sunzi_view a = cpu_send(recipe, call->a, call->m, call->n);
    const struct sunzi_system qr = factor(recipe, a);
    if (is_wide(call)) cpu_ask_to_copy(recipe, adjoint(qr.a), a);
    cpu_fetch(recipe, a, call->a);
    solve(recipe, qr);
}

static void gelsd(struct cpu_recipe *recipe) {
    const struct cpu_lapack *call = recipe->call;
    const struct sunzi_system qr = factor(recipe, cpu_send(recipe, call->a, call->m, call->n));
    const struct sunzi_view r = cpu_make_matrix(recipe, qr.a.columns, qr.a.columns);
    const struct sunzi_view values = cpu_make_values(recipe, r.rows);
    cpu_ask_to_copy(recipe, r_of(qr.a), r);
    cpu_ask(recipe, SUNZI_SVD, (struct sunzi_system){r, .values = values, .is_normwise = true});
    cpu_fetch_numbers(recipe, values, call->values);
    solve(recipe, qr);
}

static bool has_regular_factor(const struct cpu_lapack *call, const struct cpu_block *results) {
    (void)call;
    return !cpu_has_zero_on_diagonal(&results[FIRST_RESULT]);
}

// LAPACK drops the values up to RCOND times the largest, or the unit roundoff times it if RCOND is not between 0 and 1.
// Its own would differ from these by rounding, so the least must be clear of the limit.
static bool has_full_rank(const struct cpu_lapack *call, const struct cpu_block *results) {
    static const double UNIT_ROUNDOFF = 0x1p-53, MARGIN = 8;
    const double *values = (const double *)results[FIRST_RESULT].matrix.data;
    const double limit = call->rcond <= 0 || call->rcond >= 1 ? UNIT_ROUNDOFF : call->rcond;
    const double rounding = MARGIN * UNIT_ROUNDOFF * (double)MIN(call->m, call->n);
    return values[results[FIRST_RESULT].height - 1] > (limit + rounding) * values[0];
}

static void set_rank(const struct cpu_lapack *call, int64_t count) { cpu_set_integer(call, call->count, 0, count); }

const struct cpu_lapack_routine cpu_gels = {
    {P_TRANS, P_M, P_N, P_NRHS, P_A, P_LDA, P_B, P_LDB, P_WORK, P_LWORK, P_INFO},
    describe_gels,
    gels,
    .accepts = has_regular_factor};

const struct cpu_lapack_routine cpu_gelsd = {
    {P_M, P_N, P_NRHS, P_A, P_LDA, P_B, P_LDB, P_W, P_RCOND, P_COUNT, P_WORK, P_LWORK, P_RWORK, P_IWORK, P_INFO},
    describe_gelsd,
    gelsd,
    .accepts = has_full_rank,
    .conclude = set_rank};
