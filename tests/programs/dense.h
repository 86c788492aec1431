// Plain complex matrices on the host, for residuals. They last until dense_free_all().
#ifndef SUNZI_TESTS_PROGRAMS_DENSE_H
#define SUNZI_TESTS_PROGRAMS_DENSE_H

#include <complex.h>
#include <stdbool.h>
#include <stdint.h>

struct dense {
    int64_t rows, columns;
    double complex *data;
};

static inline double complex *dense_at(struct dense a, int64_t i, int64_t j) { return a.data + i + j * a.rows; }

struct dense dense_zeros(int64_t rows, int64_t columns);
void dense_free_all(void);

// Two random columns. Comparing what matrices make of them takes n^2 steps, and not n^3.
struct dense dense_probes(int64_t rows);

// The leading block, with zeros where it is larger than `a`.
struct dense dense_resized(struct dense a, int64_t rows, int64_t columns);

struct dense dense_transposed(struct dense a, bool conjugate);
struct dense dense_triangle(struct dense a, bool is_lower, bool is_unit);
struct dense dense_hermitian(struct dense a, bool is_lower);
struct dense dense_product(struct dense a, struct dense b);

// In the Frobenius norm.
double dense_norm(struct dense a);
double dense_distance(struct dense a, struct dense b);

#endif
