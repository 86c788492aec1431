#include "tests/engine/dense.h"

#include <stdlib.h>

enum { MOST_MATRICES = 4096 };

static void *matrices[MOST_MATRICES];
static int matrix_count;

static struct sunzi_view zeros(int64_t rows, int64_t columns) {
    void *entries = calloc(rows * columns, sizeof(struct value));
    if (!entries || matrix_count == MOST_MATRICES) abort();
    matrices[matrix_count++] = entries;
    return (struct sunzi_view){{entries, 1, .column_stride = rows}, rows, columns, 1, true};
}

void forget_matrices(void) {
    while (matrix_count) free(matrices[--matrix_count]);
}

// A trapezoid has no mirror image to read.
struct sunzi_view dense_copy(struct sunzi_view x) {
    const struct sunzi_view copy = zeros(x.rows, x.columns);
    for (int column = 0; column < x.columns; column++)
        for (int row = 0; row < x.rows; row++)
            if (!is_triangular(&x.at) || in_triangle(x.at.stored, row, column))
                write_view(&copy, 0, row, column, read_view(&x, 0, row, column));
    return copy;
}

struct sunzi_view dense_product(struct sunzi_view a, struct sunzi_view b) {
    const struct sunzi_view product = zeros(a.rows, b.columns);
    const struct value *left = dense_copy(a).at.data;
    const struct value *right = dense_copy(b).at.data;
    for (int64_t column = 0; column < b.columns; column++)
        for (int64_t at = 0; at < a.columns; at++) {
            struct value *sum = (struct value *)product.at.data + column * a.rows;
            const struct value *x = left + at * a.rows;
            const struct value y = right[column * b.rows + at];
            for (int64_t row = 0; row < a.rows; row++) {
                sum[row].re += x[row].re * y.re - x[row].im * y.im;
                sum[row].im += x[row].re * y.im + x[row].im * y.re;
            }
        }
    return product;
}

struct sunzi_view dense_identity(int64_t order) {
    const struct sunzi_view x = zeros(order, order);
    for (int i = 0; i < order; i++) write_view(&x, 0, i, i, (struct value){1, 0});
    return x;
}

double distance(struct sunzi_view x, struct sunzi_view y) {
    double largest = 0;
    for (int column = 0; column < x.columns; column++) {
        double sum = 0;
        for (int row = 0; row < x.rows; row++) {
            const struct value own = read_view(&x, 0, row, column);
            const struct value other = y.rows ? read_view(&y, 0, row, column) : (struct value){0, 0};
            sum += fabs(own.re - other.re) + fabs(own.im - other.im);
        }
        if (isnan(sum)) return sum;
        largest = fmax(largest, sum);
    }
    return largest;
}

double one_norm(struct sunzi_view x) { return distance(x, (struct sunzi_view){0}); }
