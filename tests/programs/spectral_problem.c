#include "tests/programs/spectral_problem.h"

#include <cusolverDn.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "tests/programs/dense.h"

enum { MEMBERS = 3, TRIANGLES = 2, MODES = 2, PENCILS = 3, SVD_MODES = 3, JOB_PAIRS = 15, MOST_PADDING = 3 };
enum { ALL, BY_INDEX, BY_VALUE, BEYOND_ALL, RANGES };
enum { TALL, SQUARE, WIDE, SHAPES };

static int ranges_of(enum sunzi_routine routine) { return sunzi_has_range(routine) ? RANGES : 1; }
static int pencils_of(enum sunzi_routine routine) { return sunzi_is_pencil(routine) ? PENCILS : 1; }

int count_variants(const struct sunzi_entry *entry) {
    if (entry->routine == SUNZI_ROUTINE_GESVD) return JOB_PAIRS;
    if (sunzi_is_svd(entry->routine)) return SVD_MODES * SHAPES;
    return TRIANGLES * MODES * ranges_of(entry->routine) * pencils_of(entry->routine);
}

static int next_digit(int *variant, int base) {
    const int digit = *variant % base;
    *variant /= base;
    return digit;
}

static struct area area_of(int64_t rows, int64_t columns) {
    return (struct area){0, rows, columns, rows + pick(MOST_PADDING)};
}

// The eigenvalues of these matrices reach to about the root of the order.
static void choose_eigenproblem(struct spectral *p, int order, int variant) {
    struct sunzi_arguments *x = &p->x;
    x->n = order;
    x->uplo = next_digit(&variant, TRIANGLES);
    x->job = next_digit(&variant, MODES) ? CUSOLVER_EIG_MODE_NOVECTOR : CUSOLVER_EIG_MODE_VECTOR;
    const int range = next_digit(&variant, ranges_of(p->entry->routine));
    if (sunzi_has_range(p->entry->routine)) x->range = CUSOLVER_EIG_RANGE_ALL + MIN(range, BY_VALUE);
    x->first_index = 2;
    x->last_index = order / 2 + 1;
    x->above = range == BEYOND_ALL ? 10.0 * order : -0.3 * sqrt(order);
    x->up_to = x->above + 0.8 * sqrt(order);
    p->a = area_of(order, order);
    if (!sunzi_is_pencil(p->entry->routine)) return;
    x->pencil = CUSOLVER_EIG_TYPE_1 + variant;
    p->b = area_of(order, order);
}

static int64_t vectors_of(int64_t job, int64_t length, int64_t k) {
    if (job == 'A') return length;
    return job == 'S' ? k : 0;
}

static void choose_svd(struct spectral *p, int order, int variant) {
    static const char jobs[] = "ASNO"; // the pair that is left out is "OO"
    struct sunzi_arguments *x = &p->x;
    const bool has_jobs = p->entry->routine == SUNZI_ROUTINE_GESVD;
    const int choice = next_digit(&variant, has_jobs ? JOB_PAIRS : SVD_MODES);
    const int64_t job_u = (unsigned char)jobs[choice % 4], job_v = has_jobs ? jobs[choice / 4] : job_u;
    // Each pair of jobs is tall in one type, and square in the other.
    const int shape = has_jobs ? (choice + p->is_complex) % WIDE : variant;
    x->m = shape == TALL ? 2 * order + 1 : order;
    x->n = shape == WIDE ? order + order / 2 : order;
    x->job = has_jobs ? job_u : job_u != 'N';
    x->job_v = has_jobs ? job_v : 0;
    x->economy = !has_jobs && job_u != 'A';
    p->a = area_of(x->m, x->n);
    p->b = area_of(x->m, vectors_of(job_u, x->m, order));
    p->c = area_of(x->n, vectors_of(job_v, x->n, order));
}

double *entry_in(const struct spectral *p, double *copy, struct area area, int64_t member, int64_t i, int64_t j) {
    return copy + area.first + ((i + (j + member * area.columns) * area.ld) << p->is_complex);
}

// The diagonal is real. A definite matrix has its eigenvalues between 1/2 and 7/2.
static void shape_hermitian(struct spectral *p, struct area area, bool is_definite) {
    for (int64_t member = 0; member < p->x.batch; member++)
        for (int64_t j = 0; j < area.columns; j++) {
            double *column = entry_in(p, p->memory.host, area, member, 0, j);
            for (int64_t i = 0; i < area.rows << p->is_complex && is_definite; i++) column[i] /= (double)area.rows;
            if (is_definite) column[j << p->is_complex] = 2;
            if (p->is_complex) column[2 * j + 1] = 0;
        }
}

// Every array has room for all that the library might use as scratch.
static void lay_out(struct spectral *p) {
    struct sunzi_arguments *x = &p->x;
    const int64_t longer = MAX(x->m, x->n);
    const int64_t room = 2 * x->batch * longer * (longer + MOST_PADDING);
    p->b.first = room;
    p->c.first = p->b.first + (p->b.rows ? room : 0);
    p->values = p->c.first + (p->c.rows ? room : 0);
    p->info = p->values + x->batch * longer + 1;
    p->memory = random_buffer((size_t)(p->info + x->batch));
    x->a = p->memory.device;
    x->b = p->b.rows ? p->memory.device + p->b.first : NULL;
    x->c = p->c.rows ? p->memory.device + p->c.first : NULL;
    x->values = p->memory.device + p->values;
    x->info = p->memory.device + p->info;
    x->lda = p->a.ld;
    x->ldb = p->b.ld;
    x->ldc = p->c.ld;
}

struct spectral make_spectral(const struct sunzi_entry *entry, bool is_complex, int order, int variant) {
    struct spectral p = {.entry = entry, .is_complex = is_complex};
    p.x.batch = entry->style == SUNZI_STYLE_SOLVER_STRIDED ? MEMBERS : 1;
    p.x.type_a = is_complex ? CUDA_C_64F : CUDA_R_64F;
    (sunzi_is_svd(entry->routine) ? choose_svd : choose_eigenproblem)(&p, order, variant);
    lay_out(&p);
    if (sunzi_is_svd(entry->routine)) return p;
    shape_hermitian(&p, p.a, false);
    shape_hermitian(&p, p.b, true);
    return p;
}

static struct dense read_area(const struct spectral *p, double *copy, struct area area, int64_t member) {
    const struct dense x = dense_zeros(area.rows, area.columns);
    for (int64_t j = 0; j < area.columns; j++)
        for (int64_t i = 0; i < area.rows; i++) {
            const double *at = entry_in(p, copy, area, member, i, j);
            *dense_at(x, i, j) = CMPLX(at[0], p->is_complex ? at[1] : 0);
        }
    return x;
}

static struct dense scaled_rows(const double *scales, struct dense x) {
    const struct dense y = dense_resized(x, x.rows, x.columns);
    for (int64_t j = 0; j < x.columns; j++)
        for (int64_t i = 0; i < x.rows; i++) *dense_at(y, i, j) *= scales[i];
    return y;
}

static struct dense adjoint_times(struct dense x, struct dense y) {
    return dense_product(dense_transposed(x, true), y);
}

// NaN is worse than any number.
static double worse(double a, double b) { return a > b || isnan(a) ? a : b; }

static double relative(struct dense x, struct dense y, double scale) { return dense_distance(x, y) / scale; }

// At most the 2-norm, for a square matrix.
static double typical_norm(struct dense a) { return dense_norm(a) / sqrt((double)MIN(a.rows, a.columns)); }

static double factor_error(const struct spectral *p, double *output, struct dense b) {
    const struct dense stored = dense_triangle(read_area(p, output, p->b, 0), !p->x.uplo, false);
    const struct dense l = p->x.uplo ? dense_transposed(stored, true) : stored, probes = dense_probes(b.rows);
    return relative(dense_product(l, adjoint_times(l, probes)), dense_product(b, probes), dense_norm(probes));
}

// With Z' B^-1 Z = I, the third pencil has Z' A Z = L.
static double eigen_error(const struct spectral *p, double *output, int64_t member, int64_t count) {
    const int64_t n = p->x.n, pencil = p->x.pencil;
    const struct dense a = dense_hermitian(read_area(p, p->memory.host, p->a, member), !p->x.uplo);
    const struct dense b = pencil ? dense_hermitian(read_area(p, p->memory.host, p->b, 0), !p->x.uplo) : a;
    const double of_factor = pencil ? factor_error(p, output, b) : 0;
    if (!p->x.job || !count) return of_factor;

    const struct dense z = dense_resized(read_area(p, output, p->a, member), n, count), probes = dense_probes(count);
    const struct dense scaled = scaled_rows(output + p->values + member * n, probes), mixed = dense_product(z, probes);
    const struct dense weighted = pencil == 1 || pencil == 2 ? dense_product(b, mixed) : mixed;
    const struct dense by_a = dense_product(a, pencil == 2 ? weighted : mixed), by_values = dense_product(z, scaled);
    const double size = dense_norm(probes), scale = size * typical_norm(a) * (pencil ? typical_norm(b) : 1);
    const double residual = relative(pencil == 3 ? dense_product(b, by_a) : by_a,
                                     pencil == 1 ? dense_product(b, by_values) : by_values, scale);
    const double loss = pencil == 3 ? relative(adjoint_times(z, by_a), scaled, scale)
                                    : relative(adjoint_times(z, weighted), probes, size);
    return worse(worse(residual, loss), of_factor);
}

// One side alone must hold eigenvectors of A A'.
static double side_error(struct dense a, struct dense side, const double *values) {
    if (!side.columns) return 0;
    const int64_t k = MIN(a.rows, a.columns);
    const struct dense thin = dense_resized(side, side.rows, k), probes = dense_probes(k);
    const struct dense all = dense_probes(side.columns);
    const double residual = relative(dense_product(a, adjoint_times(a, dense_product(thin, probes))),
                                     dense_product(thin, scaled_rows(values, scaled_rows(values, probes))),
                                     dense_norm(probes) * values[0] * values[0]);
    return worse(residual, relative(adjoint_times(side, dense_product(side, all)), all, dense_norm(all)));
}

static double svd_error(const struct spectral *p, double *output, int64_t k) {
    const struct dense a = read_area(p, p->memory.host, p->a, 0);
    const bool has_jobs = p->entry->routine == SUNZI_ROUTINE_GESVD;
    const double *values = output + p->values;
    const struct dense u = read_area(p, output, has_jobs && p->x.job == 'O' ? p->a : p->b, 0);
    struct dense v = read_area(p, output, p->x.job_v == 'O' ? (struct area){0, k, k, p->a.ld} : p->c, 0);
    if (has_jobs && v.columns) v = dense_transposed(v, true);
    const double error = worse(side_error(a, u, values), side_error(dense_transposed(a, true), v, values));
    if (!u.columns || !v.columns) return error;
    const struct dense probes = dense_probes(k);
    return worse(error, relative(dense_product(a, dense_product(dense_resized(v, v.rows, k), probes)),
                                 dense_product(dense_resized(u, u.rows, k), scaled_rows(values, probes)),
                                 dense_norm(probes) * values[0]));
}

double spectral_error(const struct spectral *p, double *output, int64_t count) {
    double error = 0;
    for (int64_t member = 0; member < p->x.batch; member++) {
        const bool is_svd = sunzi_is_svd(p->entry->routine);
        error = worse(error, is_svd ? svd_error(p, output, count) : eigen_error(p, output, member, count));
        dense_free_all();
    }
    return error;
}

static void put_back(const struct spectral *p, double *copy, struct area area) {
    for (int64_t j = 0; j < area.columns * p->x.batch; j++)
        memcpy(entry_in(p, copy, area, 0, 0, j), entry_in(p, p->memory.host, area, 0, 0, j),
               (size_t)area.rows * sizeof(double) << p->is_complex);
}

int64_t stray_write(const struct spectral *p, const double *output, int64_t count) {
    const size_t bytes = p->memory.doubles * sizeof(double), members = (size_t)p->x.batch;
    double *copy = memcpy(malloc(bytes), output, bytes);
    put_back(p, copy, p->a);
    put_back(p, copy, p->b);
    put_back(p, copy, p->c);
    memcpy(copy + p->values, p->memory.host + p->values, members * (size_t)count * sizeof(double));
    memcpy(copy + p->info, p->memory.host + p->info, members * sizeof(int));
    size_t at = 0;
    while (at < p->memory.doubles && copy[at] == p->memory.host[at]) at++;
    free(copy);
    return at < p->memory.doubles ? (int64_t)at : -1;
}
