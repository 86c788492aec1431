#include "tools/demo-programs/matrices.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { SAMPLES = 1024 };

struct matrices matrices_create(size_t n) {
    double *all = calloc(3 * n * n, sizeof *all);
    if (!all) {
        fprintf(stderr, "not enough host memory for three matrices of order %zu\n", n);
        exit(EXIT_FAILURE);
    }
    // A draw has 48 bits. The second fills the rest of the mantissa, since short numbers would be easier to multiply.
    unsigned short seed[3] = {1, 2, 3};
    for (size_t i = 0; i < 2 * n * n; i++) {
        double high = 2 * erand48(seed) - 1;
        all[i] = high + 0x1p-47 * erand48(seed);
    }
    return (struct matrices){.n = n, .a = all, .b = all + n * n, .c = all + 2 * n * n};
}

void matrices_destroy(struct matrices *matrices) { free(matrices->a); }

// The reference is a compensated dot product (Ogita, Rump and Oishi's Dot2): `sum + lost` is within n^2 2^-106 |A||B|.
static double entry_error(const struct matrices *matrices, size_t i, size_t j) {
    size_t n = matrices->n;
    double sum = 0, lost = 0, magnitude = 0;
    for (size_t l = 0; l < n; l++) {
        double a = matrices->a[i + l * n], b = matrices->b[l + j * n];
        double term = a * b, next = sum + term, added = next - sum;
        lost += fma(a, b, -term) + ((sum - (next - added)) + (term - added));
        sum = next;
        magnitude += fabs(term);
    }
    return fabs((matrices->c[i + j * n] - sum) - lost) / (0x1p-53 * magnitude);
}

static struct product_error sampled_error(const struct matrices *matrices, size_t columns) {
    unsigned short seed[3] = {4, 5, 6};
    double max = 0, squares = 0;
    for (int sample = 0; sample < SAMPLES; sample++) {
        size_t i = (size_t)nrand48(seed) % matrices->n, j = (size_t)nrand48(seed) % columns;
        double error = entry_error(matrices, i, j);
        if (error > max || isnan(error)) max = error;
        squares += error * error;
    }
    return (struct product_error){.max = max, .rms = sqrt(squares / SAMPLES)};
}

struct product_error matrices_error(const struct matrices *matrices) {
    return sampled_error(matrices, matrices->n);
}

struct product_error matrices_residual(const struct matrices *matrices) {
    return sampled_error(&(struct matrices){.n = matrices->n, .a = matrices->a, .b = matrices->c, .c = matrices->b}, 1);
}
