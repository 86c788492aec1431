// A small product in plain FP64 and through the C model, with the error of each. Fails if the model breaks its bound.
#include "emu/model.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tools/demo-programs/matrices.h"

enum { ORDER = 256, FP64_BITS = 53 };

static void multiply_in_fp64(const struct matrices *matrices) {
    size_t n = matrices->n;
    for (size_t j = 0; j < n; j++)
        for (size_t l = 0; l < n; l++)
            for (size_t i = 0; i < n; i++) matrices->c[i + j * n] += matrices->a[i + l * n] * matrices->b[l + j * n];
}

static struct sunzi_matrix column_major(const double *data) {
    return (struct sunzi_matrix){.data = data, .row_stride = 1, .column_stride = ORDER};
}

static bool show_model(const struct matrices *matrices, int precision, const char *label) {
    struct sunzi_product product = {.m = ORDER, .n = ORDER, .k = ORDER, .batch = 1, .alpha.value = {1, 0}};
    product.a = column_major(matrices->a);
    product.b = column_major(matrices->b);
    product.c = product.d = column_major(matrices->c);
    // As on a 1:64 card, where any number of moduli is faster than FP64.
    struct sunzi_tuning tuning = {.precision = precision, .break_even = 500, .workspace = (size_t)1 << 30};
    struct sunzi_outcome outcome;
    memset(matrices->c, 0, sizeof(double) * ORDER * ORDER);
    const struct sunzi_request request = sunzi_one_product(&product);
    enum sunzi_status status = sunzi_model(&request, &tuning, &outcome);
    if (status != SUNZI_OK) {
        fprintf(stderr, "model: the C model refused the product, with status %d\n", status);
        return false;
    }
    struct product_error error = matrices_error(matrices);
    printf("%-28s %10.3g %10.3g %7d %11.2f\n", label, error.max, error.rms, outcome.moduli,
           (double)outcome.fp64_terms / (double)outcome.terms);
    return error.max <= 1 + ldexp(ORDER, FP64_BITS - precision); // the last rounding, and k u
}

int main(void) {
    struct matrices matrices = matrices_create(ORDER);
    printf("DGEMM of order %d, with errors on sampled entries in units of 2^-53 |A||B|:\n\n", ORDER);
    printf("%-28s %10s %10s %7s %11s\n", "", "max error", "rms error", "moduli", "fp64_share");
    multiply_in_fp64(&matrices);
    struct product_error error = matrices_error(&matrices);
    printf("%-28s %10.3g %10.3g\n", "Plain FP64", error.max, error.rms);

    bool within_bounds = show_model(&matrices, FP64_BITS, "Sunzi");
    within_bounds &= show_model(&matrices, 64, "Sunzi, SUNZI_PRECISION=64");
    within_bounds &= show_model(&matrices, 40, "Sunzi, SUNZI_PRECISION=40");
    matrices_destroy(&matrices);
    return within_bounds ? EXIT_SUCCESS : EXIT_FAILURE;
}
