#include "policy/routine.h"

const struct sunzi_routine_row sunzi_routines[SUNZI_ROUTINES] = {
#define SUNZI_ROUTINE(NAME, word, types, sizes, mnk, FORM, ...) {word, types, sizes, mnk, SUNZI_FORM_##FORM},
#include "policy/routines.def"
#undef SUNZI_ROUTINE
};

// Of one member of a batch.
struct counts {
    double multiply_adds, elements;
};

static double triangle(double order) { return order * (order + 1) / 2; }

static double least(double a, double b) { return a < b ? a : b; }

// The sum of (m - i) (n - i) over k steps, to its leading terms, as LAPACK counts it.
static double shrinking_blocks(double m, double n, double steps) {
    const double k = least(steps, least(m, n));
    return m * n * k - (m + n) * k * k / 2 + k * k * k / 3;
}

// The entries of k reflectors of order m.
static double trapezoid(double m, double reflectors) {
    const double k = least(reflectors, m);
    return m * k - k * k / 2;
}

// The reduction to a tridiagonal matrix, divide and conquer at its worst, which is real, and the way back.
static double eigenproblem(const struct sunzi_shape *shape) {
    const double n = (double)shape->n, vectors = least((double)shape->vectors, n), reduction = 2 * n * n * n / 3;
    if (vectors <= 0) return reduction;
    return reduction + reduction / (shape->is_complex ? 4 : 1) + n * n * vectors;
}

// Cholesky's factor, the reduction to a standard problem, and a triangular solve for the vectors.
static double pencil(double n, double vectors) { return 2 * n * n * n / 3 + n * n * vectors / 2; }

// The reduction to a bidiagonal matrix, and its reflectors on the vectors of both sides. Iterations are left out.
static double svd(double longer, double k, double vectors) {
    const double reduction = 4 * shrinking_blocks(longer, k, k);
    if (vectors <= 0) return reduction;
    return reduction + 2 * trapezoid(longer, k) * vectors + 2 * trapezoid(k, k) * k;
}

// QR, and Q and R on the right-hand sides. The singular values add the reduction of R to a bidiagonal matrix.
static struct counts least_squares(double m, double n, double sides, bool has_values) {
    const double k = least(m, n), longer = m + n - k;
    const double solving = 2 * shrinking_blocks(longer, k, k) + (2 * trapezoid(longer, k) + k * k / 2) * sides;
    return (struct counts){solving + (has_values ? svd(k, k, 0) : 0), m * n + longer * sides};
}

static struct counts counts_of(const struct sunzi_shape *shape) {
    double m = (double)shape->m, n = (double)shape->n, k = (double)shape->k, v = (double)shape->vectors;
    switch (sunzi_routines[shape->routine].form) {
    case SUNZI_FORM_GENERAL: return (struct counts){m * n * k, (m + n) * k + m * n};
    case SUNZI_FORM_SYMMETRIC: return (struct counts){m * n * k, triangle(k) + 2 * m * n};
    case SUNZI_FORM_TRIANGULAR: return (struct counts){m * n * k / 2, triangle(k) + m * n};
    case SUNZI_FORM_RANK_K: return (struct counts){triangle(n) * k, n * k + triangle(n)};
    case SUNZI_FORM_RANK_KX: return (struct counts){triangle(n) * k, 2 * n * k + triangle(n)};
    case SUNZI_FORM_RANK_2K: return (struct counts){2 * triangle(n) * k, 2 * n * k + triangle(n)};
    case SUNZI_FORM_POTRF:
    case SUNZI_FORM_TRTRI: return (struct counts){n * n * n / 6, triangle(n)};
    case SUNZI_FORM_POTRS: return (struct counts){m * n * k, triangle(k) + m * n};
    case SUNZI_FORM_POTRI: return (struct counts){n * n * n / 3, triangle(n)};
    case SUNZI_FORM_GETRF: return (struct counts){shrinking_blocks(m, n, k), m * n};
    case SUNZI_FORM_GETRS: return (struct counts){m * n * k, m * k + m * n};
    case SUNZI_FORM_GETRI: return (struct counts){2 * n * n * n / 3, 2 * n * n};
    case SUNZI_FORM_GEQRF:
    case SUNZI_FORM_ORGQR: return (struct counts){2 * shrinking_blocks(m, n, k), m * n};
    case SUNZI_FORM_ORMQR: return (struct counts){2 * trapezoid(m, k) * n, trapezoid(m, k) + m * n};
    case SUNZI_FORM_TRTRS: return (struct counts){m * n * k / 2, triangle(k) + m * n};
    case SUNZI_FORM_POSV: return (struct counts){n * n * n / 6 + n * n * k, triangle(n) + n * k};
    case SUNZI_FORM_GESV: return (struct counts){n * n * n / 3 + n * n * k, n * n + n * k};
    case SUNZI_FORM_GELS: return least_squares(m, n, k, false);
    case SUNZI_FORM_GELSD: return least_squares(m, n, k, true);
    case SUNZI_FORM_SYGST: return (struct counts){n * n * n / 2, 2 * triangle(n)};
    case SUNZI_FORM_SYEVD:
    case SUNZI_FORM_SYEVJ: return (struct counts){eigenproblem(shape), triangle(n) + n * v};
    case SUNZI_FORM_SYGVD:
    case SUNZI_FORM_SYGVJ: return (struct counts){eigenproblem(shape) + pencil(n, v), 2 * triangle(n) + n * v};
    case SUNZI_FORM_GESVD:
    case SUNZI_FORM_GESVDJ:
    case SUNZI_FORM_GESVDP: return (struct counts){svd(m < n ? n : m, k, v), m * n + m * least(v, m) + n * least(v, n)};
    case SUNZI_FORMS: break;
    }
    return (struct counts){0, 0};
}

double sunzi_flops(const struct sunzi_shape *shape) {
    if (shape->m <= 0 || shape->n <= 0 || shape->k <= 0 || shape->batch <= 0) return 0;
    enum { REAL_FLOPS = 2, COMPLEX_FLOPS = 8 }; // in a multiply-add
    return (shape->is_complex ? COMPLEX_FLOPS : REAL_FLOPS) * (double)shape->batch * counts_of(shape).multiply_adds +
           shape->other_flops;
}

double sunzi_bytes(const struct sunzi_shape *shape) {
    return (double)(sizeof(double) << shape->is_complex) * (double)shape->batch * counts_of(shape).elements;
}
