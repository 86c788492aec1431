// The eigenproblems and the SVD by one-sided Jacobi rotations, for matrices of full rank.
#include <complex.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "tests/programs/reference.h"

enum { MOST_SWEEPS = 40, BY_INDEX = 1002, BY_VALUE = 1003 }; // the ranges are cuSOLVER's numbers

struct matrix {
    double complex *data;
    int64_t rows, columns;
};

#define AT(x, i, j) ((x).data[(i) + (j) * (x).rows])
#define FOR_EACH_ENTRY(x)                                                                                              \
    for (int64_t j = 0; j < (x).columns; j++)                                                                          \
        for (int64_t i = 0; i < (x).rows; i++)

// One of the call's.
struct array {
    const void *data;
    int64_t ld;
    bool is_complex;
};

static struct matrix zeros(int64_t rows, int64_t columns) {
    return (struct matrix){calloc((size_t)(rows * columns) + 1, sizeof(double complex)), rows, columns};
}

static double complex get(struct array x, int64_t i, int64_t j) {
    const double *at = (const double *)x.data + ((i + j * x.ld) << x.is_complex);
    return CMPLX(at[0], x.is_complex ? at[1] : 0);
}

static void put(struct array x, int64_t i, int64_t j, double complex value) {
    double *at = (double *)x.data + ((i + j * x.ld) << x.is_complex);
    at[0] = creal(value);
    if (x.is_complex) at[1] = cimag(value);
}

static double complex dot(struct matrix x, int64_t p, int64_t q) {
    double complex sum = 0;
    for (int64_t i = 0; i < x.rows; i++) sum += conj(AT(x, i, p)) * AT(x, i, q);
    return sum;
}

static double length(struct matrix x, int64_t column) { return sqrt(creal(dot(x, column, column))); }

static void rotate(struct matrix x, int64_t p, int64_t q, double cosine, double complex sine) {
    for (int64_t i = 0; i < x.rows; i++) {
        const double complex left = AT(x, i, p), right = AT(x, i, q);
        AT(x, i, p) = cosine * left - conj(sine) * right;
        AT(x, i, q) = sine * left + cosine * right;
    }
}

// Returns whether the columns were orthogonal already.
static bool rotate_pair(struct matrix a, struct matrix v, int64_t p, int64_t q) {
    const double complex between = dot(a, p, q);
    const double left = length(a, p), right = length(a, q);
    if (!(cabs(between) > 2 * DBL_EPSILON * left * right)) return true;
    const double ratio = (right - left) * (right + left) / (2 * cabs(between));
    const double tangent = copysign(1, ratio) / (fabs(ratio) + hypot(1, ratio)), cosine = 1 / hypot(1, tangent);
    rotate(a, p, q, cosine, cosine * tangent * between / cabs(between));
    rotate(v, p, q, cosine, cosine * tangent * between / cabs(between));
    return false;
}

// A tall A becomes A V, with orthogonal columns in descending order of length. Returns V.
static struct matrix orthogonalise(struct matrix a) {
    const struct matrix v = zeros(a.columns, a.columns);
    for (int64_t i = 0; i < v.rows; i++) AT(v, i, i) = 1;
    bool is_done = false;
    for (int sweep = 0; sweep < MOST_SWEEPS && !is_done; sweep++) {
        is_done = true;
        for (int64_t p = 0; p < a.columns; p++)
            for (int64_t q = p + 1; q < a.columns; q++) is_done &= rotate_pair(a, v, p, q);
    }
    for (int64_t p = 0; p < a.columns; p++)
        for (int64_t q = p + 1; q < a.columns; q++) {
            if (!(length(a, q) > length(a, p))) continue;
            rotate(a, p, q, 0, 1);
            rotate(v, p, q, 0, 1);
        }
    return v;
}

// The first columns of `u` are orthogonal. The others start as fixed noise, and are made so twice over.
static void complete_basis(struct matrix u, int64_t given) {
    unsigned short seed[3] = {1, 2, 3};
    for (int64_t j = 0; j < u.columns; j++) {
        for (int64_t i = 0; i < u.rows && j >= given; i++) AT(u, i, j) = erand48(seed) - 0.5;
        for (int64_t step = 0; step < 2 * j && j >= given; step++) {
            const double complex along = dot(u, step % j, j);
            for (int64_t i = 0; i < u.rows; i++) AT(u, i, j) -= along * AT(u, i, step % j);
        }
        const double scale = length(u, j);
        for (int64_t i = 0; i < u.rows; i++) AT(u, i, j) /= scale;
    }
}

static void store_side(struct matrix side, int64_t job, int64_t k, struct array to, bool as_adjoint) {
    if (job == 'N') return;
    if (job != 'A') side.columns = k;
    FOR_EACH_ENTRY(side) {
        put(to, as_adjoint ? j : i, as_adjoint ? i : j, as_adjoint ? conj(AT(side, i, j)) : AT(side, i, j));
    }
}

static void svd(enum sunzi_routine routine, const struct sunzi_arguments *x, bool is_complex) {
    const struct array a = {x->a, x->lda, is_complex}, u = {x->b, x->ldb, is_complex}, v = {x->c, x->ldc, is_complex};
    const bool is_wide = x->m < x->n, has_jobs = routine == SUNZI_ROUTINE_GESVD;
    const struct matrix full = zeros(MAX(x->m, x->n), MAX(x->m, x->n)), tall = {full.data, full.rows, MIN(x->m, x->n)};
    FOR_EACH_ENTRY(tall) AT(tall, i, j) = is_wide ? conj(get(a, j, i)) : get(a, i, j);
    const struct matrix square = orthogonalise(tall);
    for (int64_t j = 0; j < tall.columns; j++) ((double *)x->values)[j] = length(tall, j);
    complete_basis(full, tall.columns);
    const int64_t wanted = x->economy ? 'S' : 'A', both = x->job ? wanted : 'N';
    const int64_t job_u = has_jobs ? x->job : both, job_v = has_jobs ? x->job_v : both;
    store_side(is_wide ? square : full, job_u, tall.columns, job_u == 'O' ? a : u, false);
    store_side(is_wide ? full : square, job_v, tall.columns, job_v == 'O' ? a : v, has_jobs);
    free(full.data);
    free(square.data);
}

static struct matrix hermitian(struct array x, int64_t n, bool is_upper) {
    const struct matrix h = zeros(n, n);
    FOR_EACH_ENTRY(h) AT(h, i, j) = (is_upper ? i <= j : i >= j) ? get(x, i, j) : conj(get(x, j, i));
    return h;
}

// In the lower triangle. Returns the order of the first minor that is not definite, or 0.
static int cholesky(struct matrix l) {
    FOR_EACH_ENTRY(l) {
        if (i < j) continue;
        for (int64_t p = 0; p < j; p++) AT(l, i, j) -= AT(l, i, p) * conj(AT(l, j, p));
        if (i == j && !(creal(AT(l, i, j)) > 0)) return (int)j + 1;
        AT(l, i, j) = i == j ? sqrt(creal(AT(l, i, j))) : AT(l, i, j) / creal(AT(l, j, j));
    }
    return 0;
}

// X becomes T X or T^-1 X, where T is L or L'. Each row is done at the time when the others hold what it needs.
static void apply(struct matrix l, bool adjoint, bool inverse, struct matrix x) {
    FOR_EACH_ENTRY(x) {
        const int64_t row = adjoint == inverse ? x.rows - 1 - i : i;
        double complex others = 0;
        for (int64_t p = adjoint ? row + 1 : 0; p < (adjoint ? x.rows : row); p++)
            others += (adjoint ? conj(AT(l, p, row)) : AT(l, row, p)) * AT(x, p, j);
        const double diagonal = creal(AT(l, row, row));
        AT(x, row, j) = inverse ? (AT(x, row, j) - others) / diagonal : diagonal * AT(x, row, j) + others;
    }
}

static void make_standard(struct matrix l, int64_t pencil, struct matrix c) {
    apply(l, pencil != 1, pencil == 1, c);
    FOR_EACH_ENTRY(c) {
        if (i < j) continue;
        const double complex kept = AT(c, i, j);
        AT(c, i, j) = conj(AT(c, j, i));
        AT(c, j, i) = conj(kept);
    }
    apply(l, pencil != 1, pencil == 1, c);
}

static bool is_in_range(const struct sunzi_arguments *x, int64_t index, double value) {
    if (x->range == BY_INDEX) return index + 1 >= x->first_index && index < x->last_index;
    if (x->range != BY_VALUE) return true;
    return value > (x->above_at ? *x->above_at : x->above) && value <= (x->up_to_at ? *x->up_to_at : x->up_to);
}

// The singular values of shift - C are the eigenvalues' distances from the shift. Returns how many are in the range.
static int64_t solve(const struct sunzi_arguments *x, struct matrix c, struct matrix l, struct array a,
                     double *values) {
    double shift = 0;
    FOR_EACH_ENTRY(c) shift = hypot(shift, 2 * cabs(AT(c, i, j)));
    FOR_EACH_ENTRY(c) AT(c, i, j) = (i == j ? shift : 0) - AT(c, i, j);
    const struct matrix z = orthogonalise(c);
    if (x->pencil) apply(l, x->pencil != 3, x->pencil != 3, z);
    int64_t count = 0;
    for (int64_t j = 0; j < x->n; j++) {
        const double value = shift - length(c, j);
        if (!is_in_range(x, j, value)) continue;
        for (int64_t i = 0; i < x->n && x->job; i++) put(a, i, count, AT(z, i, j));
        values[count++] = value;
    }
    free(z.data);
    return count;
}

static int eigenproblem(const struct sunzi_entry *entry, const struct sunzi_arguments *x, int64_t member) {
    const bool is_complex = reference_is_complex(entry, x);
    const struct array a = {(const double *)x->a + (member * x->lda * x->n << is_complex), x->lda, is_complex};
    const struct array b = {x->b, x->ldb, is_complex};
    const struct matrix c = hermitian(a, x->n, x->uplo), l = hermitian(b, x->pencil ? x->n : 0, x->uplo);
    const int minor = cholesky(l);
    if (!minor) {
        if (x->pencil) make_standard(l, x->pencil, c);
        FOR_EACH_ENTRY(l) {
            if (i >= j) put(b, x->uplo ? j : i, x->uplo ? i : j, x->uplo ? conj(AT(l, i, j)) : AT(l, i, j));
        }
        const int64_t count = solve(x, c, l, a, (double *)x->values + member * x->n);
        if (x->found && entry->element == SUNZI_ELEMENT_TYPED) *(int64_t *)x->found = count;
        if (x->found && entry->element != SUNZI_ELEMENT_TYPED) *(int *)x->found = (int)count;
    }
    free(c.data);
    free(l.data);
    return minor ? (int)x->n + minor : 0;
}

void reference_spectral(const struct sunzi_entry *entry, const struct sunzi_arguments *x) {
    int *info = x->info;
    if (!sunzi_is_svd(entry->routine)) {
        for (int64_t member = 0; member < MAX(x->batch, 1); member++) info[member] = eigenproblem(entry, x, member);
        return;
    }
    svd(entry->routine, x, reference_is_complex(entry, x));
    if (entry->routine == SUNZI_ROUTINE_GESVDP) *x->value_error = 0;
    *info = 0;
}
