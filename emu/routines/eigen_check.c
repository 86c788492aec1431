// Checks an eigenproblem's solution in O(n^2), and repairs one that fails. docs/accuracy.md has the bounds.
#include "emu/routines/eigen.h"

// In u: for a vector's residual over the matrix's norm, and for its dots with all the vectors.
static double tolerance_for(int64_t order) { return 40 + 2 * (double)sqrtf((float)order); }

// A similarity keeps the trace and the sum of squares. NaN fails both tests.
void sunzi_check_values(struct walk *walk, const struct digest *digest, int64_t order) {
    const double allowed = 2 * tolerance_for(order) * ROUNDOFF;
    const double trace = digest->drift.trace;
    const bool keeps_trace = trace * trace <= allowed * allowed * (double)order * digest->squares;
    const bool keeps_squares = fabs(digest->drift.squares) <= 2 * allowed * digest->squares;
    if (!keeps_trace || !keeps_squares || !isfinite(digest->squares)) sunzi_find(walk, SUNZI_FAILED_CHECK);
}

struct estimates {
    double residual, orthogonality;
};

// Among many vectors, some estimate is bound to be high. With few probes that would call for needless repairs.
static int64_t probes_for(int64_t order) {
    enum { LARGEST_WITH_FEW = 256 };
    return order > LARGEST_WITH_FEW ? MOST_PROBES : WARP_SIZE;
}

// In u times `norm`, from a sum of squares over the probes.
static double estimate_of(uint64_t bits, int64_t probes, double norm) {
    return bits ? sqrtf((float)(bits_double(bits) / (double)probes / (norm * ROUNDOFF * norm * ROUNDOFF))) : 0;
}

// P' (A Z - Z L) and P' (Z' Z - I) have a column for each vector, whose mean square is that of the vector's error.
static struct estimates probe(struct walk *walk, const struct eigenpairs *x) {
    const int64_t probes = probes_for(x->a.rows);
    const size_t stacked = walk->stacked;
    const struct sunzi_view z = x->vectors;
    const struct sunzi_view all = sunzi_temporary(walk, z, z.rows, PROBED_KINDS * probes);
    const struct sunzi_view dots = sunzi_temporary(walk, z, PROBED_KINDS * probes, z.columns);
    const struct sunzi_view p = some_columns(all, interval(0, probes));
    const struct sunzi_view ap = some_columns(all, (struct interval){probes, probes});
    const struct sunzi_view zp = some_columns(all, (struct interval){2 * probes, probes});
    const struct sunzi_view scaled = sunzi_temporary(walk, z, z.rows, probes);
    struct flaws *found = sunzi_stack_zeros(walk, sizeof *found);
    add_probing(walk, (struct probing){p});
    // A P, with the factor on P so that nothing overflows
    add_rescale(walk, (struct rescale){p, scaled, x->factor, NULL});
    sunzi_gemm(walk, ONE, x->a, scaled, ZERO, ap);
    // Z P
    sunzi_gemm(walk, ONE, z, some_rows(p, interval(0, z.columns)), ZERO, zp);
    // [P, A P, Z P]' Z
    sunzi_gemm(walk, ONE, adjoint(all), z, ZERO, dots);
    add_judging(walk, (struct judging){dots, x->values, found});
    struct flaws flaws = {0};
    sunzi_look(walk, &flaws, found, sizeof flaws);
    walk->stacked = stacked;
    return (struct estimates){estimate_of(flaws.residual, probes, x->norm),
                              estimate_of(flaws.orthogonality, probes, 1)};
}

// One step of Ogita and Aishima's refinement. Z is taken some lines at a time, to save memory.
static void repair(struct walk *walk, const struct eigenpairs *x) {
    enum { MOST_LINES = 1024 };
    static const struct sunzi_scalar MINUS_HALF = {.value = {-0.5}};
    const size_t stacked = walk->stacked;
    const struct sunzi_view z = x->vectors;
    const struct sunzi_view e = sunzi_temporary(walk, z, z.columns, z.columns);
    const struct sunzi_view scaled = sunzi_temporary(walk, z, z.rows, MIN(z.columns, MOST_LINES));
    const struct sunzi_view residuals = sunzi_temporary(walk, z, scaled.rows, scaled.columns);
    double *better = sunzi_stack_bytes(walk, (size_t)z.columns * sizeof *better);
    // E = Z' (A Z - Z L)
    for (int64_t first = 0; first < z.columns; first += MOST_LINES) {
        const struct interval own = interval(first, MIN(first + MOST_LINES, z.columns));
        const struct sunzi_view z1 = some_columns(scaled, interval(0, own.count));
        const struct sunzi_view r1 = some_columns(residuals, interval(0, own.count));
        add_rescale(walk, (struct rescale){some_columns(z, own), z1, x->factor, NULL});
        add_rescale(walk, (struct rescale){some_columns(z, own), r1, 0, double_at(x->values, first)});
        sunzi_gemm(walk, ONE, x->a, z1, MINUS_ONE, r1);
        sunzi_gemm(walk, ONE, adjoint(z), r1, ZERO, some_columns(e, own));
    }
    // E = its turns + (I - Z' Z) / 2
    add_turning(walk, (struct turning){e, x->values, better});
    sunzi_gemm(walk, MINUS_HALF, adjoint(z), z, ONE, e);
    // Z += Z E
    for (int64_t first = 0; first < z.rows; first += MOST_LINES) {
        const struct sunzi_view z1 = some_rows(z, interval(first, MIN(first + MOST_LINES, z.rows)));
        const struct sunzi_view copy = reshaped(scaled, z1.rows, z1.columns, 1);
        sunzi_copy(walk, z1, copy);
        sunzi_gemm(walk, ONE, copy, e, ONE, z1);
    }
    // Values that change places are as close as their errors were, so the vectors can stay.
    add_ordering(walk, (struct ordering){better, x->values, NULL, (int32_t)z.columns, NULL});
    walk->stacked = stacked;
}

static bool are_within(struct estimates e, double tolerance) {
    return e.residual <= tolerance && e.orthogonality <= tolerance;
}

void sunzi_check_vectors(struct walk *walk, const struct eigenpairs *pairs) {
    const double tolerance = tolerance_for(pairs->a.rows);
    struct estimates e = probe(walk, pairs);
    if (!are_within(e, tolerance) || sunzi_is_measuring(walk)) {
        repair(walk, pairs);
        e = probe(walk, pairs);
        sunzi_find(walk, are_within(e, tolerance) ? SUNZI_REPAIRED : SUNZI_FAILED_CHECK);
    }
    walk->findings.residual = larger_size(walk->findings.residual, e.residual);
    walk->findings.orthogonality = larger_size(walk->findings.orthogonality, e.orthogonality);
}
