// Polishes an SVD, and checks it in O(m n). docs/accuracy.md has the bounds.
#include "emu/routines/svd.h"

enum { SVD_PROBES = WARP_SIZE };

// Z + Z E, by way of `spare`, with its columns in the order of the `better` values.
static void turn(struct walk *walk, struct sunzi_view e, struct arranging x) {
    sunzi_multiply_add(walk, ONE, ONE, (struct operands){x.to, e, x.to, x.from});
    add_arranging(walk, x);
}

// One step of Ogita and Aishima's refinement of an SVD.
void sunzi_polish(struct walk *walk, const struct triplets *x) {
    const int64_t count = x->a.columns;
    const size_t stacked = walk->stacked;
    const struct sunzi_view u = some_columns(x->u, interval(0, count));
    const struct sunzi_view spare = sunzi_temporary(walk, u, u.rows, count);
    const struct sunzi_view middle = sunzi_temporary(walk, u, count, count);
    const struct sunzi_view left = sunzi_temporary(walk, u, count, count);
    const struct sunzi_view right = reshaped(spare, count, count, 1);
    double *better = stack_doubles(walk, count);
    // M = U' A V, with the factor on V so that nothing overflows
    scale_into(walk, x->v, x->factor, middle);
    sunzi_gemm(walk, ONE, x->a, middle, ZERO, spare);
    sunzi_gemm(walk, ONE, adjoint(u), spare, ZERO, middle);
    shifted_gram(walk, -0.5, u, 0.5, left);
    shifted_gram(walk, -0.5, x->v, 0.5, right);
    add_twisting(walk, (struct twisting){middle, left, right, x->values, better});
    // V += V F, and U += U E
    turn(walk, right, (struct arranging){middle, x->v, better, x->values, false});
    turn(walk, left, (struct arranging){spare, u, better, x->values, true});
    walk->stacked = stacked;
}

static struct sunzi_view probes_of(struct walk *walk, struct sunzi_view like, int64_t rows) {
    const struct sunzi_view p = sunzi_temporary(walk, like, rows, SVD_PROBES);
    add_probing(walk, (struct probing){p});
    return p;
}

// `factor` A P, on the stack, with the factor on P so that nothing overflows.
static struct sunzi_view applied(struct walk *walk, struct sunzi_view a, double factor, struct sunzi_view p) {
    const struct sunzi_view scaled = sunzi_temporary(walk, p, p.rows, p.columns);
    const struct sunzi_view ap = sunzi_temporary(walk, p, a.rows, p.columns);
    scale_into(walk, p, factor, scaled);
    sunzi_gemm(walk, ONE, a, scaled, ZERO, ap);
    return ap;
}

// P' (A' U - V S) and P' (U' U - I) have a column for each of U's, whose mean square is that of the vector's error.
static void probe_side(struct walk *walk, const struct triplets *x, struct flaws *found) {
    const size_t stacked = walk->stacked;
    const struct interval paired = interval(0, MIN(x->u.columns, x->v.columns));
    const struct sunzi_view all = probes_of(walk, x->u, MAX(x->v.rows, x->u.columns));
    const struct sunzi_view p = some_rows(all, interval(0, x->v.rows));
    const struct sunzi_view dots = sunzi_temporary(walk, x->u, (int64_t)3 * SVD_PROBES, x->u.columns);
    const struct sunzi_view up = applied(walk, x->u, 1, some_rows(all, interval(0, x->u.columns)));
    const struct sunzi_view ap = applied(walk, x->a, x->factor, p);
    // [P' V, 0; (A P)' U; (U P)' U]
    sunzi_set_identity(walk, dots, dots.rows); // whose ones lie past its end
    sunzi_gemm(walk, ONE, adjoint(p), some_columns(x->v, paired), ZERO, block(dots, interval(0, SVD_PROBES), paired));
    sunzi_gemm(walk, ONE, adjoint(ap), x->u, ZERO, some_rows(dots, (struct interval){SVD_PROBES, SVD_PROBES}));
    sunzi_gemm(walk, ONE, adjoint(up), x->u, ZERO, some_rows(dots, interval(dots.rows - SVD_PROBES, dots.rows)));
    add_judging(walk, (struct judging){dots, x->values, found});
    walk->stacked = stacked;
}

// In u times `norm`, from a sum of squares over the probes.
static double estimate_of(uint64_t bits, double norm) {
    return bits ? sqrt(bits_double(bits) / SVD_PROBES) / (norm * ROUNDOFF) : 0;
}

static double largest_value(struct walk *walk, const struct triplets *x) {
    double largest = 1;
    sunzi_look(walk, &largest, x->values, sizeof largest);
    return largest;
}

// Only the two estimates are filled in.
static struct sunzi_findings probe(struct walk *walk, const struct triplets *x) {
    const size_t stacked = walk->stacked;
    struct flaws *found = sunzi_stack_zeros(walk, sizeof *found);
    struct flaws flaws = {0};
    probe_side(walk, x, found);
    probe_side(walk, &(struct triplets){adjoint(x->a), x->factor, x->v, x->u, x->values}, found);
    sunzi_look(walk, &flaws, found, sizeof flaws);
    walk->stacked = stacked;
    return (struct sunzi_findings){.residual = estimate_of(flaws.residual, largest_value(walk, x)),
                                   .orthogonality = estimate_of(flaws.orthogonality, 1)};
}

static bool are_within(struct sunzi_findings e, double tolerance) {
    return e.residual <= tolerance && e.orthogonality <= tolerance;
}

void sunzi_check_triplets(struct walk *walk, const struct triplets *x) {
    const double tolerance = svd_tolerance(x->a);
    struct sunzi_findings e = probe(walk, x);
    if (!are_within(e, tolerance) || sunzi_is_measuring(walk)) {
        sunzi_polish(walk, x);
        e = probe(walk, x);
        sunzi_find(walk, are_within(e, tolerance) ? SUNZI_REPAIRED : SUNZI_FAILED_CHECK);
    }
    walk->findings.residual = larger_size(walk->findings.residual, e.residual);
    walk->findings.orthogonality = larger_size(walk->findings.orthogonality, e.orthogonality);
}

// A' A P = R' R P, which needs no Q. The error's Frobenius norm is held to that of n columns within the tolerance.
void sunzi_check_triangle(struct walk *walk, struct sunzi_view a, double factor, const struct triplets *of_r) {
    const size_t stacked = walk->stacked;
    const struct sunzi_view p = probes_of(walk, a, a.columns);
    const struct sunzi_view error = applied(walk, adjoint(a), factor, applied(walk, a, factor, p));
    sunzi_gemm(walk, MINUS_ONE, adjoint(of_r->a), applied(walk, of_r->a, 1, p), ONE, error);
    const double norm = largest_value(walk, of_r);
    const double allowed = 2 * svd_tolerance(a) * ROUNDOFF * norm * norm * sqrt((double)(a.columns * SVD_PROBES));
    if (!(sunzi_norm_of(walk, error, 1, 0) <= allowed)) sunzi_find(walk, SUNZI_FAILED_CHECK);
    walk->stacked = stacked;
}
