// The SVD's stages. Every view here has one member, and no matrix is wide.
#ifndef SUNZI_EMU_ROUTINES_SVD_H
#define SUNZI_EMU_ROUTINES_SVD_H

#include "emu/routines/eigen.h"

// `factor` A = U S V', where the factor is a power of two that keeps squares in range. A is only read. U and V are
// temporaries, and there is a value for each column of U: zero for those that A lacks.
struct triplets {
    struct sunzi_view a;
    double factor;
    struct sunzi_view u, v;
    double *values;
};

// The power of two nearest under A's largest entry, or 1 for zeros. NaN or Inf stops the walk.
double sunzi_scale_of(struct walk *walk, struct sunzi_view a);

// The Frobenius norm of `factor` times `x`, or without data `usual`.
double sunzi_norm_of(struct walk *walk, struct sunzi_view x, double factor, double usual);

// The square `x` becomes a unitary X for which X' times what it was is Hermitian, to some thousands of u. The two
// spares have its shape. `usual_small` is about how many of its singular values are under 1/300 of the largest.
void sunzi_polar_factor(struct walk *walk, struct sunzi_view x, const struct sunzi_view spares[2], double usual_small);

// Both fill in the triplets of a square A, descending. The first leaves them unchecked. The second finds only the
// values, with U and V as spares, and stops the walk if those fail their check.
void sunzi_decompose(struct walk *walk, const struct triplets *x, double usual_small);
void sunzi_find_values(struct walk *walk, const struct triplets *x, double usual_small);

// Squares the small errors of as many triplets as A has columns, and sorts them. Values may come with either sign.
void sunzi_polish(struct walk *walk, const struct triplets *x);

// Both stop the walk if the result fails. The first may repair it. The second takes the R of A's QR.
void sunzi_check_triplets(struct walk *walk, const struct triplets *x);
void sunzi_check_triangle(struct walk *walk, struct sunzi_view a, double factor, const struct triplets *of_r);

// By how many powers of two the scales of A's rows and columns may put a singular value under the largest. It is 0 if
// they are too few to matter, and stops the walk if the small values cannot keep their digits.
int sunzi_grading_of(struct walk *walk, struct sunzi_view a, double factor);

// Like sunzi_decompose, for an A with that grading.
void sunzi_decompose_graded(struct walk *walk, const struct triplets *x, int grading);

// In u: for a vector's residual over the matrix's norm, and for its dots with all the vectors of its side.
static inline double svd_tolerance(struct sunzi_view a) { return 40 + 2 * sqrt((double)a.rows); }

static inline struct sunzi_scalar scalar_of(double x) { return (struct sunzi_scalar){.value = {x}}; }

static inline struct sunzi_view hermitian_lower(struct sunzi_view x) {
    return with_structure(x, SUNZI_HERMITIAN, SUNZI_LOWER);
}

static inline struct sunzi_view column_at(const double *numbers, int64_t count) {
    return (struct sunzi_view){{.data = numbers, .row_stride = 1, .column_stride = count}, count, 1, 1, false};
}

static inline double *stack_doubles(struct walk *walk, int64_t count) {
    return sunzi_stack_bytes(walk, (size_t)count * sizeof(double));
}

static inline void scale_into(struct walk *walk, struct sunzi_view from, double factor, struct sunzi_view to) {
    add_rescale(walk, (struct rescale){from, to, factor, NULL});
}

// The lower triangle of `square` becomes that of alpha X' X + beta I. Returns it as a Hermitian matrix.
static inline struct sunzi_view shifted_gram(struct walk *walk, double alpha, struct sunzi_view x, double beta,
                                             struct sunzi_view square) {
    if (beta != 0) sunzi_set_identity(walk, square, 0);
    sunzi_gemm(walk, scalar_of(alpha), adjoint(x), x, scalar_of(beta), hermitian_lower(square));
    return hermitian_lower(square);
}

#endif
