#include "tests/programs/dense.h"

#include <math.h>
#include <stdlib.h>

#include "tests/programs/buffers.h"

enum { MOST_MATRICES = 64, PROBES = 2, PROBE_STEPS = 1 << 20 };

static double complex *made[MOST_MATRICES];
static int count;

#define FOR_EACH_ENTRY(a)                                                                                              \
    for (int64_t j = 0; j < (a).columns; j++)                                                                          \
        for (int64_t i = 0; i < (a).rows; i++)

struct dense dense_zeros(int64_t rows, int64_t columns) {
    if (count == MOST_MATRICES) abort();
    made[count] = calloc((size_t)(rows * columns), sizeof(double complex));
    return (struct dense){rows, columns, made[count++]};
}

void dense_free_all(void) {
    while (count) free(made[--count]);
}

struct dense dense_probes(int64_t rows) {
    const struct dense probes = dense_zeros(rows, PROBES);
    FOR_EACH_ENTRY(probes) * dense_at(probes, i, j) = (pick(PROBE_STEPS) + 0.5) / PROBE_STEPS - 0.5;
    return probes;
}

struct dense dense_resized(struct dense a, int64_t rows, int64_t columns) {
    const struct dense b = dense_zeros(rows, columns);
    FOR_EACH_ENTRY(b) * dense_at(b, i, j) = i < a.rows && j < a.columns ? *dense_at(a, i, j) : 0;
    return b;
}

struct dense dense_transposed(struct dense a, bool conjugate) {
    const struct dense b = dense_zeros(a.columns, a.rows);
    FOR_EACH_ENTRY(a) * dense_at(b, j, i) = conjugate ? conj(*dense_at(a, i, j)) : *dense_at(a, i, j);
    return b;
}

struct dense dense_triangle(struct dense a, bool is_lower, bool is_unit) {
    const struct dense b = dense_zeros(a.rows, a.columns);
    FOR_EACH_ENTRY(a) {
        if (is_lower ? i >= j : i <= j) *dense_at(b, i, j) = is_unit && i == j ? 1 : *dense_at(a, i, j);
    }
    return b;
}

struct dense dense_hermitian(struct dense a, bool is_lower) {
    const struct dense b = dense_zeros(a.rows, a.columns);
    FOR_EACH_ENTRY(a) * dense_at(b, i, j) =
        (is_lower ? i >= j : i <= j) ? *dense_at(a, i, j) : conj(*dense_at(a, j, i));
    return b;
}

struct dense dense_product(struct dense a, struct dense b) {
    if (a.columns != b.rows) abort();
    const struct dense c = dense_zeros(a.rows, b.columns);
    for (int64_t column = 0; column < b.columns; column++)
        FOR_EACH_ENTRY(a) * dense_at(c, i, column) += *dense_at(a, i, j) * *dense_at(b, j, column);
    return c;
}

static double squared(double complex z) { return creal(z) * creal(z) + cimag(z) * cimag(z); }

double dense_norm(struct dense a) {
    double sum = 0;
    FOR_EACH_ENTRY(a) sum += squared(*dense_at(a, i, j));
    return sqrt(sum);
}

double dense_distance(struct dense a, struct dense b) {
    if (a.rows != b.rows || a.columns != b.columns) abort();
    double sum = 0;
    FOR_EACH_ENTRY(a) sum += squared(*dense_at(a, i, j) - *dense_at(b, i, j));
    return sqrt(sum);
}
