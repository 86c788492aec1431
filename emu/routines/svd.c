// The SVD by way of a polar decomposition, as Higham and Papadimitriou proposed: A = X H, H = V S V', and U = X V.
// A tall matrix first gives way to the R of its QR, and a wide one to its adjoint.
//
// LAPACK bounds the errors by the matrix's norm. So the products are certified against norms too, unless A is graded.
#include "emu/routines/svd.h"

double sunzi_scale_of(struct walk *walk, struct sunzi_view a) {
    enum { FARTHEST = 1000 }; // short of where a vector over it would lose digits
    const size_t stacked = walk->stacked;
    uint64_t *found = sunzi_stack_zeros(walk, sizeof *found);
    double largest = 1;
    add_measure(walk, (struct measure){lies_along_rows(a.at) ? transposed(a) : a, found});
    sunzi_look(walk, &largest, found, sizeof largest);
    walk->stacked = stacked;
    if (!isfinite(largest)) sunzi_find(walk, SUNZI_NOT_FINITE);
    if (largest == 0) return 1;
    return power_of_two(MIN(MAX(level_of(value_of(largest, 0)) - LEVEL_OF_ONE, -FARTHEST), FARTHEST));
}

// `polar` becomes X. U becomes H, the Hermitian part of X' A, and V becomes half of X' A.
static void split_off_polar(struct walk *walk, const struct triplets *x, struct sunzi_view polar, double usual_small) {
    scale_into(walk, x->a, x->factor, polar);
    sunzi_polar_factor(walk, polar, (struct sunzi_view[]){x->u, x->v}, usual_small);
    scale_into(walk, x->a, x->factor, x->u);
    sunzi_gemm(walk, scalar_of(0.5), adjoint(polar), x->u, ZERO, x->v);
    sunzi_copy(walk, x->v, x->u);
    sunzi_add(walk, adjoint(x->v), x->u);
}

// The eigensolver's estimates are not those of the result.
static void diagonalise(struct walk *walk, struct sunzi_view h, double *values, struct sunzi_view vectors) {
    const struct sunzi_findings before = walk->findings;
    sunzi_eigenpairs(walk, hermitian_lower(h), (struct sunzi_range){SUNZI_ALL_VALUES}, column_at(values, h.rows),
                     vectors);
    walk->findings.residual = before.residual;
    walk->findings.orthogonality = before.orthogonality;
}

void sunzi_decompose(struct walk *walk, const struct triplets *x, double usual_small) {
    const size_t stacked = walk->stacked;
    const struct sunzi_view polar = sunzi_temporary(walk, x->a, x->a.rows, x->a.rows);
    const bool norm_bound = walk->tuning.norm_bound;
    walk->tuning.norm_bound = true;
    split_off_polar(walk, x, polar, usual_small);
    diagonalise(walk, x->u, x->values, x->v);
    sunzi_gemm(walk, ONE, polar, x->v, ZERO, x->u);
    walk->tuning.norm_bound = norm_bound;
    walk->stacked = stacked;
    sunzi_polish(walk, x);
}

// X is unitary, so X' A has A's values. Its skew part comes from a small turn of X, and moves them only to second
// order. So they need no polish.
void sunzi_find_values(struct walk *walk, const struct triplets *x, double usual_small) {
    const double MOST_SKEW = 0x1p-34;
    const int64_t order = x->a.rows;
    const size_t stacked = walk->stacked;
    split_off_polar(walk, x, sunzi_temporary(walk, x->a, order, order), usual_small);
    walk->stacked = stacked;
    double *with_signs = stack_doubles(walk, order);
    const struct sunzi_view nothing = some_rows(x->v, interval(0, 0));
    diagonalise(walk, x->u, with_signs, some_columns(x->v, interval(0, 0)));
    add_arranging(walk, (struct arranging){nothing, nothing, with_signs, x->values, false});
    // V = H - X' A
    add_blending(walk, (struct blending){x->u, x->v, .kept = -2});
    const double skew = sunzi_norm_of(walk, x->v, 1, 0);
    const double norm = sunzi_norm_of(walk, x->a, x->factor, 1);
    const double drift = sunzi_norm_of(walk, column_at(x->values, order), 1, 1) - norm;
    if (!(skew <= MOST_SKEW * norm && fabs(drift) <= svd_tolerance(x->a) * ROUNDOFF * norm))
        sunzi_find(walk, SUNZI_FAILED_CHECK);
    walk->stacked = stacked;
}

// What is asked of each member.
struct wishes {
    bool u, v, is_normwise;
};

// Returns whether it found vectors, which are then yet to be checked. A random square matrix has about one small value
// in 140, and each further row takes one of those away.
static bool solve_square(struct walk *walk, const struct triplets *x, struct wishes wants, int grading, int64_t rows) {
    const double usual_small = MAX((double)x->a.rows / 140 - (double)(rows - x->a.rows), 0);
    if (grading)
        sunzi_decompose_graded(walk, x, grading);
    else if (wants.u || wants.v)
        sunzi_decompose(walk, x, usual_small);
    else
        sunzi_find_values(walk, x, usual_small);
    return grading || wants.u || wants.v;
}

// A = Q R, and U = Q diag(R's U, I). Unless that is wanted, `x` has no room for it.
static void solve_tall(struct walk *walk, const struct triplets *x, struct wishes wants, int grading) {
    const struct interval top = interval(0, x->a.columns);
    const size_t stacked = walk->stacked;
    const struct sunzi_view qr = sunzi_temporary(walk, x->a, x->a.rows, top.count);
    const struct sunzi_view tau = sunzi_temporary(walk, x->a, top.count, 1);
    const struct triplets of_r = {upper(some_rows(qr, top)), 1, sunzi_temporary(walk, x->a, top.count, top.count), x->v,
                                  x->values};
    scale_into(walk, x->a, x->factor, qr);
    sunzi_walk_qr(walk, &(struct sunzi_system){.a = qr, .tau = tau});
    const bool has_vectors = solve_square(walk, &of_r, wants, grading, x->a.rows);
    if (wants.u) {
        sunzi_set_identity(walk, x->u, 0);
        sunzi_copy(walk, of_r.u, block(x->u, top, top));
        sunzi_walk_apply_q(walk, &(struct sunzi_system){qr, x->u, .tau = tau});
    } else {
        if (has_vectors) sunzi_check_triplets(walk, &of_r);
        sunzi_check_triangle(walk, x->a, x->factor, &of_r);
    }
    walk->stacked = stacked;
    if (wants.u) sunzi_check_triplets(walk, x);
}

// A member's vectors, or spares where those are not wanted.
static struct sunzi_view room_for(struct walk *walk, struct sunzi_view wanted, struct sunzi_view a, int64_t order) {
    return wanted.columns ? wanted : sunzi_temporary(walk, a, order, order);
}

// `results` has one member's.
static void solve(struct walk *walk, const struct sunzi_system *results) {
    const struct sunzi_view a = results->a;
    const struct wishes wants = {results->u.columns > 0, results->v.columns > 0, results->is_normwise};
    const size_t stacked = walk->stacked;
    const double scale = sunzi_scale_of(walk, a);
    const int grading = wants.is_normwise ? 0 : sunzi_grading_of(walk, a, 1 / scale);
    struct triplets x = {a, 1 / scale, .v = room_for(walk, results->v, a, a.columns)};
    x.u = room_for(walk, results->u, a, a.rows > a.columns ? 0 : a.rows);
    x.values = sunzi_stack_zeros(walk, (size_t)MAX(x.u.columns, a.columns) * sizeof *x.values);
    if (a.rows > a.columns)
        solve_tall(walk, &x, wants, grading);
    else if (solve_square(walk, &x, wants, grading, a.rows))
        sunzi_check_triplets(walk, &x);
    scale_into(walk, column_at(x.values, a.columns), scale, results->values);
    walk->stacked = stacked;
}

static void deliver(struct walk *walk, struct sunzi_view from, struct sunzi_view to) {
    if (!to.columns) return;
    const bool conjugates = to.at.conjugate;
    to.at.conjugate = false;
    sunzi_copy(walk, conjugates ? conjugate(from) : from, to);
}

void sunzi_walk_svd(struct walk *walk, const struct sunzi_system *system) {
    const bool is_wide = system->a.rows < system->a.columns;
    const struct sunzi_view a = is_wide ? adjoint(system->a) : system->a;
    const struct sunzi_view to_u = is_wide ? system->v : system->u;
    const struct sunzi_view to_v = is_wide ? system->u : system->v;
    const struct sunzi_view values = sunzi_temporary(walk, real_type(a), a.columns, 1);
    const struct sunzi_view u = sunzi_temporary(walk, a, a.rows, to_u.columns);
    const struct sunzi_view v = sunzi_temporary(walk, a, a.columns, to_v.columns);
    sunzi_keep_room(walk, a);
    walk->tuning.norm_bound = true;
    for (int64_t member = 0; member < a.members && !walk->stopped; member++)
        solve(walk, &(struct sunzi_system){one_member(a, member), .values = one_member(values, member),
                                           .u = one_member(u, member), .v = one_member(v, member),
                                           .is_normwise = system->is_normwise});
    walk->findings.count = a.columns;
    sunzi_commit(walk);
    deliver(walk, values, some_rows(system->values, interval(0, a.columns)));
    deliver(walk, u, to_u);
    deliver(walk, v, to_v);
    sunzi_clear_info(walk, system);
}
